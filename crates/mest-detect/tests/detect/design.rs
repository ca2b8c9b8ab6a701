//! Thresholds and detection curves before there is data.

use ces_models::linalg::inner_product;
use ces_models::{Complex64, Elliptical, Field, Law, Scatter, squared_norm};
use mest_core::{Amount, Control, Estimator, Fit, Target};
use mest_detect::{
    Design, DetectError, OwnStatistic, Statistic, Swerling, ThresholdQuery, doppler_steering,
};
use mest_mahalanobis::{Accuracy, Conditional, Conditioned, Setting, Tested, simulate_tail};
use mest_sim::{Simulation, Trial};

fn query(estimator: Estimator, statistic: Statistic, pfa: f64) -> ThresholdQuery {
    let (law, statistic) = (Law::Gaussian.into(), Some(statistic));
    ThresholdQuery {
        field: Field::Complex,
        dim: 6,
        samples: 15,
        estimator,
        law,
        statistic,
        tested: Tested::New,
        pfa,
    }
}

/// A and D.
fn matched(fit: &Fit<Complex64>, signature: &[Complex64], cell: &[Complex64]) -> (f64, f64) {
    let [signature, cell] =
        [signature, cell].map(|own| fit.ellipsoid().whitening().of_directions(own));
    (inner_product(&signature, &cell).norm_sqr() / squared_norm(&signature), squared_norm(&cell))
}

/// Kelly (1986), for n = K − m + 1, as a mean over the loss factor ρ ~ Beta(n + 1, m − 1).
fn kellys_detection(threshold: f64, snr: f64, swerling: Swerling) -> f64 {
    let (n, odds) = (10, threshold / (1.0 - threshold));
    let given_loss = |power: f64| {
        if swerling == Swerling::Fluctuating {
            return (1.0 + odds / (1.0 + power)).powi(-n);
        }
        let (mut missed, mut binomial, mut term, mut poisson) =
            (0.0, 1.0, (-power / (1.0 + odds)).exp(), 0.0);
        for k in 1..=n {
            binomial *= f64::from(n - k + 1) / f64::from(k) * odds;
            poisson += term;
            term *= power / (1.0 + odds) / f64::from(k);
            missed += binomial * poisson;
        }
        1.0 - missed / (1.0 + odds).powi(n)
    };
    let nodes = (0..2000)
        .map(|node| (f64::from(node) + 0.5) / 2000.0)
        .map(|loss| (loss, loss.powi(n) * (1.0 - loss).powi(4)));
    nodes
        .clone()
        .map(|(loss, density)| density * given_loss(loss * 10_f64.powf(snr / 10.0)))
        .sum::<f64>()
        / nodes.map(|own| own.1).sum::<f64>()
}

#[test]
fn detection_curves_match_kellys_closed_form() {
    for swerling in [Swerling::Steady, Swerling::Fluctuating] {
        let mut design = Design::default();
        (design.snrs, design.swerling) = (vec![5.0, 12.0, 15.0, 20.0], swerling);
        (design.scatter, design.signatures) =
            (Scatter::toeplitz(6, 0.9.into()).ok(), doppler_steering(6, &[0.1]));
        let query = query(Estimator::scm().zero_mean(), Statistic::Kelly, 1e-4);
        let found =
            query.answer_for(&design, Accuracy::for_rate(1e-4), &Control::default()).unwrap();
        for point in found.detection {
            let expected = kellys_detection(found.threshold.threshold, point.snr, swerling);
            assert!(
                (point.probability - expected).abs() < 4.0 * point.standard_error + 1e-4,
                "{point:?}: {expected}"
            );
            assert!(point.standard_error < 0.003);
        }
    }
}

#[test]
fn a_shrunk_threshold_needs_the_clutter_and_then_holds_in_it() {
    let estimator = Estimator::tyler().zero_mean().with_shrinkage(Amount::Auto, Target::Diagonal);
    let (query, mut design) = (query(estimator.clone(), Statistic::Anmf, 0.01), Design::default());
    let answer =
        |design: &Design| query.answer_for(design, Accuracy::for_rate(0.01), &Control::default());
    assert!(matches!(answer(&design), Err(DetectError::NeedsScatter(_))));
    let scatter = Scatter::toeplitz(6, Complex64::from(0.95)).unwrap();
    (design.scatter, design.snrs) = (Some(scatter.clone()), vec![14.0]);
    assert!(matches!(answer(&design), Err(DetectError::NeedsSignature)));
    for frequency in [0.0, 0.3] {
        design.signatures = doppler_steering(6, &[frequency]);
        let (found, clutter) =
            (answer(&design).unwrap(), Elliptical::new(Law::Gaussian, scatter.clone()).unwrap());
        let size = (10_f64.powf(1.4) / scatter.squared_distance(&design.signatures)).sqrt();
        let passes = |Trial { rng, fit, .. }: Trial<'_, Complex64>| {
            let mut cell = [Complex64::ZERO; 6];
            clutter.fill(rng, &mut cell);
            [0.0, size].map(|size| {
                let cell = Vec::from_iter(
                    cell.iter().zip(&design.signatures).map(|(own, target)| own + target * size),
                );
                let (along, distance) = matched(fit, &design.signatures, &cell);
                along / distance > found.threshold.threshold
            })
        };
        let trials = Simulation::new(&clutter, &estimator, 15)
            .with_seed(7)
            .collect(0..40_000, passes)
            .unwrap()
            .value;
        let [rate, detected] =
            [0, 1].map(|at| trials.iter().filter(|own| own[at]).count() as f64 / 4e4);
        // Standard errors of 5.4% of the rate, and of 0.004 with the threshold's.
        assert!((rate / 0.01 - 1.0).abs() < 0.2, "{frequency}: {rate}");
        assert!(
            (detected - found.detection[0].probability).abs() < 0.012,
            "{frequency}: {detected}"
        );
    }
}

