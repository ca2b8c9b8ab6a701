//! The efficiency of a weight of your own, and the standard error that it gives a correlation.

use mest_theory::{Coefficients, Field, Radial, Scatter, Weight};

/// ψ rises smoothly to twice the dimension.
#[derive(Debug)]
struct Saturating {
    dim: f64,
}

impl Weight for Saturating {
    fn weight(&self, t: f64) -> f64 {
        2.0 * self.dim / t.hypot(2.0 * self.dim)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (dim, samples) = (4, 500.0);
    let scatter = Scatter::toeplitz(dim, 0.6)?;
    let correlation = |scatter: &Scatter<f64>| {
        let m = scatter.matrix();
        m[(0, 1)] / (m[(0, 0)] * m[(1, 1)]).sqrt()
    };
    for law in ["gaussian", "student:3", "k:0.5"] {
        let radial = Radial::new(law.parse()?, Field::Real, dim)?;
        let theory = Coefficients::integrate(&Saturating { dim: dim as f64 }, &radial)?;
        let error = (theory.about_truth(&scatter).variance_of(correlation)? / samples).sqrt();
        println!("{law}: efficiency {:.3}, correlation 0.6 ± {error:.4}", theory.efficiency());
    }
    Ok(())
}
