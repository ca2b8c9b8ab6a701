//! A detector after training.

use ces_models::Scalar;
use mest_core::{Ellipsoid, FormatVersion, Mixture, Samples};
use serde::{Deserialize, Serialize};

use crate::{Calibration, Error, LawChoice, NullLaw, Policy, Report};

/// Tests rows that took no part in the fit. It serialises with a format version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct FittedDetector<T> {
    /// Version 1 lacks only fields that have a default, so it needs no upgrade.
    format_version: FormatVersion<2>,
    ellipsoid: Ellipsoid<T>,
    /// The ellipsoids whose nearest scores a row, unless that is the one above.
    mixture: Option<Mixture<T>>,
    null_law: NullLaw,
    /// With the law that was given or learnt.
    #[serde(flatten)]
    policy: Policy,
}

impl<T: Scalar> FittedDetector<T> {
    pub(crate) fn new(
        ellipsoid: Ellipsoid<T>,
        mixture: Option<Mixture<T>>,
        calibration: &Calibration,
        policy: &Policy,
    ) -> Self {
        Self {
            format_version: FormatVersion::default(),
            ellipsoid,
            mixture,
            null_law: calibration.null_law().clone(),
            policy: Policy { law: calibration.law(), ..*policy },
        }
    }

    /// The ellipsoids whose nearest scores a row, if the background is more than [`Self::ellipsoid`].
    pub fn mixture(&self) -> Option<&Mixture<T>> {
        self.mixture.as_ref()
    }

    /// The location and scatter of the largest population.
    pub fn ellipsoid(&self) -> &Ellipsoid<T> {
        &self.ellipsoid
    }

    /// The law that was given or learnt. It is never [`LawChoice::Auto`].
    pub fn law(&self) -> LawChoice {
        self.policy.law
    }

    /// The law of a clean new row's squared distance.
    pub fn null_law(&self) -> &NullLaw {
        &self.null_law
    }

    /// The squared distance beyond which a new row is flagged, if it is tested alone.
    pub fn threshold(&self) -> f64 {
        self.null_law.threshold(self.policy.pfa)
    }

    /// Tests new rows. One that holds a NaN or has no weight is skipped, and one that lies off the
    /// training data's subspace is infinitely far.
    ///
    /// # Errors
    /// If they have another number of variables.
    pub fn test(&self, samples: &Samples<T>) -> Result<Report, Error> {
        let calibration = Calibration::of_one(self.policy.law, self.null_law.clone());
        Ok(Report::new(self.squared_distances(samples)?, &calibration, &self.policy))
    }

    /// Takes p-values from [`NullLaw::conformal`] instead, so that they hold for data of any law.
    /// The `clean` rows must be like the clean ones to be tested, and no part of the training set.
    ///
    /// # Errors
    /// If they have another number of variables, or are too few to flag anything at this rate.
    pub fn conformal(self, clean: &Samples<T>) -> Result<Self, Error> {
        let null_law =
            NullLaw::conformal_for_rate(&self.squared_distances(clean)?, self.policy.pfa)?;
        Ok(Self { null_law, ..self })
    }

    fn squared_distances(&self, samples: &Samples<T>) -> Result<Vec<f64>, Error> {
        let mut distances = match &self.mixture {
            Some(mixture) => mixture.squared_distances(samples),
            None => self.ellipsoid.squared_distances(samples),
        }?;
        skip_unweighted(&mut distances, samples);
        Ok(distances)
    }
}

pub(crate) fn skip_unweighted<T: Scalar>(distances: &mut [f64], samples: &Samples<T>) {
    let rows = distances.iter_mut().zip(samples.weights().unwrap_or_default());
    rows.filter(|&(_, &weight)| weight == 0.0).for_each(|(distance, _)| *distance = f64::NAN);
}
