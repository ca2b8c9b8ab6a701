//! The law of a target statistic where there is no target.

use ces_models::linalg::{normalise, row_major};
use ces_models::special::beta_prime_upper_tail;
use ces_models::{Law, Scalar};
use mest_core::{Control, Estimator};
use mest_mahalanobis::{Accuracy, Error, Setting, TailCurve, Tested, simulate_tail};

use super::against_cores::AgainstCores;
use super::closed_form::ClosedForm;
use super::importance_sampling::{Background, ImportanceSampler};
use super::rule::Rule;
use super::tilts::DRAWS_STEP;
use crate::Statistic;

/// More samples than this, for each variable or in values, no longer change a law.
const MOST_SAMPLES_PER_VARIABLE: usize = 2000;
const MOST_SIMULATED_VALUES: usize = 1 << 22;

impl Statistic {
    /// For one signature and a new cell.
    pub(crate) fn closed_form(self, setting: &Setting) -> Option<ClosedForm> {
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
}

impl Rule {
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
        if let Some(exact) = self
            .statistic
            .closed_form(setting)
            .filter(|_| tested == Tested::New && signatures.len() == dim)
        {
            return TailCurve::tabulate(|odds| exact.tail(odds, 1e-5));
        }
        let enough = (MOST_SIMULATED_VALUES / dim).clamp(20 * dim, MOST_SAMPLES_PER_VARIABLE * dim);
        let smaller = setting.with_samples(setting.samples().min(enough))?;
        let is_single = tested == Tested::New && signatures.len() == dim;
        if let Some(framed) = is_single.then(|| AgainstCores::new(self, &smaller)).flatten() {
            return framed.simulate::<T>(&smaller, accuracy, control);
        }
        let distribution = setting.distribution::<T>()?;
        let (truth, mut signatures) = (distribution.scatter(), signatures.to_vec());
        truth.whiten(&mut signatures);
        signatures.chunks_exact_mut(dim).for_each(normalise);
        let radius = TailCurve::tabulate(|t| setting.radial().upper_tail(t))?;
        let mut cells = ImportanceSampler::new(self, (&signatures, dim), &radius)?;
        let columns = || row_major(truth.factor().transpose());
        cells.background =
            Background::Fitted { factor: (!truth.is_identity()).then(columns), tested };

        simulate(&smaller, cells, accuracy, control)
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
        if self.statistic == Statistic::Anmf && signatures.len() == dim {
            return TailCurve::tabulate(|odds| {
                beta_prime_upper_tail(1.0 / r, (dim - 1) as f64 / r, odds)
            });
        }
        let cells = ImportanceSampler::new(self, (signatures, dim), &radius()?)?;
        // No fit is needed, so the cheapest of trials supply the random streams.
        let streams = Setting::new(T::FIELD, 1, 64, &Estimator::scm(), Law::Gaussian)?;
        simulate(&streams, cells, accuracy, control)
    }
}

/// Shares the budget between the fits and the cells that are scored against them.
fn simulate<T: Scalar>(
    setting: &Setting,
    mut cells: ImportanceSampler<T>,
    accuracy: &Accuracy,
    control: &Control,
) -> Result<TailCurve, Error> {
    let operations = cells.tilts.operations(cells.signatures.len() / cells.tilts.dim);
    let (draws, accuracy) = accuracy.share_with_draws(setting, operations, DRAWS_STEP);
    cells.tilts.draws = draws;
    simulate_tail(setting, &cells, &accuracy, control)
}
