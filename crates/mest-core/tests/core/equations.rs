//! Fits solve their estimating equations, and estimate what they should.

use ces_models::Law;
use ces_models::special::ln_gamma;
use mest_core::{
    Control, Estimator, Fit, InstructionSet, Location, Method, Samples, Scalar, Scatter,
    TylerScale, Weight,
};

use crate::data::{draw, fit, fit_gap, heavy, largest_gap, m_estimators, toeplitz, white};
use crate::naive::{self, Estimate};

in_both_fields!(
    every_dimension_solves_the_equations,
    two_spare_samples_are_enough_with_a_known_location,
    every_kernel_solves_the_equations,
    rows_that_are_swept_in_place_solve_the_equations,
    swept_rows_may_be_weighted_missing_or_flat,
    huber_and_student_are_consistent,
    tylers_scale_conventions_hold,
    estimated_nu_maximises_the_likelihood,
    estimated_nu_finds_very_heavy_and_gaussian_tails,
    a_users_weight_equals_the_same_built_in_one,
    joint_tyler_takes_students_location_from_few_samples,
);

/// The default tolerance, and the naive check's own rounding.
const TOLERANCE: f64 = 1.05e-9;

#[track_caller]
fn assert_solves<T: Scalar>(estimator: &Estimator, fit: &Fit<T>, values: &[T]) {
    let case = format!("{estimator:?} at {} × {}", fit.rank(), fit.samples_used());
    let estimate = Estimate::of(fit);
    let distances = estimate.distances(values);
    let weights = naive::weights(&estimator.method, fit, &distances);
    assert!(largest_gap(&distances, fit.squared_distances()) < 1e-9, "distances of {case}");
    let located = estimator.location == Location::Joint;
    let nearest = distances.iter().copied().fold(f64::MAX, f64::min) / naive::median(&distances);
    // Joint Tyler puts a floor under the distance of a sample that its location lands on.
    let floored = located && estimator.method == Method::Tyler && nearest < 0.02;
    if !floored {
        assert!(largest_gap(&weights, fit.weights()) < 1e-8, "weights of {case}");
    }
    let weights = if floored { fit.weights() } else { &weights };
    let residual = estimate.scatter_residual(values, weights);
    assert!(residual < TOLERANCE, "scatter residual {residual:e} of {case}");
    if located {
        let takes_root = matches!(estimator.method, Method::Tyler | Method::Huber { .. });
        let weights: Vec<f64> =
            weights.iter().map(|&w| if takes_root { w.sqrt() } else { w }).collect();
        let residual = estimate.location_residual(values, &weights);
        assert!(residual < TOLERANCE, "location residual {residual:e} of {case}");
    } else {
        assert!(fit.location().iter().all(|&value| value == T::default()));
    }
}

fn every_dimension_solves_the_equations<T: Scalar>() {
    for dim in (1..=18).chain([24, 31, 50]) {
        let values = heavy::<T>(5 * dim + 22, dim, dim as u64);
        for estimator in m_estimators() {
            assert_solves(&estimator, &fit(&estimator, &values, dim), &values);
        }
    }
    let values = heavy::<T>(610, 200, 0);
    assert_solves(&Estimator::tyler(), &fit(&Estimator::tyler(), &values, 200), &values);
}

fn two_spare_samples_are_enough_with_a_known_location<T: Scalar>() {
    for (dim, seeds) in [(1, 5), (2, 40), (3, 40), (10, 20), (40, 3), (200, 1)] {
        for seed in 0..seeds {
            let values = heavy::<T>(dim + 2, dim, seed);
            for estimator in [Estimator::tyler(), Estimator::huber(0.5), Estimator::student(1.0)] {
                let estimator = estimator.zero_mean();
                assert_solves(&estimator, &fit(&estimator, &values, dim), &values);
            }
        }
    }
}

