//! Runs a study: the products of whitened entries, whose means are the theory's coefficients.

use std::ops::Range;

use ces_models::{Complex64, Elliptical, Field, Radial, Scalar, Scatter};
use mest_core::Control;

use crate::results::{Pattern, ProductMoments};
use crate::{Comparison, Outcome, Results, Scaling, SimError, Simulation, Study};

impl Study {
    /// Runs every trial.
    ///
    /// # Errors
    /// If the study is invalid, or the progress callback cancels.
    pub fn run(&self, control: &Control) -> Result<Results, SimError> {
        self.run_range(0..self.trials, control)
    }

    /// Runs some of the trials. [`Results::merge`] joins them to the others.
    ///
    /// # Errors
    /// As [`Study::run`].
    pub fn run_range(&self, trials: Range<u64>, control: &Control) -> Result<Results, SimError> {
        self.estimator.validate_for_full_rank(self.field, self.dim)?;
        let radial = self.radial()?;
        let (scaling, theory) = Scaling::with_theory(&self.estimator, &radial);
        let outcome = match self.field {
            Field::Real => self.measure::<f64>(radial, scaling, trials.clone(), control),
            Field::Complex => self.measure::<Complex64>(radial, scaling, trials.clone(), control),
        }?;
        Ok(Results::new(self.clone(), trials, scaling, theory, outcome))
    }

    fn measure<T: Scalar>(
        &self,
        radial: Radial,
        scaling: Scaling,
        trials: Range<u64>,
        control: &Control,
    ) -> Result<Outcome<ProductMoments>, SimError> {
        let law = Elliptical::from_radial(
            radial,
            Scatter::toeplitz(self.dim, T::from(self.correlation))?,
        )?;
        // The samples are drawn around zero, so that is where a known location is.
        let estimator = self.estimator.clone().at_origin();
        let simulation =
            Simulation::new(&law, &estimator, self.samples).with_seed(self.seed).with_cores();
        Ok(simulation.with_control(control).accumulate(
            trials,
            ProductMoments::default(),
            |products, trial| {
                let comparison = Comparison::new(&trial, law.scatter(), scaling)
                    .expect("elliptical laws have cores");
                let (mut difference, mut error) = (comparison.difference(), comparison.estimate);
                law.scatter().whiten_matrix(&mut difference);
                law.scatter().whiten_matrix(&mut error);
                error.iter_mut().step_by(self.dim + 1).for_each(|entry| *entry -= T::from(1.0));
                add_products(&mut products.about_truth, &error, self.dim);
                add_products(&mut products.about_core_scm, &difference, self.dim);
            },
        )?)
    }
}

/// Averages the products of a whitened matrix's entries over all positions that share an expectation.
fn add_products<T: Scalar>(pattern: &mut Pattern, matrix: &[T], dim: usize) {
    let diagonal = || matrix.iter().step_by(dim + 1).map(|entry| entry.re());
    let (trace, squares) =
        (diagonal().sum::<f64>(), diagonal().map(|entry| entry * entry).sum::<f64>());
    pattern.diagonal.add(squares / dim as f64);
    if dim > 1 {
        let rows = matrix.chunks_exact(dim).enumerate();
        let below: f64 =
            rows.map(|(i, row)| row[..i].iter().map(|entry| entry.norm_sqr()).sum::<f64>()).sum();
        let pairs = (dim * (dim - 1)) as f64;
        pattern.off_diagonal.add(2.0 * below / pairs);
        pattern.diagonal_pair.add((trace * trace - squares) / pairs);
    }
}
