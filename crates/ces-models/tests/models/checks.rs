use ces_models::rand::SeedableRng;
use ces_models::rand::rngs::ChaCha8Rng;

pub fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

#[track_caller]
pub fn assert_close(ours: f64, theirs: f64, relative: f64, context: impl std::fmt::Debug) {
    assert!(
        (ours - theirs).abs() <= relative * theirs.abs(),
        "{ours:e} against {theirs:e}: {context:?}"
    );
}

pub fn rows(csv: &str) -> impl Iterator<Item = Vec<&str>> {
    csv.lines().skip(1).map(|line| line.split(',').collect())
}

/// Kolmogorov and Smirnov's test of values that should be uniform, at the level 1e-4.
#[track_caller]
pub fn assert_uniform(values: impl IntoIterator<Item = f64>, context: impl std::fmt::Debug) {
    let mut values: Vec<f64> = values.into_iter().collect();
    assert!(values.iter().all(|value| (0.0..=1.0).contains(value)), "{context:?}");
    values.sort_by(f64::total_cmp);
    let n = values.len() as f64;
    let gap = values
        .iter()
        .zip(0..)
        .map(|(value, i)| (value - (f64::from(i) + 0.5) / n).abs())
        .fold(0.0, f64::max);
    assert!(gap * n.sqrt() < 2.23, "statistic {}: {context:?}", gap * n.sqrt());
}

/// Checks a mean to 4.5 of its standard errors.
#[track_caller]
pub fn assert_mean(
    values: impl IntoIterator<Item = f64>,
    expected: f64,
    context: impl std::fmt::Debug,
) {
    let sums = |(n, sum, squares): (f64, f64, f64), x: f64| (n + 1.0, sum + x, squares + x * x);
    let (n, sum, squares) =
        values.into_iter().map(|value| value - expected).fold((0.0, 0.0, 0.0), sums);
    assert!(
        sum.abs() <= 4.5 * (squares - sum * sum / n).sqrt() + 1e-12 * n,
        "off by {}: {context:?}",
        sum / n
    );
}
