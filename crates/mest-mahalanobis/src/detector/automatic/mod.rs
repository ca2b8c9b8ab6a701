//! The background that needs no option, and takes any table.
//!
//! The rows are parted into populations and groups of outliers ([`partition`]). Each [`population`]
//! gets a robust ellipsoid with floors, and a row's score is its squared distance from the nearest,
//! as if it had been left out of the fit. [`new_rows`] may be scored against many smaller ellipsoids.

mod impostors;
mod knots;
mod new_rows;
mod partition;
mod population;
mod projections;
mod sources;
pub mod unsampled;

use ces_models::Scalar;
use mest_core::{
    Control, FitError, Mixture, Notice, Presence, Samples, Screened, Standardised, equivalent_size,
};

use self::new_rows::Training;
use self::partition::Partition;
use self::population::{Populations, Rows, is_cluster, reference};
use self::sources::{FEWEST_ROWS, Sources};
use super::background::Background;
use super::cells::Cells;
use super::folds::undrawn;
use super::gross::GrossCells;
use super::usual_state::UsualState;
use crate::learn::counted::GAP_TAIL;
use crate::learn::strata::{Learnt, Outliers, learn};
use crate::pipeline::group::SMALLEST_GROUP;
use crate::pipeline::policy::LARGEST_FLAGGED_SHARE;
use crate::{
    Calibration, Coverage, Dependence, Error, FittedDetector, Group, Groups, LawChoice, NullLaw,
    Policy, Report,
};

/// A smaller group makes no patch once a fold of it is held out.
const SMALLEST_USUAL_GROUP: usize = 5;

/// What the search takes for each fitted row, as measured: copies of it, and numbers besides.
const WORKING_COPIES: usize = 3;
const NUMBERS_FOR_SEARCH: usize = 15;

pub struct AutomaticFit<T> {
    /// The rows that count: the usable ones, and one of each spike.
    rows: Rows<T>,
    sources: Sources,
    populations: Populations<T>,
    groups: Vec<Vec<usize>>,
    gaps: Presence,
    gross: GrossCells<T>,
}

impl<T: Scalar> AutomaticFit<T> {
    pub fn new(samples: &Samples<T>, policy: &Policy, control: &Control) -> Result<Self, Error> {
        samples.validate()?;
        samples.require_room(0, 5)?;
        let mut gaps = samples.presence();
        let usable = std::mem::take(&mut gaps.usable);
        let dim = samples.dim();
        if usable.len() < FEWEST_ROWS {
            let samples = usable.len();
            return Err(FitError::TooFewSamples { samples, dim, needed: FEWEST_ROWS }.into());
        }
        if let Some(weights) = samples.weights().filter(|own| equivalent_size(own) < FEWEST_ROWS) {
            return Err(FitError::uneven_weights(weights, dim).into());
        }
        let sources = Sources::new(samples, usable);
        samples.require_room_for(sources.firsts.len(), WORKING_COPIES, NUMBERS_FOR_SEARCH)?;
        let weight = |&row: &usize| sources.weights.as_ref().map_or(1.0, |own| own[row]);
        let table = Standardised::new(samples, &sources.firsts);
        let rows = Rows::new(table, sources.firsts.iter().map(weight).collect(), policy.seed)?;
        let Partition { populations, groups } = Partition::new(&rows, policy, control)?;
        let populations = Populations::new(&rows, populations)?;
        let gross = GrossCells::new(samples, &sources.drawn(populations.rows()));
        Ok(Self { rows, sources, populations, groups, gaps, gross })
    }

    /// Of the largest population's rows, so that a change of population is not taken for memory.
    pub fn dependence(&self) -> Dependence {
        Dependence::of(&self.rows.table.select(&self.populations.main().rows))
            .among(&self.rows.table)
            .weighted(&self.rows.weights)
    }

    /// The largest population's fit, and what users should know of it.
    pub fn screened(&self, samples: &Samples<T>) -> Result<Screened<T>, Error> {
        let (table, main) = (&self.rows.table, &self.populations.main().fit);
        let others = match self.sources.sample {
            Some(_) => table.restore(&main.ellipsoid)?.squared_distances(samples)?,
            None => vec![f64::NAN; samples.len()],
        };
        let fit = main.restore(table, &self.sources.firsts, others)?;
        let mut screened =
            Screened::new(fit, self.gaps.left_out.clone(), self.sources.fills.clone())
                .with_gaps(samples, self.gaps.partial.clone());
        let notices = &mut screened.notices;
        notices.extend(Notice::constant(table.constant_columns().to_vec()));
        if main.shrinkage > 0.0 {
            let (rows, dim, amount) = (main.rows, table.varying(), main.shrinkage);
            notices.push(Notice::Shrunk { rows, dim, amount });
        } else {
            let mut relations = table.relations(&main.ellipsoid);
            // A relation of the largest population need not be the table's.
            if !relations.is_empty() && self.populations.0.len() > 1 {
                let all = Populations::whole(&self.rows, sorted(self.populations.rows()))?;
                relations = table.relations(&all.main().fit.ellipsoid);
            }
            notices.extend(Notice::related(relations));
        }
        Ok(screened)
    }

