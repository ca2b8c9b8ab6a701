//! Objects, and how they compare with the truth.

use mest_detect::{ObjectEvaluation, objects};

/// A digit d is a p-value of 1e-d.
fn map(rows: &[&str]) -> Vec<f64> {
    rows.concat()
        .chars()
        .map(|own| own.to_digit(10).map_or(0.5, |own| 0.1_f64.powi(own as i32)))
        .collect()
}

#[test]
fn pixels_that_touch_are_one_object_but_not_across_the_edge() {
    let found = objects(&map(&["3....4", "5.3...", ".3....", "....77"]), &[4, 6], 0.01).unwrap();
    let summary =
        Vec::from_iter(found.iter().map(|own| (own.area, &own.peak[..], &own.centre[..])));
    assert_eq!(
        summary,
        [(2, &[3, 4][..], &[3.0, 4.5][..]), (4, &[1, 0], &[1.0, 0.75]), (1, &[0, 5], &[0.0, 5.0])]
    );
    assert!(objects(&[0.5; 6], &[2, 2], 0.01).is_err());
}

#[test]
fn a_halo_forgives_a_near_miss() {
    let found = objects(&map(&["9.......", "........", ".....5.3"]), &[3, 8], 0.01).unwrap();
    let evaluate = |halo| {
        let mut truth = vec![0.0; 24];
        (truth[3], truth[4]) = (1.0, 1.0);
        let own = ObjectEvaluation::new(&found, &mut truth, &[3, 8], halo).unwrap();
        (own.targets, own.ranks, own.false_alarms, truth.iter().filter(|own| own.is_nan()).count())
    };
    assert_eq!(
        [0, 2, 3].map(evaluate),
        [(1, vec![], 3, 0), (1, vec![2], 2, 16), (1, vec![1], 0, 22)]
    );
}
