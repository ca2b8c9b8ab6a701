//! One law for scores whose references differ, as those of large and small windows do.
//!
//! Scores are carried to the commonest stratum's scale by matching quantiles, the law is learnt
//! there, and it is carried back. Which quantiles match depends on the texture, so a first pass
//! finds that.

use super::candidates::{Candidates, Texture};
use super::counted::count;
use super::gap::{beyond_gaps, untied};
use crate::{Error, LawChoice, NullLaw, TailCurve};

const MATCHED_TAILS: [f64; 12] =
    [0.99, 0.9, 0.7, 0.5, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-6, 1e-9];
/// Scores are held within this factor of 1, so that zero and infinity have a logarithm.
const SCORE_RANGE: f64 = 1e100;

/// What is known of outliers among the scores.
#[derive(Clone, Copy)]
pub enum Outliers {
    /// Up to this many may lie beyond a gap.
    AtMost(usize),
    /// They have been taken out, and this is the least of their scores that exceeds all others.
    Removed(Option<f64>),
    /// The scores are of held-out rows, which stand for the clean rows to come.
    None,
}

pub struct Learnt {
    /// One for each reference.
    pub laws: Vec<NullLaw>,
    pub name: LawChoice,
    /// The largest p-value beyond a gap.
    pub gap: Option<f64>,
}

pub fn logarithm(score: f64) -> f64 {
    score.clamp(SCORE_RANGE.recip(), SCORE_RANGE).ln()
}

/// Each of the `scores` comes with the index of its reference. A reference needs none.
pub fn learn(
    scores: &[(f64, usize)],
    references: &[TailCurve],
    is_pivotal: bool,
    outliers: Outliers,
) -> Result<Learnt, Error> {
    let mut counts = vec![0_usize; references.len()];
    scores.iter().for_each(|score| counts[score.1] += 1);
    let commonest = (0..counts.len()).max_by_key(|&index| counts[index]).unwrap_or(0);
    let candidates = Candidates::new(&references[commonest], is_pivotal)?;
    let quantiles = |texture: Texture| {
        let of = |reference| Ok(Quantiles::new(&texture.times(reference)?));
        references.iter().map(of).collect::<Result<Vec<_>, Error>>()
    };
    let pooled_law = |quantiles: &[Quantiles]| {
        let pool = |&(score, index): &(f64, usize)| {
            quantiles[index].carry(logarithm(score), &quantiles[commonest])
        };
        let mut pooled: Vec<f64> = scores.iter().map(pool).collect();
        pooled.sort_unstable_by(|a, b| b.total_cmp(a));
        let (apart, gap) = match outliers {
            Outliers::Removed(least) => (0, least.map(logarithm)),
            Outliers::None => (0, None),
            Outliers::AtMost(most) => {
                let apart = beyond_gaps(&candidates, &untied(&pooled), most);
                // A tie is on one side of a gap.
                let apart = pooled.partition_point(|&score| score > pooled[apart]);
                (apart, pooled[..apart].last().copied())
            }
        };
        count(&candidates, &pooled[apart..], gap, matches!(outliers, Outliers::None))
            .map(|law| (law, gap))
    };
    let mut matched = quantiles(Texture::Constant)?;
    let (mut law, mut gap) = pooled_law(&matched)?;
    if references.len() > 1 && law.texture != Texture::Constant {
        matched = quantiles(law.texture)?;
        if counts[commonest] < scores.len() {
            (law, gap) = pooled_law(&matched)?;
        }
    }
    let own_law = |own: &Quantiles| {
        law.curve.moved(|score| matched[commonest].carry(score, own)).map(NullLaw::learnt)
    };
    Ok(Learnt {
        laws: matched.iter().map(own_law).collect::<Result<_, _>>()?,
        name: law.name,
        // Rounding on the way to a stratum and back must not put the nearest score inside.
        gap: gap.map(|gap| law.curve.tail_of_log(gap - 0.01)),
    })
}

/// A law's log-scores at [`MATCHED_TAILS`].
#[derive(PartialEq)]
struct Quantiles([f64; MATCHED_TAILS.len()]);

impl Quantiles {
    fn new(law: &TailCurve) -> Self {
        Self(MATCHED_TAILS.map(|p| law.ln_quantile(p)))
    }

    /// The log-score that has the same tail under `other`. Past both ends it is only shifted.
    #[inline]
    fn carry(&self, score: f64, other: &Self) -> f64 {
        if std::ptr::eq(self, other) {
            return score;
        }
        let next = self.0.partition_point(|&knot| knot < score);
        let (low, high) = (next.saturating_sub(1), next.min(self.0.len() - 1));
        let slope = (other.0[high] - other.0[low]) / (self.0[high] - self.0[low]);
        other.0[low] + (score - self.0[low]) * if low == high { 1.0 } else { slope }
    }
}
