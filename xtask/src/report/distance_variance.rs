//! Figure 3: a robust distance is nearer to the core SCM's than to the true one.

use anyhow::{Context, Result};
use ces_models::faer::MatRef;
use ces_models::{Complex64, Elliptical, Law, Scatter};
use mest_sim::{Comparison, Moments, Scaling, Simulation};

use super::figure::{Effort, Figure, agrees, require_all_fitted};
use super::paper::{CONTAMINATED, HEAVY_TAILED, HUBER, Named, TYLER};
use crate::chart::{Chart, Series};
use crate::markdown::significant;

const DIM: usize = 10;
const SAMPLES: [usize; 8] = [30, 50, 70, 100, 200, 500, 1000, 2000];

pub fn figure_3a(effort: Effort) -> Result<Figure> {
    figure("3a", TYLER, "t(2) data", HEAVY_TAILED, effort)
}

pub fn figure_3b(effort: Effort) -> Result<Figure> {
    figure("3b", HUBER, "Gaussian data with 5% of t(2) outliers", CONTAMINATED, effort)
}

fn figure(
    number: &'static str,
    (name, estimator): Named,
    data: &str,
    law: Law,
    effort: Effort,
) -> Result<Figure> {
    let (estimator, trials) = (estimator(), effort.trials(24_000));
    let model = Elliptical::new(law, Scatter::<Complex64>::identity(DIM))?;
    let (scaling, theory) = Scaling::with_theory(&estimator, model.radial());
    let theory = theory.context("the paper's estimators have a theory")?;
    let limits = [theory.theta1 + theory.theta2, theory.phi];
    let mut series =
        [("About the truth", limits[0]), ("About the SCM", limits[1])].map(|(name, limit)| {
            Series {
                name: name.into(),
                points: Vec::new(),
                curve: SAMPLES.map(|samples| (samples as f64, limit)).into(),
            }
        });
    // With M = I, every test vector at distance 1 gives the same law.
    let unit = [Complex64::from((DIM as f64).sqrt().recip()); DIM];
    let distance = |matrix: &[Complex64]| {
        Scatter::new(MatRef::from_row_major_slice(matrix, DIM, DIM))
            .map_or(f64::NAN, |scatter| scatter.squared_distance(&unit))
    };
    for samples in SAMPLES {
        let simulation =
            Simulation::new(&model, &estimator, samples).with_seed(samples as u64).with_cores();
        let outcome = simulation.accumulate(
            0..trials,
            [Moments::default(); 2],
            |[about_truth, about_scm], trial| {
                let comparison = Comparison::new(&trial, model.scatter(), scaling)
                    .expect("elliptical laws have cores");
                let robust = distance(&comparison.estimate);
                about_truth.add(robust - 1.0);
                about_scm.add(robust - distance(&comparison.core_scm));
            },
        )?;
        require_all_fitted(&outcome.failures)?;
        for (series, moments) in series.iter_mut().zip(outcome.value) {
            series.points.push((samples as f64, moments.variance().scaled(samples as f64)));
        }
    }

    let [about_truth, about_scm] = &series;
    let tends_to = |series: &Series, limit| {
        let large = series
            .points
            .iter()
            .filter(|point| point.0 >= 500.0)
            .all(|&(samples, variance)| agrees(variance, limit, 5.0 * DIM as f64 / samples));
        large && series.points[0].1.value > 1.5 * limit
    };
    let is_nearer = about_scm
        .points
        .iter()
        .zip(&about_truth.points)
        .all(|(scm, truth)| scm.1.value < 0.5 * truth.1.value);
    let [first, second] = limits.map(|limit| significant(limit, 3));
    let claims = vec![
        (
            format!("The variance about the SCM's distance falls to φ = {second}."),
            tends_to(about_scm, limits[1]),
        ),
        (
            format!("The variance about the true distance falls to ϑ₁ + ϑ₂ = {first}."),
            tends_to(about_truth, limits[0]),
        ),
        ("The first is less than half the second at every K.".into(), is_nearer),
    ];
    let chart = Chart {
        title: format!("{name}'s estimator on {data}, m = {DIM}"),
        x_label: "samples, K",
        y_label: "K × variance of the relative difference",
        logarithmic: true,
        series: series.into(),
    };
    let caption = format!(
        "The squared distance of a fixed vector under {name}'s estimate, less that under the true scatter or under the SCM\n\
         of the cores, relative to the true one (Theorem III.3), over {trials} trials a point."
    );
    Ok(Figure { number, caption, table: chart.table("K"), chart, claims })
}
