//! Radar clutter with a log-normal texture, and the thresholds that it needs.

use ces_models::rand::{Rng, RngExt};
use ces_models::{Error, Field, Law, PositiveLaw, Radial};

#[derive(Debug)]
struct LogNormal {
    deviation: f64,
}

impl PositiveLaw for LogNormal {
    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        (self.deviation * rng.sample::<f64, _>(rand_distr::StandardNormal)).exp()
    }

    fn ln_density(&self, x: f64) -> f64 {
        -0.5 * (x.ln() / self.deviation).powi(2)
            - (x * self.deviation * std::f64::consts::TAU.sqrt()).ln()
    }
}

fn main() -> Result<(), Error> {
    let clutter = Radial::from_texture(LogNormal { deviation: 0.8 }, Field::Complex, 8)?;
    let gaussian = Radial::new(Law::Gaussian, Field::Complex, 8)?;
    for rate in [1e-2, 1e-4, 1e-6] {
        let (needed, assumed) = (clutter.upper_quantile(rate), gaussian.upper_quantile(rate));
        println!(
            "false alarms {rate:e}: threshold {needed:.1}, against {assumed:.1} for Gaussian clutter"
        );
    }
    Ok(())
}
