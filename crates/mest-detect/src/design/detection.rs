//! The chance that a target passes a threshold.

use std::str::FromStr;

use ces_models::{Elliptical, Law, Scalar, Scatter};
use mest_core::{Control, Fit};
use mest_mahalanobis::{Accuracy, Setting};
use mest_sim::{Outcome, Simulation, Trial};
use rand::RngExt;
use serde::Serialize;

use crate::DetectError;
use crate::error::require;

/// With these many fits, and cells for each, a probability has a standard error of about 0.002.
const TRIALS: f64 = 16_384.0;
const CELLS: usize = 16;
/// Fewer fits give no standard error.
const FEWEST_TRIALS: f64 = 32.0;
const MOST_SNRS: usize = 1000;

/// How a target's amplitude varies from one look to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Swerling {
    /// `0`: not at all.
    #[default]
    Steady,
    /// `1`: as a Gaussian variable of the data's field, whose mean power is the SNR.
    Fluctuating,
}

impl FromStr for Swerling {
    type Err = DetectError;

    fn from_str(text: &str) -> Result<Self, DetectError> {
        match text.trim() {
            "0" => Ok(Self::Steady),
            "1" => Ok(Self::Fluctuating),
            _ => Err(DetectError::Invalid(format!("the Swerling case is 0 or 1, not {text}"))),
        }
    }
}

/// One point of a detection curve.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DetectionProbability {
    /// In decibels. That of a target a·p is |a|²·pᴴM⁻¹p, with M the true scatter.
    pub snr: f64,
    /// The chance that it passes.
    pub probability: f64,
    /// What the simulation leaves in that, at the threshold as it is.
    pub standard_error: f64,
}

/// Targets in clutter.
pub(super) struct Echoes<'a, T> {
    pub setting: &'a Setting,
    /// Each target is one of them, at random.
    pub signatures: &'a [T],
    pub snrs: &'a [f64],
    pub swerling: Swerling,
}

impl<T: Scalar> Echoes<'_, T> {
    /// `scores` gives one for each of a fit's cells.
    pub fn detected(
        &self,
        scores: impl Fn(&Fit<T>, &[T]) -> Vec<f64> + Sync,
        threshold: f64,
        accuracy: &Accuracy,
        control: &Control,
    ) -> Result<Outcome<Vec<DetectionProbability>>, DetectError> {
        let Self { setting, snrs, .. } = *self;
        require!(snrs.len() <= MOST_SNRS, "a curve has at most {MOST_SNRS} SNRs");
        require!(snrs.iter().all(|snr| snr.abs() <= 200.0), "an SNR is from -200 to 200 dB");
        let (clutter, dim) = (setting.distribution::<T>()?, setting.dim());
        let amplitudes = Elliptical::<T>::new(Law::Gaussian, Scatter::identity(1))?;
        let mut units = self.signatures.to_vec();
        for unit in units.chunks_exact_mut(dim) {
            let length = clutter.scatter().squared_distance(unit).sqrt();
            unit.iter_mut().for_each(|value| *value = *value / length);
        }
        let shares = |Trial { rng, fit, .. }: Trial<'_, T>| {
            let (mut noise, mut sizes) = (vec![T::default(); CELLS * dim], [T::from(1.0); CELLS]);
            clutter.fill(rng, &mut noise);
            if self.swerling == Swerling::Fluctuating {
                amplitudes.fill(rng, &mut sizes);
            }
            let mut targets = Vec::with_capacity(noise.len());
            for size in sizes {
                let unit = &units[rng.random_range(0..units.len() / dim) * dim..][..dim];
                targets.extend(unit.iter().map(|&value| value * size));
            }
            let cells = snrs.iter().flat_map(|snr| {
                let gain = 10_f64.powf(snr / 20.0);
                noise.iter().zip(&targets).map(move |(&noise, &target)| noise + target * gain)
            });
            let passing =
                |scores: &[f64]| scores.iter().filter(|&&score| score > threshold).count();
            let scores = scores(fit, &Vec::from_iter(cells));
            Vec::from_iter(
                scores.as_chunks::<CELLS>().0.iter().map(|own| passing(own) as f64 / CELLS as f64),
            )
        };
        let order = (dim * T::FIELD.parts()) as f64;
        let scoring = (2.0 * order * order + 4.0 * order * (units.len() / dim) as f64)
            * (CELLS * snrs.len()) as f64;
        let fitting = setting.estimator().typical_operations(T::FIELD, dim, setting.samples());
        let trials = (accuracy.budget * Accuracy::BUDGET_UNIT / (fitting + scoring))
            .clamp(FEWEST_TRIALS, TRIALS);
        let Outcome { value: shares, failures } =
            Simulation::new(&clutter, setting.estimator(), setting.samples())
                .with_seed(!accuracy.seed)
                .with_control(control)
                .collect(0..trials as u64, shares)?;
        require!(shares.len() > 1, "{failures}");
        let point = |(index, &snr): (usize, &f64)| {
            let (count, own) = (shares.len() as f64, || shares.iter().map(|trial| trial[index]));
            let probability = own().sum::<f64>() / count;
            let squares: f64 = own().map(|share| (share - probability).powi(2)).sum();
            DetectionProbability {
                snr,
                probability,
                standard_error: (squares / (count - 1.0) / count).sqrt(),
            }
        };
        Ok(Outcome { value: snrs.iter().enumerate().map(point).collect(), failures })
    }
}
