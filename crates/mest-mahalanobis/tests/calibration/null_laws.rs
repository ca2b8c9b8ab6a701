//! Null laws against mpmath, closed forms and plain counting.

use ces_models::{Complex64, Field, Law};
use mest_core::{Control, Estimator};
use mest_mahalanobis::{Accuracy, Calibrator, NullLaw, Setting, Source, Tested};
use mest_sim::{Moments, Simulation};

fn null_law(setting: &Setting, tested: Tested, rate: f64) -> NullLaw {
    Calibrator::new(Accuracy::for_rate(rate))
        .null_law(setting, tested, &Control::default())
        .unwrap()
}

#[test]
fn closed_forms_match_mpmath() {
    let rows: Vec<_> = include_str!("thresholds.csv").lines().skip(1).collect();
    assert_eq!(rows.len(), 18);
    for row in rows {
        let cells: Vec<_> = row.split(',').collect();
        let [dim, samples, pfa, expected] =
            [2, 3, 4, 5].map(|at| cells[at].parse::<f64>().unwrap());
        let (field, scm) = (cells[1].parse().unwrap(), Estimator::scm().zero_mean());
        let setting = Setting::new(field, dim as usize, samples as usize, &scm, Law::Gaussian);
        let law = null_law(&setting.unwrap(), Tested::New, pfa);
        assert_eq!(law.source(), Source::ClosedForm);
        assert!((law.threshold(pfa) / expected - 1.0).abs() < 1e-9, "{row}");
        assert!((law.p_value(expected) / pfa - 1.0).abs() < 1e-9, "{row}");
    }
}

/// Student's law with a huge ν is Gaussian, but takes the simulated route.
#[test]
fn simulation_matches_the_closed_forms() {
    for field in [Field::Real, Field::Complex] {
        for scm in [Estimator::scm(), Estimator::scm().zero_mean()] {
            let setting = Setting::new(field, 4, 12, &scm, Law::Student { nu: 1e9 }).unwrap();
            for (tested, rate) in
                [(Tested::New, 1e-2), (Tested::New, 1e-6), (Tested::Training, 1e-2)]
            {
                let simulated = null_law(&setting, tested, rate);
                assert_eq!(simulated.source(), Source::Simulated);
                let exact = NullLaw::beta_prime(&setting, tested).unwrap();
                let ratio = exact.p_value(simulated.threshold(rate)) / rate;
                let allowed = 4.0 * simulated.relative_error(rate) + 0.005;
                assert!((ratio - 1.0).abs() < allowed, "{field}, {tested:?}, {rate}: {ratio}");
            }
        }
    }
}

#[test]
fn simulated_interpolated_and_limiting_laws_match_plain_counting() {
    const RATE: f64 = 0.02;
    for estimator in [
        Estimator::tyler(),
        Estimator::huber(0.9),
        Estimator::student_auto(),
        Estimator::mcd(),
        Estimator::mm(),
    ] {
        for samples in [30, 3000, 12_000] {
            let setting =
                Setting::new(Field::Complex, 2, samples, &estimator, Law::K { nu: 1.5 }).unwrap();
            let laws =
                [Tested::Training, Tested::New].map(|tested| null_law(&setting, tested, RATE));
            assert_eq!(laws[0].source() == Source::Asymptotic, samples == 12_000);
            let (model, thresholds) =
                (setting.distribution().unwrap(), laws.each_ref().map(|law| law.threshold(RATE)));
            let trials = 0..(300_000 / samples) as u64;
            let simulation = Simulation::new(&model, &estimator, samples);
            let counted = simulation.accumulate(trials, [Moments::default(); 2], |rates, trial| {
                let mut fresh = vec![Complex64::ZERO; 2 * samples];
                model.fill(trial.rng, &mut fresh);
                let new: Vec<f64> = fresh
                    .chunks(2)
                    .map(|row| trial.fit.ellipsoid().squared_distance(row))
                    .collect();
                for (side, distances) in
                    [trial.fit.squared_distances(), &new].into_iter().enumerate()
                {
                    let above = distances.iter().filter(|&&distance| distance > thresholds[side]);
                    rates[side].add(above.count() as f64 / samples as f64 / RATE);
                }
            });
            for (ratio, law) in counted.unwrap().value.map(|rate| rate.mean()).iter().zip(&laws) {
                let error = ratio.standard_error.hypot(law.relative_error(RATE));
                assert!(
                    (ratio.value - 1.0).abs() < 4.0 * error,
                    "{}, K = {samples}: {ratio}",
                    estimator.method
                );
            }
        }
    }
}

#[test]
fn the_seed_changes_a_law_and_the_threads_do_not() {
    let setting =
        Setting::new(Field::Real, 3, 8, &Estimator::tyler().zero_mean(), Law::Gaussian).unwrap();
    let law = |seed, control: &Control| {
        let calibrator = Calibrator::new(Accuracy::for_rate(1e-3).with_seed(seed));
        calibrator.null_law(&setting, Tested::New, control).unwrap()
    };
    let first = law(0, &Control::default());
    assert_eq!(first, law(0, &Control::sequential()));
    assert_ne!(first, law(1, &Control::default()));
}
