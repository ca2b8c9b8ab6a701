//! Steering vectors for pulses and for the channels of a uniform linear array.

use std::f64::consts::TAU;

use ces_models::{Complex64, Field, Scalar};

use crate::error::require;
use crate::{DetectError, MAX_SIGNATURES, Target};

/// A search has this many steering vectors for each pulse. A strong target that lies between two
/// then still has an ANMF of 0.99 in white noise, and with half as many only 0.95.
const VECTORS_FOR_PULSE: usize = 8;
/// The most values in a bank of steering vectors: 256 MB.
const MOST_VALUES: usize = 1 << 24;

/// Where to steer. A sample holds the channels of its first pulse, then those of its second, and so on.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Steering {
    /// Frequencies in cycles a pulse. With [`Self::cell_width`], they are the centres of cells.
    pub doppler: Vec<f64>,
    /// The width in cycles a pulse that is searched around each.
    pub cell_width: f64,
    /// Frequencies in cycles a channel. The signatures run through all of `doppler` for each.
    pub spatial: Vec<f64>,
    /// The number of channels.
    pub channels: usize,
}

impl Steering {
    /// To exactly these Doppler `frequencies`, in one channel.
    pub fn at(frequencies: &[f64]) -> Self {
        Self { doppler: frequencies.to_vec(), cell_width: 0.0, spatial: vec![0.0], channels: 1 }
    }

    /// To every Doppler frequency, in so many cells around the [`doppler_frequencies`].
    pub fn in_bins(bins: usize) -> Self {
        Self { cell_width: (bins as f64).recip(), ..Self::at(&doppler_frequencies(bins)) }
    }

    /// Sets [`Self::channels`] and [`Self::spatial`].
    pub fn with_array(self, channels: usize, frequencies: &[f64]) -> Self {
        Self { channels, spatial: frequencies.to_vec(), ..self }
    }

    /// For samples of `dim` values.
    ///
    /// # Errors
    /// If the data is real, the samples are not whole pulses, or the bank is too large.
    pub fn target<T: Scalar>(&self, dim: usize) -> Result<Target<T>, DetectError> {
        let Self { ref doppler, cell_width, ref spatial, channels } = *self;
        require!(
            T::FIELD == Field::Complex,
            "Doppler steering needs complex data, and this is real"
        );
        require!(
            channels > 0 && dim.is_multiple_of(channels),
            "{dim} variables are not whole pulses of {channels} channels"
        );
        let (pulses, count) = (dim / channels, doppler.len() * spatial.len());
        require!(count > 0, "there is no frequency to steer to");
        for frequency in doppler.iter().chain(spatial) {
            require!(
                frequency.abs() <= 1.0,
                "a frequency is in cycles a pulse or a channel, from -1 to 1, not {frequency}"
            );
        }
        // An odd number has one at the cell's centre.
        let variants = (cell_width * (VECTORS_FOR_PULSE * pulses) as f64).ceil() as usize | 1;
        require!(
            count <= MAX_SIGNATURES
                && count.saturating_mul(variants).saturating_mul(dim) <= MOST_VALUES,
            "{count} signatures of {variants} steering vectors each are past the limits of \
             {MAX_SIGNATURES} signatures and {MOST_VALUES} values"
        );
        let offset = |variant: usize| (variant as f64 - (variants / 2) as f64) / variants as f64;
        let across =
            |&centre: &f64| (0..variants).map(move |own| centre + offset(own) * cell_width);
        let in_time = doppler_steering(pulses, &Vec::from_iter(doppler.iter().flat_map(across)));
        let mut signatures = Vec::with_capacity(count * variants * dim);
        for in_space in doppler_steering(channels, spatial).chunks_exact(channels) {
            let products =
                in_time.iter().flat_map(|pulse| in_space.iter().map(move |own| pulse * own));
            signatures.extend(products.map(|value| T::from_parts(value.re, value.im)));
        }
        Ok(Target { variants, ..Target::new(signatures) })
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
