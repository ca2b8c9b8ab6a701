//! Finds three sources with an array of nine sensors, through impulsive noise.

use std::f64::consts::PI;

use mest_inference::ces_models::linalg::{apply, inner_product, transpose};
use mest_inference::ces_models::{Complex64, Elliptical, Law, Scatter};
use mest_inference::{Estimator, Inference, Samples};
use mest_sim::trial_rng;

const SENSORS: usize = 9;
const SNAPSHOTS: usize = 90;
const DEGREES: [f64; 3] = [-25.0, 5.0, 30.0];

/// For sensors half a wavelength apart.
fn steering(degrees: f64) -> Vec<Complex64> {
    (0..SENSORS).map(|k| Complex64::cis(PI * degrees.to_radians().sin() * k as f64)).collect()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let draw = |law, dim, stream| {
        let mut values = vec![Complex64::ZERO; SNAPSHOTS * dim];
        Elliptical::new(law, Scatter::identity(dim))?.fill(&mut trial_rng(0, stream), &mut values);
        Ok::<_, mest_inference::ces_models::Error>(values)
    };
    let array = transpose(&DEGREES.map(steering).concat(), SENSORS);
    let echoes = apply(&array, &draw(Law::Gaussian, DEGREES.len(), 0)?, DEGREES.len());
    let noise = draw(Law::Student { nu: 1.0 }, SENSORS, 1)?;
    let snapshots = Vec::from_iter(echoes.iter().zip(&noise).map(|(echo, noise)| echo + noise));

    for estimator in [Estimator::tyler().zero_mean(), Estimator::scm().zero_mean()] {
        let fit = estimator.fit(&Samples::new(&snapshots, SENSORS)?)?;
        let sources = Inference::new(&estimator, &fit)?.count_sources()?;
        // MUSIC: a source's steering vector lies in the span of the leading eigenvectors.
        let vectors = fit.ellipsoid().eigen()?.vectors;
        let within = |degrees: f64| -> f64 {
            let leading = vectors.chunks(SENSORS).take(sources);
            leading.map(|vector| inner_product(vector, &steering(degrees)).norm_sqr()).sum()
        };
        let grid = (-900..=900).map(|tenths| f64::from(tenths) / 10.0);
        let is_peak = |&at: &f64| within(at) > within(at - 0.1).max(within(at + 0.1));
        let mut peaks = Vec::from_iter(grid.filter(is_peak));
        peaks.sort_by(|&a, &b| within(b).total_cmp(&within(a)));
        peaks.truncate(sources);
        println!("{}: {sources} sources, at {peaks:?} degrees", estimator.method);
    }
    println!("The truth: {DEGREES:?}");
    Ok(())
}
