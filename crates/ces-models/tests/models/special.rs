use std::f64::consts::PI;

use ces_models::special::*;

use crate::checks::{assert_close, rows};

#[test]
fn tails_and_quantiles_match_mpmath() {
    for row in rows(include_str!("tails.csv")) {
        let [a, b, x, p] = [1, 2, 3, 4].map(|at| row[at].parse().unwrap_or(f64::NAN));
        let (lower, upper, quantile) = match row[0] {
            "gamma" => (gamma_lower_tail(a, x), gamma_upper_tail(a, x), gamma_upper_quantile(a, p)),
            "beta" => {
                (beta_lower_tail(a, b, x), beta_upper_tail(a, b, x), beta_upper_quantile(a, b, p))
            }
            _ => (
                beta_prime_lower_tail(a, b, x),
                beta_prime_upper_tail(a, b, x),
                beta_prime_upper_quantile(a, b, p),
            ),
        };
        // Near 1, the rounding of p itself limits what can be recovered from it.
        let rounding = f64::EPSILON / (1.0 - p);
        assert_close(upper, p, 1e-10, &row);
        assert_close(lower, 1.0 - p, 1e-10 + rounding, &row);
        assert_close(quantile, x, 1e-10 + rounding / a.min(1.0), &row);
    }
}

#[test]
fn gamma_derivatives_match_closed_forms() {
    assert_close(trigamma(1.0), PI * PI / 6.0, 1e-14, ());
    assert_close(trigamma(0.5), PI * PI / 2.0, 1e-14, ());
    assert_close(trigamma(40.0) - trigamma(41.0), 1.0 / 1600.0, 1e-13, ());
    assert_close(digamma(1.0) - digamma(0.5), 4f64.ln(), 1e-13, ());
    assert_close(ln_beta(2.0, 1e12), -(1e12f64.ln() + (1e12f64 + 1.0).ln()), 1e-14, ());
}

#[test]
fn extreme_arguments_give_limits_or_nan() {
    assert_eq!((gamma_upper_tail(2.0, 0.0), gamma_upper_tail(2.0, f64::INFINITY)), (1.0, 0.0));
    assert_eq!(
        (beta_prime_upper_tail(2.0, 3.0, -1.0), beta_prime_upper_tail(2.0, 3.0, f64::INFINITY)),
        (1.0, 0.0)
    );
    assert_eq!(
        (gamma_upper_quantile(2.0, 0.0), gamma_upper_quantile(2.0, 1.0)),
        (f64::INFINITY, 0.0)
    );
    assert_close(gamma_upper_quantile(1.0, 1e-300), 300.0 * 10f64.ln(), 1e-13, ());
    assert_close(gamma_upper_tail(1e200, 1e200), 0.5, 1e-12, ());
    for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        let results = [
            gamma_upper_tail(bad, 1.0),
            gamma_upper_quantile(bad, 0.5),
            beta_upper_tail(bad, 1.0, 0.5),
            beta_upper_quantile(1.0, bad, 0.5),
            gamma_upper_quantile(1.0, bad - 1.0),
        ];
        assert!(results.iter().all(|result| result.is_nan()), "{bad}: {results:?}");
    }
}

#[test]
fn roots_are_found_to_a_relative_tolerance() {
    for root in [1e-200, 1e-9, 1.0, 3.0, 1e150] {
        assert_close(
            find_positive_root(|x| (root / x).ln().atan(), 1.0, 1e-13).unwrap(),
            root,
            1e-12,
            (),
        );
        assert_close(
            find_root(|x| (x / root).powi(3) - 1.0, 0.0, 7.0 * root, 1e-13).unwrap(),
            root,
            1e-12,
            (),
        );
    }
    assert_eq!(find_root(|x| x * x + 1.0, -1.0, 1.0, 1e-9), None);
    assert_eq!(find_positive_root(|x| x + 1.0, 1.0, 1e-9), None);
    assert_eq!(find_positive_root(|_| f64::NAN, 1.0, 1e-9), None);
}

#[test]
fn quadrature_adapts_and_reports_failure() {
    let [polynomial, root] =
        integrate_several(|x| [x.powi(30), x.sqrt()], &[0.0, 1.0], 1e-12).unwrap();
    assert_close(polynomial, 1.0 / 31.0, 1e-14, ());
    assert_close(root, 2.0 / 3.0, 1e-12, ());
    assert_eq!(integrate(f64::recip, &[0.0, 1.0], 1e-10), None);
}
