//! From data to flagged outliers in one call.

use ces_models::Scalar;
use mest_core::{
    Amount, Control, Estimator, Floored, Notice, Samples, Screened, Standardised, Target,
    TylerScale, equivalent_size,
};

use super::automatic::AutomaticFit;
use super::automatic::unsampled::Selection;
use super::folds::in_fold_order;
use super::named::NamedFit;
use super::uncalibrated::{TableFit, Uncalibrated};
use crate::{Correction, Dependence, Error, FittedDetector, Groups, LawChoice, Policy, Report};

/// Finds outliers at a false-alarm rate that is true. It holds no data.
///
/// By default it takes any table, discrete, wide or of several populations, learns the law, and flags
/// at 1%. An estimator or a law that is named is used as named. With a law alone, the estimator is MCD.
#[derive(Clone, Debug, Default)]
pub struct Detector {
    estimator: Option<Estimator>,
    pub(crate) policy: Policy,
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

    /// Sets [`Policy::groups`].
    pub fn with_groups(mut self, groups: Groups) -> Self {
        self.policy.groups = groups;
        self
    }

    /// Sets [`Policy::seed`].
    pub fn with_seed(mut self, seed: u64) -> Self {
        self.policy.seed = seed;
        self
    }

    /// Fits `samples`, tests every row, and calibrates for new rows and for cells.
    ///
    /// # Errors
    /// If an option is invalid, the data allows no fit, or the progress callback cancels.
    pub fn fit<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<Detection<T>, Error> {
        let (mut screened, report, fitted) = self.train(samples, control)?;
        let detector = fitted.calibrate(samples, &mut screened.notices, control)?;
        Ok(Detection { screened, report, detector: fitted.add_cells(detector, samples, control)? })
    }

    /// [`Self::fit`] up to the verdict on its own rows. The rest takes longer, and is left for later.
    ///
    /// # Errors
    /// As [`Self::fit`].
    pub fn train<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<(Screened<T>, Report, Uncalibrated<T>), Error> {
        let (fit, mut screened, report) = self.fit_table(samples, control)?;
        let dependence = match &fit {
            TableFit::Named(_) => {
                let Selection { rows, weights } =
                    Selection::new(samples, samples.presence().usable);
                let found =
                    Dependence::of(&Standardised::new(samples, &in_fold_order(samples, rows)));
                if let Some(weights) = weights { found.weighted(&weights) } else { found }
            }
            TableFit::Automatic(own) => own.dependence(),
        };
        screened.notices.extend(dependence.notices(self.policy.pfa));
        Ok((screened, report, Uncalibrated { fit, policy: self.policy, dependence }))
    }

    /// [`Self::fit`] where no new rows will be tested.
    ///
    /// # Errors
    /// As [`Self::fit`].
    pub fn report<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<(Screened<T>, Report), Error> {
        self.fit_table(samples, control).map(|(_, screened, report)| (screened, report))
    }

    /// The estimator for these samples, or `None` for the background that needs no option.
    ///
    /// # Errors
    /// If an option is invalid, or the samples have too many variables.
    pub fn estimator<T: Scalar>(&self, samples: &Samples<T>) -> Result<Option<Estimator>, Error> {
        self.policy.validate()?;
        Estimator::default().validate(T::FIELD, samples.dim())?;
        // A named law is simulated with the fit, so the fit must be an estimator.
        let for_law = || {
            let (rows, dim) = (samples.len(), samples.dim());
            let gaps = samples.validate().map_or(0, |()| samples.presence().partial.len());
            let worth = samples.weights().map_or(rows, equivalent_size);
            match () {
                () if Floored::<T>::is_wide(worth, dim) => {
                    Estimator::tyler().with_shrinkage(Amount::Auto, Target::Diagonal)
                }
                // MCD fits whole rows alone.
                () if 4 * gaps > rows => Estimator::tyler(),
                () => Estimator::mcd(),
            }
        };
        Ok(self.estimator.clone().or_else(|| (!self.policy.law.is_learnt()).then(for_law)))
    }

    fn fit_table<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<(TableFit<T>, Screened<T>, Report), Error> {
        let Some(estimator) = self.estimator(samples)? else {
            let own = AutomaticFit::new(samples, &self.policy, control)?;
            let (screened, report) = (own.screened(samples)?, own.report(samples, &self.policy)?);
            return Ok((TableFit::Automatic(own.into()), screened, report));
        };
        let (own, mut screened, report) =
            NamedFit::new(&estimator, samples, &self.policy, control)?;
        let (fit, dim) = (&screened.fit, samples.dim());
        let shrunk = Notice::Shrunk { rows: fit.samples_used(), dim, amount: fit.shrinkage() };
        let is_unasked = self.estimator.is_none() && estimator.shrinkage.is_some();
        screened.notices.extend(is_unasked.then_some(shrunk));
        Ok((TableFit::Named(own.into()), screened, report))
    }
}
