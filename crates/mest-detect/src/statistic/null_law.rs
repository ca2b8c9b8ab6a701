//! The law of a target statistic where there is no target.

use ces_models::linalg::{normalise, row_major};
use ces_models::special::{beta_prime_upper_tail, find_positive_root};
use ces_models::{Complex64, Field, Law, Scalar};
use mest_core::{Control, Estimator};
use mest_mahalanobis::{
    Accuracy, Error, Policy, Setting, Source, TailCurve, Tested, simulate_tail,
};

use super::closed_form::ClosedForm;
use super::importance_sampling::{Background, ImportanceSampler};
use super::kelly_samples;
use crate::error::require;
use crate::{DetectError, Statistic, Threshold};

/// More samples than this, for each variable or in values, no longer change a law.
const MOST_SAMPLES_PER_VARIABLE: usize = 2000;
const MOST_SIMULATED_VALUES: usize = 1 << 22;
/// A multiple of the number of tilts, which take turns.
const DRAWS_STEP: usize = 48;

impl Statistic {
    /// The threshold for one signature, and a new cell of the same law as the setting's samples. It
    /// is exact for the sample covariance of Gaussian data, and simulated otherwise.
    ///
    /// With shrinkage or a structure the law depends on the signature too, and this is for one whose
    /// entries are all equal. A [scan](crate::Detector::scan) calibrates with its own.
    ///
    /// # Errors
    /// If `pfa` is no probability, the estimator fails on such data, or the callback cancels.
    pub fn threshold(
        self,
        setting: &Setting,
        pfa: f64,
        accuracy: &Accuracy,
        control: &Control,
    ) -> Result<Threshold, DetectError> {
        Policy::at_rate(pfa)?;
        self.check_dim(setting.dim())?;
        if let Some(exact) = self.closed_form(setting) {
            let odds = find_positive_root(|odds| (exact.tail(odds, 1e-12) / pfa).ln(), 1.0, 1e-13);
            require!(
                odds.is_some(),
                "the threshold for a rate of {pfa:e} is beyond the range of 64-bit floats"
            );
            let threshold = self.at_odds(odds.unwrap_or_default());
            return Ok(Threshold { threshold, relative_error: 0.0, source: Source::ClosedForm });
        }
        let dim = setting.dim();
        let curve = match setting.field() {
            Field::Real => {
                self.law_against_fits(setting, Tested::New, &vec![1.0; dim], accuracy, control)
            }
            Field::Complex => self.law_against_fits(
                setting,
                Tested::New,
                &vec![Complex64::ONE; dim],
                accuracy,
                control,
            ),
        }?;
        let (threshold, relative_error) =
            (self.at_odds(curve.quantile(pfa)), curve.relative_error(pfa));
        Ok(Threshold { threshold, relative_error, source: Source::Simulated })
    }

    fn closed_form(self, setting: &Setting) -> Option<ClosedForm> {
        let is_plain = setting.estimator().is_sample_covariance();
        (is_plain && setting.radial().law() == Some(Law::Gaussian)).then(|| {
            ClosedForm::new(
                self,
                setting.field(),
                setting.dim(),
                setting.samples(),
                setting.estimator().is_located(),
            )
        })
    }

    /// The law of the odds against a fit of K samples. `signatures` are directions, in the
    /// coordinates of the setting's scatter.
    pub(crate) fn law_against_fits<T: Scalar>(
        self,
        setting: &Setting,
        tested: Tested,
        signatures: &[T],
        accuracy: &Accuracy,
        control: &Control,
    ) -> Result<TailCurve, Error> {
        let dim = setting.dim();
        if let Some(exact) =
            self.closed_form(setting).filter(|_| tested == Tested::New && signatures.len() == dim)
        {
            return TailCurve::tabulate(|odds| exact.tail(odds, 1e-5));
        }
        let distribution = setting.distribution::<T>()?;
        let (truth, mut signatures) = (distribution.scatter(), signatures.to_vec());
        truth.whiten(&mut signatures);
        signatures.chunks_exact_mut(dim).for_each(normalise);
        let radius = TailCurve::tabulate(|t| setting.radial().upper_tail(t))?;
        let constant = kelly_samples(setting.samples(), setting.estimator().is_located());
        let mut cells = ImportanceSampler::new(self, constant, (&signatures, dim), &radius)?;
        let columns = || row_major(truth.factor().transpose());
        cells.background =
            Background::Fitted { factor: (!truth.is_identity()).then(columns), tested };

        let enough = (MOST_SIMULATED_VALUES / dim).clamp(20 * dim, MOST_SAMPLES_PER_VARIABLE * dim);
        let setting = setting.with_samples(setting.samples().min(enough))?;
        simulate(&setting, cells, signatures.len() / dim, accuracy, control)
    }

    /// The law of the odds against a large scene, whose distances follow `radius`. Its pixels are
    /// white by construction, so their directions are uniform. `signatures` are whitened.
    pub(crate) fn law_in_scene<T: Scalar>(
        self,
        setting: &Setting,
        signatures: &[T],
        radius: impl FnOnce() -> Result<TailCurve, Error>,
        accuracy: &Accuracy,
        control: &Control,
    ) -> Result<TailCurve, Error> {
        let (dim, r) = (setting.dim(), T::FIELD.r());
        if self == Self::Anmf && signatures.len() == dim {
            return TailCurve::tabulate(|odds| {
                beta_prime_upper_tail(1.0 / r, (dim - 1) as f64 / r, odds)
            });
        }
        let constant = kelly_samples(setting.samples(), setting.estimator().is_located());
        let cells = ImportanceSampler::new(self, constant, (signatures, dim), &radius()?)?;
        // No fit is needed, so the cheapest of trials supply the random streams.
        let streams = Setting::new(T::FIELD, 1, 64, &Estimator::scm(), Law::Gaussian)?;
        simulate(&streams, cells, signatures.len() / dim, accuracy, control)
    }
}

/// Shares the budget between the fits and the cells that are scored against them.
fn simulate<T: Scalar>(
    setting: &Setting,
    mut cells: ImportanceSampler<T>,
    signatures: usize,
    accuracy: &Accuracy,
    control: &Control,
) -> Result<TailCurve, Error> {
    let order = (cells.dim * T::FIELD.parts()) as f64;
    let cell_operations = 15e3 + 1e3 * order + signatures as f64 * (4e3 + 300.0 * order);
    let (draws, accuracy) = accuracy.share_with_draws(setting, cell_operations, DRAWS_STEP);
    cells.draws = draws;
    simulate_tail(setting, &cells, &accuracy, control)
}
