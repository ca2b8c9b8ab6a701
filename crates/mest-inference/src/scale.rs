//! K times the variance of the logarithm of a scatter's size, where no fixed weight gives it.

use ces_models::Field;
use ces_models::special::{digamma, trigamma};

use crate::rows::{Row, mean};

/// Hall and Sheather's bandwidth for a 95% interval of a median, in units of K^(−1/3).
const BANDWIDTH: f64 = 0.97;
/// A wider one takes in so much of the density's flanks that it overstates the variance by a tenth.
const WIDEST_BAND: f64 = 0.2;
/// Past this the variance no longer changes with ν, and its terms cancel to rounding.
const LARGEST_NU: f64 = 200.0;

/// For Tyler's median scale: 1/(4g²), where g is the density of ln t at its median.
pub fn of_median(rows: &[Row], samples: f64) -> f64 {
    let mut sorted = Vec::from_iter(rows.iter().filter(|row| row.distance > 0.0));
    sorted.sort_unstable_by(|a, b| a.distance.total_cmp(&b.distance));
    let quantile = |level: f64| {
        let mut passed = 0.0;
        let found = sorted.iter().find(|row| {
            passed += row.share;
            passed >= level
        });
        found.or(sorted.last()).map_or(f64::NAN, |row| row.distance.ln())
    };
    let reach = (BANDWIDTH / samples.cbrt()).min(WIDEST_BAND);
    ((quantile(0.5 + reach) - quantile(0.5 - reach)) / (4.0 * reach)).powi(2)
}

/// For Student's estimator, whose size moves with its estimate of ν: the sandwich variance of the
/// two likelihood equations. The size is a curved function of ν, which adds a term of second order.
pub fn with_nu(rows: &[Row], samples: f64, field: Field, dim: usize, nu: f64) -> f64 {
    let (h, s) = (dim as f64 / field.r(), 0.5 * nu.min(LARGEST_NU));
    // Both equations are functions of this, which follows Beta(h, s) under Student's law.
    let beta = |row: &Row| row.distance / (row.distance + field.r() * s);
    let of_size = |row: &Row| (h + s) * beta(row) - h;
    let expected = digamma(h + s) - digamma(s);
    let of_nu = |row: &Row| expected - (row.distance / (field.r() * s)).ln_1p();
    let (first, bend) =
        (mean(rows, beta), (h + s) * mean(rows, |row| beta(row) * (1.0 - beta(row))));
    // Their derivatives by the logarithm of the size, and by s.
    let [[a, b], [c, d]] =
        [[-bend, first - bend / s], [first, trigamma(h + s) - trigamma(s) + first / s]];
    let influence = |row: &Row| (b * of_nu(row) - d * of_size(row)) / (a * d - b * c);
    let centre = mean(rows, influence);
    let variance = mean(rows, |row| (influence(row) - centre).powi(2));
    variance * (1.0 + variance / samples)
}
