//! Multilevel splitting: more trials among the rare training sets that give a bad fit.
//!
//! With few samples, the far tail of a statistic comes from training sets that lie close to a
//! subspace, which plain trials almost never draw. So each trial whose severity passes a bar starts
//! a short Markov chain that keeps the samples' law above that bar. The chain's states replace the
//! trial, share its weight, and meet the next bar in turn. With fixed bars this is unbiased, and the
//! descendants of different trials are independent (Botev and Kroese's generalised splitting).

use std::ops::Range;
use std::sync::Arc;

use ces_models::rand::RngExt;
use ces_models::{Elliptical, Scalar};
use mest_core::{Control, Estimator};
use mest_sim::{Sampler, Simulation, Trial, TrialRng};

use crate::{Accuracy, Error, Setting};

/// The states in a chain. One trial in this many passes a bar, so all levels cost the same.
pub const CHAIN_LENGTH: usize = 8;

/// One level of the splitting.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    /// The severity that its training sets exceed.
    pub bar: f64,
    /// The share of fresh noise in a proposed move, in standard deviations.
    pub stride: f64,
}

/// A training set, with what was measured on its fit.
pub struct Particle<T, V> {
    /// The number of the plain trial that it descends from.
    pub root: u64,
    pub severity: f64,
    pub value: V,
    /// The samples and then their cores, or nothing if no chain will start here.
    state: Vec<T>,
}

pub type Population<T, V> = Vec<Arc<Particle<T, V>>>;

/// Gives a trial's severity and value, or nothing if the severity is not above the given floor.
pub trait Measure<T, V>: Fn(&mut Trial<'_, T>, f64) -> Option<(f64, V)> + Sync {}
impl<T, V, F: Fn(&mut Trial<'_, T>, f64) -> Option<(f64, V)> + Sync> Measure<T, V> for F {}

/// Draws populations, and counts the fits.
pub struct Splitter<'a, T> {
    distribution: Elliptical<T>,
    estimator: &'a Estimator,
    samples: usize,
    accuracy: &'a Accuracy,
    control: &'a Control<'a>,
    roots: u64,
    /// Each step of the chains has a seed of its own.
    steps: u64,
    pub fits: u64,
}

impl<'a, T: Scalar> Splitter<'a, T> {
    pub fn new(
        setting: &'a Setting,
        accuracy: &'a Accuracy,
        control: &'a Control<'a>,
    ) -> Result<Self, Error> {
        let Setting { estimator, samples, .. } = setting;
        let distribution = setting.distribution()?;
        Ok(Self {
            distribution,
            estimator,
            samples: *samples,
            accuracy,
            control,
            roots: 0,
            steps: 0,
            fits: 0,
        })
    }

    /// Fresh plain trials, in order. Those above `next_bar` can start chains.
    pub fn roots<V: Send + Sync>(
        &mut self,
        count: u64,
        next_bar: f64,
        measure: &impl Measure<T, V>,
    ) -> Result<Population<T, V>, Error> {
        let trials = self.roots..self.roots + count;
        self.roots += count;
        self.fits += count;
        let outcome = self.simulation(&self.distribution, 0).collect(trials, |mut trial| {
            let (severity, value) = measure(&mut trial, f64::NEG_INFINITY)?;
            let state = if severity > next_bar { state_of(&trial) } else { Vec::new() };
            Some(Arc::new(Particle { root: trial.index, severity, value, state }))
        })?;
        let population: Vec<_> = outcome.value.into_iter().flatten().collect();
        require_most_fitted(population.len(), 0..count, &outcome.failures)?;
        Ok(population)
    }

    /// All states of the chains from `starts`. With `tuning`, the level's stride adapts on the way.
    pub fn chains<V: Send + Sync>(
        &mut self,
        mut starts: Population<T, V>,
        level: &mut Level,
        tuning: bool,
        measure: &impl Measure<T, V>,
    ) -> Result<Population<T, V>, Error> {
        const BEST_ACCEPTANCE: f64 = 0.4;
        let mut states = Vec::with_capacity(CHAIN_LENGTH * starts.len());
        for _ in 0..CHAIN_LENGTH {
            self.steps += 1;
            self.fits += starts.len() as u64;
            let moves =
                Moves { distribution: &self.distribution, from: &starts, stride: level.stride };
            let outcome = self.simulation(&moves, self.steps).collect(
                0..starts.len() as u64,
                |mut trial| {
                    let (chain, (severity, value)) =
                        (trial.index as usize, measure(&mut trial, level.bar)?);
                    let particle = Particle {
                        root: starts[chain].root,
                        severity,
                        value,
                        state: state_of(&trial),
                    };
                    Some((chain, Arc::new(particle)))
                },
            )?;
            let mut acceptance = 0.0;
            for (chain, particle) in outcome.value.into_iter().flatten() {
                starts[chain] = particle;
                acceptance += 1.0 / starts.len() as f64;
            }
            if tuning {
                level.stride =
                    (level.stride * (1.5 * (acceptance - BEST_ACCEPTANCE)).exp()).min(1.0);
            }
            states.extend(starts.iter().cloned());
        }
        Ok(states)
    }

    fn simulation<'b>(&'b self, sampler: &'b dyn Sampler<T>, stage: u64) -> Simulation<'b, T> {
        Simulation::new(sampler, self.estimator, self.samples)
            .with_seed(self.accuracy.stream_seed(stage))
            .with_cores()
            .with_control(self.control)
    }
}

/// Users get no fit where a simulated one fails, so the law is rightly that of the others, but
/// most must remain.
pub fn require_most_fitted(
    fitted: usize,
    trials: Range<u64>,
    failures: &mest_sim::Failures,
) -> Result<(), Error> {
    if 2 * fitted as u64 >= trials.end - trials.start {
        return Ok(());
    }
    let cause = failures.first.as_ref().map_or("the fits are singular", |first| &first.cause);
    Err(Error::Simulation(cause.into()))
}

fn state_of<T: Scalar>(trial: &Trial<'_, T>) -> Vec<T> {
    [trial.samples, trial.cores.unwrap_or_default()].concat()
}

/// Proposals that are reversible for a compound-Gaussian law: the cores mix with fresh ones, and a
/// few textures are drawn anew. Trial i continues chain i.
struct Moves<'a, T, V> {
    distribution: &'a Elliptical<T>,
    from: &'a [Arc<Particle<T, V>>],
    stride: f64,
}

