//! The background that needs no option, and takes any table.
//!
//! The rows are parted into populations and groups of outliers ([`partition`]). Each [`population`]
//! gets a robust ellipsoid with floors, and a row's score is its squared distance from the nearest,
//! as if it had been left out of the fit. [`new_rows`] may be scored against many smaller ellipsoids.

mod impostors;
mod new_rows;
mod partition;
mod population;
mod projections;

use ces_models::Scalar;
use mest_core::{Control, Fill, FitError, Notice, Samples, Screened, Standardised};

use self::new_rows::{Background, Training};
use self::partition::Partition;
pub use self::population::is_wide;
use self::population::{Population, Rows, is_cluster, reference};
use super::folds::FOLDS;
use crate::learn::counted::GAP_TAIL;
use crate::learn::strata::{Learnt, Outliers, learn};
use crate::pipeline::group::SMALLEST_GROUP;
use crate::{Calibration, Error, FittedDetector, Group, Groups, Policy, Report};

/// With fewer, no row has others to be compared with.
const FEWEST_ROWS: usize = 3;
/// A population's distances count for more the wider it is than the tightest, as its density is
/// lower, but at most this many times. So a very wide one hides no outlier of the others.
const LARGEST_HANDICAP: f64 = 8.0;

pub struct AutomaticFit<T> {
    pub screened: Screened<T>,
    pub report: Report,
    /// The rows that count: those with all their values, and one of each spike.
    rows: Rows<T>,
    /// For each of them, the samples that it stands for.
    sources: Sources,
    populations: Vec<Population<T>>,
    handicaps: Vec<f64>,
    groups: Vec<Vec<usize>>,
}

/// Which samples each counted row stands for.
struct Sources {
    firsts: Vec<usize>,
    spikes: Vec<Vec<usize>>,
}

impl Sources {
    fn of(&self, row: usize) -> &[usize] {
        match self.spikes.binary_search_by_key(&self.firsts[row], |spike| spike[0]) {
            Ok(spike) => &self.spikes[spike],
            Err(_) => &self.firsts[row..=row],
        }
    }

    fn of_all(&self, rows: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut samples = Vec::from_iter(rows.into_iter().flat_map(|row| self.of(row)).copied());
        samples.sort_unstable();
        samples
    }

    /// The samples of each of the `groups`, and of each other spike. Those that are too few to be
    /// a group make one together.
    fn outlying_groups(&self, groups: &[Vec<usize>]) -> Vec<Vec<usize>> {
        let mut all = Vec::from_iter(groups.iter().map(|group| self.of_all(group.iter().copied())));
        let mut few =
            all.extract_if(.., |group| group.len() < SMALLEST_GROUP).collect::<Vec<_>>().concat();
        few.sort_unstable();
        all.push(few);
        let is_alone =
            |spike: &&Vec<usize>| all.iter().all(|group| group.binary_search(&spike[0]).is_err());
        let spikes = Vec::from_iter(self.spikes.iter().filter(is_alone).cloned());
        [all, spikes].concat()
    }
}

/// A gap vouches for all of a group. If most of it is flagged, strays of other populations that lie
/// as far must not hide the rest.
fn flag_together(group: &[usize], p_values: &mut [f64]) {
    let flagged = group.iter().filter(|&&row| p_values[row] <= Policy::DEFAULT_PFA).count();
    if 2 * flagged > group.len() && group.len() >= SMALLEST_GROUP {
        group.iter().for_each(|&row| p_values[row] = p_values[row].min(GAP_TAIL));
    }
}

