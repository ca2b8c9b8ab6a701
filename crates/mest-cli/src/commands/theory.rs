//! `mest theory`: an estimator's large-sample coefficients under a law.

use anyhow::{Result, ensure};
use ces_models::{Coupling, Field, Law, Radial};
use clap::Args;
use mest_core::{Estimator, Method};
use mest_theory::Coefficients;
use serde::Serialize;

use crate::estimator_args::EstimatorArgs;
use crate::global_args::Global;
use crate::output::{self, number};

#[derive(Args)]
pub struct TheoryArgs {
    /// Whether the data is real or complex
    #[arg(long, value_name = "real|complex")]
    field: Field,
    /// The number of variables
    #[arg(long, value_name = "M")]
    dim: usize,
    /// gaussian, student:NU, k:NU, generalised-gaussian:SHAPE or contaminated:EPS
    #[arg(long, default_value_t)]
    law: Law,
    /// How a sample's radius depends on its Gaussian core's [default: texture, where there is one]
    #[arg(long, value_name = "texture|independent")]
    coupling: Option<Coupling>,
    #[command(flatten)]
    estimator: EstimatorArgs,
}

#[derive(Serialize)]
struct Report<'a> {
    estimator: &'a Method,
    law: Law,
    coupling: Coupling,
    #[serde(flatten)]
    coefficients: Coefficients,
    efficiency: f64,
}

impl TheoryArgs {
    pub fn run(&self, global: &Global) -> Result<()> {
        let Self { field, dim, law, .. } = *self;
        let estimator = self.estimator.apply(Estimator::tyler(), &mut Vec::new())?;
        ensure!(
            estimator.solves_plain_equation(),
            "the theory covers no shrinkage and no structure"
        );
        let radial = Radial::coupled(law, field, dim, self.coupling)?;
        let (method, coupling) = (&estimator.method, radial.coupling());
        let coefficients = Coefficients::new(method, &radial)?;
        let efficiency = coefficients.efficiency();
        let report = Report { estimator: method, law, coupling, coefficients, efficiency };
        output::report(global, &report, |out| {
            writeln!(out, "estimator   {method}")?;
            writeln!(out, "data        {law}, {field}, {dim} variables, {coupling} coupling\n")?;
            let Coefficients {
                sigma,
                a,
                b,
                c,
                theta1,
                theta2,
                gamma1,
                gamma2,
                sigma1,
                sigma2,
                phi,
                ..
            } = coefficients;
            for (name, value, meaning) in [
                ("sigma", sigma, "sigma times the estimate tends to the true scatter"),
                ("a", a, ""),
                ("b", b, ""),
                ("c", c, ""),
                ("theta1", theta1, "K × the variance of an off-diagonal entry"),
                ("theta2", theta2, "K × the covariance of two diagonal entries"),
                ("gamma1", gamma1, "as theta1, between the estimate and the SCM of the cores"),
                ("gamma2", gamma2, ""),
                ("sigma1", sigma1, "as theta1, for the estimate less the SCM of the cores"),
                ("sigma2", sigma2, ""),
                ("phi", phi, "K × the variance of the relative difference of their distances"),
                ("efficiency", efficiency, "1 / theta1: a sample's worth in Gaussian samples"),
            ] {
                writeln!(
                    out,
                    "{}",
                    format!("{name:10}  {:>12}  {meaning}", number(value)).trim_end()
                )?;
            }
            Ok(())
        })
    }
}
