//! What array processing takes from a fit: weights and their loss, sources, and components.

use mest_inference::ces_models::linalg::{apply, inner_product, transpose};
use mest_inference::ces_models::{Complex64, Law, Scalar, Scatter};
use mest_inference::mest_core::Ellipsoid;
use mest_inference::{Estimator, Inference, Principal, Samples};

use crate::data::{LAWS, assert_near, assert_share, draw};

fn steering(frequency: f64) -> Vec<Complex64> {
    (0..9).map(|k| Complex64::cis(std::f64::consts::TAU * frequency * f64::from(k))).collect()
}

#[test]
fn a_filters_loss_follows_its_law() {
    fn check<T: Scalar>(estimator: &Estimator, law: Law) {
        let (truth, target) =
            (Scatter::toeplitz(6, T::from_parts(0.7, 0.4)).unwrap(), [T::from(1.0); 6]);
        let mut below = [0; 2];
        for values in draw(law, &truth, 4000 * 30, 1).chunks(30 * 6) {
            let fit = estimator.fit(&Samples::new(values, 6).unwrap()).unwrap();
            let weights = fit.ellipsoid().adaptive_weights(&target).unwrap();
            assert!((inner_product(&weights, &target) - T::from(1.0)).norm_sqr() < 1e-20);
            let clutter = inner_product(&weights, &apply(truth.as_slice(), &weights, 6)).re();
            let ratio = (clutter * truth.squared_distance(&target)).recip();
            let loss = Inference::new(estimator, &fit).unwrap().sinr_loss().unwrap();
            below[0] += usize::from(ratio <= loss.quantile(0.1));
            below[1] += usize::from(loss.probability_below(ratio) <= 0.5);
        }
        assert_share(below[0], 4000, (0.1, 0.01), "the first decile");
        assert_share(below[1], 4000, (0.5, 0.02), "the median");
    }
    check::<Complex64>(&Estimator::tyler().zero_mean(), LAWS[2]);
    check::<f64>(&Estimator::tyler(), LAWS[1]);
}

#[test]
fn sources_are_counted_in_spiky_clutter_and_over_a_sloping_floor() {
    let tyler = Estimator::tyler();
    let count = |frequencies: &[f64], rows: usize, slope: f64, seed: u64| {
        let array =
            transpose(&frequencies.iter().flat_map(|&own| steering(own)).collect::<Vec<_>>(), 9);
        let signals = draw(Law::Gaussian, &Scatter::identity(frequencies.len()), rows, 2 * seed);
        let noise = draw::<Complex64>(LAWS[2], &Scatter::identity(9), rows, 2 * seed + 1);
        let each = apply(&array, &signals, frequencies.len()).into_iter().zip(noise).enumerate();
        let values = Vec::from_iter(
            each.map(|(at, (echo, noise))| echo + noise * slope.powi(at as i32 % 9)),
        );
        let fit = tyler.fit(&Samples::new(&values, 9).unwrap()).unwrap();
        Inference::new(&tyler, &fit).unwrap().count_sources().unwrap()
    };
    assert!((0..200).filter(|&seed| count(&[-0.2, 0.05, 0.3], 90, 1.0, seed) == 3).count() >= 180);
    assert_eq!(count(&[0.1], 5000, 0.93, 0), 1);
    assert_eq!(count(&[0.1, 0.3], 90, 0.0, 0), 3, "only the first channel has noise");

    let mut values = draw::<Complex64>(Law::Gaussian, &Scatter::identity(8), 500, 1);
    values.iter_mut().step_by(8).for_each(|value| *value *= 0.4);
    let fit = tyler.fit(&Samples::new(&values, 8).unwrap()).unwrap();
    assert_eq!(Inference::new(&tyler, &fit).unwrap().count_sources().unwrap(), 0);
}

#[test]
fn small_eigenvalues_keep_their_digits_in_any_units() {
    let mut values = draw::<f64>(Law::Gaussian, &Scatter::toeplitz(4, 0.5).unwrap(), 300, 1);
    values
        .iter_mut()
        .zip([1.0, 0.01, 1.0, 1e9].iter().cycle())
        .for_each(|(own, unit)| *own *= unit);
    let fit = Estimator::tyler().fit(&Samples::new(&values, 4).unwrap()).unwrap();
    let ln_product: f64 = fit.ellipsoid().eigen().unwrap().values.iter().map(|own| own.ln()).sum();
    assert_near(ln_product, fit.ellipsoid().ln_det(), 1e-9);
}

#[test]
fn components_split_a_row_into_its_two_distances() {
    // Its eigenvalues are 9, 4 and 1, along (1, i, 0)/√2, (0, 0, 1) and (1, −i, 0)/√2.
    let [o, i, z] = [Complex64::ONE, Complex64::I, Complex64::ZERO];
    let scatter =
        Scatter::from_rows(&[[5.0 * o, -4.0 * i, z], [4.0 * i, 5.0 * o, z], [z, z, 4.0 * o]])
            .unwrap();
    let ellipsoid = Ellipsoid::new(&[o, z, z], &scatter).unwrap();
    let (eigen, row) = (ellipsoid.eigen().unwrap(), [o + 3.0 + 1.0, 3.0 * i - i, 2.0 * o]);
    let found = Principal::new(&ellipsoid, &eigen, 2)
        .unwrap()
        .project(&Samples::new(&row, 3).unwrap())
        .unwrap();
    assert_near(found.scores[0].norm(), 18_f64.sqrt(), 1e-12);
    assert_near(found.score_distances[0], 3_f64.sqrt(), 1e-12);
    assert_near(found.orthogonal_distances[0], 2_f64.sqrt(), 1e-12);
    assert!((ellipsoid.correlation_entries()[1] + 0.8 * i).norm() < 1e-12);
    assert!(Principal::new(&ellipsoid, &eigen, 4).is_err());
}
