//! Draws trials, fits them in batches, and reduces them in a fixed order.

use std::fmt;
use std::ops::Range;

use ces_models::Scalar;
use mest_core::{Control, Estimator, Fit, FitError, Fitter, Stack, run_tasks};
use serde::{Deserialize, Serialize};

use crate::{Accumulator, Sampler, TrialRng, trial_rng};

/// Trials that are drawn before any is fitted: enough to fill the engine's vector lanes.
const TRIALS_IN_LANES: usize = 8;

/// Problems with more values than this have a kernel to themselves, and are drawn one at a time.
const LARGEST_IN_LANES: usize = 1 << 13;

/// The most values in one trial: 4 GB of complex samples.
const LARGEST_TRIAL: usize = 1 << 28;

/// Multiply-adds in one sweep over the trials of a chunk, which is a thread's unit of work.
const CHUNK_WORK: usize = 1 << 22;
const LARGEST_CHUNK: usize = 128;

/// Chunks in flight for each thread. Their accumulators are all the memory that a run holds.
const CHUNKS_PER_THREAD: usize = 32;

/// What a measurement sees of one trial.
#[non_exhaustive]
pub struct Trial<'a, T> {
    /// The trial's number, which selects its random stream.
    pub index: u64,
    /// That stream, just after the samples were drawn: for test vectors, say.
    pub rng: &'a mut TrialRng,
    /// The samples, row by row.
    pub samples: &'a [T],
    /// Their Gaussian cores, after [`Simulation::with_cores`] and if the sampler has any.
    pub cores: Option<&'a [T]>,
    /// The estimate.
    pub fit: &'a Fit<T>,
}

/// The trials that gave no estimate, and so no measurement.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Failures {
    /// How many there were.
    pub count: u64,
    /// The one with the lowest number.
    pub first: Option<Failure>,
}

/// One failed fit. [`trial_rng`] draws its samples again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// The trial's number.
    pub trial: u64,
    /// The fit's error message.
    pub cause: String,
}

impl Accumulator for Failures {
    fn merge(&mut self, later: Self) {
        self.count += later.count;
        self.first =
            self.first.take().into_iter().chain(later.first).min_by_key(|failure| failure.trial);
    }
}

impl fmt::Display for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.first {
            None => f.write_str("no fit failed"),
            Some(Failure { trial, cause }) => {
                write!(f, "{} of the fits failed, first in trial {trial}: {cause}", self.count)
            }
        }
    }
}

/// What a run measured, and what it could not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Outcome<A> {
    /// The measurements of the trials that were fitted.
    pub value: A,
    /// The other trials.
    pub failures: Failures,
}

impl<A: Accumulator> Accumulator for Outcome<A> {
    fn merge(&mut self, later: Self) {
        self.value.merge(later.value);
        self.failures.merge(later.failures);
    }
}

/// An experiment: draw K samples, fit them, measure something, repeat.
///
/// A trial depends on the seed and on its own number alone. The thread count changes no bit of a
/// result, and runs over disjoint ranges merge into the run over the whole, but for rounding.
#[derive(Clone, Copy)]
pub struct Simulation<'a, T> {
    sampler: &'a dyn Sampler<T>,
    estimator: &'a Estimator,
    samples: usize,
    seed: u64,
    keeps_cores: bool,
    control: Control<'a>,
}

impl<'a, T: Scalar> Simulation<'a, T> {
    /// Trials of this many `samples`, with seed 0, in parallel, and without cores.
    pub fn new(sampler: &'a dyn Sampler<T>, estimator: &'a Estimator, samples: usize) -> Self {
        Self {
            sampler,
            estimator,
            samples,
            seed: 0,
            keeps_cores: false,
            control: Control::default(),
        }
    }

    /// Sets the seed that all trials share.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Gives measurements the samples' Gaussian cores too. The samples stay the same.
    pub fn with_cores(self) -> Self {
        Self { keeps_cores: true, ..self }
    }

    /// Sets threads, progress (counted in trials) and cancellation.
    pub fn with_control(self, control: &Control<'a>) -> Self {
        Self { control: *control, ..self }
    }