impl<T: Scalar> AutomaticFit<T> {
    /// Fits the rows, and tests them.
    pub fn new(samples: &Samples<T>, policy: &Policy, control: &Control) -> Result<Self, Error> {
        samples.validate()?;
        let complete = samples.complete_rows();
        let mut sources = Sources { firsts: complete.clone(), spikes: samples.spikes() };
        sources.spikes.sort_unstable();
        let mut repeats = Vec::from_iter(sources.spikes.iter().flat_map(|spike| &spike[1..]));
        repeats.sort_unstable();
        sources.firsts.retain(|row| repeats.binary_search(&row).is_err());
        if sources.firsts.len() < FEWEST_ROWS {
            sources = Sources { firsts: complete.clone(), spikes: Vec::new() };
        }
        if complete.len() < FEWEST_ROWS {
            let (samples, dim) = (complete.len(), samples.dim());
            return Err(FitError::TooFewSamples { samples, dim, needed: FEWEST_ROWS }.into());
        }
        let weight = |&row: &usize| samples.weights().map_or(1.0, |weights| weights[row]);
        let rows = Rows {
            table: Standardised::new(samples, &sources.firsts),
            weights: sources.firsts.iter().map(weight).collect(),
        };
        let table = &rows.table;

        let Partition { populations, groups } = Partition::new(&rows, policy, control)?;
        let populations: Vec<Population<T>> = populations
            .into_iter()
            .map(|own| Population::new(&rows, own))
            .collect::<Result<_, _>>()?;
        let sizes = Vec::from_iter(
            populations.iter().map(|own| own.fit.ellipsoid.ln_det() / table.varying() as f64),
        );
        let tightest = sizes.iter().copied().fold(f64::INFINITY, f64::min);
        let handicaps =
            Vec::from_iter(sizes.iter().map(|size| (size - tightest).exp().min(LARGEST_HANDICAP)));
        let mut distances = vec![f64::NAN; samples.len()];
        for row in 0..table.len() {
            let each = populations
                .iter()
                .zip(&handicaps)
                .map(|(own, handicap)| handicap * own.fit.distances[row]);
            let nearest = each.fold(f64::INFINITY, f64::min);
            sources.of(row).iter().for_each(|&sample| distances[sample] = nearest);
        }

        let clean = populations.iter().flat_map(|own| &own.rows).flat_map(|&row| sources.of(row));
        let scores = Vec::from_iter(clean.map(|&sample| (distances[sample], 0)));
        let farthest = scores.iter().map(|score| score.0).fold(0.0, f64::max);
        let apart = groups.iter().flatten().map(|&row| distances[sources.firsts[row]]);
        let gap = apart.filter(|&distance| distance > farthest).reduce(f64::min);
        let learnt = learn(
            &scores,
            &[reference(&populations[0].fit, table)?],
            false,
            Outliers::Removed(gap),
        )?;
        let calibration = calibration(learnt);
        let mut p_values = calibration.null_law().p_values(&distances);
        let groups_of_samples = sources.outlying_groups(&groups);
        groups_of_samples.iter().for_each(|group| flag_together(group, &mut p_values));
        let mut report = Report::with_p_values(distances, p_values, &calibration, policy);
        let outlying = groups_of_samples.into_iter().map(|mut rows| {
            rows.retain(|&row| report.p_values[row] <= report.cutoff);
            Group { rows, flagged: true }
        });
        let others = populations[1..]
            .iter()
            .map(|own| Group { rows: sources.of_all(own.rows.iter().copied()), flagged: false });
        report.findings.groups =
            outlying.filter(|group| group.rows.len() >= SMALLEST_GROUP).chain(others).collect();

        let main = &populations[0].fit;
        let fills = sources.spikes.iter().map(|rows| Fill { rows: rows.clone() }).collect();
        let fit = main.restore(table, &sources.firsts, samples.len())?;
        let mut screened = Screened::new(fit, samples.incomplete_rows(), fills);
        let notices = &mut screened.notices;
        notices.extend(
            Some(table.constant_columns().to_vec())
                .filter(|columns| !columns.is_empty())
                .map(Notice::Constant),
        );
        if main.shrinkage > 0.0 {
            notices.push(Notice::Shrunk {
                rows: main.rows,
                dim: table.varying(),
                amount: main.shrinkage,
            });
        } else {
            notices.extend(Notice::related(table.relations(&main.ellipsoid)));
        }
        Ok(Self { screened, report, rows, sources, populations, handicaps, groups })
    }

    /// The detector for new rows.
    ///
    /// A flagged group is evidence against one ellipsoid. Where the other rows are no ellipsoid
    /// either, it is one more of their clusters, and flagging its like would break the rate.
    pub fn detector(
        &mut self,
        policy: &Policy,
        control: &Control,
    ) -> Result<FittedDetector<T>, Error> {
        let (table, firsts) = (&self.rows.table, &self.sources.firsts);
        let is_usual = |group: &&[usize]| {
            let share = group.len() as f64 / table.len() as f64;
            policy.groups == Groups::Auto
                && group.len() >= FOLDS
                && share > Policy::DEFAULT_PFA
                && is_cluster(&table.select(group), &self.populations[0].fit)
        };
        let usual_groups = Vec::from_iter(self.groups.iter().map(Vec::as_slice).filter(is_usual));
        let training = Training {
            usual_groups: &usual_groups,
            control,
            table,
            populations: &self.populations,
            handicaps: &self.handicaps,
            copies: &Vec::from_iter((0..table.len()).map(|row| self.sources.of(row).len())),
            is_flagged: &Vec::from_iter(
                firsts.iter().map(|&row| self.report.p_values[row] <= Policy::DEFAULT_PFA),
            ),
            seed: policy.seed,
        };
        let Background { ellipsoids, mut learnt, is_patchwork } = training.background()?;
        if is_patchwork && !usual_groups.is_empty() {
            self.screened
                .notices
                .push(Notice::UsualGroups(self.sources.of_all(usual_groups.concat())));
        }
        learnt.laws.truncate(1);
        let ellipsoid = self.screened.fit.ellipsoid().clone();
        let several =
            (ellipsoids.components().len() > 1).then(|| ellipsoids.restored(table)).transpose()?;
        Ok(FittedDetector::new(ellipsoid, several, &calibration(learnt), policy))
    }
}

fn calibration(Learnt { laws, name, gap }: Learnt) -> Calibration {
    Calibration::new(name, (0..).zip(laws).collect(), false).with_gap(gap)
}
