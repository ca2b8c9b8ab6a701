//! Conditional simulation: a statistic's tail as the mean, over simulated fits, of its exact tail
//! given each.

use ces_models::special::find_positive_root;
use ces_models::{Coupling, Scalar};
use mest_core::Control;
use mest_sim::Trial;

use super::splitting::{CHAIN_LENGTH, Level, Population, Splitter};
use crate::law::tail_curve::levels;
use crate::{Accuracy, Error, Setting, TailCurve};

/// The first trials hold about this many samples in all.
const FIRST_SAMPLES: usize = 1 << 14;
const FIRST_TRIALS: std::ops::RangeInclusive<u64> = 8..=256;
/// The trials on each level of the first run, which sets the bars.
const BAR_SETTING_TRIALS: u64 = 1024;
/// Splitting keeps training sets in memory, and larger ones seldom come near a subspace.
const LARGEST_SPLIT_TRIAL: usize = 4096;
/// Another level pays once the last one's trials have this variance, relative to the rate squared.
const SPLITTING_VARIANCE: f64 = 10.0;
const MOST_LEVELS: usize = 12;
/// The first trials grow until they reach this share of the rate, or hold this many draws.
const REACHED_SHARE: f64 = 0.1;
const MOST_FIRST_DRAWS: usize = 1 << 21;
/// A tail is first located from this many draws on each level.
const QUICK_DRAWS: usize = 256;
/// The numbers that the plain trials of one round may hold.
const ROUND_SIZE: usize = 1 << 21;

/// A positive statistic of a new sample, whose tail is known once a fit and a few more variables,
/// such as the sample's direction, are given.
pub trait Conditional<T>: Sync {
    /// What the tail depends on.
    type Draw: Send + Sync;

    /// Draws those variables for one trial. `None` leaves the trial out.
    fn condition(&self, trial: &mut Trial<'_, T>) -> Option<Conditioned<Self::Draw>>;

    /// P(statistic > x), given `draw`.
    fn tail(&self, draw: &Self::Draw, x: f64) -> f64;
}

/// What one simulated fit means for a statistic.
#[derive(Clone, Debug)]
pub struct Conditioned<D> {
    /// One or more draws, whose tails are averaged.
    pub draws: Vec<D>,
    /// How prone the fit is to false alarms, on any scale, as a function of the training set
    /// alone. More trials are spent where it is high. Any choice is unbiased, and a constant turns
    /// that off.
    pub severity: f64,
}

/// The null law of `statistic` for a new sample. The thread count changes no bit of it.
///
/// # Errors
/// If most simulated fits fail, or the progress callback cancels.
pub fn simulate_tail<T: Scalar, C: Conditional<T>>(
    setting: &Setting,
    statistic: &C,
    accuracy: &Accuracy,
    control: &Control,
) -> Result<TailCurve, Error> {
    accuracy.validate()?;
    let budget = accuracy.affordable_trials(setting);
    let mut splitter = Splitter::new(setting, accuracy, control)?;
    let mut first_trials =
        FirstTrials::run(setting, statistic, accuracy.rate, budget, &mut splitter)?;
    first_trials.grow(accuracy.rate, budget, &mut splitter)?;
    let points = first_trials.points();
    let tails = |draws: &[C::Draw]| -> Vec<f64> {
        points.iter().map(|&x| mean_tail(statistic, draws, x)).collect()
    };
    let measure = |trial: &mut Trial<'_, T>, floor: f64| {
        let Conditioned { draws, severity } = statistic.condition(trial)?;
        (severity > floor).then(|| (severity, tails(&draws)))
    };