fn every_kernel_solves_the_equations<T: Scalar>() {
    for instruction_set in InstructionSet::available() {
        let control = Control { instruction_set, ..Control::default() };
        for dim in 1..=9 {
            let values = heavy::<T>(71, dim, 3);
            let samples = [Samples::new(&values, dim).unwrap()];
            for estimator in m_estimators() {
                let single = estimator.fit_with(&samples[0], &control).unwrap();
                let batched = estimator
                    .map_batch(&samples[..], &control, |_, (), fit| fit.unwrap().clone())
                    .unwrap();
                assert_solves(&estimator, &single, &values);
                assert_solves(&estimator, &batched[0], &values);
                assert!(
                    fit_gap(&single, &fit(&estimator, &values, dim)) < 1e-5,
                    "{instruction_set}, {estimator:?}"
                );
            }
        }
    }
}

/// From 2¹⁸ rows of order 4 or less, no working copy is made.
const MANY: usize = (1 << 18) + 37;

fn rows_that_are_swept_in_place_solve_the_equations<T: Scalar>() {
    let mut values = heavy::<T>(MANY, 2, 4);
    // The start is fitted to a few rows, and need not be near.
    values[..MANY / 2].iter_mut().for_each(|value| *value = *value * 3.0 + T::from(2.0));
    for estimator in &m_estimators()[..8] {
        let found = fit(estimator, &values, 2);
        assert_solves(estimator, &found, &values);
        let samples = Samples::new(&values, 2).unwrap();
        let alone = estimator.fit_with(&samples, &Control::sequential()).unwrap();
        assert_eq!(alone.ellipsoid(), found.ellipsoid());
    }
    let median = naive::median(fit(&Estimator::tyler(), &values, 2).squared_distances());
    assert!((median / naive::gaussian_quantile::<T>(2, 0.5) - 1.0).abs() < 1e-12);
}

fn swept_rows_may_be_weighted_missing_or_flat<T: Scalar>() {
    let (mut values, control) = (heavy::<T>(MANY, 2, 5), Control::default());
    let weights = Vec::from_iter((0..MANY).map(|row| [0.0, 0.0, 2.0, 0.0, 1.0][row % 5]));
    let repeated =
        values.chunks(2).zip(&weights).flat_map(|(row, &count)| row.repeat(count as usize));
    let repeated = Vec::from_iter(repeated);
    values[1] = T::from(f64::NAN);
    let samples = Samples::new(&values, 2).unwrap().with_weights(&weights);
    for estimator in [Estimator::scm(), Estimator::tyler(), Estimator::huber(0.9)] {
        let found = estimator.fit_screened(&samples, &control).unwrap().fit;
        assert!(fit_gap(&found, &fit(&estimator, &repeated, 2)) < 1e-7, "{estimator:?}");
    }
    let flat = Vec::from_iter(values.chunks(2).flat_map(|row| [row[0], row[0] * 0.5]));
    assert_eq!(fit(&Estimator::tyler(), &flat, 2).rank(), 1);
}

fn huber_and_student_are_consistent<T: Scalar>() {
    let (dim, count) = (4, 100_000);
    let cases = [(Estimator::huber(0.95), Law::Gaussian), (Estimator::huber(0.5), Law::Gaussian)];
    for (estimator, law) in
        cases.into_iter().chain([(Estimator::student(2.0), Law::Student { nu: 2.0 })])
    {
        let fit = fit(&estimator, &draw(law, Scatter::<T>::identity(dim), count, 1), dim);
        // An entry's variance is at most (r·ϑ₁ + ϑ₂)/K, which is below 4.5/K in every case.
        let allowed = 4.0 * (4.5 / count as f64).sqrt();
        for (index, &entry) in fit.ellipsoid().scatter_entries().iter().enumerate() {
            let expected = T::from(f64::from(index % (dim + 1) == 0));
            assert!((entry - expected).norm_sqr().sqrt() < allowed, "{estimator:?}: {entry}");
        }
    }
}

