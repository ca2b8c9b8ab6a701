//! A threshold and a detection curve for a statistic that the user writes.

use ces_models::Scalar;
use ces_models::linalg::{adjoint, apply, normalise};
use mest_core::{Control, Fit};
use mest_mahalanobis::{Accuracy, Policy, Setting, Source, TailCurve};
use mest_sim::{Accumulator, Failures, Outcome, Simulation, Trial};

use super::detection::Echoes;
use crate::error::require;
use crate::statistic::tilts::Tilts;
use crate::{DetectError, DetectionProbability, Swerling, Threshold};

/// The first fits. Later rounds have as many as all before them.
const FIRST_TRIALS: u64 = 1024;
/// Fewer fits give no standard error.
const FEWEST_TRIALS: u64 = 32;
/// Two cells for each tilt. The far tail comes from rare fits, so many fits beat many cells.
const FEWEST_DRAWS: usize = 6;
/// Cells are kept down to the score that this many times the rate passes.
const KEPT_RATE: f64 = 30.0;
/// The most cells that are kept: about 200 MB.
const MOST_KEPT: usize = 1 << 23;

/// Any score of a cell against a fit, which is larger for a target.
///
/// ```
/// use mest_detect::ces_models::{Complex64, Field, Law};
/// use mest_detect::mest_mahalanobis::{Accuracy, Setting};
/// use mest_detect::{Control, Estimator, OwnStatistic, Swerling, doppler_steering};
///
/// let setting = Setting::new(Field::Complex, 4, 16, &Estimator::tyler().zero_mean(), Law::K { nu: 2.0 })?;
/// let (steering, accuracy) = (doppler_steering(4, &[0.25]), Accuracy::for_rate(1e-3));
/// let power = OwnStatistic::new(&setting, &steering, |fit, cell: &[Complex64]| {
///     cell.iter().map(|value| value.norm_sqr()).sum::<f64>() / fit.scatter()[(0, 0)].re
/// })?;
/// let found = power.threshold(1e-3, &accuracy, &Control::default())?;
/// let curve = power.detection(found.value.threshold, &[10.0, 25.0], Swerling::Steady, &accuracy, &Control::default())?;
/// assert!(found.failures.count == 0 && found.value.relative_error < 0.05 && curve.value[1].probability > 0.99);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct OwnStatistic<'a, T, F> {
    setting: &'a Setting,
    signature: &'a [T],
    score: F,
}

/// A cell that holds no target.
struct Cell {
    score: f64,
    weight: f64,
    trial: u64,
}

impl<'a, T: Scalar, F: Fn(&Fit<T>, &[T]) -> f64 + Sync> OwnStatistic<'a, T, F> {
    /// The `signature` is a target's. Cells along it are also where false alarms are sought first.
    ///
    /// # Errors
    /// Unless it has a finite value for each of the setting's variables, and is not zero.
    pub fn new(setting: &'a Setting, signature: &'a [T], score: F) -> Result<Self, DetectError> {
        require!(
            signature.len() == setting.dim() && ces_models::squared_norm(signature).is_normal(),
            "the signature needs {} finite values, not all of them zero",
            setting.dim()
        );
        Ok(Self { setting, signature, score })
    }

