//! Fits a thousand windows of heavy-tailed complex clutter in one call.

use ces_models::rand::SeedableRng;
use ces_models::rand::rngs::ChaCha8Rng;
use ces_models::{Elliptical, Law};
use mest_core::{Complex64, Control, Estimator, Scatter, Stack, Structure, TylerScale};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (windows, cells, pulses) = (1000, 24, 8);
    let clutter = Elliptical::new(
        Law::K { nu: 0.5 },
        Scatter::toeplitz(pulses, Complex64::from_polar(0.9, 0.3))?,
    )?;
    let mut values = vec![Complex64::ZERO; windows * cells * pulses];
    clutter.fill(&mut ChaCha8Rng::seed_from_u64(1), &mut values);

    let estimator = Estimator::tyler()
        .zero_mean()
        .with_structure(Structure::Persymmetric)
        .with_tyler_scale(TylerScale::Trace);
    let lags = estimator.map_batch(
        &Stack::new(&values, cells, pulses)?,
        &Control::default(),
        |_, (), fit| fit.map(|fit| fit.scatter()[(0, 1)]),
    )?;
    let mean = lags.into_iter().sum::<Result<Complex64, _>>()? / windows as f64;
    println!(
        "pulse-to-pulse correlation: {:.3}, true {:.3}",
        mean,
        clutter.scatter().matrix()[(0, 1)]
    );
    Ok(())
}
