//! Special functions, a root finder and a quadrature.
//!
//! Nothing here panics: an argument outside a function's domain gives NaN. Tails are computed
//! directly, never as one minus the other side, so they keep their relative accuracy. The tests
//! hold tails and quantiles to a relative 1e-10 of mpmath's, for probabilities down to 1e-14.

mod beta;
mod gamma;
mod quadrature;
mod roots;

pub use beta::{
    beta_lower_tail, beta_prime_lower_tail, beta_prime_upper_quantile, beta_prime_upper_tail,
    beta_upper_quantile, beta_upper_tail, ln_beta,
};
pub use gamma::{
    digamma, gamma_lower_tail, gamma_upper_quantile, gamma_upper_tail, ln_gamma, trigamma,
};
pub use quadrature::{PANEL_NODES, integrate, integrate_by_panel, integrate_several};
pub use roots::{find_positive_root, find_root};

pub(crate) use beta::{beta_ln_peak, beta_prime_tails};
pub(crate) use gamma::{gamma_ln_peak, gamma_tails};
pub(crate) use roots::{Tails, upper_quantile};
