//! The solver against the processor, and against itself.

use anyhow::Result;
use ces_models::{Complex64, Field, Scalar};
use mest_core::{Control, Estimator, InstructionSet, RationalWeight};

use super::clock::{Workload, duration};
use super::peak;
use crate::chart::{Chart, Series};
use crate::generated::{Generated, publish};
use crate::markdown::table;

const DIMS: [usize; 21] =
    [2, 3, 4, 5, 6, 7, 8, 10, 12, 13, 16, 17, 20, 24, 25, 32, 40, 50, 64, 100, 200];
const TABULATED: [usize; 8] = [4, 8, 13, 17, 24, 50, 100, 200];
const SAMPLES: usize = 4000;

/// The multiply-adds that a sweep cannot do without, each second of a whole fit.
fn useful_rate<T: Scalar>(
    estimator: Estimator,
    dim: usize,
    instruction_set: InstructionSet,
) -> Result<f64> {
    let control = Control { instruction_set, ..Control::sequential() };
    let workload = Workload::<T>::heavy_tailed(dim, SAMPLES, 1);
    let (seconds, sweeps) = workload.time(&estimator.zero_mean(), &control)?;
    // Two triangles, the squared length and the weighting.
    let parts = T::FIELD.parts();
    let per_sample = parts * parts * dim * dim + 3 * parts * dim;
    Ok(sweeps * (SAMPLES * per_sample) as f64 / seconds)
}

pub fn throughput(publishes: bool) -> Result<String> {
    let (mut series, mut rows) = (Vec::new(), Vec::new());
    for set in InstructionSet::available().filter(|&set| set != InstructionSet::Portable) {
        let peak = peak::multiply_adds(set);
        for field in [Field::Real, Field::Complex] {
            let rate =
                if field == Field::Real { useful_rate::<f64> } else { useful_rate::<Complex64> };
            let rates = DIMS.iter().map(|&dim| Ok((dim, rate(Estimator::tyler(), dim, set)?)));
            let rates = rates.collect::<Result<Vec<_>>>()?;
            let name = format!("{set}, {field}");
            let mut row = vec![name.clone(), format!("{:.0}", 2e-9 * peak)];
            for &(dim, mixed) in rates.iter().filter(|(dim, _)| TABULATED.contains(dim)) {
                // A user's own weight never runs in f32.
                let wide =
                    rate(Estimator::custom(RationalWeight::student(field, dim, 3.0)), dim, set)?;
                row.push(format!("{:.0}% ({:.0}%)", 100.0 * wide / peak, 100.0 * mixed / peak));
            }
            rows.push(row);
            let curve = rates.iter().map(|&(dim, rate)| (dim as f64, 2e-9 * rate)).collect();
            series.push(Series { name, curve, ..Series::default() });
        }
    }
    if publishes {
        let title = format!("Whole Tyler fits on one core, K = {SAMPLES}");
        let chart =
            Chart { title, x_label: "variables, m", y_label: "GFLOP/s", logarithmic: true, series };
        let file = Generated { path: "figures/throughput.svg".into(), text: chart.svg()? };
        publish(&crate::repository::root().join("docs"), &[file], false)?;
    }
    let dims = TABULATED.map(|dim| format!("m = {dim}"));
    Ok(table(&[&[String::new(), "Peak f64 GFLOP/s".into()], &dims[..]].concat(), rows))
}

pub fn costs() -> Result<String> {
    let shapes = [
        (3, 25, 10_000),
        (10, 100, 2000),
        (10, 1000, 1),
        (32, 512, 1),
        (13, 200_000, 1),
        (100, 20_000, 1),
    ];
    let mut rows = Vec::new();
    for (dim, samples, problems) in shapes {
        rows.push(costs_of(&Workload::<f64>::heavy_tailed(dim, samples, problems))?);
        rows.push(costs_of(&Workload::<Complex64>::heavy_tailed(dim, samples, problems))?);
    }
    let header = [
        "m × K",
        "Field",
        "Zero-mean Tyler",
        "Huber",
        "Student, ν = 3",
        "Joint Tyler",
        "Gain from two threads",
    ];
    Ok(table(&header, rows))
}

fn costs_of<T: Scalar>(workload: &Workload<T>) -> Result<Vec<String>> {
    let (tyler, one_thread) = (Estimator::tyler().zero_mean(), Control::sequential());
    let (base, _) = workload.time(&tyler, &one_thread)?;
    let Workload { dim, samples, values } = workload;
    let batched = if values.len() > dim * samples { ", batched" } else { "" };
    let mut row = vec![format!("{dim} × {samples}{batched}"), T::FIELD.to_string(), duration(base)];
    for other in [
        Estimator::huber(0.95).zero_mean(),
        Estimator::student(3.0).zero_mean(),
        Estimator::tyler(),
    ] {
        row.push(format!("{:.2}×", workload.time(&other, &one_thread)?.0 / base));
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build()?;
    let (threaded, _) = pool.install(|| workload.time(&tyler, &Control::default()))?;
    row.push(format!("{:.2}×", base / threaded));
    Ok(row)
}
