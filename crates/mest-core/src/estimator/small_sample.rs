//! MCD's factor for few samples.
//!
//! On a small table the best subset is flatter than the law, so reweighting rejects clean samples and
//! the variances come out low. The factor brings their mean back to the truth on Gaussian data. Its
//! logarithm is a polynomial that `tools/mcd_factor.py` fits to simulations of this search.

use ces_models::Field;

/// Each term's coefficient, and its powers of the variables in [`mcd_factor`]. Every term has the
/// first two, so the factor tends to 1 as K or m grows.
const TERMS: [(f64, [i32; 5]); 14] = [
    (0.4202, [1, 1, 0, 0, 0]),
    (0.8085, [1, 1, 1, 0, 0]),
    (0.1986, [1, 1, 1, 1, 0]),
    (-1.0514, [1, 2, 0, 0, 0]),
    (-0.7132, [1, 2, 1, 0, 0]),
    (-0.4946, [1, 2, 2, 0, 1]),
    (0.4856, [1, 3, 0, 0, 0]),
    (0.5155, [1, 3, 2, 0, 1]),
    (1.113, [2, 3, 1, 0, 0]),
    (-0.0597, [2, 4, 0, 0, 1]),
    (-0.9939, [2, 4, 2, 0, 0]),
    (-0.3511, [4, 1, 0, 0, 0]),
    (0.8316, [4, 3, 2, 0, 0]),
    (-0.501, [4, 4, 0, 0, 0]),
];

/// Few variables are as crowded as if they had this many more real ones.
const CROWDING_OFFSET: f64 = 12.0;

/// For `k` samples of `m` variables, with `subset` of them in the raw estimate.
pub fn mcd_factor(field: Field, m: f64, k: f64, subset: f64, located: bool) -> f64 {
    let (parts, located) = (field.parts() as f64, f64::from(located));
    let bessel = k / (k - located);
    if subset >= k {
        return bessel;
    }
    let crowding = (m + CROWDING_OFFSET / parts) / (subset + CROWDING_OFFSET / parts);
    let variables = [crowding, m.sqrt().recip(), 2.0 * (1.0 - subset / k), located, parts - 1.0];
    let term = |&(coefficient, powers): &(f64, [i32; 5])| {
        coefficient * variables.iter().zip(powers).map(|(x, power)| x.powi(power)).product::<f64>()
    };
    bessel * TERMS.iter().map(term).sum::<f64>().exp()
}
