//! Laws for many sample sizes, as windows have beside borders and masks.

use crate::{Error, NullLaw, Setting, TailCurve};

/// Laws for many K are interpolated between sizes whose excess over m is at most this ratio apart.
const ANCHOR_RATIO: f64 = 1.4;

/// Any statistic's law for each of many K: `find` gives a few, and the others are interpolated.
///
/// # Errors
/// If `find` fails, or one of the sizes is too small for the estimator.
pub fn across_sizes(
    setting: &Setting,
    sizes: &[usize],
    find: impl Fn(&Setting) -> Result<NullLaw, Error>,
) -> Result<Vec<NullLaw>, Error> {
    let law = |samples| find(&setting.with_samples(samples)?);
    let pole = setting.estimator.fewest_samples(setting.dim()) as f64 - 1.0;
    let mut ascending = sizes.to_vec();
    ascending.sort_unstable();
    let mut anchors: Vec<usize> = ascending.first().copied().into_iter().collect();
    for pair in ascending.windows(2) {
        let last = anchors[anchors.len() - 1];
        if pair[0] > last && pair[1] as f64 - pole > ANCHOR_RATIO * (last as f64 - pole) {
            anchors.push(pair[0]);
        }
        if pair[1] as f64 - pole > ANCHOR_RATIO * (anchors[anchors.len() - 1] as f64 - pole) {
            anchors.push(pair[1]);
        }
    }
    anchors.extend(ascending.last().filter(|&largest| anchors.last() != Some(largest)));
    let laws = anchors.iter().map(|&samples| law(samples)).collect::<Result<Vec<_>, _>>()?;
    let interpolate = |&samples: &usize| match anchors.binary_search(&samples) {
        Ok(anchor) => Ok(laws[anchor].clone()),
        Err(next) => {
            let (Some(below), Some(above)) = (laws[next - 1].curve(), laws[next].curve()) else {
                return law(samples);
            };
            let [at, low, high] = [samples, anchors[next - 1], anchors[next]]
                .map(|size| (size as f64 - pole).recip());
            let share = (at - low) / (high - low);
            TailCurve::blend(&[(1.0 - share, below), (share, above)]).map(NullLaw::simulated)
        }
    };
    sizes.iter().map(interpolate).collect()
}
