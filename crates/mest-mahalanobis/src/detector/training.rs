//! From data to flagged outliers in one call.

use std::sync::Arc;

use ces_models::Scalar;
use mest_core::{Control, Estimator, Fit, Samples, Screened, TylerScale};

use crate::error::require_rate;
use crate::learn::radial_law::choose_law;
use crate::simulate::stand_in::StandIn;
use crate::{Accuracy, Calibrator, Correction, Error, FittedDetector, LawChoice, Report, Tested};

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
        let (stand_in, law, report) = self.judge(samples, fit, left_out, control)?;
        let null_law =
            law.null_law(|law| stand_in.setting(law), Tested::New, &self.calibrator, control)?;
        let ellipsoid = fit.ellipsoid().clone();
        Ok((FittedDetector::new(ellipsoid, law, null_law, self.pfa, self.correction), report))
    }

    /// [`Self::calibrate`] where no new rows will be tested, which saves one simulation. It gives
    /// the law that was given or learnt.
    ///
    /// # Errors
    /// As [`Self::fit`].
    ///
    /// # Panics
    /// If a row that is left out does not exist.
    pub fn report<T: Scalar>(
        &self,
        samples: &Samples<T>,
        fit: &Fit<T>,
        left_out: &[usize],
        control: &Control,
    ) -> Result<(LawChoice, Report), Error> {
        self.judge(samples, fit, left_out, control).map(|(_, law, report)| (law, report))
    }

    fn judge<T: Scalar>(
        &self,
        samples: &Samples<T>,
        fit: &Fit<T>,
        left_out: &[usize],
        control: &Control,
    ) -> Result<(StandIn<'_, T>, LawChoice, Report), Error> {
        require_rate(self.pfa)?;
        let mut distances = fit.squared_distances().to_vec();
        left_out.iter().for_each(|&row| distances[row] = f64::NAN);
        super::fitted::skip_unweighted(&mut distances, samples);
        let stand_in = StandIn::new(&self.estimator, fit, samples, &distances, control)?;
        let null_law = |law: LawChoice| {
            law.null_law(|law| stand_in.setting(law), Tested::Training, &self.calibrator, control)
        };
        let law = match self.law {
            LawChoice::Auto => {
                choose_law(T::FIELD, fit.rank(), &distances, |law| null_law(law.into()))?.into()
            }
            given => given,
        };
        let report = Report::new(distances, null_law(law)?, self.pfa, self.correction);
        Ok((stand_in, law, report))
    }
}
