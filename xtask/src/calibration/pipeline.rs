//! The whole detector on simulated tables: fit, choose a law, calibrate, flag.

use anyhow::Result;
use ces_models::{Complex64, Elliptical, Field, Law, Scalar, Scatter};
use mest_core::{Amount, Control, Estimator, Samples, Structure, Target};
use mest_mahalanobis::{Detector, LawChoice};
use mest_sim::{Estimate, Moments, trial_rng};
use rayon::prelude::*;

use crate::markdown::table;

const SEED: u64 = 0x7461_626c_6573;
const NEW_ROWS: usize = 4000;
/// A cluster's distance in each variable, in standard deviations.
const SHIFT: f64 = 8.0;
const CORRELATION: f64 = 0.7;

#[derive(Clone, Copy)]
struct Tables {
    field: Field,
    rows: usize,
    dim: usize,
    law: Law,
    /// The share of rows that lie in a separate cluster.
    cluster: f64,
    count: u64,
}

/// The shares that are flagged: the first two over the nominal 1%.
struct Flagged {
    training: Estimate,
    new: Estimate,
    cluster: Estimate,
}

impl Tables {
    fn new(rows: usize, dim: usize, law: Law, count: u64) -> Self {
        Self { field: Field::Real, rows, dim, law, cluster: 0.0, count }
    }

    fn complex(self) -> Self {
        Self { field: Field::Complex, ..self }
    }

    fn describe(&self) -> String {
        format!("{} × {}, {}, {}", self.rows, self.dim, self.field, self.law)
    }

    fn flagged(&self, detector: &Detector) -> Result<Flagged> {
        let shares = match self.field {
            Field::Real => self.shares::<f64>(detector),
            Field::Complex => self.shares::<Complex64>(detector),
        }?;
        let [training, new, cluster] = [0, 1, 2].map(|kind| {
            let mut moments = Moments::default();
            shares.iter().for_each(|shares| moments.add(shares[kind]));
            moments.mean()
        });
        let nominal = mest_mahalanobis::Policy::DEFAULT_PFA.recip();
        Ok(Flagged { training: training.scaled(nominal), new: new.scaled(nominal), cluster })
    }

    fn shares<T: Scalar>(&self, detector: &Detector) -> Result<Vec<[f64; 3]>> {
        let Self { rows, dim, .. } = *self;
        let model = Elliptical::new(self.law, Scatter::toeplitz(dim, T::from(CORRELATION))?)?;
        let shifted = (self.cluster * rows as f64) as usize;
        let one_table = |index| {
            let mut values = vec![T::default(); (rows + NEW_ROWS) * dim];
            model.fill(&mut trial_rng(SEED, index), &mut values);
            values[..shifted * dim].iter_mut().for_each(|value| *value += T::from(SHIFT));
            let (training, new) = values.split_at(rows * dim);
            let found = detector.fit(&Samples::new(training, dim)?, &Control::sequential())?;
            let in_cluster = found.report.outliers.partition_point(|&row| row < shifted);
            let new = found.detector.test(&Samples::new(new, dim)?)?;
            Ok([
                (found.report.outliers.len() - in_cluster) as f64 / (rows - shifted) as f64,
                new.outliers.len() as f64 / NEW_ROWS as f64,
                in_cluster as f64 / shifted as f64,
            ])
        };
        (0..self.count).into_par_iter().map(one_table).collect()
    }
}

