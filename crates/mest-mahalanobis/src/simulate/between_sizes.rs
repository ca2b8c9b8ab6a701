//! Laws for many sample sizes, as windows have beside borders and masks.

use crate::{Error, NullLaw, TailCurve};

/// Laws for many K are interpolated between sizes whose excess over m is at most this ratio apart.
const ANCHOR_RATIO: f64 = 1.4;

/// Any statistic's law for each of many ascending K: `law` gives a few, and the others are interpolated.
pub fn across_sizes(
    sizes: &[u32],
    fewest_samples: usize,
    law: impl Fn(usize) -> Result<NullLaw, Error>,
) -> Result<Vec<NullLaw>, Error> {
    let pole = fewest_samples as f64 - 1.0;
    let ascending: Vec<usize> = sizes.iter().map(|&size| size as usize).collect();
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
    ascending.iter().map(interpolate).collect()
}
