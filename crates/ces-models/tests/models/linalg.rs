//! Dense linear algebra against the sums that define it.

use ces_models::linalg::{self, AffineMap};
use ces_models::{Complex64, Scalar};

fn values<T: Scalar>(count: usize, salt: f64) -> Vec<T> {
    let value = |at: f64| T::from_parts((at * at + salt).sin(), (at * salt).cos());
    (0..count).map(|at| value(at as f64)).collect()
}

#[track_caller]
fn assert_entries<T: Scalar>(found: &[T], columns: usize, entry: impl Fn(usize, usize) -> T) {
    for (at, &value) in found.iter().enumerate() {
        assert!((value - entry(at / columns, at % columns)).norm_sqr() < 1e-24, "entry {at}");
    }
}

fn check<T: Scalar>() {
    let (rows, axes, origin) = (values::<T>(7 * 4, 1.0), values::<T>(3 * 4, 2.0), values(4, 3.0));
    let mut product = vec![T::default(); 7 * 3];
    linalg::multiply(&mut product, &rows, &axes, 4);
    assert_entries(&product, 3, |i, j| (0..4).map(|k| rows[i * 4 + k] * axes[k * 3 + j]).sum());

    let map = AffineMap { origin: origin.clone(), axes: axes.clone() };
    assert_entries(&map.of_points(rows.clone()), 3, |i, j| {
        (0..4).map(|k| axes[j * 4 + k] * (rows[i * 4 + k] - origin[k])).sum()
    });

    let outer = |rows: &[T], weights: &[f64], i: usize, j: usize| -> T {
        rows.chunks(4).zip(weights).map(|(row, &weight)| row[i] * row[j].conj() * weight).sum()
    };
    let (weights, mut sum) = ([0.5, 0.0, 2.0, 1.0, 3.0, 0.1, 1.0], vec![T::default(); 16]);
    linalg::weighted_outer_products(&mut sum, &rows, &weights);
    assert_entries(&sum, 4, |i, j| outer(&rows, &weights, i, j));

    let (eigenvalues, vectors) = linalg::hermitian_eigen(&sum, 4).unwrap();
    assert!(eigenvalues.is_sorted_by(|a, b| a > b));
    assert_entries(&sum, 4, |i, j| outer(&vectors, &eigenvalues, i, j));
    sum[4] = T::from(f64::NAN);
    assert!(linalg::hermitian_eigen(&sum, 4).is_none());
}

#[test]
fn products_and_eigenvectors_match_their_definitions() {
    check::<f64>();
    check::<Complex64>();
}