    /// The score that a new cell of the setting's law exceeds at the rate `pfa`, and the fits that
    /// failed. The rate is among the others.
    ///
    /// # Errors
    /// If a score is NaN, most fits fail, the budget does not reach the rate, or the callback cancels.
    pub fn threshold(
        &self,
        pfa: f64,
        accuracy: &Accuracy,
        control: &Control,
    ) -> Result<Outcome<Threshold>, DetectError> {
        Policy::at_rate(pfa)?;
        let (setting, dim) = (self.setting, self.setting.dim());
        let clutter = setting.distribution::<T>()?;
        let mut tilts =
            Tilts::new(dim, &TailCurve::tabulate(|t| setting.radial().upper_tail(t))?, true)?;
        let (draws, shared) = accuracy.share_with_draws(setting, tilts.operations(2), FEWEST_DRAWS);
        tilts.draws = draws;
        let fitting = setting.estimator().typical_operations(T::FIELD, dim, setting.samples());
        let most = ((shared.budget * Accuracy::BUDGET_UNIT / fitting) as u64).max(FEWEST_TRIALS);
        let simulation = Simulation::new(&clutter, setting.estimator(), setting.samples())
            .with_seed(!accuracy.seed ^ 1)
            .with_control(control);

        let (mut kept, mut failures, mut floor, mut drawn) =
            (Vec::new(), Failures::default(), f64::NEG_INFINITY, 0);
        loop {
            let trials = drawn..(2 * drawn).max(FIRST_TRIALS).min(most);
            drawn = trials.end;
            let round = simulation.collect(trials, |Trial { index, rng, fit, .. }| {
                let (mut cells, weights) = tilts.cells(&self.axes(fit, clutter.scatter()), rng);
                clutter.scatter().colour(&mut cells);
                let cell =
                    |(cell, weight)| Cell { score: (self.score)(fit, cell), weight, trial: index };
                let cells = cells.chunks_exact(dim).zip(weights).map(cell);
                Vec::from_iter(cells.filter(|cell| cell.score >= floor || cell.score.is_nan()))
            })?;
            failures.merge(round.failures);
            kept.extend(round.value.into_iter().flatten());
            require!(2 * failures.count <= drawn, "{failures}");
            require!(kept.iter().all(|cell| !cell.score.is_nan()), "the statistic gave NaN");
            kept.sort_by(|a, b| b.score.total_cmp(&a.score));
            let fitted = (drawn - failures.count) as f64;
            let (passing, relative_error) = beyond(&kept, pfa * fitted * draws as f64, fitted);
            if relative_error <= accuracy.relative_error
                || drawn == most
                || 2 * kept.len() > MOST_KEPT
            {
                require!(
                    relative_error.is_finite(),
                    "{drawn} simulated fits do not reach a rate of {pfa:e}: raise the budget"
                );
                let threshold = kept[passing.min(kept.len() - 1)].score;
                let value = Threshold { threshold, relative_error, source: Source::Simulated };
                return Ok(Outcome { value, failures });
            }
            let (needed, _) = beyond(&kept, KEPT_RATE * pfa * fitted * draws as f64, fitted);
            if let Some(last) = kept.get(needed.max(FIRST_TRIALS as usize)) {
                floor = last.score;
                kept.retain(|cell| cell.score >= floor);
            }
        }
    }

    /// The chance that a target of each of the `snrs`, in decibels, exceeds the `threshold`.
    ///
    /// # Errors
    /// If an SNR is out of range, the fits fail, or the callback cancels.
    pub fn detection(
        &self,
        threshold: f64,
        snrs: &[f64],
        swerling: Swerling,
        accuracy: &Accuracy,
        control: &Control,
    ) -> Result<Outcome<Vec<DetectionProbability>>, DetectError> {
        let scores = |fit: &Fit<T>, cells: &[T]| {
            cells.chunks_exact(self.setting.dim()).map(|cell| (self.score)(fit, cell)).collect()
        };
        let echoes = Echoes { setting: self.setting, signatures: self.signature, snrs, swerling };
        echoes.detected(scores, threshold, accuracy, control)
    }

    /// The signature and the fit's filter for it, as unit vectors where the `truth` is the identity.
    fn axes(&self, fit: &Fit<T>, truth: &ces_models::Scatter<T>) -> Vec<T> {
        let (dim, ellipsoid) = (self.setting.dim(), fit.ellipsoid());
        let (whitener, mut axes) = (ellipsoid.whitener_entries(), self.signature.to_vec());
        let filter =
            apply(&adjoint(whitener, dim), &apply(whitener, self.signature, dim), ellipsoid.rank());
        axes.extend(apply(truth.as_slice(), &filter, dim));
        truth.whiten(&mut axes);
        axes.chunks_exact_mut(dim).for_each(normalise);
        axes
    }
}

/// How many of the descending `cells` of so many `trials` weigh at most `weight` together, and the
/// standard error of their sum over it. Cells share their fit, so each trial counts as one.
fn beyond(cells: &[Cell], weight: f64, trials: f64) -> (usize, f64) {
    let mut sum = 0.0;
    let within = cells.iter().take_while(|cell| {
        sum += cell.weight;
        sum <= weight
    });
    let passing = within.count();
    // The cell at the threshold may be the first of few heavy ones, whose weight is still to be seen.
    let counted = &cells[..cells.len().min(passing + 1)];
    let mut by_trial = Vec::from_iter(counted.iter().map(|cell| (cell.trial, cell.weight)));
    by_trial.sort_unstable_by_key(|own| own.0);
    let each = by_trial
        .chunk_by(|a, b| a.0 == b.0)
        .map(|trial| trial.iter().map(|own| own.1).sum::<f64>());
    let squares: f64 = each.map(|own| (own / weight).powi(2)).sum();
    (passing, if passing == 0 { f64::INFINITY } else { (squares - trials.recip()).max(0.0).sqrt() })
}
