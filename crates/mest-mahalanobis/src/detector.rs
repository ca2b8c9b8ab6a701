//! From data to flagged outliers in one call.

use std::sync::Arc;

use ces_models::{Law, Scalar};
use mest_core::{Control, Estimator, Fit, Samples, Screened, TylerScale};

use crate::error::require_rate;
use crate::{
    Accuracy, Calibrator, Correction, Error, FittedDetector, LawChoice, NullLaw, Report, Setting,
    Tested, auto, plug_in,
};

/// Finds outliers at a false-alarm rate that is true. It holds no data.
///
/// By default it fits the reweighted MCD, learns the law, and flags at 1%. It and its clones share
/// the null laws that they have found, so reuse one for many tables of the same shape.
#[derive(Clone, Debug)]
pub struct Detector {
    estimator: Estimator,
    law: LawChoice,
    pfa: f64,
    correction: Correction,
    calibrator: Arc<Calibrator>,
}

/// All that [`Detector::fit`] finds.
#[derive(Clone, Debug)]
pub struct Detection<T> {
    /// The estimate, and the rows that were left out of it.
    pub screened: Screened<T>,
    /// The verdict on the rows that were fitted.
    pub report: Report,
    /// Tests new rows, and can be saved.
    pub detector: FittedDetector<T>,
}

impl Default for Detector {
    fn default() -> Self {
        let pfa = Self::DEFAULT_PFA;
        let calibrator = Arc::new(Calibrator::new(Accuracy::for_rate(pfa)));
        Self {
            estimator: Estimator::mcd(),
            law: LawChoice::Auto,
            pfa,
            correction: Correction::None,
            calibrator,
        }
    }
}

impl Detector {
    /// The default false-alarm rate.
    pub const DEFAULT_PFA: f64 = 0.01;

    /// With the defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the estimator. Tyler's always takes the median scale, since a scatter that is not in
    /// the data's units gives distances without a null law.
    pub fn with_estimator(self, estimator: Estimator) -> Self {
        Self { estimator: estimator.with_tyler_scale(TylerScale::Median), ..self }
    }

    /// Sets the law.
    pub fn with_law(self, law: impl Into<LawChoice>) -> Self {
        Self { law: law.into(), ..self }
    }

    /// Sets the false-alarm rate.
    pub fn with_pfa(self, pfa: f64) -> Self {
        Self { pfa, ..self }.with_own_accuracy()
    }

    /// Sets what the false-alarm rate is a rate of.
    pub fn with_correction(self, correction: Correction) -> Self {
        Self { correction, ..self }.with_own_accuracy()
    }

    /// Sets the seed of the calibration.
    pub fn with_seed(self, seed: u64) -> Self {
        let calibrator = Arc::new(Calibrator::new(self.calibrator.accuracy().with_seed(seed)));
        Self { calibrator, ..self }
    }

    fn with_own_accuracy(self) -> Self {
        // Corrected cutoffs are smaller by the number of rows. Large tables need no simulation.
        let rate = if self.correction == Correction::None { self.pfa } else { self.pfa / 100.0 };
        let accuracy = Accuracy::for_rate(rate).with_seed(self.calibrator.accuracy().seed);
        Self { calibrator: Arc::new(Calibrator::new(accuracy)), ..self }
    }

    /// The estimator that [`Self::fit`] uses.
    pub fn estimator(&self) -> &Estimator {
        &self.estimator
    }

    /// Fits `samples` without their missing and fill values, calibrates, and tests every row.
    ///
    /// # Errors
    /// If an option is invalid, the data allows no fit, or the progress callback cancels.
    pub fn fit<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<Detection<T>, Error> {
        require_rate(self.pfa)?;
        let screened = self.estimator.fit_screened(samples, control)?;
        let fills: Vec<usize> =
            screened.fills.iter().flat_map(|fill| &fill.rows).copied().collect();
        let (detector, report) = self.calibrate(samples, &screened.fit, &fills, control)?;
        Ok(Detection { screened, report, detector })
    }

    /// The part of [`Self::fit`] after the estimate. `fit` is [`Self::estimator`]'s, of `samples`
    /// without the rows `left_out`.
    ///
    /// # Errors
    /// As [`Self::fit`].
    ///
    /// # Panics
    /// If a row that is left out does not exist.
    pub fn calibrate<T: Scalar>(
        &self,
        samples: &Samples<T>,
        fit: &Fit<T>,
        left_out: &[usize],
        control: &Control,
    ) -> Result<(FittedDetector<T>, Report), Error> {
        require_rate(self.pfa)?;
        let mut distances = fit.squared_distances().to_vec();
        left_out.iter().for_each(|&row| distances[row] = f64::NAN);
        crate::fitted::skip_unweighted(&mut distances, samples);
        let size = samples.weights().map_or(fit.samples_used(), |weights| {
            let used = weights.iter().zip(&distances).filter(|(_, distance)| !distance.is_nan());
            let size = equivalent_size(used.map(|(&weight, _)| weight));
            size.max(self.estimator.fewest_samples(fit.rank()) + 1).min(fit.samples_used())
        });
        let true_scatter = plug_in::true_scatter(&self.estimator, samples, fit)?;
        let setting = |law: Law| {
            let setting = Setting::new(T::FIELD, fit.rank(), size, &self.estimator, law)?;
            true_scatter.iter().try_fold(setting, Setting::at_scatter)
        };
        let law = match self.law {
            LawChoice::Auto => {
                let null_law =
                    |law| self.calibrator.null_law(&setting(law)?, Tested::Training, control);
                LawChoice::Known(auto::choose_law(T::FIELD, fit.rank(), &distances, null_law)?)
            }
            given => given,
        };
        let null_law = |tested| match law {
            LawChoice::Known(law) => self.calibrator.null_law(&setting(law)?, tested, control),
            LawChoice::BetaPrime => NullLaw::beta_prime(&setting(Law::Gaussian)?, tested),
            _ => Ok(NullLaw::chi_squared(T::FIELD, fit.rank())),
        };
        let report = Report::new(distances, null_law(Tested::Training)?, self.pfa, self.correction);
        let detector = FittedDetector::new(
            fit.ellipsoid().clone(),
            law,
            null_law(Tested::New)?,
            self.pfa,
            self.correction,
        );
        Ok((detector, report))
    }
}

/// Kish's number of equal weights that give a mean as steady as these do.
fn equivalent_size(weights: impl Iterator<Item = f64> + Clone) -> usize {
    let largest = weights.clone().fold(0.0, f64::max);
    let shares = weights.map(|weight| weight / largest);
    (shares.clone().sum::<f64>().powi(2) / shares.map(|share| share * share).sum::<f64>()).round()
        as usize
}