impl<T: Scalar, V: Send + Sync> Sampler<T> for Moves<'_, T, V> {
    fn dim(&self) -> usize {
        self.distribution.dim()
    }

    fn fill(&self, rng: &mut TrialRng, samples: &mut [T]) {
        self.fill_with_cores(rng, samples, &mut samples.to_vec());
    }

    fn fill_with_cores(&self, rng: &mut TrialRng, samples: &mut [T], cores: &mut [T]) -> bool {
        let dim = self.dim();
        let (old_samples, old_cores) =
            self.from[rng.get_stream() as usize].state.split_at(samples.len());
        let kept = (1.0 - self.stride * self.stride).sqrt();
        let renewal =
            (0.5 * self.stride * self.stride).max(0.5 * dim as f64 / samples.len() as f64);
        self.distribution.fill_with_cores(rng, samples, cores);
        let old_rows = old_samples.chunks_exact(dim).zip(old_cores.chunks_exact(dim));
        let rows = samples.chunks_exact_mut(dim).zip(cores.chunks_exact_mut(dim));
        for ((sample, core), (old_sample, old_core)) in rows.zip(old_rows) {
            let (from, to) = if rng.random::<f64>() < renewal {
                (core[0], sample[0])
            } else {
                (old_core[0], old_sample[0])
            };
            let stretch = (to.norm_sqr() / from.norm_sqr()).sqrt();
            for ((value, core), &old) in sample.iter_mut().zip(core).zip(old_core) {
                *core = old * kept + *core * self.stride;
                *value = *core * stretch;
            }
        }
        true
    }
}