#[test]
#[ignore = "slow, so only .ci/run runs it"]
fn slow_an_own_statistics_error_is_honest() {
    let (scatter, signature) =
        (Scatter::toeplitz(6, Complex64::from(0.9)).unwrap(), doppler_steering(6, &[0.2]));
    let setting =
        Setting::new(Field::Complex, 6, 15, &Estimator::scm().zero_mean(), Law::Gaussian).unwrap();
    let setting = setting.at_scatter(&scatter).unwrap();
    type Score<'a> = &'a (dyn Fn(&Fit<Complex64>, &[Complex64]) -> f64 + Sync);
    let kelly = |fit: &Fit<Complex64>, cell: &[Complex64]| {
        let (along, distance) = matched(fit, &signature, cell);
        along / (15.0 + distance)
    };
    // A plain sum is not equivariant: its power is exponential, with the scatter's sum for a mean.
    let power = scatter.as_slice().iter().sum::<Complex64>().re;
    type Tail<'a> = &'a dyn Fn(f64) -> f64;
    let cases: [(Score, Tail, f64); 2] = [
        (&kelly, &|threshold| (1.0 - threshold).powi(10), 1e-5),
        (
            &|_, cell| cell.iter().sum::<Complex64>().norm_sqr(),
            &|threshold| (-threshold / power).exp(),
            1e-4,
        ),
    ];
    for (score, tail, pfa) in cases {
        let (own, accuracy) = (
            OwnStatistic::new(&setting, &signature, score).unwrap(),
            Accuracy::for_rate(pfa).with_budget(1.5),
        );
        let found = own.threshold(pfa, &accuracy, &Control::default()).unwrap().value;
        let ratio = tail(found.threshold) / pfa;
        assert!(
            (ratio - 1.0).abs() < 3.5 * found.relative_error && found.relative_error < 0.15,
            "{ratio}: {found:?}"
        );
    }
}

#[test]
fn an_own_statistic_counts_failed_fits() {
    let hurried = Estimator::tyler().zero_mean().with_max_iterations(9);
    let setting = Setting::new(Field::Real, 3, 12, &hurried, Law::Gaussian).unwrap();
    let own =
        OwnStatistic::new(&setting, &[1.0; 3], |fit, cell| fit.ellipsoid().squared_distance(cell))
            .unwrap();
    let found = own
        .threshold(0.01, &Accuracy::for_rate(0.01).with_budget(0.05), &Control::default())
        .unwrap();
    assert!(found.failures.count > 0 && found.failures.first.unwrap().cause.contains("converge"));
}

/// One new sample's squared distance, with nothing integrated out.
struct Indicator(Elliptical<Complex64>);

impl Conditional<Complex64> for Indicator {
    type Draw = f64;

    fn condition(&self, trial: &mut Trial<'_, Complex64>) -> Option<Conditioned<f64>> {
        let mut cell = [Complex64::ZERO; 3];
        self.0.fill(trial.rng, &mut cell);
        Some(Conditioned {
            draws: vec![trial.fit.ellipsoid().squared_distance(&cell)],
            severity: 1.0,
        })
    }

    fn tail(&self, &distance: &f64, x: f64) -> f64 {
        f64::from(distance > x)
    }
}

#[test]
fn an_indicators_error_is_honest() {
    let setting =
        Setting::new(Field::Complex, 3, 30, &Estimator::scm().zero_mean(), Law::Gaussian).unwrap();
    let exact = mest_mahalanobis::NullLaw::beta_prime(&setting, Tested::New).unwrap();
    let accuracy = Accuracy::for_rate(1e-4).with_budget(0.5);
    let curve = simulate_tail(
        &setting,
        &Indicator(setting.distribution().unwrap()),
        &accuracy,
        &Control::default(),
    )
    .unwrap();
    for pfa in [1e-3, 1e-4, 1e-7] {
        let (ratio, error) = (exact.p_value(curve.quantile(pfa)) / pfa, curve.relative_error(pfa));
        assert!(
            ratio.ln().abs() < 3.5 * error && (pfa < 1e-4 || error < 0.3),
            "{pfa}: {ratio} ± {error}"
        );
    }
}
