//! Finds a moving target in spiky sea clutter, with a bank of Doppler filters along range.

use ces_models::rand::{SeedableRng, rngs::ChaCha8Rng};
use ces_models::{Complex64, Elliptical, Law, Scatter};
use mest_core::{Control, Estimator, Samples};
use mest_detect::{
    Detector, Scene, Steering, Window, detections, doppler_frequencies, doppler_steering,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (cells, pulses, pfa) = (2000, 8, 1e-4);
    let mut echoes = vec![Complex64::ZERO; cells * pulses];
    let clutter = Elliptical::new(Law::K { nu: 0.5 }, Scatter::toeplitz(pulses, 0.9.into())?)?;
    clutter.fill(&mut ChaCha8Rng::seed_from_u64(1), &mut echoes);
    for (echo, target) in echoes[700 * pulses..].iter_mut().zip(doppler_steering(pulses, &[0.25])) {
        *echo += target;
    }

    let frequencies = doppler_frequencies(16);
    let detector = Detector::new(Estimator::tyler().zero_mean())
        .with_window(Window::line(37, 5))
        .with_target(Steering::in_bins(16).target(pulses)?)
        .with_pfa(pfa);
    let scan =
        detector.scan(&Scene::new(Samples::new(&echoes, pulses)?, 1)?, &Control::default())?;
    for cell in detections(&scan.p_value, pfa)? {
        let frequency = frequencies[usize::from(scan.scores.signature[cell])];
        println!("cell {cell}: {frequency} cycles a pulse, p = {:.1e}", scan.p_value[cell]);
    }
    Ok(())
}
