//! What calibration, p-values and Monte Carlo trials cost, in fits and distances.

use anyhow::Result;
use ces_models::{Complex64, Law, Scalar};
use mest_core::{Control, Estimator, Samples};
use mest_mahalanobis::{Accuracy, Calibrator, Detector, Setting, Tested};
use mest_sim::Study;

use super::clock::{Workload, duration, seconds};
use crate::markdown::{significant, table};

const LAW: Law = Law::Student { nu: 3.0 };
const TABLE_ROWS: usize = 100_000;
const TRIALS: usize = 2000;

pub fn costs() -> Result<String> {
    let rows = [in_field::<f64>()?, in_field::<Complex64>()?].concat();
    Ok(table(&["m = 10", "Field", "Time", "Equals"], rows))
}

fn in_field<T: Scalar>() -> Result<Vec<Vec<String>>> {
    let (control, tyler, mut rows) = (Control::sequential(), Estimator::tyler(), Vec::new());
    let mut add = |job: &str, time: f64, base: f64, unit: &str| {
        let equals = format!("{} {unit}", significant(time / base, 2));
        rows.push(vec![job.into(), T::FIELD.to_string(), duration(time), equals]);
    };

    let (batched, _) = Workload::<T>::heavy_tailed(10, 100, TRIALS).time(&tyler, &control)?;
    let study = Study::new(tyler.clone(), LAW, T::FIELD, 10, 100).with_trials(TRIALS as u64);
    study.run(&control)?;
    let trial = seconds(|| study.run(&control)) / TRIALS as f64;
    add("A Monte Carlo trial, K = 100", trial, batched, "batched fits");
    for (tested, rate, job) in [
        (Tested::New, 1e-2, "Calibrating new samples at 1e-2, K = 100"),
        (Tested::New, 1e-6, "The same at 1e-6"),
        (Tested::Training, 1e-2, "Calibrating training samples at 1e-2, K = 100"),
    ] {
        let setting = Setting::new(T::FIELD, 10, 100, &tyler, LAW)?;
        let calibrate =
            || Calibrator::new(Accuracy::for_rate(rate)).null_law(&setting, tested, &control);
        calibrate()?;
        add(job, seconds(calibrate), batched, "batched fits");
    }

    let values = Workload::<T>::heavy_tailed(10, TABLE_ROWS, 1).values;
    let samples = Samples::new(&values, 10)?;
    let estimate = || Estimator::mcd().fit_with(&samples, &control);
    let fit = estimate()?;
    let calibrate = || Detector::new().report(&samples, &control);
    let (_, report) = calibrate()?;
    add(
        "The default detector on 100,000 rows",
        seconds(calibrate),
        seconds(estimate),
        "MCD fits of them",
    );
    let [p_value, distance] = [
        seconds(|| report.null_law.p_values(&report.squared_distances)),
        seconds(|| fit.ellipsoid().squared_distances(&samples)),
    ]
    .map(|time| time / TABLE_ROWS as f64);
    add("A p-value", p_value, distance, "distances");
    Ok(rows)
}