fn tylers_scale_conventions_hold<T: Scalar>() {
    let values = heavy::<T>(80, 5, 2);
    let scaled = |scale| {
        let estimator = Estimator::tyler().with_tyler_scale(scale);
        let fit = fit(&estimator, &values, 5);
        assert_solves(&estimator, &fit, &values);
        fit
    };
    let median = naive::median(scaled(TylerScale::Median).squared_distances());
    assert!((median / naive::gaussian_quantile::<T>(5, 0.5) - 1.0).abs() < 1e-12);
    let by_trace = scaled(TylerScale::Trace);
    assert!(((0..5).map(|i| by_trace.scatter()[(i, i)].re()).sum::<f64>() - 5.0).abs() < 1e-12);
    assert!(
        Scatter::new(scaled(TylerScale::Determinant).scatter()).unwrap().ln_det().abs() < 1e-12
    );
}

fn estimated_nu_maximises_the_likelihood<T: Scalar>() {
    let (dim, values) = (4, heavy::<T>(300, 4, 5));
    let likelihood = |fit: &Fit<T>| {
        let (r, half_nu) = (T::FIELD.r(), fit.nu().unwrap() / 2.0);
        let shape = dim as f64 / r;
        let constant = ln_gamma(shape + half_nu)
            - ln_gamma(half_nu)
            - shape * half_nu.ln()
            - fit.ellipsoid().ln_det() / r;
        fit.squared_distances()
            .iter()
            .map(|t| constant - (shape + half_nu) * (t / r / half_nu).ln_1p())
            .sum::<f64>()
    };
    let best = fit(&Estimator::student_auto(), &values, dim);
    for factor in [0.5, 0.999, 1.001, 2.0] {
        let other = fit(&Estimator::student(best.nu().unwrap() * factor), &values, dim);
        assert!(likelihood(&other) < likelihood(&best), "at {factor} times {:?}", best.nu());
    }
}

fn estimated_nu_finds_very_heavy_and_gaussian_tails<T: Scalar>() {
    let estimate = |values: &[T]| fit(&Estimator::student_auto(), values, 5).nu().unwrap();
    for nu in [0.5, 1.0, 2.0, 6.0] {
        // The relative standard error is 1% at ν = 0.5, and 2% at ν = 6.
        let found = estimate(&draw(Law::Student { nu }, toeplitz(5), 20_000, 7));
        assert!((found / nu - 1.0).abs() < 0.08, "{found} for {nu}");
    }
    // 1/ν has a standard error of 0.002 there.
    assert!(estimate(&white(20_000, 5, 7)) > 120.0);
    let light = draw(Law::GeneralisedGaussian { shape: 3.0 }, toeplitz(5), 2000, 7);
    assert_eq!(estimate(&light), f64::INFINITY);
}

fn a_users_weight_equals_the_same_built_in_one<T: Scalar>() {
    #[derive(Debug)]
    struct Student(f64);
    impl Weight for Student {
        fn weight(&self, t: f64) -> f64 {
            (6.0 + self.0) / (t + self.0)
        }
    }
    let values = heavy::<T>(61, 6, 8);
    let (own, built_in) =
        (Estimator::custom(Student(T::FIELD.r() * 1.5)), fit(&Estimator::student(3.0), &values, 6));
    let batched =
        own.fit_batch(&[Samples::new(&values, 6).unwrap()][..]).unwrap().remove(0).unwrap();
    assert!(fit_gap(&fit(&own, &values, 6), &built_in) < 1e-7);
    assert!(fit_gap(&batched, &built_in) < 1e-7);
}

fn joint_tyler_takes_students_location_from_few_samples<T: Scalar>() {
    for (dim, count) in [(2, 4), (2, 5), (10, 12), (10, 29)] {
        for seed in 0..20 {
            let values = heavy::<T>(count, dim, seed);
            let joint = fit(&Estimator::tyler(), &values, dim);
            let shift = (2.0 * dim as f64 / (count - 1) as f64).max(1.0);
            let student = fit(&Estimator::student(2.0 * shift / T::FIELD.r()), &values, dim);
            let around_it = Estimator::tyler().with_known_location(student.location());
            assert!(
                fit_gap(&joint, &fit(&around_it, &values, dim)) < 1e-5,
                "{dim} × {count}, seed {seed}"
            );
        }
    }
}
