//! What to look for.

use std::f64::consts::TAU;

use ces_models::linalg::{AffineMap, normalise, subtract};
use ces_models::{Complex64, Field, Scalar};
use mest_core::Ellipsoid;
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{DetectError, Statistic};

/// The most signatures in a bank.
pub const MAX_SIGNATURES: usize = 1 << 12;

/// One signature, or a bank of them. A cell's score is that of the signature that it matches best,
/// and its p-value allows for the choice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Target<T> {
    /// One after another, each with a value for every band.
    pub signatures: Vec<T>,
    /// Whether they replace the background or add to it.
    pub kind: SignatureKind,
    /// The score.
    pub statistic: Statistic,
}

/// What a signature describes. With a location of zero, the two are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SignatureKind {
    /// A pixel full of the target, in the scene's units. The background's location is subtracted.
    Spectrum,
    /// What the target adds, of any size: a steering vector, or a gas's absorption.
    Direction,
}

impl<T: Scalar> Target<T> {
    /// Scored by the ANMF. Real signatures are taken as spectra, and complex ones as directions.
    pub fn new(signatures: Vec<T>) -> Self {
        let kind = match T::FIELD {
            Field::Real => SignatureKind::Spectrum,
            Field::Complex => SignatureKind::Direction,
        };
        Self { signatures, kind, statistic: Statistic::Anmf }
    }

    /// Sets [`Self::kind`].
    pub fn with_kind(self, kind: SignatureKind) -> Self {
        Self { kind, ..self }
    }

    /// Sets [`Self::statistic`].
    pub fn with_statistic(self, statistic: Statistic) -> Self {
        Self { statistic, ..self }
    }

    pub(crate) fn validate(&self, bands: usize) -> Result<(), DetectError> {
        let values = self.signatures.len();
        require!(
            values > 0 && values.is_multiple_of(bands),
            "a signature needs one value for each of the {bands} bands, but there are {values}"
        );
        let count = values / bands;
        require!(
            count <= MAX_SIGNATURES,
            "{count} signatures are past the limit of {MAX_SIGNATURES}"
        );
        self.statistic.check_dim(bands)?;
        for (number, signature) in (1..).zip(self.signatures.chunks_exact(bands)) {
            require!(
                signature.iter().all(|value| value.is_finite()),
                "signature {number} has a value that is missing or infinite"
            );
        }
        Ok(())
    }

    /// The same target in other coordinates.
    pub(crate) fn projected(&self, map: &AffineMap<T>) -> Self {
        let signatures = match self.kind {
            SignatureKind::Spectrum => map.of_points(self.signatures.clone()),
            SignatureKind::Direction => map.of_directions(&self.signatures),
        };
        Self { signatures, ..*self }
    }

    /// Sets `whitened` to the signatures as unit vectors in the coordinates that whiten
    /// `background`. One without a component there is zero.
    pub(crate) fn whiten(&self, background: &Ellipsoid<T>, whitened: &mut Vec<T>) {
        let (dim, rank) = (background.dim(), background.rank());
        whitened.resize(self.signatures.len() / dim * rank, T::default());
        let mut centred = Vec::new();
        let signatures = match self.kind {
            SignatureKind::Direction => &self.signatures,
            SignatureKind::Spectrum => {
                centred.clone_from(&self.signatures);
                subtract(&mut centred, background.location());
                &centred
            }
        };
        for (signature, whitened) in
            signatures.chunks_exact(dim).zip(whitened.chunks_exact_mut(rank))
        {
            background.whiten_direction(signature, whitened);
            // A direction may have any size, even one whose square is out of range.
            let size =
                whitened.iter().map(|value| value.re().hypot(value.im())).fold(0.0, f64::max);
            if size > 0.0 {
                whitened.iter_mut().for_each(|value| *value = *value / size);
            }
            normalise(whitened);
        }
    }
}

/// The steering vectors exp(2πi·f·k), k = 0 … `pulses` − 1, one after another, for frequencies f in
/// cycles a pulse. They also steer a uniform linear array, with f in cycles an element.
pub fn doppler_steering(pulses: usize, frequencies: &[f64]) -> Vec<Complex64> {
    let steering = |&frequency: &f64| {
        (0..pulses).map(move |pulse| Complex64::cis(TAU * frequency * pulse as f64))
    };
    frequencies.iter().flat_map(steering).collect()
}

/// `bins` evenly spaced frequencies from −0.5 to below 0.5, in the order of an FFT's: zero, the
/// positive ones, the negative ones.
pub fn doppler_frequencies(bins: usize) -> Vec<f64> {
    (0..bins).map(|bin| bin as f64 / bins as f64 - f64::from(2 * bin >= bins)).collect()
}