pub fn no_options() -> Result<String> {
    let (student, k) = (|nu| Law::Student { nu }, |nu| Law::K { nu });
    let all = [
        Tables::new(38, 5, Law::Gaussian, 2000),
        Tables::new(38, 5, Law::Gaussian, 1000).complex(),
        Tables::new(2000, 5, student(3.0), 50),
        Tables::new(2000, 10, student(5.0), 50).complex(),
        Tables::new(2000, 10, k(1.0), 50).complex(),
        Tables { cluster: 0.15, ..Tables::new(2000, 5, Law::Gaussian, 50) },
        Tables { cluster: 0.15, ..Tables::new(50_000, 8, Law::Gaussian, 10) },
    ];
    let mut rows = Vec::new();
    for tables in all {
        let Flagged { training, new, cluster } = tables.flagged(&Detector::new())?;
        let chi_squared = tables.flagged(&Detector::new().with_law(LawChoice::ChiSquared))?;
        let mut name = tables.describe();
        if tables.cluster > 0.0 {
            name += &format!(", and a cluster of 15% ({:.0}% flagged)", 100.0 * cluster.value);
        }
        let ratios = [training, new, chi_squared.training].map(|ratio| format!("{ratio:.2}"));
        eprintln!("{name}: {ratios:?}");
        rows.push([name, tables.count.to_string()].into_iter().chain(ratios).collect());
    }
    Ok(table(
        &["Rows × columns", "Tables", "Its own rows", "New rows", "Its own rows, by χ²"],
        rows,
    ))
}

pub fn correlated() -> Result<String> {
    let shrunk = |amount, target| Estimator::tyler().with_shrinkage(amount, target);
    let structured = |structure| Estimator::tyler().zero_mean().with_structure(structure);
    let heavy = |rows, dim| Tables::new(rows, dim, Law::Student { nu: 5.0 }, 100);
    let gaussian = |rows, dim, count| Tables::new(rows, dim, Law::Gaussian, count);
    let all = [
        ("MCD", Estimator::mcd(), gaussian(30, 10, 4000)),
        ("MCD", Estimator::mcd(), gaussian(100, 10, 2000)),
        ("MM", Estimator::mm(), gaussian(30, 10, 4000)),
        ("Student, ν estimated", Estimator::student_auto(), Tables { count: 2000, ..heavy(50, 5) }),
        ("Tyler, automatic shrinkage", shrunk(Amount::Auto, Target::Identity), heavy(15, 20)),
        ("Tyler, automatic shrinkage", shrunk(Amount::Auto, Target::Identity), heavy(50, 10)),
        (
            "Tyler, automatic shrinkage",
            shrunk(Amount::Auto, Target::Identity),
            gaussian(15, 20, 100),
        ),
        (
            "Tyler, automatic shrinkage",
            shrunk(Amount::Auto, Target::Identity),
            gaussian(50, 10, 100),
        ),
        (
            "Tyler, ρ = 0.3 to the diagonal",
            shrunk(Amount::Fixed(0.3), Target::Diagonal),
            gaussian(50, 10, 100),
        ),
        (
            "Tyler, persymmetric",
            structured(Structure::Persymmetric),
            gaussian(24, 8, 100).complex(),
        ),
        (
            "Tyler, rank 3",
            structured(Structure::LowRank { rank: 3 }),
            gaussian(24, 8, 100).complex(),
        ),
    ];
    let mut rows = Vec::new();
    for (name, estimator, tables) in all {
        let detector = Detector::new().with_estimator(estimator).with_law(tables.law);
        let Flagged { training, new, .. } = tables.flagged(&detector)?;
        rows.push(vec![
            name.into(),
            tables.describe(),
            format!("{training:.2}"),
            format!("{new:.2}"),
        ]);
        eprintln!("{:?}", rows[rows.len() - 1]);
    }
    Ok(table(&["Estimator", "Rows × columns", "Its own rows", "New rows"], rows))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_options_keep_the_rate_within_half() {
        for tables in [
            Tables::new(200, 5, Law::Gaussian, 100),
            Tables::new(2000, 3, Law::Student { nu: 3.0 }, 8),
            Tables::new(2000, 3, Law::K { nu: 1.0 }, 8).complex(),
        ] {
            let Flagged { training, new, .. } = tables.flagged(&Detector::new()).unwrap();
            for ratio in [training, new] {
                assert!(ratio.value.ln().abs() < 1.5_f64.ln(), "{}: {ratio}", tables.describe());
            }
        }
    }

    #[test]
    fn a_cluster_does_not_pass_for_a_heavy_tail() {
        let tables = Tables { cluster: 0.15, ..Tables::new(2000, 5, Law::Gaussian, 8) };
        let Flagged { training, cluster, .. } = tables.flagged(&Detector::new()).unwrap();
        assert!(cluster.value > 0.999 && training.value < 1.5, "{cluster}, {training}");
    }
}
