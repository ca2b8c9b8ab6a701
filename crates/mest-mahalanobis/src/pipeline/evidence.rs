//! The scores that a calibration is learnt from.

use mest_core::{ranked, spread_rows};

use super::stratum::{class_of, size_of};
use crate::learn::classes::scales;
use crate::learn::counted::CENSORED_SHARE;
use crate::learn::strata::{Learnt, Outliers, learn};
use crate::{Calibration, Error, NullLaw, TailCurve};

/// The most scores that a law is learnt from.
const MOST_SCORES: usize = 1 << 20;
/// A group that is large enough to move a class shows among so many.
const SCORES_FOR_GROUPS: usize = 1 << 12;
/// If a smaller share of signed scores is positive, the negative ones show the law too.
const FEWEST_POSITIVE: f64 = 0.1;

pub struct Evidence<'a> {
    /// Without an upper end, each with the index of its stratum's size.
    pub scores: Vec<(f64, usize)>,
    classes: Vec<usize>,
    sizes: &'a [u32],
    is_bounded: bool,
    positive_share: Option<f64>,
}

impl<'a> Evidence<'a> {
    /// From scores that are not NaN, and whose strata have these ascending `sizes`.
    pub fn new(
        scored: impl Iterator<Item = (f64, u32)> + Clone,
        sizes: &'a [u32],
        is_bounded: bool,
        is_signed: bool,
    ) -> Self {
        let count = scored.clone().count();
        let positive_share = is_signed.then(|| {
            (scored.clone().filter(|own| own.0 >= 0.0).count() + 1) as f64 / (count + 2) as f64
        });
        let takes_all = positive_share.is_none_or(|share| share < FEWEST_POSITIVE);
        let entry = |(score, stratum): (f64, u32)| {
            let index = sizes.partition_point(|&known| known < size_of(stratum));
            ((Calibration::unbounded(score.abs(), is_bounded), index), class_of(stratum))
        };
        // An odd step keeps to no columns of an image whose width is a power of two.
        let taken = scored.step_by(count.div_ceil(MOST_SCORES) | 1);
        let (scores, classes) = taken.filter(|own| takes_all || own.0 >= 0.0).map(entry).unzip();
        Self { scores, classes, sizes, is_bounded, positive_share }
    }

    /// The area of the patch that one of an image's largest scores typically lies in: the square of the
    /// length of its run along a row.
    pub fn patch(&self) -> f64 {
        let mut some = Vec::from_iter(
            spread_rows(self.scores.len(), SCORES_FOR_GROUPS).map(|at| self.scores[at].0),
        );
        let rank = ((1.0 - CENSORED_SHARE) * some.len() as f64) as usize;
        let limit = ranked(&mut some, rank);
        let runs = self.scores.split(|own| own.0 <= limit).map(|run| run.len() as f64);
        let (pixels, squares) =
            runs.fold((1.0, 1.0), |(pixels, squares), run| (pixels + run, squares + run * run));
        (squares / pixels).powi(2)
    }

    /// The scores beyond a gap play no part, or a group on a border would pass for the border's scale.
    fn scales(&self, references: &[TailCurve], outliers: Outliers) -> Result<Vec<f64>, Error> {
        if self.classes.iter().all(|&class| class == 0) {
            return Ok(Vec::new());
        }
        let some = Vec::from_iter(
            spread_rows(self.scores.len(), SCORES_FOR_GROUPS).map(|at| self.scores[at]),
        );
        let share = |most: usize| most * some.len() / self.scores.len();
        let outliers = match outliers {
            Outliers::Stepped { most, step } => Outliers::Stepped { most: share(most), step },
            Outliers::InImage { most, least_gap, .. } => {
                Outliers::InImage { most: share(most), least_gap, patch: 1.0 }
            }
            _ => Outliers::None,
        };
        let Learnt { laws, gap, .. } = learn(&some, references, self.is_bounded, outliers)?;
        let limits = Vec::from_iter(
            laws.iter().map(|law| gap.map_or(f64::INFINITY, |gap| law.threshold(gap))),
        );
        let each = self
            .scores
            .iter()
            .zip(&self.classes)
            .filter(|((score, index), _)| *score < limits[*index]);
        Ok(scales(each.map(|(&(score, index), &class)| (score, index, class)), references))
    }

    /// With one of the `references` for each size.
    pub fn learn(&self, references: &[NullLaw], outliers: Outliers) -> Result<Calibration, Error> {
        let references: Vec<TailCurve> =
            references.iter().map(NullLaw::tabulated).collect::<Result<_, _>>()?;
        let scales = self.scales(&references, outliers)?;
        let scaled = |(&(score, index), &class): (&(f64, usize), &usize)| {
            (score / scales.get(class).unwrap_or(&1.0), index)
        };
        let scores = Vec::from_iter(self.scores.iter().zip(&self.classes).map(scaled));
        let found = learn(&scores, &references, self.is_bounded, outliers)?;
        let laws = self.sizes.iter().copied().zip(found.laws).collect();
        Ok(Calibration::new(found.name, laws, self.is_bounded)
            .with_gap(found.gap)
            .with_scales(scales)
            .with_positive_share(self.positive_share))
    }
}
