//! Some rows that stand for many, and the number that weighted rows stand for.

/// The golden ratio's bits, whose multiples follow no period.
pub const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
/// A row is light below this share of the typical weight. It keeps the rate and the fit's precision on uniform,
/// log-normal and fading weights, also with stale rows and with skewed, discrete or split data.
const LIGHT: f64 = 0.25;

/// A number that no period of an image or a series follows, for picking one row from a `run`.
pub fn aperiodic(run: usize) -> usize {
    ((run as u64).wrapping_mul(GOLDEN) >> 32) as usize
}

/// At most `most` of `count` rows, in ascending order: one from each of equal runs.
pub fn spread_rows(count: usize, most: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
    let taken = count.min(most);
    (0..taken).map(move |run| {
        if taken == count {
            return run;
        }
        let (start, end) = (run * count / taken, (run + 1) * count / taken);
        start + aperiodic(run) % (end - start)
    })
}

/// At most `most` rows that stand for all, in ascending order, each with the weight that it then needs.
///
/// Light rows are drawn in proportion to their weights, and the others are all kept. So a few heavy rows are
/// not missed, and many light ones do not outnumber them.
pub fn spread_by_weight(weights: &[f64], most: usize) -> (Vec<usize>, Vec<f64>) {
    let used = Vec::from_iter((0..weights.len()).filter(|&row| weights[row] > 0.0));
    if used.iter().all(|&row| weights[row] == weights[used[0]]) {
        return spread_rows(used.len(), most).map(|at| (used[at], weights[used[at]])).unzip();
    }
    let total: f64 = weights.iter().sum();
    // A geometric mean by weight, which neither many light rows nor a few heavy ones move far.
    let ln_typical: f64 = used.iter().map(|&row| weights[row] / total * weights[row].ln()).sum();
    let light = LIGHT * ln_typical.exp();
    let least = if used.len() > most { light.max(total / most as f64) } else { light };
    // An offset of zero would draw the first row, however light.
    let mut drawing = Drawing::new(|run| aperiodic(run + 1) as f64 / 2_f64.powi(32));
    let kept = |row: usize| match weights[row] {
        heavy if heavy >= least => (row, heavy),
        light => (row, least * drawing.count(light / least) as f64),
    };
    // Only rounding could give more than `most`.
    used.into_iter().map(kept).filter(|own| own.1 > 0.0).take(most).unzip()
}

/// How often each row is drawn, in proportion to its weight. There are as many draws as the rows are worth.
pub fn draws_by_weight(weights: &[f64]) -> Vec<u32> {
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let shares = weights.iter().map(|weight| weight / largest);
    let scale = equivalent_size(weights) as f64 / shares.clone().sum::<f64>();
    let mut drawing = Drawing::new(|_| 0.5);
    shares.map(|share| drawing.count(share * scale) as u32).collect()
}

/// Systematic sampling: each unit of a running total has one draw, at its `offset`.
struct Drawing {
    offset: fn(usize) -> f64,
    passed: f64,
    drawn: usize,
}

impl Drawing {
    fn new(offset: fn(usize) -> f64) -> Self {
        Self { offset, passed: 0.0, drawn: 0 }
    }

    /// The draws in the next stretch of this `length`.
    fn count(&mut self, length: f64) -> usize {
        self.passed += length;
        let unit = self.passed as usize;
        let drawn = unit + usize::from(self.passed.fract() > (self.offset)(unit));
        drawn - std::mem::replace(&mut self.drawn, drawn)
    }
}

/// Kish's number of equal weights that give a mean as steady as these do.
pub fn equivalent_size(weights: &[f64]) -> usize {
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let shares = weights.iter().map(|weight| weight / largest);
    let sum: f64 = shares.clone().sum();
    (sum * sum / shares.map(|share| share * share).sum::<f64>()).round() as usize
}

#[cfg(test)]
mod tests {
    use super::{draws_by_weight, spread_by_weight};

    #[test]
    fn heavy_rows_are_kept_and_light_ones_keep_their_total() {
        let weights = [vec![1e-3; 100_000], vec![1.0; 300]].concat();
        for most in [500, usize::MAX] {
            let (rows, needed) = spread_by_weight(&weights, most);
            let light = rows.partition_point(|&row| row < 100_000);
            assert_eq!(needed[light..], weights[100_000..]);
            assert!(rows.len() <= most && light < 100_000 / 40);
            assert!((needed[..light].iter().sum::<f64>() - 100.0).abs() <= needed[0]);
        }
    }

    #[test]
    fn rows_are_drawn_in_proportion() {
        assert_eq!(draws_by_weight(&[0.1, 0.0, 0.1, 0.1]), [1, 0, 1, 1]);
        // These are worth 3 rows, and the last has just over half of the weight.
        assert_eq!(draws_by_weight(&[1.0, 1.0, 1.0, 1.0, 4.1]), [0, 1, 0, 0, 2]);
    }
}
