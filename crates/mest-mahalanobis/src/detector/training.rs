//! From data to flagged outliers in one call.

use ces_models::Scalar;
use mest_core::{Control, Estimator, Samples, Screened, TylerScale};

use super::named::NamedFit;
use crate::{Correction, Error, FittedDetector, LawChoice, Policy, Report};

/// Finds outliers at a false-alarm rate that is true. It holds no data.
///
/// By default it fits the reweighted MCD, learns the law, and flags at 1%.
#[derive(Clone, Debug, Default)]
pub struct Detector {
    estimator: Option<Estimator>,
    policy: Policy,
}

/// All that [`Detector::fit`] finds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Detection<T> {
    /// The estimate, and the rows that were left out of it.
    pub screened: Screened<T>,
    /// The verdict on the rows that were fitted.
    pub report: Report,
    /// Tests new rows, and can be saved.
    pub detector: FittedDetector<T>,
}

impl Detector {
    /// With the defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the estimator. Tyler's always takes the median scale, since a scatter that is not in
    /// the data's units gives distances without a null law.
    pub fn with_estimator(self, estimator: Estimator) -> Self {
        Self { estimator: Some(estimator.with_tyler_scale(TylerScale::Median)), ..self }
    }

    /// Sets the law, the rate, the correction and the seed.
    pub fn with_policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Sets [`Policy::law`].
    pub fn with_law(mut self, law: impl Into<LawChoice>) -> Self {
        self.policy.law = law.into();
        self
    }

    /// Sets [`Policy::pfa`].
    pub fn with_pfa(mut self, pfa: f64) -> Self {
        self.policy.pfa = pfa;
        self
    }

    /// Sets [`Policy::correction`].
    pub fn with_correction(mut self, correction: Correction) -> Self {
        self.policy.correction = correction;
        self
    }

    /// Sets [`Policy::seed`].
    pub fn with_seed(mut self, seed: u64) -> Self {
        self.policy.seed = seed;
        self
    }

    /// Fits `samples`, tests every row, and calibrates for new ones.
    ///
    /// # Errors
    /// If an option is invalid, the data allows no fit, or the progress callback cancels.
    pub fn fit<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<Detection<T>, Error> {
        let own = self.fit_named(samples, control)?;
        let calibration = own.calibrate_new_rows(samples, &self.policy, control)?;
        let ellipsoid = own.screened.fit.ellipsoid().clone();
        let detector = FittedDetector::new(ellipsoid, &calibration, &self.policy);
        Ok(Detection { screened: own.screened, report: own.report, detector })
    }

    /// [`Self::fit`] where no new rows will be tested, which saves their calibration.
    ///
    /// # Errors
    /// As [`Self::fit`].
    pub fn report<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<(Screened<T>, Report), Error> {
        self.fit_named(samples, control).map(|own| (own.screened, own.report))
    }

    fn fit_named<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<NamedFit<T>, Error> {
        self.policy.validate()?;
        let estimator = self.estimator.clone().unwrap_or_else(Estimator::mcd);
        NamedFit::new(&estimator, samples, &self.policy, control)
    }
}
