//! What a fit keeps, so that new rows and cells are calibrated only if they are asked for.

use ces_models::Scalar;
use mest_core::{Control, Notice, Samples};

use super::automatic::AutomaticFit;
use super::cells::Cells;
use super::named::NamedFit;
use crate::{Dependence, Error, FittedDetector, Policy};

pub(super) enum TableFit<T> {
    Named(Box<NamedFit<T>>),
    Automatic(Box<AutomaticFit<T>>),
}

/// A background whose own rows have been tested. Its methods take the samples that it was fitted to.
pub struct Uncalibrated<T> {
    pub(super) fit: TableFit<T>,
    pub(super) policy: Policy,
    pub(super) dependence: Dependence,
}

impl<T: Scalar> Uncalibrated<T> {
    /// How the training rows depend on their neighbours.
    pub fn dependence(&self) -> &Dependence {
        &self.dependence
    }

    /// The detector for new rows, without p-values for cells. It adds to the `notices`.
    ///
    /// # Errors
    /// If a law cannot be simulated, or the progress callback cancels.
    pub fn calibrate(
        &self,
        samples: &Samples<T>,
        notices: &mut Vec<Notice>,
        control: &Control,
    ) -> Result<FittedDetector<T>, Error> {
        let Self { fit, policy, dependence } = self;
        let (mut detector, held_out) = match fit {
            TableFit::Named(own) => own.detector(samples, policy, control),
            TableFit::Automatic(own) => own.detector(notices, dependence, policy, control),
        }?;
        detector.held_out = dependence.worth_keeping(held_out);
        detector.dependence = Some(dependence.clone());
        Ok(detector)
    }

    /// Gives that `detector` its [p-values for cells](FittedDetector::cell_p_values).
    ///
    /// # Errors
    /// If the progress callback cancels.
    pub fn add_cells(
        &self,
        mut detector: FittedDetector<T>,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<FittedDetector<T>, Error> {
        detector.background.cells = match &self.fit {
            TableFit::Named(own) => {
                Cells::new(samples, [&own.rows(samples)[..]].into_iter(), control)
            }
            TableFit::Automatic(own) => own.cells(samples, &self.dependence, &self.policy, control),
        }?;
        Ok(detector)
    }
}
