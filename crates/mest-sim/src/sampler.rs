//! Where a trial's samples come from.

use ces_models::{Complex64, Contaminated, Elliptical, NoncircularNormal, Scalar};
use mest_core::{Control, FitError, run_tasks};
use rand::SeedableRng;

/// About this many values of a table share a random stream.
const BLOCK_VALUES: usize = 1 << 16;

/// The generator of a trial. Unlike `StdRng`, its output is fixed across releases.
pub type TrialRng = rand::rngs::ChaCha8Rng;

/// The random stream of one trial. With it, any trial can be drawn again on its own.
pub fn trial_rng(seed: u64, trial: u64) -> TrialRng {
    let mut rng = TrialRng::seed_from_u64(seed);
    rng.set_stream(trial);
    rng
}

/// Fills one table of any length. The thread count changes no bit, and progress counts rows.
///
/// # Errors
/// If the progress callback cancels.
pub fn draw<T: Scalar>(
    sampler: &dyn Sampler<T>,
    seed: u64,
    samples: &mut [T],
    control: &Control,
) -> Result<(), FitError> {
    let dim = sampler.dim().max(1);
    let fill = |(): &mut (), (block, samples): (usize, &mut [T])| {
        sampler.fill(&mut trial_rng(seed, block as u64), samples);
        control.report(samples.len() / dim).continue_value().ok_or(FitError::Cancelled)
    };
    let block = BLOCK_VALUES.next_multiple_of(dim);
    run_tasks(samples.chunks_mut(block).enumerate(), control, |_| Ok(()), fill).map(drop)
}

/// Draws the samples of one trial, as the rows of a row-major slice.
pub trait Sampler<T>: Sync {
    /// The number of variables.
    fn dim(&self) -> usize;

    /// Overwrites every value of `samples`.
    fn fill(&self, rng: &mut TrialRng, samples: &mut [T]);

    /// Draws the same samples as [`Sampler::fill`] with their Gaussian cores, and says whether it
    /// has any. By default it has none.
    fn fill_with_cores(&self, rng: &mut TrialRng, samples: &mut [T], _cores: &mut [T]) -> bool {
        self.fill(rng, samples);
        false
    }
}

impl<T: Scalar> Sampler<T> for Elliptical<T> {
    fn dim(&self) -> usize {
        self.dim()
    }

    fn fill(&self, rng: &mut TrialRng, samples: &mut [T]) {
        self.fill(rng, samples);
    }

    fn fill_with_cores(&self, rng: &mut TrialRng, samples: &mut [T], cores: &mut [T]) -> bool {
        self.fill_with_cores(rng, samples, cores);
        true
    }
}

impl<T: Scalar> Sampler<T> for Contaminated<T> {
    fn dim(&self) -> usize {
        self.dim()
    }

    fn fill(&self, rng: &mut TrialRng, samples: &mut [T]) {
        self.fill(rng, samples);
    }
}

impl Sampler<Complex64> for NoncircularNormal {
    fn dim(&self) -> usize {
        self.dim()
    }

    fn fill(&self, rng: &mut TrialRng, samples: &mut [Complex64]) {
        self.fill(rng, samples);
    }
}

/// A closure as a sampler.
#[derive(Clone, Copy, Debug)]
pub struct FnSampler<F> {
    /// The number of variables.
    pub dim: usize,
    /// See [`Sampler::fill`].
    pub fill: F,
}

impl<T, F: Fn(&mut TrialRng, &mut [T]) + Sync> Sampler<T> for FnSampler<F> {
    fn dim(&self) -> usize {
        self.dim
    }

    fn fill(&self, rng: &mut TrialRng, samples: &mut [T]) {
        (self.fill)(rng, samples);
    }
}
