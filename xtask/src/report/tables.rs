//! The reference tables: coefficients in theory, and a check of them by simulation.

use anyhow::Result;
use ces_models::{Coupling, Field, Law, Radial};
use mest_core::Estimator;
use mest_sim::Study;
use mest_theory::{Coefficients, TheoryError};

use super::figure::run_study;
use super::paper::{CONTAMINATED, HEAVY_TAILED, HUBER, Named, STUDENT, TYLER};
use crate::markdown::{significant, table};

const FIELDS: [Field; 2] = [Field::Complex, Field::Real];
const SCM: Named = ("SCM", Estimator::scm);
const LAWS: [Law; 6] = [
    Law::Gaussian,
    HEAVY_TAILED,
    Law::Student { nu: 5.0 },
    Law::K { nu: 0.7 },
    Law::GeneralisedGaussian { shape: 0.5 },
    CONTAMINATED,
];

pub fn page() -> Result<String> {
    let [complex, real] = FIELDS.map(by_law);
    Ok(format!(
        "# Reference tables

`cargo xtask report` generates this page, and the tests hold it as a snapshot. [theory.md](theory.md)
defines the symbols. Huber has q = 0.95, and Student ν = 2. Each law has its default coupling unless
one is named. A dash is a moment that does not exist.

## Complex data, m = 10

{}
## Real data, m = 10

{}
## σ₁ against the dimension, for complex data

{}
## Simulation against theory

m = 5, K = 1000, t(2) data with a known zero mean, and 4000 trials a row. Each cell is the simulated
figure with its standard error, and then the limit in brackets.

{}
## Eigenvalues and eigenvectors

The same setting, with Mᵢⱼ = 0.7^|i−j|. Each cell is K times the mean squared relative error of the largest
eigenvalue, or the mean squared sine of its vector's angle: from the truth, and from the SCM of the cores.

{}",
        complex?,
        real?,
        by_dimension()?,
        simulated()?,
        super::eigen::simulated_table()?
    ))
}

fn by_law(field: Field) -> Result<String> {
    let mut rows = Vec::new();
    for law in LAWS {
        for (name, estimator) in [SCM, TYLER, HUBER, STUDENT] {
            let cells = match Coefficients::new(&estimator().method, &Radial::new(law, field, 10)?)
            {
                Ok(c) => [c.sigma, c.a, c.b, c.c, c.theta1, c.theta2, c.sigma1, c.sigma2, c.phi]
                    .map(|value| significant(value, 5)),
                Err(TheoryError::NoMoment { .. }) => ["–"; 9].map(String::from),
                Err(error) => return Err(error.into()),
            };
            rows.push([law.to_string(), name.into()].into_iter().chain(cells).collect());
        }
    }
    Ok(table(&["Law", "Estimator", "σ", "a", "b", "c", "ϑ₁", "ϑ₂", "σ₁", "σ₂", "φ"], rows))
}

fn by_dimension() -> Result<String> {
    let cases = [
        (TYLER, HEAVY_TAILED),
        (STUDENT, HEAVY_TAILED),
        (HUBER, Law::Gaussian),
        (HUBER, CONTAMINATED),
        (HUBER, HEAVY_TAILED),
    ];
    let header: Vec<String> = ["m".into()]
        .into_iter()
        .chain(cases.map(|((name, _), law)| format!("{name}, {law}")))
        .collect();
    let mut rows = Vec::new();
    for dim in [2, 5, 10, 20, 50, 100, 200, 500, 1000] {
        let mut row = vec![dim.to_string()];
        for ((_, estimator), law) in cases {
            row.push(significant(
                Coefficients::new(&estimator().method, &Radial::new(law, Field::Complex, dim)?)?
                    .sigma1,
                4,
            ));
        }
        rows.push(row);
    }
    Ok(table(&header, rows))
}

fn simulated() -> Result<String> {
    let mut rows = Vec::new();
    for field in FIELDS {
        for (name, estimator) in [TYLER, HUBER, STUDENT] {
            for coupling in [Coupling::Texture, Coupling::Independent] {
                let study = Study::new(estimator(), HEAVY_TAILED, field, 5, 1000)
                    .with_coupling(Some(coupling))
                    .with_trials(4000)
                    .with_seed(rows.len() as u64);
                let results = run_study(&study)?;
                let cells = results.figures().map(|figure| {
                    format!("{:.3} ({:.3})", figure.simulated, figure.theory.unwrap_or(f64::NAN))
                });
                rows.push(
                    [field.to_string(), name.into(), coupling.to_string()]
                        .into_iter()
                        .chain(cells)
                        .collect(),
                );
            }
        }
    }
    Ok(table(&["Field", "Estimator", "Coupling", "ϑ₁", "ϑ₂", "σ₁", "σ₂", "φ"], rows))
}
