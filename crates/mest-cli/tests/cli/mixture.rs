//! `mest mixture`.

use serde_json::json;

use crate::harness::{Folder, assert_close, numbers};
use crate::real_tables::rows;

#[test]
fn distant_components_are_each_part_s_own_student_fit() {
    let values = rows(500, 2, |number, row| row[0] += if number <= 200 { 1e3 } else { 0.0 });
    let folder = Folder::new();
    folder.write_npy("x.npy", &[500, 2], &values);
    let mixture = folder.json("mixture x.npy --components 2 -o labels.csv");
    assert_eq!(mixture["labels"], json!([vec![2; 200], vec![1; 300]].concat()));
    for (component, part) in [&values[400..], &values[..400]].into_iter().enumerate() {
        folder.write_npy("part.npy", &[part.len() / 2, 2], part);
        let (alone, own) = (folder.json("fit part.npy --nu 4"), &mixture["components"][component]);
        assert_close(&numbers(&own["share"]), &[part.len() as f64 / 1000.0], 1e-6);
        assert_close(&numbers(&own["location"]), &numbers(&alone["location"]), 2e-3);
        assert_close(&numbers(&own["scatter"]), &numbers(&alone["scatter"]), 2e-3);
    }
    assert!(folder.failure("mixture x.npy --components 200").contains("do not bear 200"));
}
