//! A detector after training.

use ces_models::Scalar;
use mest_core::{Ellipsoid, FormatVersion, Samples};
use serde::{Deserialize, Serialize};

use crate::{Correction, Error, LawChoice, NullLaw, Report};

/// Tests rows that took no part in the fit. It serialises with a format version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct FittedDetector<T> {
    format_version: FormatVersion<1>,
    ellipsoid: Ellipsoid<T>,
    law: LawChoice,
    null_law: NullLaw,
    pfa: f64,
    correction: Correction,
}

impl<T: Scalar> FittedDetector<T> {
    pub(crate) fn new(
        ellipsoid: Ellipsoid<T>,
        law: LawChoice,
        null_law: NullLaw,
        pfa: f64,
        correction: Correction,
    ) -> Self {
        Self { format_version: FormatVersion::default(), ellipsoid, law, null_law, pfa, correction }
    }

    /// The fitted location and scatter.
    pub fn ellipsoid(&self) -> &Ellipsoid<T> {
        &self.ellipsoid
    }

    /// The law that was given or learnt. It is never [`LawChoice::Auto`].
    pub fn law(&self) -> LawChoice {
        self.law
    }

    /// The law of a clean new row's squared distance.
    pub fn null_law(&self) -> &NullLaw {
        &self.null_law
    }

    /// The squared distance beyond which a new row is flagged, if it is tested alone.
    pub fn threshold(&self) -> f64 {
        self.null_law.threshold(self.pfa)
    }

    /// Tests new rows. One that holds a NaN or has no weight is skipped, and one that lies off the
    /// training data's subspace is infinitely far.
    ///
    /// # Errors
    /// If they have another number of variables.
    pub fn test(&self, samples: &Samples<T>) -> Result<Report, Error> {
        Ok(Report::new(
            self.squared_distances(samples)?,
            self.null_law.clone(),
            self.pfa,
            self.correction,
        ))
    }

    /// Takes p-values from [`NullLaw::conformal`] instead, so that they hold for data of any law.
    /// The `clean` rows must be like the clean ones to be tested, and no part of the training set.
    ///
    /// # Errors
    /// If they have another number of variables, or are too few to flag anything at this rate.
    pub fn conformal(self, clean: &Samples<T>) -> Result<Self, Error> {
        let mut distances = self.squared_distances(clean)?;
        distances.retain(|distance| !distance.is_nan());
        let (rows, pfa) = (distances.len(), self.pfa);
        let null_law = NullLaw::conformal(&distances);
        if null_law.threshold(pfa) == f64::INFINITY {
            let far = distances.iter().filter(|distance| distance.is_infinite()).count();
            return Err(Error::Invalid(if far > 0 {
                format!(
                    "{far} of the {rows} calibration rows are infinite, or off the training data's subspace"
                )
            } else {
                format!(
                    "{rows} calibration rows are too few for a false-alarm rate of {pfa}, which needs {}",
                    (1.0 / pfa).ceil() - 1.0
                )
            }));
        }
        Ok(Self { null_law, ..self })
    }

    fn squared_distances(&self, samples: &Samples<T>) -> Result<Vec<f64>, Error> {
        let mut distances = self.ellipsoid.squared_distances(samples)?;
        skip_unweighted(&mut distances, samples);
        Ok(distances)
    }
}

pub(crate) fn skip_unweighted<T: Scalar>(distances: &mut [f64], samples: &Samples<T>) {
    let rows = distances.iter_mut().zip(samples.weights().unwrap_or_default());
    rows.filter(|&(_, &weight)| weight == 0.0).for_each(|(distance, _)| *distance = f64::NAN);
}
