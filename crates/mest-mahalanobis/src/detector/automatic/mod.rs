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

use ces_models::Scalar;
use mest_core::{Control, FitError, Notice, Samples, Screened, Standardised};

use self::new_rows::Training;
use self::partition::Partition;
pub use self::population::is_wide;
use self::population::{Populations, Rows, is_cluster, reference};
use self::sources::{FEWEST_ROWS, Sources};
use crate::learn::counted::GAP_TAIL;
use crate::learn::strata::{Learnt, Outliers, learn};
use crate::pipeline::group::SMALLEST_GROUP;
use crate::{
    Calibration, Error, FittedDetector, Group, Groups, LawChoice, NullLaw, Policy, Report,
};

/// A smaller group makes no patch once a fold of it is held out.
const SMALLEST_USUAL_GROUP: usize = 5;

pub struct AutomaticFit<T> {
    /// The rows that count: the usable ones, and one of each spike.
    rows: Rows<T>,
    sources: Sources,
    populations: Populations<T>,
    groups: Vec<Vec<usize>>,
}

impl<T: Scalar> AutomaticFit<T> {
    pub fn new(samples: &Samples<T>, policy: &Policy, control: &Control) -> Result<Self, Error> {
        samples.validate()?;
        let usable = samples.complete_rows();
        if usable.len() < FEWEST_ROWS {
            let (samples, dim) = (usable.len(), samples.dim());
            return Err(FitError::TooFewSamples { samples, dim, needed: FEWEST_ROWS }.into());
        }
        let sources = Sources::new(samples, usable);
        let weight = |&row: &usize| samples.weights().map_or(1.0, |weights| weights[row]);
        let rows = Rows {
            table: Standardised::new(samples, &sources.firsts),
            weights: sources.firsts.iter().map(weight).collect(),
        };
        let Partition { populations, groups } = Partition::new(&rows, policy, control)?;
        Ok(Self { populations: Populations::new(&rows, populations)?, rows, sources, groups })
    }

    /// The largest population's fit, and what users should know of it.
    pub fn screened(&self, samples: &Samples<T>) -> Result<Screened<T>, Error> {
        let (table, main) = (&self.rows.table, &self.populations.main().fit);
        let fit = main.restore(table, &self.sources.firsts, samples.len())?;
        let mut screened = Screened::new(fit, samples.incomplete_rows(), self.sources.fills());
        let notices = &mut screened.notices;
        notices.extend(Notice::constant(table.constant_columns().to_vec()));
        if main.shrinkage > 0.0 {
            let (rows, dim, amount) = (main.rows, table.varying(), main.shrinkage);
            notices.push(Notice::Shrunk { rows, dim, amount });
        } else {
            notices.extend(Notice::related(table.relations(&main.ellipsoid)));
        }
        Ok(screened)
    }

    /// The verdict on the rows that were fitted.
    pub fn report(&self, samples: &Samples<T>, policy: &Policy) -> Result<Report, Error> {
        let (table, sources, populations) = (&self.rows.table, &self.sources, &self.populations);
        let own = Vec::from_iter((0..table.len()).map(|row| populations.distance(row)));
        let clean = sources.repeated(populations.rows());
        let scores = Vec::from_iter(clean.iter().map(|&row| (own[row], 0)));
        let farthest = scores.iter().map(|score| score.0).fold(0.0, f64::max);
        let apart = self.groups.iter().flatten().map(|&row| own[row]);
        let gap = apart.filter(|&distance| distance > farthest).reduce(f64::min);
        let references = [reference(&populations.main().fit, table)?];
        let calibration = calibration(learn(&scores, &references, false, Outliers::Removed(gap))?);

        let mut distances = sources.spread(&own, samples.len());
        let groups = sources.outlying_groups(&self.groups);
        groups.iter().for_each(|group| move_out(group, &mut distances, calibration.null_law()));
        let mut report = Report::new(distances, &calibration, policy);
        let outlying = groups.into_iter().map(|mut rows| {
            rows.retain(|&row| report.p_values[row] <= report.cutoff);
            Group { rows, flagged: true }
        });
        let others = populations.0[1..]
            .iter()
            .map(|own| Group { rows: sources.of_all(own.rows.iter().copied()), flagged: false });
        report.findings.groups =
            outlying.filter(|group| group.rows.len() >= SMALLEST_GROUP).chain(others).collect();
        Ok(report)
    }

    /// The detector for new rows.
    ///
    /// A flagged group is evidence against one ellipsoid. Where the other rows are no ellipsoid
    /// either, it is one more of their clusters, and flagging its like would break the rate.
    pub fn detector(
        &self,
        screened: &mut Screened<T>,
        policy: &Policy,
        control: &Control,
    ) -> Result<FittedDetector<T>, Error> {
        let Self { rows: Rows { table, .. }, sources, populations, .. } = self;
        let is_usual = |group: &&[usize]| {
            policy.groups == Groups::Auto
                && group.len() >= SMALLEST_USUAL_GROUP
                && group.len() as f64 > Policy::DEFAULT_PFA * table.len() as f64
                && is_cluster(&table.select(group), &populations.main().fit)
        };
        let usual_groups = &Vec::from_iter(self.groups.iter().map(Vec::as_slice).filter(is_usual));
        let held_out =
            Training { table, sources, populations, usual_groups, seed: policy.seed, control }
                .held_out()?;
        let stratum = usize::from(held_out.reference.is_some());
        let scores = Vec::from_iter(held_out.scored.iter().map(|row| (row.1, stratum)));
        let references = [Some(reference(&populations.main().fit, table)?), held_out.reference];
        let references = Vec::from_iter(references.into_iter().flatten());
        let Learnt { laws, mut name, .. } = learn(&scores, &references, false, Outliers::None)?;
        if held_out.is_patchwork {
            name = LawChoice::Empirical;
            let usual = Some(sources.of_all(usual_groups.concat())).filter(|rows| !rows.is_empty());
            screened.notices.extend(usual.map(Notice::UsualGroups));
        }
        let ellipsoids = held_out.ellipsoids;
        let several =
            (ellipsoids.components().len() > 1).then(|| ellipsoids.restored(table)).transpose()?;
        let calibration = Calibration::of_one(name, laws[0].clone());
        Ok(FittedDetector::new(screened.fit.ellipsoid().clone(), several, &calibration, policy))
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

fn calibration(Learnt { laws, name, gap }: Learnt) -> Calibration {
    Calibration::new(name, (0..).zip(laws).collect(), false).with_gap(gap)
}
