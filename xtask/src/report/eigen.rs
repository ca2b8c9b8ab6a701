//! Figure 5, and its table: eigenvalues and eigenvectors vary as the coefficients say.

use anyhow::{Context, Result};
use ces_models::linalg::{hermitian_eigen, inner_product};
use ces_models::{Complex64, Elliptical, Scalar, Scatter};
use mest_sim::{Comparison, Estimate, Moments, Scaling, Simulation};

use super::figure::{Effort, Figure, agrees, require_all_fitted};
use super::paper::{HEAVY_TAILED, HUBER, Named, STUDENT, TYLER};
use crate::chart::{Chart, Series};
use crate::markdown::table;

const DIM: usize = 5;
const SAMPLES: [usize; 6] = [30, 60, 125, 250, 500, 1000];
const REFERENCES: [&str; 2] = ["truth", "cores' SCM"];

/// What is measured of the first eigenvalue and its vector.
#[derive(Clone, Copy)]
enum Measure {
    Eigenvalue,
    Direction,
}

/// For each measure and each of the [`REFERENCES`]: the simulated figure and its limit, both times K.
fn simulate<T: Scalar>(
    (_, estimator): Named,
    samples: usize,
    trials: u64,
) -> Result<[[(Estimate, f64); 2]; 2]> {
    let (estimator, truth) = (estimator(), Scatter::toeplitz(DIM, T::from(0.7))?);
    let law = Elliptical::new(HEAVY_TAILED, truth.clone())?;
    let (scaling, theory) = Scaling::with_theory(&estimator, law.radial());
    let first = |matrix: &[T]| {
        let (values, vectors) = hermitian_eigen(matrix, DIM).expect("a fit is finite");
        (values[0], vectors[..DIM].to_vec())
    };
    let true_first = first(truth.as_slice());
    let simulation =
        Simulation::new(&law, &estimator, samples).with_cores().with_seed(samples as u64);
    let outcome = simulation.accumulate(
        0..trials,
        [[Moments::default(); 2]; 2],
        |[values, directions], trial| {
            let both = Comparison::new(&trial, &truth, scaling).expect("the law has cores");
            let (value, vector) = first(&both.estimate);
            for (at, (other, direction)) in
                [&true_first, &first(&both.core_scm)].into_iter().enumerate()
            {
                values[at].add(((value - other) / true_first.0).powi(2));
                directions[at].add(1.0 - inner_product(&vector, direction).norm_sqr());
            }
        },
    )?;
    require_all_fitted(&outcome.failures)?;
    let theory = theory.context("the estimator has a theory")?;
    let covariances = [theory.about_truth(&truth), theory.about_core_scm(&truth)];
    let limits = [
        covariances.map(|own| own.of_eigenvalues()[(0, 0)] / true_first.0.powi(2)),
        covariances.map(|own| own.of_directions()[0]),
    ];
    let pair = |measure: usize, at: usize| {
        (outcome.value[measure][at].mean().scaled(samples as f64), limits[measure][at])
    };
    Ok([0, 1].map(|measure| [0, 1].map(|at| pair(measure, at))))
}

pub fn simulated_table() -> Result<String> {
    let mut rows = Vec::new();
    for (field, simulate) in
        [("complex", simulate::<Complex64> as fn(_, _, _) -> _), ("real", simulate::<f64>)]
    {
        for estimator in [TYLER, HUBER, STUDENT] {
            let found = simulate(estimator, 1000, 4000)?;
            let cells = found
                .as_flattened()
                .iter()
                .map(|(simulated, limit)| format!("{simulated:.3} ({limit:.3})"));
            rows.push([field.into(), estimator.0.into()].into_iter().chain(cells).collect());
        }
    }
    let header =
        ["Field", "Estimator", "λ₁, truth", "λ₁, cores", "Direction, truth", "Direction, cores"];
    Ok(table(&header, rows))
}

pub fn figure_5a(effort: Effort) -> Result<Figure> {
    figure("5a", Measure::Eigenvalue, effort)
}

pub fn figure_5b(effort: Effort) -> Result<Figure> {
    figure("5b", Measure::Direction, effort)
}

fn figure(number: &'static str, measure: Measure, effort: Effort) -> Result<Figure> {
    let (trials, mut series) = (effort.trials(16_000), Vec::new());
    for estimator in [TYLER, STUDENT] {
        let mut pair = REFERENCES
            .map(|own| Series { name: format!("{}, {own}", estimator.0), ..Series::default() });
        for samples in SAMPLES {
            let found = simulate::<Complex64>(estimator, samples, trials)?[measure as usize];
            for (own, (simulated, limit)) in pair.iter_mut().zip(found) {
                own.points.push((samples as f64, simulated));
                own.curve.push((samples as f64, limit));
            }
        }
        series.extend(pair);
    }
    let near_limits = series.iter().all(|own| {
        let mut each = own.points.iter().zip(&own.curve);
        each.all(|(&(samples, simulated), &(_, limit))| {
            agrees(simulated, limit, 3.0 * DIM as f64 / samples)
        })
    });
    let (y_label, subject) = match measure {
        Measure::Eigenvalue => {
            ("K × squared relative error", "squared relative error of the largest eigenvalue")
        }
        Measure::Direction => {
            ("K × squared sine", "squared sine of the angle of the first eigenvector")
        }
    };
    let title = format!("t(2) data, m = {DIM}");
    let chart = Chart { title, x_label: "samples, K", y_label, logarithmic: true, series };
    Ok(Figure {
        number,
        caption: format!(
            "The mean {subject}, from the truth and from the SCM of the cores,\n\
             over {trials} trials a point. Here Mᵢⱼ = 0.7^|i−j|. This figure is not in the paper."
        ),
        table: chart.table("K"),
        chart,
        claims: vec![(
            "Every point is on its line, within four standard errors and a relative bias of 3m/K."
                .into(),
            near_limits,
        )],
    })
}
