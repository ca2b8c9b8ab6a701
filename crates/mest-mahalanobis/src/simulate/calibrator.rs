//! Chooses how to find a null law, and remembers the result.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ces_models::{Complex64, Field, Law};
use mest_core::{Control, Method};
use mest_theory::Coefficients;

use super::new_samples::{self, radius_against_cores};
use super::training_samples;
use crate::{Accuracy, Error, NullLaw, Setting, TailCurve, Tested};

const REMEMBERED: usize = 256;
const SHARED_ACCURACIES: usize = 8;
/// Such settings are large, and other data never meets them again.
const REMEMBERED_WITH_SCATTER: usize = 8;
/// The loosest goal of a simulation whose error is then scaled down.
const LOOSEST_GOAL: f64 = 0.15;

/// Finds null laws, each of them once.
///
/// | Case | Method |
/// |---|---|
/// | The SCM of Gaussian data | The closed form |
/// | K up to 20m or 1000, whichever is more; twice that for MCD, S and MM | Simulation |
/// | K from 500(m + 20) | The limit for large K |
/// | In between | Interpolation in 1/K between those two |
///
/// Fixed shrinkage, Tyler's trace and determinant scales, and the SCM of data without a fourth
/// moment have no such limit, and are simulated at any K.
#[derive(Debug)]
pub struct Calibrator {
    accuracy: Accuracy,
    known: Mutex<VecDeque<(Setting, Tested, NullLaw)>>,
}

impl Calibrator {
    /// With nothing remembered yet.
    pub fn new(accuracy: Accuracy) -> Self {
        Self { accuracy, known: Mutex::default() }
    }

    /// The one that this process keeps for an accuracy, so that tables of one shape calibrate once.
    pub(crate) fn shared(accuracy: &Accuracy) -> Arc<Self> {
        static KEPT: Mutex<VecDeque<Arc<Calibrator>>> = Mutex::new(VecDeque::new());
        let fresh = || Arc::new(Self::new(*accuracy));
        // A forked child may have inherited the lock from a thread that it does not have.
        let Ok(mut kept) = KEPT.try_lock() else { return fresh() };
        let found = kept.iter().position(|kept| kept.accuracy == *accuracy);
        let calibrator = found.and_then(|index| kept.remove(index)).unwrap_or_else(fresh);
        kept.truncate(SHARED_ACCURACIES - 1);
        kept.push_front(Arc::clone(&calibrator));
        calibrator
    }

    /// The law of a clean sample's squared distance. It depends on the setting and the accuracy
    /// alone. Progress is counted in simulated fits.
    ///
    /// # Errors
    /// If the accuracy is invalid, the estimator cannot fit such data, or the callback cancels.
    pub fn null_law(
        &self,
        setting: &Setting,
        tested: Tested,
        control: &Control,
    ) -> Result<NullLaw, Error> {
        let setting = &setting.for_distances();
        if let Some((.., law)) =
            self.known().iter().find(|(known, side, _)| *side == tested && known.is_same(setting))
        {
            return Ok(law.clone());
        }
        let law = self.find(setting, tested, control)?;
        let mut known = self.known();
        known
            .truncate(if setting.has_scatter() { REMEMBERED_WITH_SCATTER } else { REMEMBERED } - 1);
        known.push_front((setting.clone(), tested, law.clone()));
        Ok(law)
    }

    fn known(&self) -> MutexGuard<'_, VecDeque<(Setting, Tested, NullLaw)>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find(&self, setting: &Setting, tested: Tested, control: &Control) -> Result<NullLaw, Error> {
        self.accuracy.validate()?;
        let relative_error = self.accuracy.relative_error;
        let Setting { radial, estimator, samples, .. } = setting;
        if estimator.is_sample_covariance() && radial.law() == Some(Law::Gaussian) {
            return NullLaw::beta_prime(setting, tested);
        }
        let radius = TailCurve::tabulate(|t| radial.upper_tail(t))?;
        let simulate = match (tested, setting.field()) {
            (Tested::New, Field::Real) => new_samples::simulate::<f64>,
            (Tested::New, Field::Complex) => new_samples::simulate::<Complex64>,
            (Tested::Training, Field::Real) => training_samples::simulate::<f64>,
            (Tested::Training, Field::Complex) => training_samples::simulate::<Complex64>,
        };
        let largest_simulated = (20 * setting.dim()).max(1000)
            * (1 + usize::from(estimator.method.is_high_breakdown()));
        let sigma = |method: &Method| Some(Coefficients::new(method, radial).ok()?.sigma);
        let limit = |setting: &Setting| {
            let factor = estimator.distance_factor(
                radial,
                setting.samples,
                |p| radius.quantile(p),
                sigma,
            )?;
            let curve = if tested == Tested::New {
                radius_against_cores(setting, &radius).ok()?
            } else {
                radius.clone()
            };
            Some(curve.scaled(factor))
        };
        let Some(own_limit) = (*samples > largest_simulated).then(|| limit(setting)).flatten()
        else {
            return simulate(setting, &radius, &self.accuracy, control).map(NullLaw::simulated);
        };
        let smaller = setting.with_samples(largest_simulated)?;
        let Some(smaller_limit) =
            (*samples < 500 * (setting.dim() + 20)).then(|| limit(&smaller)).flatten()
        else {
            return Ok(NullLaw::asymptotic(own_limit));
        };
        let share = largest_simulated as f64 / *samples as f64;
        let loose = Accuracy {
            relative_error: (relative_error / share).min(LOOSEST_GOAL.max(relative_error)),
            ..self.accuracy
        };
        let simulated = simulate(&smaller, &radius, &loose, control)?;
        TailCurve::blend(&[(1.0, &own_limit), (share, &simulated), (-share, &smaller_limit)])
            .map(NullLaw::simulated)
    }
}
