use ces_models::{Complex64, Error, Scatter};

use crate::checks::assert_close;

#[test]
fn distances_match_the_toeplitz_inverse_in_any_units() {
    let (dim, rho) = (7, Complex64::new(0.6, 0.5));
    let toeplitz = Scatter::toeplitz(dim, rho).unwrap();
    let unit = |i: usize| 10f64.powi(4 * i as i32 - 12);
    let rows: Vec<Vec<_>> = (0..dim)
        .map(|i| (0..dim).map(|j| toeplitz.matrix()[(i, j)] * unit(i) * unit(j)).collect())
        .collect();
    let scatter = Scatter::from_rows(&rows).unwrap();
    let innovation = 1.0 - rho.norm_sqr();
    assert_close(scatter.ln_det(), 6.0 * innovation.ln(), 1e-12, ());

    // One row takes the plain loop, and 300 take faer in several blocks.
    for count in [1, 300] {
        let plain: Vec<_> = (0..count * dim)
            .map(|i| Complex64::new((i as f64).sin(), (3.0 * i as f64).cos()))
            .collect();
        let scaled: Vec<_> = plain.iter().enumerate().map(|(at, z)| z * unit(at % dim)).collect();
        let mut samples = scaled.clone();
        for (distance, z) in scatter.squared_distances(&mut samples).zip(plain.chunks(dim)) {
            let steps: f64 = z.windows(2).map(|pair| (pair[1] - rho * pair[0]).norm_sqr()).sum();
            assert_close(distance, z[0].norm_sqr() + steps / innovation, 1e-12, count);
        }
        scatter.colour(&mut samples);
        assert!(
            samples
                .iter()
                .zip(&scaled)
                .enumerate()
                .all(|(at, (a, b))| (a - b).norm() < 1e-13 * unit(at % dim))
        );
    }
}

#[test]
fn bad_matrices_are_named() {
    let refusal = |rows: &[&[f64]]| Scatter::from_rows(rows).unwrap_err();
    assert_eq!(refusal(&[]), Error::NotSquare { rows: 0, columns: 0 });
    assert_eq!(refusal(&[&[1.0, 0.0], &[f64::NAN, 1.0]]), Error::NotFinite { row: 1, column: 0 });
    assert_eq!(
        refusal(&[&[1e-20, 5e-21], &[0.0, 1e-20]]),
        Error::NotHermitian { row: 1, column: 0 }
    );
    assert_eq!(refusal(&[&[0.1, 0.3], &[0.3, 0.9]]), Error::NotPositiveDefinite { column: 1 });
    assert!(Scatter::toeplitz(3, 1.0).is_err());
    assert!(serde_json::from_str::<Scatter<f64>>("[[1,2],[2,1]]").is_err());
}

#[test]
fn extreme_scales_survive_serialisation() {
    for scale in [1e-300, 1e300] {
        let entry = |re: f64, im: f64| Complex64::new(re, im) * scale;
        let scatter = Scatter::from_rows(&[
            [entry(2.0, 0.0), entry(0.0, 1.0)],
            [entry(0.0, -1.0), entry(1.0, 0.0)],
        ])
        .unwrap();
        assert_close(scatter.ln_det(), 2.0 * scale.ln(), 1e-14, scale);
        assert_eq!(
            serde_json::from_str::<Scatter<_>>(&serde_json::to_string(&scatter).unwrap()).unwrap(),
            scatter
        );
    }
}

#[test]
fn whitening_a_matrix_matches_whitening_its_samples() {
    let scatter = Scatter::toeplitz(5, Complex64::new(0.6, 0.5)).unwrap();
    let mut samples: Vec<_> =
        (0..40).map(|i| Complex64::from_polar(1.0, f64::from(i * i))).collect();
    let (mut before, mut after) = ([Complex64::ZERO; 25], [Complex64::ZERO; 25]);
    ces_models::second_moment(&samples, &mut before);
    scatter.whiten_matrix(&mut before);
    scatter.whiten(&mut samples);
    ces_models::second_moment(&samples, &mut after);
    assert!(before.iter().zip(after).all(|(a, b)| (a - b).norm() < 1e-13));
}
