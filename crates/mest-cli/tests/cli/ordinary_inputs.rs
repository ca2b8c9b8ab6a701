//! Data as it really comes, through `mest fit` with no options.

use ces_models::rand::SeedableRng;
use ces_models::rand::rngs::ChaCha8Rng;
use ces_models::{Elliptical, Law, Scatter};
use serde_json::{Value, json};

use crate::harness::{Folder, assert_close, numbers, public_data};

const K: usize = 500;
const M: usize = 6;

fn gaussian(rows: usize, dim: usize) -> Vec<f64> {
    let mut values = vec![0.0; rows * dim];
    let law = Elliptical::new(Law::Gaussian, Scatter::<f64>::identity(dim)).unwrap();
    law.fill(&mut ChaCha8Rng::seed_from_u64(19), &mut values);
    values
}

/// The clean data with each value changed, given its row and column.
fn changed(change: impl Fn(usize, usize, f64) -> f64) -> Vec<f64> {
    gaussian(K, M).into_iter().enumerate().map(|(i, value)| change(i / M, i % M, value)).collect()
}

fn fit_with<T: mest_io::Writable>(values: &[T], dim: usize, options: &str) -> Value {
    let folder = Folder::new();
    folder.write_npy("x.npy", &[values.len() / dim, dim], values);
    folder.json(&format!("fit x.npy {options}"))
}

fn fit<T: mest_io::Writable>(values: &[T]) -> Value {
    fit_with(values, M, "")
}

fn scatter(fit: &Value) -> Vec<f64> {
    numbers(&fit["scatter"])
}

/// A·S·Aᵀ.
fn transformed(scatter: &[f64], a: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    let entry = |i, j| (0..M * M).map(|k| a(i, k / M) * scatter[k] * a(j, k % M)).sum();
    (0..M * M).map(|index| entry(index / M, index % M)).collect()
}

/// An entry's standard error is about 0.075, so this allows four.
#[track_caller]
fn assert_near_identity(scatter: &[f64]) {
    let identity: Vec<_> = (0..M * M).map(|i| f64::from(i / M == i % M)).collect();
    assert_close(scatter, &identity, 0.3);
}

#[test]
fn fill_rows_count_once_and_empty_rows_not_at_all() {
    for (mean, rows, fill) in [(0.0, 50, 0.0), (20.0, 50, 0.0), (0.0, 10, -9999.0), (0.0, 150, 0.7)]
    {
        let values = changed(|row, _, value| if row < rows { fill } else { value + mean });
        let found = fit(&values);
        assert_eq!(
            found["skipped"]["fill"],
            json!((2..=rows).collect::<Vec<_>>()),
            "{mean}, {fill}"
        );
        assert_close(&scatter(&found), &scatter(&fit(&values[(rows - 1) * M..])), 1e-7);
    }
    let values = changed(|row, _, value| if row == 0 { f64::NAN } else { value });
    let found = fit(&values);
    assert_eq!(found["skipped"]["missing"], json!([1]));
    assert_close(&scatter(&found), &scatter(&fit(&values[M..])), 1e-7);
}

#[test]
fn too_few_rows_name_shrinkage() {
    let folder = Folder::new();
    for rows in [M - 2, M] {
        folder.write_npy("x.npy", &[rows, M], &gaussian(rows, M));
        assert!(folder.failure("fit x.npy").contains("--shrinkage auto"));
    }
}

#[test]
fn repeating_shifting_and_rescaling_change_only_what_they_should() {
    let clean = scatter(&fit(&gaussian(K, M)));
    assert_near_identity(&clean);
    assert_close(&scatter(&fit(&gaussian(K, M).repeat(2))), &clean, 1e-7);
    let shifted = fit(&changed(|_, _, value| value + 20.0));
    assert_close(&scatter(&shifted), &clean, 1e-7);
    assert_close(&numbers(&shifted["location"]), &[20.0; M], 0.01);
    for units in [[1e-12; M], [1e150; M], [1e-6, 1e-3, 1.0, 10.0, 1e3, 1e6]] {
        let found = scatter(&fit(&changed(|_, column, value| value * units[column])));
        let inverse = |i: usize, j| if i == j { units[i].recip() } else { 0.0 };
        assert_close(&transformed(&found, inverse), &clean, 1e-7);
    }
}

#[test]
fn a_rotated_condition_number_is_no_rank_deficiency() {
    let reflection = |i: usize, j: usize| f64::from(i == j) - 2.0 / M as f64;
    let values = gaussian(K, M);
    let clean = scatter(&fit(&values));
    for (condition, single, tolerance) in
        [(1e12, false, 1e-3), (1e8, true, 1e-2), (1.0, true, 1e-6)]
    {
        let spread = |j: usize| f64::powf(condition, -0.5 * j as f64 / (M - 1) as f64);
        let rotated = changed(|row, i, _| {
            (0..M).map(|j| reflection(i, j) * spread(j) * values[row * M + j]).sum()
        });
        let rounded: Vec<_> = rotated.iter().map(|&value| value as f32).collect();
        let found = if single { fit(&rounded) } else { fit(&rotated) };
        assert_eq!(found["rank"], M, "{condition}");
        let restored = transformed(&scatter(&found), |i, j| reflection(i, j) / spread(i));
        assert_close(&restored, &clean, tolerance);
    }
}