    /// The verdict on the rows that were fitted.
    pub fn report(&self, samples: &Samples<T>, policy: &Policy) -> Result<Report, Error> {
        let (table, sources, populations) = (&self.rows.table, &self.sources, &self.populations);
        let mut background = self.background(populations, populations.ellipsoids()?, false)?;
        let own = (0..).zip(table.cells()).map(|(row, k)| (populations.distance(row), k as usize));
        let own = background.coverage().completed(&Vec::from_iter(own))?;
        let clean = sources.repeated(populations.rows());
        let scores = Vec::from_iter(clean.iter().map(|&row| (own[row], 0)));
        let farthest = scores.iter().map(|score| score.0).fold(0.0, f64::max);
        let apart = self.groups.iter().flatten().map(|&row| own[row]);
        let gap = apart.filter(|&distance| distance > farthest).reduce(f64::min);
        let references = [reference(&populations.main().fit, table)?];
        let calibration = calibration(learn(&scores, &references, false, Outliers::Removed(gap))?);
        let scored = Vec::from_iter(clean.iter().map(|&row| (row, own[row])));
        background.usual_state = UsualState::new(table, &scored, &references, Outliers::AtMost)?;

        let (law, groups) = (calibration.null_law(), sources.outlying_groups(&self.groups));
        let mut distances = match sources.sample {
            Some(_) => background.plain_distances(samples, law)?,
            None => vec![f64::NAN; samples.len()],
        };
        sources.assign(&own, &mut distances);
        background.usual_state.iter().for_each(|state| state.raise(samples, &mut distances, law));
        groups.iter().for_each(|group| move_out(group, &mut distances, law));
        background.raise_for_cells(samples, &mut distances, law);
        let mut report = Report::new(distances, &calibration, policy);
        report.causes =
            background.causes(samples, &report.outliers, &report.null_law, policy.pfa)?;
        let outlying = groups.into_iter().map(|mut rows| {
            rows.retain(|&row| report.p_values[row] <= report.cutoff);
            Group { rows, flagged: true }
        });
        let others = populations.0[1..]
            .iter()
            .map(|own| Group { rows: sources.of_all(own.rows.iter().copied()), flagged: false });
        report.findings.groups =
            outlying.filter(|group| group.rows.len() >= SMALLEST_GROUP).chain(others).collect();
        if let Some(sample) = sources.sample.as_ref().filter(|_| !report.groups.is_empty()) {
            unsampled::join_groups(&mut report, (samples, sample), (table, &background))?;
        }
        Ok(report)
    }

    /// In a series that drifts, populations and groups are only stretches of its path.
    fn path(&self, dependence: &Dependence, policy: &Policy) -> Option<Vec<usize>> {
        let wanders = dependence.is_series && !dependence.drifting.is_empty();
        let stretches = self.groups.iter().filter(|group| group.len() >= SMALLEST_USUAL_GROUP);
        (wanders && policy.groups == Groups::Auto)
            .then(|| sorted(self.populations.rows().chain(stretches.flatten().copied())))
    }