    let mut totals = Totals { trials: 0.0, sums: vec![[0.0; 2]; points.len()] };
    // Bars that were set on the first trials themselves would bias them.
    if first_trials.levels.is_empty() {
        first_trials.strata[0].iter().for_each(|particle| totals.add(&tails(&particle.value)));
    }
    let fits_per_root = 1 + first_trials.levels.len() as u64;
    let held = if first_trials.levels.is_empty() { 0 } else { 2 * setting.trial_size() };
    let largest_round = (ROUND_SIZE / (held + 64)) as u64;
    loop {
        let wanted = if totals.trials == 0.0 {
            4 * BAR_SETTING_TRIALS
        } else {
            totals.missing_trials(&points, accuracy)?
        };
        let count =
            wanted.min(largest_round).min(budget.saturating_sub(splitter.fits) / fits_per_root);
        if count == 0 {
            return totals.curve(&points);
        }
        let bar = |level: Option<&Level>| level.map_or(f64::INFINITY, |level| level.bar);
        let mut population = splitter.roots(count, bar(first_trials.levels.first()), &measure)?;
        let roots: Vec<u64> = population.iter().map(|particle| particle.root).collect();
        let mut families = vec![0.0; count as usize * points.len()];
        let family = |root: u64| (root - roots[0]) as usize * points.len()..;
        for depth in 0..=first_trials.levels.len() {
            let next_bar = bar(first_trials.levels.get(depth));
            let (above, below): (Vec<_>, Vec<_>) =
                population.into_iter().partition(|particle| particle.severity > next_bar);
            for particle in below {
                let sums = families[family(particle.root)].iter_mut().zip(&particle.value);
                let weight = weight(depth);
                sums.for_each(|(sum, tail)| *sum += weight * tail);
            }
            let Some(level) = first_trials.levels.get_mut(depth) else { break };
            population = splitter.chains(above, level, false, &measure)?;
        }
        roots.iter().for_each(|&root| totals.add(&families[family(root)]));
    }
}

fn mean_tail<T, C: Conditional<T>>(statistic: &C, draws: &[C::Draw], x: f64) -> f64 {
    draws.iter().map(|draw| statistic.tail(draw, x)).sum::<f64>() / draws.len() as f64
}

/// Of a trial on this level, against a plain one.
fn weight(depth: usize) -> f64 {
    (CHAIN_LENGTH as f64).powi(-(depth as i32))
}

/// The first trials, which find where the law lies and how far splitting must go.
struct FirstTrials<'a, T, C: Conditional<T>> {
    statistic: &'a C,
    roots: usize,
    levels: Vec<Level>,
    /// On each level, the trials that do not pass the next bar.
    strata: Vec<Population<T, Vec<C::Draw>>>,
}

impl<'a, T: Scalar, C: Conditional<T>> FirstTrials<'a, T, C> {
    fn run(
        setting: &Setting,
        statistic: &'a C,
        rate: f64,
        budget: u64,
        splitter: &mut Splitter<T>,
    ) -> Result<Self, Error> {
        let measure = |trial: &mut Trial<'_, T>, floor: f64| {
            let Conditioned { draws, severity } = statistic.condition(trial)?;
            (severity > floor).then_some((severity, draws))
        };
        let affords = |levels: usize| budget >= 4 * BAR_SETTING_TRIALS * (levels as u64 + 1);
        let splits = setting.radial.coupling() == Coupling::Texture
            && setting.trial_size() <= LARGEST_SPLIT_TRIAL
            && affords(1);
        let kept_above = if splits { f64::NEG_INFINITY } else { f64::INFINITY };
        let first = ((FIRST_SAMPLES / setting.samples) as u64)
            .clamp(*FIRST_TRIALS.start(), *FIRST_TRIALS.end())
            .min(budget);
        let population = splitter.roots(first, kept_above, &measure)?;
        let mut first_trials = Self {
            statistic,
            roots: population.len(),
            levels: Vec::new(),
            strata: vec![population],
        };
        // Few trials understate a large variance.
        if !splits || first_trials.last_variance(rate) < 0.3 * SPLITTING_VARIANCE {
            return Ok(first_trials);
        }
        first_trials.strata[0].extend(splitter.roots(
            BAR_SETTING_TRIALS - first,
            kept_above,
            &measure,
        )?);
        first_trials.roots = first_trials.strata[0].len();
        for depth in (0..MOST_LEVELS).take_while(|&depth| affords(depth + 1)) {
            if first_trials.last_variance(rate) < SPLITTING_VARIANCE {
                break;
            }
            let stratum = &mut first_trials.strata[depth];
            stratum.sort_by(|a, b| a.severity.total_cmp(&b.severity));
            let bar = stratum[stratum.len() - 1 - stratum.len() / CHAIN_LENGTH].severity;
            let above =
                stratum.split_off(stratum.partition_point(|particle| particle.severity <= bar));
            if above.is_empty() {
                break;
            }
            let mut level = Level {
                bar,
                stride: first_trials.levels.last().map_or(0.5, |level| 0.7 * level.stride),
            };
            first_trials.strata.push(splitter.chains(above, &mut level, true, &measure)?);
            first_trials.levels.push(level);
        }
        Ok(first_trials)
    }

    /// A tail that is 0 or 1 for each draw shows nothing beyond the largest of them.
    fn grow(&mut self, rate: f64, budget: u64, splitter: &mut Splitter<T>) -> Result<(), Error> {
        let statistic = self.statistic;
        let measure = |trial: &mut Trial<'_, T>, _: f64| {
            statistic.condition(trial).map(|own| (own.severity, own.draws))
        };
        while self.levels.is_empty() && self.reached(REACHED_SHARE * rate, 1.0).is_none() {
            let draws: usize = self.strata[0].iter().map(|particle| particle.value.len()).sum();
            let more = (3 * self.roots as u64).min((budget / 2).saturating_sub(splitter.fits));
            if more == 0 || 4 * draws > MOST_FIRST_DRAWS {
                break;
            }
            self.strata[0].extend(splitter.roots(more, f64::INFINITY, &measure)?);
            self.roots = self.strata[0].len();
        }
        Ok(())
    }

    /// From at most about this many `draws` on each level.
    fn tail(&self, x: f64, draws: usize) -> f64 {
        let stratum_tail = |(depth, stratum): (usize, &Population<T, Vec<C::Draw>>)| {
            let each = draws.div_ceil(stratum.len().max(1));
            let tails = stratum.iter().map(|particle| {
                mean_tail(self.statistic, &particle.value[..each.min(particle.value.len())], x)
            });
            weight(depth) * tails.sum::<f64>()
        };
        self.strata.iter().enumerate().map(stratum_tail).sum::<f64>() / self.roots as f64
    }

    fn quantile(&self, p: f64, guess: f64, draws: usize) -> Option<f64> {
        find_positive_root(|x| (self.tail(x, draws) / p).ln(), guess, 1e-3)
    }

    /// The quantile, unless it is merely where the draws end.
    fn reached(&self, p: f64, guess: f64) -> Option<f64> {
        [QUICK_DRAWS, usize::MAX].into_iter().find_map(|draws| {
            self.quantile(p, guess, draws).filter(|x| self.tail(1.002 * x, draws) > 0.0)
        })
    }

    /// What the last level adds to the variance of one plain trial's estimate of `rate`, relative
    /// to its square.
    fn last_variance(&self, rate: f64) -> f64 {
        let (Some(x), Some(stratum)) = (self.quantile(rate, 1.0, usize::MAX), self.strata.last())
        else {
            return 0.0;
        };
        let scale = weight(self.levels.len()) / rate;
        let squares = stratum
            .iter()
            .map(|particle| (scale * mean_tail(self.statistic, &particle.value, x)).powi(2));
        squares.sum::<f64>() / self.roots as f64
    }

    /// Where to estimate the tail.
    fn points(&self) -> Vec<f64> {
        let mut guess = 1.0;
        let found = levels().map(|p| self.reached(p, guess).inspect(|&x| guess = x));
        found.skip_while(Option::is_none).map_while(|x| x).collect()
    }
}

