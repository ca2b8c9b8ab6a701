//! Every entry of Σ and Ω, simulated with a correlated (and complex) scatter.

use ces_models::{Complex64, Coupling, Elliptical, Field, Law, Radial, Scalar, Scatter};
use mest_core::{Estimator, Method};
use mest_sim::{Comparison, Moments, Scaling, Simulation};
use mest_theory::{Coefficients, Covariance};

const DIM: usize = 3;
const SIZE: usize = DIM * DIM;
const SAMPLES: usize = 400;
const TRIALS: u64 = 16_000;

/// About 4000 entries are tested, so this fails by chance less than once in 400 seeds.
const STANDARD_ERRORS: f64 = 5.0;

/// The allowance for the O(1/K) bias, relative to the two entries' standard deviations.
const BIAS: f64 = 2.0 * DIM as f64 / SAMPLES as f64;

/// For each pair of entries, the real and imaginary parts of its products for Σ and for Ω.
type Products = Vec<[Moments; 4]>;

fn add<T: Scalar>(products: &mut Products, matrix: &[T]) {
    for (at, moments) in products.iter_mut().enumerate() {
        let (x, y) = (matrix[at / SIZE] * SAMPLES as f64, matrix[at % SIZE]);
        let parts = [(x * y.conj()).re(), (x * y.conj()).im(), (x * y).re(), (x * y).im()];
        moments.iter_mut().zip(parts).for_each(|(moments, part)| moments.add(part));
    }
}

/// Whether the simulation agrees with Σ, and whether it agrees with Ω.
fn agrees<T: Scalar>(products: &Products, sigma: Covariance<'_, T>) -> [bool; 2] {
    let position = |at: usize| (at / DIM, at % DIM);
    [(0, sigma), (2, sigma.pseudo())].map(|(offset, theory)| {
        products.iter().enumerate().all(|(at, moments)| {
            let (x, y) = (position(at / SIZE), position(at % SIZE));
            let (expected, scale) =
                (theory.entry(x, y), (sigma.entry(x, x) * sigma.entry(y, y)).re().sqrt());
            moments[offset..].iter().map(Moments::mean).zip([expected.re(), expected.im()]).all(
                |(mean, expected)| {
                    (mean.value - expected).abs()
                        <= STANDARD_ERRORS * mean.standard_error + BIAS * scale
                },
            )
        })
    })
}

fn check<T: Scalar>(estimator: Estimator) {
    let estimator = estimator.zero_mean().with_tolerance(1e-6);
    let truth = Scatter::toeplitz(DIM, T::from_parts(0.5, 0.6)).unwrap();
    let radial = |coupling| {
        Radial::new(Law::Student { nu: 3.0 }, T::FIELD, DIM)
            .unwrap()
            .with_coupling(coupling)
            .unwrap()
    };
    for (coupling, other) in
        [(Coupling::Texture, Coupling::Independent), (Coupling::Independent, Coupling::Texture)]
    {
        let law = Elliptical::from_radial(radial(coupling), truth.clone()).unwrap();
        let (scaling, theory) = Scaling::with_theory(&estimator, law.radial());
        let empty: Products = vec![Default::default(); SIZE * SIZE];
        let simulation = Simulation::new(&law, &estimator, SAMPLES).with_cores();
        let outcome = simulation.accumulate(
            0..TRIALS,
            (empty.clone(), empty),
            |(about_truth, about_scm), trial| {
                let comparison = Comparison::new(&trial, &truth, scaling).unwrap();
                let error: Vec<T> = comparison
                    .estimate
                    .iter()
                    .zip(truth.as_slice())
                    .map(|(&a, &b)| a - b)
                    .collect();
                add(about_truth, &error);
                add(about_scm, &comparison.difference());
            },
        );
        let (outcome, theory) = (outcome.unwrap(), theory.unwrap());
        let (about_truth, about_scm) = &outcome.value;
        let case = format!("{}, {}, {coupling}", estimator.method, T::FIELD);
        assert_eq!(outcome.failures.count, 0, "{case}");
        assert_eq!(
            agrees(about_truth, theory.about_truth(&truth)),
            [true; 2],
            "Theorem II.1: {case}"
        );
        assert_eq!(
            agrees(about_scm, theory.about_core_scm(&truth)),
            [true; 2],
            "Theorem III.1: {case}"
        );

        if T::FIELD == Field::Complex {
            let extra = theory.a / (theory.c * theory.c);
            let appendix =
                Covariance::new(theory.sigma1 + DIM as f64 * extra, theory.sigma2 - extra, &truth);
            assert_eq!(agrees(about_scm, appendix), [false; 2], "the appendix's m + 2: {case}");
        }
        if estimator.method != Method::Tyler {
            let wrong = Coefficients::new(&estimator.method, &radial(other)).unwrap();
            assert_eq!(
                agrees(about_scm, wrong.about_core_scm(&truth)),
                [false; 2],
                "the other coupling: {case}"
            );
        }
    }
}

#[test]
fn tyler() {
    check::<f64>(Estimator::tyler());
    check::<Complex64>(Estimator::tyler());
}

#[test]
fn huber() {
    check::<f64>(Estimator::huber(0.9));
    check::<Complex64>(Estimator::huber(0.9));
}

#[test]
fn student() {
    check::<f64>(Estimator::student(2.0));
    check::<Complex64>(Estimator::student(2.0));
}