    /// The detector for new rows, and the p-values of the held-out training rows, in their order.
    ///
    /// A flagged group is evidence against one ellipsoid. Where the other rows are no ellipsoid
    /// either, it is one more of their clusters, and flagging its like would break the rate.
    pub fn detector(
        &self,
        notices: &mut Vec<Notice>,
        dependence: &Dependence,
        policy: &Policy,
        control: &Control,
    ) -> Result<(FittedDetector<T>, Vec<f64>), Error> {
        let Self { rows: rows @ Rows { table, .. }, sources, populations, .. } = self;
        let path =
            self.path(dependence, policy).map(|path| Populations::whole(rows, path)).transpose()?;
        let populations = path.as_ref().unwrap_or(populations);
        let is_usual = |group: &&[usize]| {
            policy.groups == Groups::Auto
                && group.len() >= SMALLEST_USUAL_GROUP
                && rows.weighed(group) as f64 > Policy::DEFAULT_PFA * table.len() as f64
                && is_cluster(&rows.filled().select(group), &populations.main().fit)
        };
        let usual_groups = &Vec::from_iter(self.groups.iter().map(Vec::as_slice).filter(is_usual));
        let (is_series, seed) = (dependence.is_series, policy.seed);
        let training =
            Training { rows, sources, populations, usual_groups, is_series, seed, control };
        let mut held_out = training.held_out()?;
        let mut background =
            self.background(populations, held_out.ellipsoids, held_out.is_patchwork)?;
        // A series has not yet been as far as it will go in any column. And its fit gains less from
        // a fifth more rows than that of independent ones, so its held-out law stands as it is.
        background.gross.take_if(|_| is_series);
        held_out.reference.take_if(|_| is_series);
        held_out.scored.sort_by_key(|row| row.0);
        let (cells, stratum) = (table.cells(), usize::from(held_out.reference.is_some()));
        let scored = held_out.scored.iter().map(|&(row, score)| (score, cells[row] as usize));
        let distances = background.coverage().completed(&Vec::from_iter(scored))?;
        let scores = Vec::from_iter(distances.iter().map(|&distance| (distance, stratum)));
        let references = [Some(reference(&populations.main().fit, table)?), held_out.reference];
        let references = Vec::from_iter(references.into_iter().flatten());
        let Learnt { laws, mut name, .. } = learn(&scores, &references, false, Outliers::None)?;
        let rows = held_out.scored.iter().map(|own| own.0);
        let scored = Vec::from_iter(rows.zip(distances));
        if held_out.is_patchwork {
            name = LawChoice::Empirical;
            let usual = Some(sources.of_all(usual_groups.concat())).filter(|rows| !rows.is_empty());
            notices.extend(usual.map(Notice::UsualGroups));
        } else {
            background.usual_state =
                UsualState::new(table, &scored, &references, Outliers::OnlyBeyondGap)?;
        }
        let detector =
            FittedDetector::new(background, laws[0].clone(), Policy { law: name, ..*policy });
        Ok((detector, laws[stratum].p_values(&undrawn(&scored, |row| sources.of(row).len()))))
    }

    /// The models of cells, and their laws.
    pub fn cells(
        &self,
        samples: &Samples<T>,
        dependence: &Dependence,
        policy: &Policy,
        control: &Control,
    ) -> Result<Option<Cells<T>>, Error> {
        let sampled = samples.clone().with_any_weights(self.sources.weights.as_deref());
        Cells::new(
            &sampled,
            self.rows_for_cells(dependence, policy).iter().map(Vec::as_slice),
            control,
        )
    }

    /// The samples behind each model of cells. Wrong cells that are spread over most rows part those into
    /// many groups, by the columns that they are in. So where the groups are too many for outliers, one
    /// model serves all rows.
    fn rows_for_cells(&self, dependence: &Dependence, policy: &Policy) -> Vec<Vec<usize>> {
        let (count, path) = (self.rows.table.len(), self.path(dependence, policy));
        let each = self.populations.0.iter().map(|own| &own.rows);
        let parts = path.as_ref().map_or_else(|| Vec::from_iter(each), |path| vec![path]);
        let apart =
            count - parts.iter().map(|rows| self.rows.weighed(rows)).sum::<usize>().min(count);
        if apart as f64 > LARGEST_FLAGGED_SHARE * count as f64 {
            return vec![self.sources.firsts.clone()];
        }
        parts.into_iter().map(|rows| self.sources.firsts_of(rows)).collect()
    }

    /// A gross cell is far from every patch as it is, so cells flag rows only beside whole populations.
    fn background(
        &self,
        populations: &Populations<T>,
        ellipsoids: Mixture<T>,
        is_patchwork: bool,
    ) -> Result<Background<T>, Error> {
        let (table, main) = (&self.rows.table, &populations.main().fit);
        let coverage = Coverage::new(T::FIELD, table.varying(), table.constant_columns().to_vec());
        let is_plain = main.shrinkage == 0.0 && !is_patchwork;
        Ok(Background {
            ellipsoid: table.restore(&main.ellipsoid)?,
            mixture: (ellipsoids.components().len() > 1)
                .then(|| ellipsoids.restored(table))
                .transpose()?,
            coverage: Some(coverage.beside(is_plain.then_some(main.worth))),
            cells: None,
            gross: (!is_patchwork).then(|| self.gross.clone()),
            usual_state: None,
        })
    }
}

/// A gap vouches for all of a group. If most of it is flagged, strays of other populations that lie
/// as far must not hide the rest, which count as lying at the gap.
fn move_out(group: &[usize], distances: &mut [f64], law: &NullLaw) {
    let [usual, gap] = [Policy::DEFAULT_PFA, GAP_TAIL].map(|rate| law.threshold(rate));
    let flagged = group.iter().filter(|&&row| distances[row] >= usual).count();
    if 2 * flagged > group.len() && group.len() >= SMALLEST_GROUP {
        group.iter().for_each(|&row| distances[row] = distances[row].max(gap));
    }
}

fn sorted(rows: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut rows = Vec::from_iter(rows);
    rows.sort_unstable();
    rows
}

fn calibration(Learnt { laws, name, gap }: Learnt) -> Calibration {
    Calibration::new(name, (0..).zip(laws).collect(), false).with_gap(gap)
}
