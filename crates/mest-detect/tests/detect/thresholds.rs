//! The target detectors' thresholds.

use ces_models::linalg::inner_product;
use ces_models::{Complex64, Elliptical, Field, Law, Scatter, squared_norm};
use mest_core::{Control, Estimator, Samples};
use mest_detect::{Statistic, Threshold};
use mest_mahalanobis::{Accuracy, Setting, Source};

fn threshold(statistic: Statistic, setting: &Setting, pfa: f64) -> Threshold {
    statistic.threshold(setting, pfa, &Accuracy::for_rate(pfa), &Control::default()).unwrap()
}

#[test]
fn closed_forms_match_mpmath() {
    let rows: Vec<_> = include_str!("thresholds.csv").lines().skip(1).collect();
    assert_eq!(rows.len(), 27);
    for row in rows {
        let cells: Vec<_> = row.split(',').collect();
        let [dim, samples, pfa, expected] =
            [2, 3, 4, 5].map(|at| cells[at].parse::<f64>().unwrap());
        let (field, estimator) = (cells[1].parse().unwrap(), Estimator::scm().zero_mean());
        let setting =
            Setting::new(field, dim as usize, samples as usize, &estimator, Law::Gaussian);
        let found = threshold(cells[0].parse().unwrap(), &setting.unwrap(), pfa);
        assert_eq!(found.source, Source::ClosedForm);
        assert!((found.threshold / expected - 1.0).abs() < 1e-9, "{row}: {found:?}");
    }
}

/// With endless samples the ANMF is Beta(1, m − 1), and the AMF is exponential.
#[test]
fn closed_forms_reach_their_limits() {
    let setting =
        Setting::new(Field::Complex, 8, 100_000_000, &Estimator::scm(), Law::Gaussian).unwrap();
    let found = [Statistic::Anmf, Statistic::Amf]
        .map(|statistic| threshold(statistic, &setting, 1e-6).threshold);
    let expected = [1.0 - 1e-6_f64.powf(1.0 / 7.0), -1e-6_f64.ln()];
    crate::clutter::assert_close(&found, &expected, 1e-5);
}

/// Student's estimator with a huge ν is the sample covariance, but takes the simulated path.
#[test]
fn simulation_matches_the_closed_forms() {
    for (field, zero_mean) in [(Field::Complex, true), (Field::Real, false)] {
        let [exact, simulated] = [Estimator::scm(), Estimator::student(1e9)].map(|estimator| {
            let estimator = if zero_mean { estimator.zero_mean() } else { estimator };
            Setting::new(field, 5, 20, &estimator, Law::Gaussian).unwrap()
        });
        for statistic in [Statistic::Anmf, Statistic::Amf, Statistic::Kelly] {
            for pfa in [1e-2, 1e-6] {
                let accuracy = Accuracy::for_rate(pfa).with_budget(0.3);
                let found =
                    statistic.threshold(&simulated, pfa, &accuracy, &Control::default()).unwrap();
                assert_eq!(found.source, Source::Simulated);
                let margin = 1.0 + 4.0 * found.relative_error;
                let [low, high] = [pfa * margin, pfa / margin]
                    .map(|pfa| threshold(statistic, &exact, pfa).threshold);
                println!("{field} {statistic} {pfa}: {found:?} in {low}..{high}");
                assert!((low..high).contains(&found.threshold) && found.relative_error < 0.25);
            }
        }
    }
}

#[test]
fn robust_thresholds_hold_in_a_plain_count() {
    const TRIALS: usize = 30_000;
    let (dim, samples, cells, pfa) = (4, 16, 8, 0.01);
    let (law, estimator) = (Law::K { nu: 1.0 }, Estimator::huber(0.7));
    let setting = Setting::new(Field::Complex, dim, samples, &estimator, law).unwrap();
    let limits = [Statistic::Amf, Statistic::Anmf, Statistic::Kelly]
        .map(|own| threshold(own, &setting, pfa));
    let clutter =
        Elliptical::new(law, Scatter::toeplitz(dim, Complex64::new(0.5, 0.6)).unwrap()).unwrap();
    let (mut values, mut sums) = (vec![Complex64::ZERO; (samples + cells) * dim], [[0.0; 2]; 3]);
    for trial in 0..TRIALS {
        clutter.fill(&mut mest_mahalanobis::mest_sim::trial_rng(3, trial as u64), &mut values);
        let (training, tested) = values.split_at(samples * dim);
        let fit = estimator.fit(&Samples::new(training, dim).unwrap()).unwrap();
        let whitening = fit.ellipsoid().whitening();
        let (signature, mut alarms) = (whitening.of_directions(&[Complex64::ONE; 4]), [0.0; 3]);
        for cell in whitening.of_points(tested.to_vec()).chunks(dim) {
            let matched = inner_product(&signature, cell).norm_sqr() / squared_norm(&signature);
            let divisors = [1.0, squared_norm(cell), samples as f64 + 1.0 + squared_norm(cell)];
            (0..3).for_each(|at| {
                alarms[at] += f64::from(matched / divisors[at] > limits[at].threshold)
            });
        }
        sums.iter_mut()
            .zip(alarms)
            .for_each(|(sum, own)| *sum = [sum[0] + own, sum[1] + own * own]);
    }
    for ([count, squares], limit) in sums.into_iter().zip(limits) {
        let (ratio, error) = (count / (TRIALS * cells) as f64 / pfa, squares.sqrt() / count);
        assert!(
            (ratio - 1.0).abs() < 3.5 * error.hypot(limit.relative_error),
            "{ratio} at {limit:?}"
        );
    }
}