/// The sums of the trials' tails and of their squares, at each point.
struct Totals {
    trials: f64,
    sums: Vec<[f64; 2]>,
}

impl Totals {
    fn add(&mut self, tails: &[f64]) {
        self.trials += 1.0;
        for ([sum, squares], tail) in self.sums.iter_mut().zip(tails) {
            *sum += tail;
            *squares += tail * tail;
        }
    }

    fn estimates(&self, points: &[f64]) -> impl Iterator<Item = (f64, f64, f64)> {
        points.iter().zip(&self.sums).map(|(&x, &[sum, squares])| {
            (x, sum / self.trials, relative_error(sum, squares, self.trials))
        })
    }

    fn curve(&self, points: &[f64]) -> Result<TailCurve, Error> {
        TailCurve::from_estimates(self.estimates(points))
    }

    /// At most three times as many as there were, since the variance is itself uncertain.
    fn missing_trials(&self, points: &[f64], accuracy: &Accuracy) -> Result<u64, Error> {
        let curve = self.curve(points)?;
        let rates = levels().take_while(|&p| p > accuracy.rate).chain([accuracy.rate]);
        let excess =
            rates.map(|p| curve.relative_error(p) / accuracy.goal_at(p)).fold(0.0, f64::max);
        Ok(if excess > 1.0 {
            (self.trials * (excess * excess - 0.9).min(3.0)).ceil() as u64
        } else {
            0
        })
    }
}

/// The standard error of the mean of independent values, relative to that mean.
pub(crate) fn relative_error(sum: f64, squares: f64, count: f64) -> f64 {
    let relative_variance = (count * squares / (sum * sum) - 1.0) / (count - 1.0).max(1.0);
    if sum > 0.0 { relative_variance.max(0.0).sqrt() } else { f64::INFINITY }
}
