//! One law for scores whose references differ, as those of large and small windows do.
//!
//! Scores are carried to the commonest stratum's scale by matching quantiles, the law is learnt
//! there, and it is carried back. Which quantiles match depends on the texture, so a first pass
//! finds that.

use super::candidates::{Candidates, Texture};
use super::counted::{CountedLaw, count};
use super::gap::{beyond_gaps, is_made_by_steps, is_made_by_ties, past_the_tail, untied};
use crate::law::quantiles::Quantiles;
use crate::{Error, LawChoice, NullLaw, TailCurve};

/// Scores are held within this factor of 1, so that zero and infinity have a logarithm.
const SCORE_RANGE: f64 = 1e100;

/// What is known of outliers among the scores.
#[derive(Clone, Copy)]
pub enum Outliers {
    /// Up to this many may lie beyond a gap.
    AtMost(usize),
    /// The same for squared distances of rounded values, where a step has this squared length.
    Stepped { most: usize, step: f64 },
    /// The same in an image, where only a gap that no score lies in, and that spans `least_gap`, counts.
    /// Its large scores come in patches of so many pixels.
    InImage { most: usize, least_gap: f64, patch: f64 },
    /// As the first, among held-out scores, of which the others stand for the clean ones to come.
    OnlyBeyondGap(usize),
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
        law_of_logs(&candidates, scores.iter().map(pool).collect(), outliers)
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

/// The law of log-scores that have one reference, and the least of those beyond a gap.
pub fn law_of_logs(
    candidates: &Candidates,
    mut scores: Vec<f64>,
    outliers: Outliers,
) -> Result<(CountedLaw, Option<f64>), Error> {
    scores.sort_unstable_by(|a, b| b.total_cmp(a));
    let (apart, gap) = match outliers {
        Outliers::Removed(least) => (0, least.map(logarithm)),
        Outliers::AtMost(most) | Outliers::OnlyBeyondGap(most) | Outliers::Stepped { most, .. }
            if !scores.is_empty() =>
        {
            let apart = beyond_gaps(candidates, &untied(&scores), most);
            // A tie is on one side of a gap.
            let apart = scores.partition_point(|&score| score > scores[apart]);
            let is_stepped = matches!(outliers, Outliers::Stepped { step, .. } if is_made_by_steps(&scores, apart, step));
            let apart = if is_stepped || is_made_by_ties(candidates, &scores, apart, most) {
                0
            } else {
                apart
            };
            (apart, scores[..apart].last().copied())
        }
        Outliers::InImage { most, least_gap, .. } => {
            let most = most.min(scores.len().saturating_sub(1) / 2);
            let apart = past_the_tail(candidates, &untied(&scores), most, least_gap.ln());
            let apart = scores.partition_point(|&score| score > scores[apart]);
            (apart, scores[..apart].last().copied())
        }
        Outliers::AtMost(_)
        | Outliers::OnlyBeyondGap(_)
        | Outliers::Stepped { .. }
        | Outliers::None => (0, None),
    };
    let are_clean = matches!(outliers, Outliers::None | Outliers::OnlyBeyondGap(_));
    let patch = if let Outliers::InImage { patch, .. } = outliers { patch } else { 1.0 };
    Ok((count(candidates, &scores[apart..], gap, are_clean, patch)?, gap))
}
