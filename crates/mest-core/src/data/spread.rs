//! Some rows that stand for many, and the number that weighted rows stand for.

/// The golden ratio's bits, whose multiples follow no period.
pub const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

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

/// At most `most` of the rows that have weight, in ascending order, each with the weight that it then needs.
/// Rows of unequal weights are drawn in proportion, so that a few heavy ones are not missed.
pub fn spread_by_weight(weights: &[f64], most: usize) -> (Vec<usize>, Vec<f64>) {
    let used = Vec::from_iter((0..weights.len()).filter(|&row| weights[row] > 0.0));
    if used.len() <= most || used.iter().all(|&row| weights[row] == weights[used[0]]) {
        return spread_rows(used.len(), most).map(|at| (used[at], weights[used[at]])).unzip();
    }
    let (step, mut passed) = (weights.iter().sum::<f64>() / most as f64, 0.0);
    let point = |run: usize| step * (run as f64 + aperiodic(run) as f64 / 2_f64.powi(32));
    let mut points = (0..most).map(point).peekable();
    let drawn = |row: usize| {
        passed += weights[row];
        let draws = std::iter::from_fn(|| points.next_if(|&point| point < passed)).count();
        (draws > 0).then_some((row, draws as f64))
    };
    used.into_iter().filter_map(drawn).unzip()
}

/// Kish's number of equal weights that give a mean as steady as these do.
pub fn equivalent_size(weights: &[f64]) -> usize {
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let shares = weights.iter().map(|weight| weight / largest);
    let sum: f64 = shares.clone().sum();
    (sum * sum / shares.map(|share| share * share).sum::<f64>()).round() as usize
}
