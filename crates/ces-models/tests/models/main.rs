//! Tests against mpmath, closed forms and seeded goodness-of-fit statistics.

mod checks;
mod distributions;
mod linalg;
mod radial;
mod scatter;
mod special;
