//! An estimate beside the SCM of its samples' Gaussian cores.

use ces_models::{Radial, Scalar, Scatter, second_moment};
use mest_core::Estimator;
use mest_theory::Coefficients;
use serde::{Deserialize, Serialize};

use crate::Trial;

/// How an estimate M̂ is put on the scale of the true scatter M.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scaling {
    /// Times σ of Eq. (9).
    Sigma(f64),
    /// So that tr(M⁻¹M̂) = m, which leaves the shape alone to be judged.
    Shape,
}

impl Scaling {
    /// The scaling that theory assumes, with its coefficients. Tyler's estimator is judged by its
    /// shape, and so is any that has no theory under this law.
    pub fn with_theory(estimator: &Estimator, radial: &Radial) -> (Self, Option<Coefficients>) {
        let theory = Coefficients::new(&estimator.method, radial)
            .ok()
            .filter(|_| estimator.solves_plain_equation());
        match theory {
            Some(theory) if !estimator.method.has_free_scale() => {
                (Self::Sigma(theory.sigma), Some(theory))
            }
            _ => (Self::Shape, theory),
        }
    }
}

/// The two matrices that the paper compares, both row-major and on the scale of the true scatter.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison<T> {
    /// The scaled estimate.
    pub estimate: Vec<T>,
    /// (1/K) Σ xxᴴ over the cores x.
    pub core_scm: Vec<T>,
}

impl<T: Scalar> Comparison<T> {
    /// For a trial whose true scatter is `truth`. `None` if the trial has no cores.
    ///
    /// # Panics
    /// If `truth` has another dimension.
    pub fn new(trial: &Trial<'_, T>, truth: &Scatter<T>, scaling: Scaling) -> Option<Self> {
        let dim = truth.dim();
        let mut core_scm = vec![T::default(); dim * dim];
        second_moment(trial.cores?, &mut core_scm);
        let mut estimate = trial.fit.ellipsoid().scatter_entries().to_vec();
        let factor = match scaling {
            Scaling::Sigma(sigma) => sigma,
            Scaling::Shape => {
                let mut white = estimate.clone();
                truth.whiten_matrix(&mut white);
                dim as f64 / white.iter().step_by(dim + 1).map(|entry| entry.re()).sum::<f64>()
            }
        };
        estimate.iter_mut().for_each(|entry| *entry *= factor);
        Some(Self { estimate, core_scm })
    }

    /// The estimate less the SCM.
    pub fn difference(&self) -> Vec<T> {
        self.estimate.iter().zip(&self.core_scm).map(|(&estimate, &scm)| estimate - scm).collect()
    }
}
