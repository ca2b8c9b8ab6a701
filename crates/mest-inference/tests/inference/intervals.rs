use mest_inference::ces_models::linalg::inner_product;
use mest_inference::ces_models::{Complex64, Law, Radial, Scalar, Scatter};
use mest_inference::mest_core::{Amount, Ellipsoid, Target, TylerScale};
use mest_inference::{Control, Estimator, Inference, InferenceError, Interval, Samples};
use mest_theory::Coefficients;

use crate::data::{LAWS, assert_near, assert_share, draw};

#[test]
fn the_coefficients_tend_to_the_theorys() {
    fn check<T: Scalar>(law: Law) {
        let values = draw(law, &Scatter::toeplitz(4, T::from(0.5)).unwrap(), 50_000, 1);
        for estimator in [Estimator::huber(0.9), Estimator::student(4.0)] {
            let fit = estimator.fit(&Samples::new(&values, 4).unwrap()).unwrap();
            let found = Inference::new(&estimator, &fit).unwrap();
            let theory =
                Coefficients::new(&estimator.method, &Radial::new(law, T::FIELD, 4).unwrap())
                    .unwrap();
            assert_near(found.theta1(), theory.theta1, 0.02);
            assert!(
                (found.theta2() - theory.theta2).abs() < 0.04 * (theory.theta1 + theory.theta2)
            );
        }
    }
    LAWS.into_iter().for_each(check::<f64>);
    LAWS.into_iter().for_each(check::<Complex64>);
}

/// The true scale is that of a fit of very many rows.
fn check_coverage<T: Scalar>(estimator: &Estimator, law: Law) {
    const DIM: usize = 4;
    const TRIALS: usize = 1500;
    let rho = T::from_parts(0.6, 0.3);
    let shape = Scatter::toeplitz(DIM, rho).unwrap();
    let many = estimator.fit(&Samples::new(&draw(law, &shape, 100_000, 0), DIM).unwrap()).unwrap();
    let size = ((many.ellipsoid().ln_det() - shape.ln_det()) / DIM as f64).exp();
    let truth = Ellipsoid::new(&[T::default(); DIM], &shape).unwrap().eigen().unwrap();
    let mut held = [0; 7];
    for values in draw(law, &shape, TRIALS * 25 * DIM, 1).chunks(25 * DIM * DIM) {
        let fit = estimator.fit(&Samples::new(values, DIM).unwrap()).unwrap();
        let (inference, eigen) =
            (Inference::new(estimator, &fit).unwrap(), fit.ellipsoid().eigen().unwrap());
        let intervals = inference.intervals(0.95).unwrap();
        let holds = |own: Interval, value: f64| own.low <= value && value <= own.high;
        let (entries, eigenvalues) = (intervals.scatter(), intervals.eigenvalues(&eigen));
        let entry_holds = |at: usize| {
            (entries[at].low.re()..entries[at].high.re())
                .contains(&(size * shape.as_slice()[at].re()))
        };
        let cosine = inner_product(&eigen.vectors[..DIM], &truth.vectors[..DIM]).norm_sqr().sqrt();
        let each = [
            entry_holds(0),
            entry_holds(1),
            holds(intervals.correlation()[1], rho.norm_sqr().sqrt()),
            holds(eigenvalues[0], size * truth.values[0]),
            holds(eigenvalues[DIM - 1], size * truth.values[DIM - 1]),
            cosine.acos() <= intervals.directions(&eigen)[0].angle,
            holds(
                intervals.functional(|own| own.squared_distance(&[T::from(1.0); DIM])).unwrap(),
                shape.squared_distance(&[T::from(1.0); DIM]) / size,
            ),
        ];
        held.iter_mut().zip(each).for_each(|(count, own)| *count += usize::from(own));
    }
    for (at, count) in held.into_iter().enumerate() {
        assert_share(
            count,
            TRIALS,
            (0.95, 0.012),
            &format!("{estimator:?}, {law}, {}, {at}", T::FIELD),
        );
    }
}

#[test]
fn intervals_hold_their_level() {
    let [gaussian, student, k] = LAWS;
    check_coverage::<f64>(&Estimator::tyler(), k);
    check_coverage::<Complex64>(&Estimator::tyler().zero_mean(), gaussian);
    check_coverage::<f64>(&Estimator::tyler().with_tyler_scale(TylerScale::Trace), student);
    check_coverage::<Complex64>(
        &Estimator::tyler().with_tyler_scale(TylerScale::Determinant),
        student,
    );
    check_coverage::<Complex64>(&Estimator::huber(0.95), k);
    check_coverage::<f64>(&Estimator::student_auto(), student);
}

#[test]
fn gaussian_standard_errors_are_the_textbooks() {
    let (count, estimator) = (100_000.0, Estimator::scm().zero_mean());
    let values = draw(Law::Gaussian, &Scatter::toeplitz(3, 0.6).unwrap(), count as usize, 2);
    let fit = estimator.fit(&Samples::new(&values, 3).unwrap()).unwrap();
    let inference = Inference::new(&estimator, &fit).unwrap();
    let intervals = inference.intervals(0.95).unwrap();
    assert_near(intervals.scatter()[1].standard_error, (1.36_f64 / count).sqrt(), 0.02);
    assert_near(intervals.correlation()[1].standard_error, 0.64 / count.sqrt(), 0.02);
    let ln_det = intervals.functional(Scatter::ln_det).unwrap();
    assert_near(ln_det.standard_error, (6.0 / count).sqrt(), 0.02);
    assert_near(ln_det.high - ln_det.low, 2.0 * 1.96 * ln_det.standard_error, 1e-3);
}

#[test]
fn whole_weights_are_repetitions() {
    let values = draw(LAWS[1], &Scatter::toeplitz(3, 0.6).unwrap(), 100, 3);
    let (twice, estimator) = (values.repeat(2), Estimator::huber(0.9));
    let [weighted, repeated] = [
        Samples::new(&values, 3).unwrap().with_weights(&[2.0; 100]),
        Samples::new(&twice, 3).unwrap(),
    ]
    .map(|samples| {
        let screened = estimator.fit_screened(&samples, &Control::default()).unwrap();
        Inference::of_screened(&estimator, &screened, &samples).unwrap().equivalent_samples()
    });
    assert_near(weighted, repeated, 1e-7);
}

#[test]
fn a_fit_without_a_theory_says_so() {
    let mut values = draw(Law::Gaussian, &Scatter::<f64>::identity(3), 60, 4);
    let refusal = |estimator: Estimator, values: &[f64]| {
        let samples = Samples::new(values, 3).unwrap();
        let screened = estimator.fit_screened(&samples, &Control::default()).unwrap();
        Inference::of_screened(&estimator, &screened, &samples).map(drop).unwrap_err()
    };
    assert!(refusal(Estimator::mcd(), &values).to_string().contains("no theory for MCD"));
    let shrunk = Estimator::tyler().with_shrinkage(Amount::Auto, Target::Identity);
    assert!(refusal(shrunk, &values).to_string().contains("a shrunk fit"));
    values[7] = f64::NAN;
    assert!(matches!(refusal(Estimator::tyler(), &values), InferenceError::PartialRows));
}
