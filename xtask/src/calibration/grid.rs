//! The detector without options on clean tables of many kinds, most of them not elliptical. The
//! constants of the law's learner and of the search for groups are chosen here.

use anyhow::Result;
use ces_models::rand::RngExt;
use ces_models::{Elliptical, Law, Scatter};
use mest_core::{Control, Samples};
use mest_mahalanobis::Detector;
use mest_sim::{Estimate, Moments, TrialRng, trial_rng};
use rayon::prelude::*;

use crate::markdown::table;

const SEED: u64 = 0x6772_6964;
const RATES: [f64; 2] = [1e-2, 1e-3];
const CORRELATION: f64 = 0.7;
/// The rows, the columns and the number of tables.
const SIZES: [(usize, usize, u64); 11] = [
    (10, 20, 400),
    (20, 2, 400),
    (38, 5, 400),
    (50, 100, 60),
    (100, 30, 100),
    (200, 1, 200),
    (200, 10, 100),
    (500, 100, 12),
    (2000, 2, 30),
    (2000, 30, 16),
    (100_000, 5, 2),
];
const KINDS: [(&str, Kind); 10] = [
    ("Gaussian", Kind::Elliptical(Law::Gaussian)),
    ("t(2)", Kind::Elliptical(Law::Student { nu: 2.0 })),
    ("t(5)", Kind::Elliptical(Law::Student { nu: 5.0 })),
    ("K(0.5)", Kind::Elliptical(Law::K { nu: 0.5 })),
    ("GG(0.5)", Kind::Elliptical(Law::GeneralisedGaussian { shape: 0.5 })),
    ("GG(3)", Kind::Elliptical(Law::GeneralisedGaussian { shape: 3.0 })),
    ("Log-normal", Kind::LogNormal),
    ("Counts", Kind::Counts),
    ("Flags", Kind::Flags),
    ("Two", Kind::TwoPopulations),
];

/// All but the first are made from Gaussian rows.
#[derive(Clone, Copy)]
enum Kind {
    Elliptical(Law),
    LogNormal,
    /// Poisson, with log-normal means about 3.
    Counts,
    /// Every third column says whether it is above 1.
    Flags,
    /// Two rows in five are moved by 3 in a Mahalanobis distance, which leaves no deep gap.
    TwoPopulations,
}

impl Kind {
    fn draw(self, rows: usize, dim: usize, rng: &mut TrialRng) -> Result<Vec<f64>> {
        let law = if let Self::Elliptical(law) = self { law } else { Law::Gaussian };
        let mut values = vec![0.0; rows * dim];
        Elliptical::new(law, Scatter::toeplitz(dim, CORRELATION)?)?.fill(rng, &mut values);
        for row in values.chunks_exact_mut(dim) {
            let is_second = rng.random_bool(0.4);
            for (column, value) in row.iter_mut().enumerate() {
                *value = match self {
                    Self::LogNormal => value.exp(),
                    Self::Counts => poisson(3.0 * (0.5 * *value).exp(), rng),
                    Self::Flags if column % 3 == 0 => f64::from(*value > 1.0),
                    Self::TwoPopulations if is_second => {
                        *value + 3.0 * CORRELATION.powi(column as i32)
                    }
                    _ => *value,
                };
            }
        }
        Ok(values)
    }

    /// Realised over nominal at each rate, for a table's own rows and for new ones.
    fn ratios(self, (rows, dim, tables): (usize, usize, u64)) -> Result<[[Estimate; 2]; 2]> {
        let one_table = |index| {
            let values = self.draw(rows + rows.max(2000), dim, &mut trial_rng(SEED, index))?;
            let (own, new) = values.split_at(rows * dim);
            let found = Detector::new().fit(&Samples::new(own, dim)?, &Control::sequential())?;
            let new = found.detector.test(&Samples::new(new, dim)?)?;
            Ok(RATES.map(|rate| {
                [&found.report.p_values, &new.p_values].map(|all| {
                    all.iter().filter(|&&p| p <= rate).count() as f64 / all.len() as f64 / rate
                })
            }))
        };
        let each: Vec<_> = (0..tables).into_par_iter().map(one_table).collect::<Result<_>>()?;
        Ok([0, 1].map(|rate| {
            [0, 1].map(|tested| {
                let mut moments = Moments::default();
                each.iter().for_each(|ratios| moments.add(ratios[rate][tested]));
                moments.mean()
            })
        }))
    }

    /// What is promised: the rate within half where two false alarms are expected, and otherwise at
    /// most three times. Discrete data may get less.
    fn allows(self, ratio: f64, expected_alarms: f64) -> bool {
        let least = if matches!(self, Self::Counts | Self::Flags) { 0.0 } else { 0.5 };
        if expected_alarms >= 2.0 { (least..=1.5).contains(&ratio) } else { ratio <= 3.0 }
    }
}

/// By counting the arrivals of a process of unit rate.
fn poisson(mean: f64, rng: &mut TrialRng) -> f64 {
    let arrivals = std::iter::repeat_with(|| -rng.random::<f64>().ln()).scan(0.0, |time, wait| {
        *time += wait;
        Some(*time)
    });
    arrivals.take_while(|&time| time < mean).count() as f64
}

pub fn tables_of_ratios() -> Result<String> {
    let mut lines = RATES.map(|_| Vec::new());
    for size @ (rows, dim, tables) in SIZES {
        let all: Vec<_> = KINDS.iter().map(|kind| kind.1.ratios(size)).collect::<Result<_>>()?;
        for (index, (rate, lines)) in RATES.iter().zip(&mut lines).enumerate() {
            let cells = KINDS.iter().zip(&all).map(|((_, kind), ratios)| {
                let figure = |Estimate { value, .. }| match kind.allows(value, rows as f64 * rate) {
                    true => format!("{value:.2}"),
                    false => format!("**{value:.2}**"),
                };
                ratios[index].map(figure).join(" / ")
            });
            lines.push(
                [format!("{rows} × {dim}"), tables.to_string()]
                    .into_iter()
                    .chain(cells)
                    .collect::<Vec<_>>(),
            );
            eprintln!("{}", lines[lines.len() - 1].join("  "));
        }
    }
    let tables = RATES.iter().zip(lines).map(|(rate, lines)| {
        let corner = format!("At {rate:e}");
        let header = [&corner[..], "Tables"].into_iter().chain(KINDS.map(|kind| kind.0));
        table(&Vec::from_iter(header), lines)
    });
    Ok(tables.collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "slow, so only .ci/run runs it"]
    fn slow_every_kind_keeps_its_promise_within_two_standard_errors() {
        for size @ (rows, ..) in [(38, 5, 60), (2000, 3, 6)] {
            for (name, kind) in KINDS {
                let ratios = kind.ratios(size).unwrap();
                for (rate, ratio) in
                    RATES.iter().zip(ratios).flat_map(|(rate, both)| both.map(|one| (rate, one)))
                {
                    let nearest = ratio.value
                        + (1.0 - ratio.value)
                            .clamp(-2.0 * ratio.standard_error, 2.0 * ratio.standard_error);
                    assert!(
                        kind.allows(nearest, rows as f64 * rate),
                        "{name}, {rows} rows, {rate}: {ratio}"
                    );
                }
            }
        }
    }
}
