//! Signatures, with how they are scored.

use ces_models::linalg::{AffineMap, multiply_transposed, subtract};
use ces_models::{Field, Scalar, squared_norm};
use mest_core::Ellipsoid;
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::results::maps::Entry;
use crate::statistic::kelly_samples;
use crate::statistic::rule::Rule;
use crate::{DetectError, Statistic};

/// The most signatures in a bank.
pub const MAX_SIGNATURES: usize = 1 << 12;
/// From this many signatures on, a matrix product whitens them sooner.
const LARGE_BANK: usize = 4;
/// Signatures that are each scored fall into at most so many classes.
const CLASSES: usize = 250;

/// One signature, or a bank of them. A cell's score is that of the signature that it matches best,
/// and its p-value allows for the choice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
#[non_exhaustive]
pub struct Target<T> {
    /// One after another, each with a value for every band.
    pub signatures: Vec<T>,
    /// Whether they replace the background or add to it.
    pub kind: SignatureKind,
    /// The score.
    pub statistic: Statistic,
    /// Whether only a positive multiple of a real signature is a match. A score then has that
    /// multiple's sign.
    #[serde(default)]
    pub is_one_sided: bool,
    /// So many consecutive signatures count as one, as those across a Doppler cell do.
    #[serde(default = "one")]
    pub variants: usize,
    /// Whether a cell gets a score for each signature, as a range–Doppler map has. The strongest other
    /// match is taken out of the cell first, so that two targets in one cell both show.
    #[serde(default)]
    pub scores_each: bool,
}

fn one() -> usize {
    1
}

/// Signatures in the coordinates that whiten a background.
#[derive(Default)]
pub(crate) struct Whitened<T> {
    /// Unit vectors. One without a component there is zero.
    pub units: Vec<T>,
    lengths: Vec<f64>,
    centred: Vec<T>,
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
    /// Scored by the ANMF. Real signatures are spectra that match on their own side, and complex ones
    /// are directions.
    pub fn new(signatures: Vec<T>) -> Self {
        let kind = match T::FIELD {
            Field::Real => SignatureKind::Spectrum,
            Field::Complex => SignatureKind::Direction,
        };
        let (statistic, is_one_sided) = (Statistic::Anmf, T::FIELD == Field::Real);
        Self { signatures, kind, statistic, is_one_sided, variants: 1, scores_each: false }
    }

    /// Sets [`Self::kind`].
    pub fn with_kind(self, kind: SignatureKind) -> Self {
        Self { kind, ..self }
    }

    /// Sets [`Self::statistic`].
    pub fn with_statistic(self, statistic: Statistic) -> Self {
        Self { statistic, ..self }
    }

    /// Sets [`Self::scores_each`].
    pub fn scoring_each(self, scores_each: bool) -> Self {
        Self { scores_each, ..self }
    }

    /// The score of each of the `cells` for its best signature, against a `background` that was fitted
    /// to so many `samples`, with its location or without.
    ///
    /// # Errors
    /// If the signatures or the cells are not whole rows of the background's variables.
    pub fn score_cells(
        &self,
        background: &Ellipsoid<T>,
        samples: usize,
        is_located: bool,
        cells: &[T],
    ) -> Result<Vec<f64>, DetectError> {
        let dim = background.dim();
        self.validate(dim)?;
        self.require_no_zero(dim)?;
        require!(cells.len().is_multiple_of(dim), "the cells are not whole rows of {dim} values");
        Ok(self.scores(background, (samples, is_located), cells))
    }

    pub(crate) fn scores(
        &self,
        background: &Ellipsoid<T>,
        fitted: (usize, bool),
        cells: &[T],
    ) -> Vec<f64> {
        let (cells, mut entries) = (background.whitening().of_points(cells.to_vec()), Vec::new());
        self.add_entries(background, fitted, &cells, &mut Whitened::default(), &mut entries);
        entries.iter().map(|entry| entry.score).collect()
    }