#[test]
fn a_constant_or_collinear_column_lowers_the_rank() {
    let values = gaussian(K, M);
    let narrow: Vec<_> = values.chunks(M).flat_map(|row| &row[..M - 1]).copied().collect();
    let expected = scatter(&fit_with(&narrow, M - 1, ""));
    for slope in [0.0, 2.0] {
        let last = |row: usize| 3.0 + slope * (values[row * M] - values[row * M + 1]);
        let found =
            fit(&changed(|row, column, value| if column == M - 1 { last(row) } else { value }));
        assert_eq!(found["rank"], M - 1);
        let block: Vec<_> =
            scatter(&found).chunks(M).take(M - 1).flat_map(|r| r[..M - 1].to_vec()).collect();
        assert_close(&block, &expected, 1e-7);
    }
}

#[test]
fn int16_equals_its_float64_copy() {
    let values = changed(|_, _, value| (value * 8000.0).round().clamp(-32e3, 32e3));
    let integers: Vec<_> = values.iter().map(|&value| value as i16).collect();
    for options in ["", "--shrinkage 0.2"] {
        assert_eq!(fit_with(&integers, M, options), fit_with(&values, M, options));
    }
}

#[test]
fn distant_outliers_have_a_bounded_effect() {
    let at = |shift: f64| {
        fit(&changed(|row, _, value| if row < K / 20 { value + shift } else { value }))
    };
    let (near, far) = (at(100.0), at(1e6));
    assert_close(&scatter(&near), &scatter(&far), 0.01);
    assert_near_identity(&scatter(&near));
}

#[test]
fn nothing_overflows_in_200_large_variables() {
    let values = gaussian(1000, 200);
    let large: Vec<_> = values.iter().map(|value| value * 1e100).collect();
    let found: Vec<_> = scatter(&fit_with(&large, 200, "")).iter().map(|s| s / 1e200).collect();
    assert_close(&found, &scatter(&fit_with(&values, 200, "")), 1e-7);
    assert_eq!(fit_with(&large, 200, "--threads 1"), fit_with(&large, 200, "--threads 3"));
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn public_data_average_referenced_eeg_has_rank_31() {
    let fit = Folder::new().json("fit $DATA/eeg/average_referenced_volts.npy");
    assert_eq!([&fit["rank"], &fit["samples_used"]], [31, 8 * 384]);
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn public_data_a_scene_with_fill_pixels_equals_its_masked_fit_but_for_one() {
    let (folder, scene) = (Folder::new(), "$DATA/scenes/an_hsi_image_sub_for_demo.mat");
    let plain = folder.json(&format!("fit {scene}"));
    let masked = folder.json(&format!("fit {scene} --mask {scene}:mask_sub"));
    let unusable = numbers(&masked["skipped"]["masked"]);
    assert_eq!((unusable.len(), &numbers(&plain["skipped"]["fill"])[..]), (604, &unusable[1..]));
    let is_counted = |pixel| f64::from(!unusable[1..].contains(&(pixel as f64 + 1.0)));
    let counted = Vec::from_iter((0..plain["rows"].as_u64().unwrap()).map(is_counted));
    folder.write_npy("counted.npy", &[51, 88], &counted);
    let once = folder.json(&format!("fit {scene} --mask counted.npy"));
    assert_close(&scatter(&plain), &scatter(&once), 1e-9);
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn public_data_log_returns_with_holidays_solve_tylers_equation() {
    let path = public_data().join("tables/EuStockMarkets.csv");
    let prices: Vec<f64> = mest_io::read(path, &Default::default()).unwrap().array.to_vec();
    let returns: Vec<_> =
        prices.iter().zip(&prices[4..]).map(|(p, next)| (next / p).ln()).collect();
    let fit = fit_with(&returns, 4, "--zero-mean");
    assert_eq!(fit["samples_used"], 1859 - 26);
    let matrix = Scatter::from_rows(scatter(&fit).as_chunks::<4>().0).unwrap();
    let mut right_side = vec![0.0; 16];
    for z in returns.chunks(4).filter(|row| *row != [0.0; 4]) {
        let weight = 4.0 / matrix.squared_distance(z) / f64::from(1859 - 26);
        (0..16).for_each(|k| right_side[k] += weight * z[k / 4] * z[k % 4]);
    }
    assert_close(&right_side, &scatter(&fit), 1e-7);
    // The mean return is negligible, so estimating it changes less than an entry's standard error.
    assert_close(&scatter(&fit_with(&returns, 4, "")), &scatter(&fit), 0.04);
}
