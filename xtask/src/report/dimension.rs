//! Figure 2: as the dimension grows, an estimate nears the SCM of the cores, but not the truth.

use anyhow::Result;
use ces_models::{Field, Law, Radial};
use mest_core::Estimator;
use mest_sim::Study;
use mest_theory::Coefficients;

use super::figure::{Effort, Figure, agrees, run_study};
use super::paper::{CONTAMINATED, HEAVY_TAILED, HUBER, Named, STUDENT, TYLER};
use crate::chart::{Chart, Series};

const SAMPLES: usize = 1000;
const DIMS: [usize; 9] = [2, 3, 5, 7, 10, 15, 20, 30, 50];

pub fn figure_2a(effort: Effort) -> Result<Figure> {
    let mut figure = figure("2a", "t(2) data", HEAVY_TAILED, STUDENT, effort)?;
    figure.claims.push(falls_like_one_over_m(&figure.chart.series[3]));
    Ok(figure)
}

pub fn figure_2b(effort: Effort) -> Result<Figure> {
    let mut figure =
        figure("2b", "Gaussian data with 5% of t(2) outliers", CONTAMINATED, HUBER, effort)?;
    let points = &figure.chart.series[3].points;
    let exponent = |from: usize, to: usize| {
        (points[from].1.value / points[to].1.value).ln() / (points[to].0 / points[from].0).ln()
    };
    let (early, late) = (exponent(0, 2), exponent(6, 8));
    let claim = "Huber's σ₁ falls, and then flattens: its slope is less steep from m = 20 to 50 than from 2 to 5, and is not that of 1/m.";
    figure.claims.push((claim.into(), early > 0.5 && late < early.min(0.6)));
    Ok(figure)
}

fn figure(
    number: &'static str,
    data: &str,
    law: Law,
    other: Named,
    effort: Effort,
) -> Result<Figure> {
    let [tyler_theta, tyler_sigma] = both_coefficients(TYLER, law, effort)?;
    let [other_theta, other_sigma] = both_coefficients(other, law, effort)?;
    let [scm, _] =
        both_coefficients(("Core SCM", || Estimator::scm().zero_mean()), Law::Gaussian, effort)?;
    let above_one = [&tyler_theta, &other_theta].iter().all(|series| {
        series.curve.iter().all(|&(_, theta)| theta > 1.0)
            && series.points.iter().all(|(_, theta)| theta.value + 3.0 * theta.standard_error > 1.0)
    });
    let mut claims =
        vec![("ϑ₁ stays above 1.".into(), above_one), falls_like_one_over_m(&tyler_sigma)];
    let series = vec![tyler_theta, other_theta, tyler_sigma, other_sigma, scm];
    let on_the_curves = series.iter().all(|series| {
        series.points.iter().all(|&(m, simulated)| {
            agrees(simulated, series.curve[m as usize - DIMS[0]].1, 3.0 * m / SAMPLES as f64)
        })
    });
    claims.insert(
        0,
        (
            "Every point is on its curve, within four standard errors and a relative bias of 3m/K."
                .into(),
            on_the_curves,
        ),
    );
    let chart = Chart {
        title: format!("{data}, K = {SAMPLES}"),
        x_label: "variables, m",
        y_label: "K × variance of an off-diagonal entry",
        logarithmic: true,
        series,
    };
    let caption = format!(
        "ϑ₁ is the variance about the true scatter, and σ₁ that about the SCM of the cores, for {data}.\n\
         Each point averages all off-diagonal entries, over {} trials at m = 2 and {} at m = 50.",
        trials(2, effort),
        trials(50, effort)
    );
    Ok(Figure { number, caption, table: chart.table("m"), chart, claims })
}

fn trials(dim: usize, effort: Effort) -> u64 {
    effort.trials(120_000 / (dim * dim) as u64).max(40)
}

/// ϑ₁ and σ₁ against the dimension.
fn both_coefficients((name, estimator): Named, law: Law, effort: Effort) -> Result<[Series; 2]> {
    let [mut theta, mut sigma] =
        ["ϑ₁", "σ₁"].map(|symbol| Series { name: format!("{name} {symbol}"), ..Series::default() });
    for dim in DIMS {
        let study = Study::new(estimator(), law, Field::Complex, dim, SAMPLES)
            .with_trials(trials(dim, effort))
            .with_seed(dim as u64);
        let [theta1, _, sigma1, ..] = run_study(&study)?.figures();
        theta.points.push((dim as f64, theta1.simulated));
        sigma.points.push((dim as f64, sigma1.simulated));
    }
    for dim in DIMS[0]..=DIMS[DIMS.len() - 1] {
        let theory =
            Coefficients::new(&estimator().method, &Radial::new(law, Field::Complex, dim)?)?;
        theta.curve.push((dim as f64, theory.theta1));
        sigma.curve.push((dim as f64, theory.sigma1));
    }
    Ok([theta, sigma])
}

fn falls_like_one_over_m(series: &Series) -> (String, bool) {
    let holds = series
        .points
        .iter()
        .filter(|point| point.0 >= 10.0)
        .all(|&(m, sigma1)| (m * sigma1.value - 1.0).abs() < 0.15);
    (format!("{} falls like 1/m: from m = 10 on, m·σ₁ is within 15% of 1.", series.name), holds)
}