    /// The number of signatures of so many `bands`, with the variants of each as one.
    pub(crate) fn count(&self, bands: usize) -> usize {
        self.signatures.len() / bands / self.variants.max(1)
    }

    pub(crate) fn rule(&self, samples: usize, is_located: bool) -> Rule {
        let Self { statistic, is_one_sided, variants, scores_each, .. } = *self;
        let kelly_samples = kelly_samples(samples, is_located);
        Rule { statistic, is_one_sided, variants, scores_each, kelly_samples }
    }

    /// Those of `cells` that are whitened by the `background`, which has so many samples.
    pub(crate) fn add_entries(
        &self,
        background: &Ellipsoid<T>,
        (samples, is_located): (usize, bool),
        cells: &[T],
        whitened: &mut Whitened<T>,
        entries: &mut Vec<Entry>,
    ) {
        self.whiten(background, whitened);
        let count = self.count(background.dim());
        self.rule(samples, is_located).score(&whitened.units, cells, background.rank(), |found| {
            let signature = found.signature / self.variants;
            let class =
                if self.scores_each { 1 + signature * CLASSES.min(count) / count } else { 0 };
            let amplitude = found.amplitude / whitened.lengths[found.signature];
            let (score, class) = (found.score, class as u8);
            entries.push(Entry { score, samples, class, signature, amplitude, ..Entry::default() });
        });
    }

    pub(crate) fn validate(&self, bands: usize) -> Result<(), DetectError> {
        let values = self.signatures.len();
        require!(
            values > 0 && values.is_multiple_of(bands),
            "a signature needs one value for each of the {bands} bands, but there are {values}"
        );
        require!(
            (values / bands).is_multiple_of(self.variants),
            "{} signatures do not come in sets of {}",
            values / bands,
            self.variants
        );
        require!(
            !self.is_one_sided || T::FIELD == Field::Real,
            "a complex signature has any phase, and so no side"
        );
        let count = self.count(bands);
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

    /// A direction of zeros would match nothing.
    pub(crate) fn require_no_zero(&self, dim: usize) -> Result<(), DetectError> {
        let is_zero = |signature: &[T]| signature.iter().all(|&value| value == T::default());
        require!(
            self.kind == SignatureKind::Spectrum || !self.signatures.chunks_exact(dim).any(is_zero),
            "a signature is zero"
        );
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

    pub(crate) fn whiten(&self, background: &Ellipsoid<T>, whitened: &mut Whitened<T>) {
        let (dim, rank, Whitened { units, lengths, centred }) =
            (background.dim(), background.rank(), whitened);
        units.resize(self.signatures.len() / dim * rank, T::default());
        let signatures = match self.kind {
            SignatureKind::Direction => &self.signatures,
            SignatureKind::Spectrum => {
                centred.clone_from(&self.signatures);
                subtract(centred, background.location());
                &*centred
            }
        };
        if signatures.len() >= LARGE_BANK * dim {
            multiply_transposed(units, signatures, background.whitener_entries(), dim);
        } else {
            let pairs = signatures.chunks_exact(dim).zip(units.chunks_exact_mut(rank));
            pairs.for_each(|(signature, unit)| background.whiten_direction(signature, unit));
        }
        lengths.clear();
        lengths.extend(units.chunks_exact_mut(rank).map(to_unit));
    }
}

/// Gives the length that it had. A direction may have any size, even one whose square is out of range.
#[inline]
fn to_unit<T: Scalar>(vector: &mut [T]) -> f64 {
    let mut size = 1.0;
    if !squared_norm(vector).is_normal() {
        size = vector.iter().map(|value| value.re().hypot(value.im())).fold(0.0, f64::max);
        if size == 0.0 {
            return 0.0;
        }
        vector.iter_mut().for_each(|value| *value = *value / size);
    }
    let length = squared_norm(vector).sqrt();
    let inverse = length.recip();
    vector.iter_mut().for_each(|value| *value *= inverse);
    size * length
}