    /// Runs `trials`, each of which `measure` adds to a copy of `empty`, and merges the copies.
    ///
    /// # Errors
    /// If the estimator cannot fit problems of this shape, or the progress callback cancels.
    pub fn accumulate<A: Accumulator>(
        &self,
        trials: Range<u64>,
        empty: A,
        measure: impl Fn(&mut A, Trial<'_, T>) + Sync,
    ) -> Result<Outcome<A>, FitError> {
        self.reduce(trials, || empty.clone(), measure, A::merge)
    }

    /// Runs `trials`, and keeps what `measure` returns for each, in their order.
    ///
    /// # Errors
    /// As [`Simulation::accumulate`].
    pub fn collect<R: Send>(
        &self,
        trials: Range<u64>,
        measure: impl Fn(Trial<'_, T>) -> R + Sync,
    ) -> Result<Outcome<Vec<R>>, FitError> {
        self.reduce(trials, Vec::new, |kept, trial| kept.push(measure(trial)), Vec::extend)
    }

    fn trials_at_once(&self) -> usize {
        if self.samples * self.sampler.dim() <= LARGEST_IN_LANES { TRIALS_IN_LANES } else { 1 }
    }

    /// It depends on the shape alone, so that the order of every sum does too.
    fn chunk_size(&self) -> Result<usize, FitError> {
        let (samples, dim) = (self.samples, self.sampler.dim());
        self.estimator.validate(T::FIELD, dim)?;
        let needed = self.estimator.fewest_samples(dim);
        if samples < needed {
            return Err(FitError::TooFewSamples { samples, dim, needed });
        }
        if samples.saturating_mul(dim) > LARGEST_TRIAL {
            return Err(FitError::Shape(format!(
                "a trial of {samples} × {dim} is above the limit of {LARGEST_TRIAL} values"
            )));
        }
        let sweep = samples * (dim * T::FIELD.parts()).pow(2);
        Ok((CHUNK_WORK / sweep).clamp(1, LARGEST_CHUNK).next_multiple_of(self.trials_at_once()))
    }

    fn reduce<A: Send>(
        &self,
        trials: Range<u64>,
        empty: impl Fn() -> A + Sync,
        measure: impl Fn(&mut A, Trial<'_, T>) + Sync,
        merge: impl Fn(&mut A, A),
    ) -> Result<Outcome<A>, FitError> {
        let size = self.chunk_size()? as u64;
        let mut chunks = trials
            .clone()
            .step_by(size as usize)
            .map(|start| start..trials.end.min(start.saturating_add(size)));
        let run = |worker: &mut Worker<T>, chunk: Range<u64>| {
            let mut value = empty();
            let failures = worker.run(chunk, &mut |trial| measure(&mut value, trial))?;
            Ok::<_, FitError>(Outcome { value, failures })
        };
        let threads = if self.control.parallel { rayon::current_num_threads() } else { 1 };
        let mut total = Outcome { value: empty(), failures: Failures::default() };
        loop {
            let wave: Vec<_> = chunks.by_ref().take(threads * CHUNKS_PER_THREAD).collect();
            if wave.is_empty() {
                return Ok(total);
            }
            for part in run_tasks(wave, &self.control, |control| Worker::new(self, control), run)? {
                merge(&mut total.value, part.value);
                total.failures.merge(part.failures);
            }
        }
    }
}

/// One thread's engine and buffers.
struct Worker<'a, T> {
    simulation: &'a Simulation<'a, T>,
    fitter: Fitter<'a, T>,
    samples: Vec<T>,
    cores: Vec<T>,
    /// The streams of the trials in flight, and whether each has cores.
    drawn: Vec<(TrialRng, bool)>,
}

impl<'a, T: Scalar> Worker<'a, T> {
    fn new(simulation: &'a Simulation<'a, T>, control: &Control<'a>) -> Result<Self, FitError> {
        let Simulation { sampler, estimator, samples, keeps_cores, .. } = *simulation;
        let values = simulation.trials_at_once() * samples * sampler.dim();
        Ok(Self {
            simulation,
            fitter: Fitter::new(estimator, (samples, sampler.dim()), control)?,
            samples: vec![T::default(); values],
            cores: vec![T::default(); if keeps_cores { values } else { 0 }],
            drawn: Vec::new(),
        })
    }

    fn run(
        &mut self,
        trials: Range<u64>,
        measure: &mut dyn FnMut(Trial<'_, T>),
    ) -> Result<Failures, FitError> {
        let Simulation { sampler, samples: count, seed, .. } = *self.simulation;
        let values = count * sampler.dim();
        let mut failures = Failures::default();
        for first in trials.clone().step_by(self.simulation.trials_at_once()) {
            self.drawn.clear();
            let mut cores = self.cores.chunks_exact_mut(values);
            for (index, samples) in (first..trials.end).zip(self.samples.chunks_exact_mut(values)) {
                let mut rng = trial_rng(seed, index);
                let has_cores = if let Some(cores) = cores.next() {
                    sampler.fill_with_cores(&mut rng, samples, cores)
                } else {
                    sampler.fill(&mut rng, samples);
                    false
                };
                self.drawn.push((rng, has_cores));
            }
            let stack = Stack::new(&self.samples, count, sampler.dim())?;
            self.fitter.fit_range(&stack, 0..self.drawn.len(), |slot, (), fit| {
                let (index, rows) = (first + slot as u64, slot * values..(slot + 1) * values);
                let (rng, has_cores) = &mut self.drawn[slot];
                let cores = has_cores.then(|| &self.cores[rows.clone()]);
                match fit {
                    Ok(fit) => {
                        measure(Trial { index, rng, samples: &self.samples[rows], cores, fit })
                    }
                    Err(error) => {
                        failures.count += 1;
                        failures.first.get_or_insert_with(|| Failure {
                            trial: index,
                            cause: error.to_string(),
                        });
                    }
                }
            })?;
        }
        Ok(failures)
    }
}
