//! Figure 1: the covariance of the difference tends to that of Theorem III.1.

use anyhow::{Context, Result};
use ces_models::Field;
use mest_sim::{Estimate, Study};

use super::figure::{Effort, Figure, run_study};
use super::paper::{HEAVY_TAILED, STUDENT};
use crate::chart::{Chart, Series};

const DIM: usize = 5;
const SAMPLES: [usize; 7] = [10, 20, 30, 50, 100, 200, 500];

pub fn figure_1(effort: Effort) -> Result<Figure> {
    let trials = effort.trials(400_000);
    let points = SAMPLES.iter().map(|&samples| Ok((samples as f64, error_norm(samples, trials)?)));
    let points: Vec<(f64, Estimate)> = points.collect::<Result<_>>()?;
    let (first, last) = (points[0].1, points[points.len() - 1].1);
    let falls = points
        .windows(2)
        .all(|pair| pair[1].1.value < pair[0].1.value + 2.0 * pair[1].1.standard_error);
    let (anchor, at_anchor) = points[4];
    let slope =
        points.iter().map(|&(samples, _)| (samples, at_anchor.value * anchor / samples)).collect();
    let chart = Chart {
        title: format!("Student's estimator on t(2) data, m = {DIM}"),
        x_label: "samples, K",
        y_label: "norm of simulated Σ less theory",
        logarithmic: true,
        series: vec![
            Series { name: "Error of Σ".into(), points, ..Series::default() },
            Series { name: "Slope 1/K".into(), curve: slope, ..Series::default() },
        ],
    };
    Ok(Figure {
        number: "1",
        caption: format!(
            "The Frobenius norm of Σ⁽ᴷ⁾ − Σ, with Σ from Corollary III.1, over {trials} trials a point. Entries of Σ⁽ᴷ⁾\n\
             that are equal by symmetry are averaged, so that noise does not hide the error. The standard errors are upper bounds."
        ),
        table: chart.table("K"),
        chart,
        claims: vec![(
            "The error falls with K, more than twentyfold in all.".into(),
            falls && last.value < first.value / 20.0,
        )],
    })
}

fn error_norm(samples: usize, trials: u64) -> Result<Estimate> {
    let study = Study::new(STUDENT.1(), HEAVY_TAILED, Field::Complex, DIM, samples)
        .with_trials(trials)
        .with_seed(samples as u64);
    let [_, _, d2, d3, d1] = run_study(&study)?.figures();
    let (mut square, mut square_error) = (0.0, 0.0);
    // How often each entry of Remark III.1 occurs in Σ.
    for (entry, count) in [(d1, DIM), (d2, DIM * (DIM - 1)), (d3, DIM * (DIM - 1))] {
        let error = entry.simulated.value - entry.theory.context("the corollary applies")?;
        square += count as f64 * error * error;
        square_error += count as f64 * entry.simulated.standard_error.powi(2);
    }
    // The norm cannot move further than the matrix does.
    Ok(Estimate { value: square.sqrt(), standard_error: square_error.sqrt() })
}
