//! Figure 4: the law of a robust distance is nearer to the beta prime than to χ².

use anyhow::Result;
use ces_models::special::{
    beta_prime_upper_quantile, beta_prime_upper_tail, gamma_upper_quantile, gamma_upper_tail,
};
use ces_models::{Complex64, Elliptical, Law, Scatter};
use mest_sim::{Histogram, Moments, Simulation};

use super::figure::{Effort, Figure, require_all_fitted};
use super::paper::{HEAVY_TAILED, STUDENT};
use crate::chart::{Chart, Series};
use crate::markdown::{significant, table};

const DIM: usize = 10;
const SAMPLES: usize = 100;
const RATE: f64 = 0.01;
const BINS: usize = 40;
const LARGEST_SHOWN: f64 = 30.0;

/// A candidate law of the squared distance.
struct Candidate {
    name: &'static str,
    upper_tail: fn(f64) -> f64,
    threshold: f64,
}

fn candidates() -> [Candidate; 2] {
    const M: f64 = DIM as f64;
    const K: f64 = SAMPLES as f64;
    [
        Candidate {
            name: "χ², Eq. (16)",
            upper_tail: |x| gamma_upper_tail(M, x),
            threshold: gamma_upper_quantile(M, RATE),
        },
        Candidate {
            name: "Beta prime, Eq. (17)",
            upper_tail: |x| beta_prime_upper_tail(M, K - M + 1.0, x / K),
            threshold: K * beta_prime_upper_quantile(M, K - M + 1.0, RATE),
        },
    ]
}

pub fn figure_4(effort: Effort) -> Result<Figure> {
    let (estimator, candidates, trials) = (STUDENT.1(), candidates(), effort.trials(400_000));
    let [gaussian, heavy] = [Law::Gaussian, HEAVY_TAILED]
        .map(|law| Elliptical::new(law, Scatter::<Complex64>::identity(DIM)));
    let (gaussian, heavy) = (gaussian?, heavy?);
    let empty = (Histogram::new(0.0..LARGEST_SHOWN, BINS), [[Moments::default(); 3]; 2]);
    let outcome = Simulation::new(&heavy, &estimator, SAMPLES).with_cores().accumulate(
        0..trials,
        empty,
        |(histogram, alarms), trial| {
            let mut vectors = [[Complex64::ZERO; DIM]; 3];
            gaussian.fill(trial.rng, &mut vectors[0]);
            heavy.fill(trial.rng, &mut vectors[1]);
            vectors[2].copy_from_slice(&trial.cores.expect("elliptical laws have cores")[..DIM]);
            let distances = vectors.map(|vector| trial.fit.ellipsoid().squared_distance(&vector));
            histogram.add(distances[0]);
            for (alarms, candidate) in alarms.iter_mut().zip(&candidates) {
                alarms.iter_mut().zip(distances).for_each(|(alarms, distance)| {
                    alarms.add(f64::from(distance > candidate.threshold))
                });
            }
        },
    )?;
    require_all_fitted(&outcome.failures)?;
    let (histogram, alarms) = outcome.value;

    let gaps = candidates.each_ref().map(|candidate| largest_gap(&histogram, candidate));
    let rates = alarms.map(|alarms| alarms.map(|alarms| alarms.mean()));
    let rows = candidates.iter().zip(gaps).zip(rates).map(|((candidate, gap), rates)| {
        [candidate.name.into(), significant(gap, 2)]
            .into_iter()
            .chain(rates.map(|rate| rate.scaled(100.0).to_string()))
            .collect()
    });
    let header = [
        "Law",
        "Largest gap",
        "% above its 1% threshold: new Gaussian vector",
        "New t(2) vector",
        "Core of a training sample",
    ];
    let [chi_squared, beta_prime] = rates.map(|rates| rates.map(|rate| rate.value / RATE));
    let claims = vec![
        (
            "The beta prime fits better than χ²: its gap is less than half as large.".into(),
            gaps[1] < 0.5 * gaps[0],
        ),
        (
            "Its false alarms are nearer to 1%.".into(),
            (beta_prime[0] - 1.0).abs() < 0.5 * (chi_squared[0] - 1.0).abs(),
        ),
        (
            "It does not hold for a t(2) test vector, or within the training set.".into(),
            rates[1][1..].iter().all(|rate| (rate.value - RATE).abs() > 4.0 * rate.standard_error),
        ),
    ];

    let mut series: Vec<Series> = candidates.iter().map(density_curve).collect();
    let points = histogram
        .densities()
        .map(|(bin, density)| (bin.start.midpoint(bin.end), density))
        .collect();
    series.push(Series { name: "Simulated".into(), points, ..Series::default() });
    Ok(Figure {
        number: "4",
        caption: format!(
            "The squared distance of a new Gaussian vector under Student's estimate from t(2) data, over {trials} trials.\n\
             The gap is the largest difference between the simulated and the candidate distribution functions."
        ),
        chart: Chart {
            title: format!("Student's estimator on t(2) data, m = {DIM}, K = {SAMPLES}"),
            x_label: "squared distance",
            y_label: "density",
            logarithmic: false,
            series,
        },
        table: table(&header, rows),
        claims,
    })
}

/// Kolmogorov's distance, at the edges of the bins.
fn largest_gap(histogram: &Histogram, candidate: &Candidate) -> f64 {
    let mut above = 1.0;
    histogram.densities().fold(0.0, |largest, (bin, density)| {
        above -= density.value * (bin.end - bin.start);
        largest.max((above - (candidate.upper_tail)(bin.end)).abs())
    })
}

fn density_curve(candidate: &Candidate) -> Series {
    let (tail, step) = (candidate.upper_tail, LARGEST_SHOWN / 150.0);
    let curve = (0..=150)
        .map(|at| f64::from(at) * step)
        .map(|x| (x, (tail(x - 0.5 * step) - tail(x + 0.5 * step)) / step));
    Series { name: candidate.name.into(), curve: curve.collect(), ..Series::default() }
}
