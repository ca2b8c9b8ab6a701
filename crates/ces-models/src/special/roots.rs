//! Roots of functions of one variable.

/// Enough for bisection to cross the whole range of `f64`.
const MAX_STEPS: usize = 2200;

/// A root of `f` between `low` and `high`, to the relative `tolerance`, by Chandrupatla's method.
///
/// `None` if `f` has the same sign at both ends, or returns NaN. It may return an infinity.
pub fn find_root(
    mut f: impl FnMut(f64) -> f64,
    low: f64,
    high: f64,
    tolerance: f64,
) -> Option<f64> {
    let ends = [(low, f(low)), (high, f(high))];
    narrow(&mut f, ends, tolerance)
}

/// The root of a monotonic `f` on (0, ∞), searched outwards from `guess` by growing factors.
///
/// `None` if `f` keeps its sign from 1e-300 to 1e300, or returns NaN.
pub fn find_positive_root(
    mut f: impl FnMut(f64) -> f64,
    guess: f64,
    tolerance: f64,
) -> Option<f64> {
    let start = (guess, f(guess));
    let mut ends = [start; 2];
    let mut factor = 1.25_f64;
    while factor.is_finite() {
        // The side that is nearer to zero goes first, and usually ends the search.
        let nearer = usize::from(ends[1].1.abs() <= ends[0].1.abs());
        for side in [nearer, 1 - nearer] {
            let inner = ends[side];
            let x = (inner.0 * [factor.recip(), factor][side]).clamp(1e-300, 1e300);
            ends[side] = (x, f(x));
            if inner.1 == 0.0 || inner.1.signum() != ends[side].1.signum() {
                return narrow(&mut f, [inner, ends[side]], tolerance);
            }
        }
        factor *= factor;
    }
    None
}

fn narrow(f: &mut dyn FnMut(f64) -> f64, ends: [(f64, f64); 2], tolerance: f64) -> Option<f64> {
    // `a` is the newest point, `b` the other end of the bracket, and `c` the point last dropped.
    let [(mut a, mut fa), (mut b, mut fb)] = ends;
    let (mut c, mut fc) = (f64::NAN, f64::NAN);
    for _ in 0..MAX_STEPS {
        let (best, smallest) = if fa.abs() < fb.abs() { (a, fa) } else { (b, fb) };
        if smallest == 0.0 {
            return Some(best);
        }
        if fa.is_nan() || fb.is_nan() || fa.signum() == fb.signum() {
            return None;
        }
        let margin = (0.5 * tolerance.max(4.0 * f64::EPSILON) * best.abs() + f64::MIN_POSITIVE)
            / (b - a).abs();
        if margin.is_nan() || margin >= 0.5 {
            return Some(best).filter(|root| root.is_finite());
        }
        let (position, height) = ((a - b) / (c - b), (fa - fb) / (fc - fb));
        let step = if height * height < position && (1.0 - height).powi(2) < 1.0 - position {
            fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
        } else {
            0.5
        };
        let x = a + step.clamp(margin, 1.0 - margin) * (b - a);
        let fx = f(x);
        if fx.signum() == fa.signum() {
            (c, fc) = (a, fa);
        } else {
            (c, fc, b, fb) = (b, fb, a, fa);
        }
        (a, fa) = (x, fx);
    }
    None
}

/// A positive law at one point x.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tails {
    pub lower: f64,
    pub upper: f64,
    /// The density of ln X, which is the slope of `lower` against ln x.
    pub slope: f64,
}

/// The x whose upper tail is `p`, by safeguarded Newton steps on the smaller tail, in log–log scale.
pub(crate) fn upper_quantile(
    p: f64,
    guess: impl FnOnce() -> f64,
    tails: impl Fn(f64) -> Tails,
) -> f64 {
    if p == 0.0 || p == 1.0 {
        return if p == 0.0 { f64::INFINITY } else { 0.0 };
    }
    if !(0.0..1.0).contains(&p) {
        return f64::NAN;
    }
    let (mut low, mut high) = (0.0, f64::INFINITY);
    let mut x = guess().clamp(1e-300, 1e300);
    let mut reach = 1.0_f64;
    for _ in 0..MAX_STEPS {
        let Tails { lower, upper, slope } = tails(x);
        let (shortfall, tail) =
            if p <= 0.5 { ((upper / p).ln(), upper) } else { (((1.0 - p) / lower).ln(), lower) };
        let step = shortfall * tail / slope;
        if shortfall.is_nan() || shortfall.abs() < 1e-8 {
            return x * step.exp();
        }
        *(if shortfall > 0.0 { &mut low } else { &mut high }) = x;
        let bounded = if step.abs() < reach { step } else { reach.copysign(shortfall) };
        reach *= 2.0;
        x = (x * bounded.exp()).clamp(f64::MIN_POSITIVE, f64::MAX);
        if x <= low || x >= high {
            x = low.sqrt() * high.sqrt();
        }
        if x <= low || x >= high {
            break;
        }
    }
    x
}
