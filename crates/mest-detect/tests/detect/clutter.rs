//! Simulated scenes, and checks of the rates in them.

use ces_models::{Elliptical, Law, Scalar, Scatter};
use mest_core::{Control, Samples};
use mest_detect::{Detector, Scan, Scene};
use mest_sim::trial_rng;
use rand::RngExt;

#[derive(Clone)]
pub struct Cube<T> {
    pub values: Vec<T>,
    pub shape: [usize; 2],
    pub bands: usize,
    pub has_data: Vec<bool>,
}

impl<T: Scalar> Cube<T> {
    /// Independent pixels around zero, whose bands are correlated.
    pub fn new(law: Law, shape: [usize; 2], bands: usize, seed: u64) -> Self {
        let pixels = shape[0] * shape[1];
        let mut values = vec![T::default(); pixels * bands];
        let scatter = Scatter::toeplitz(bands, T::from_parts(0.8, 0.3)).unwrap();
        Elliptical::new(law, scatter).unwrap().fill(&mut trial_rng(seed, 0), &mut values);
        Self { values, shape, bands, has_data: vec![true; pixels] }
    }

    pub fn shifted(mut self, offset: f64) -> Self {
        self.values.iter_mut().for_each(|value| *value += T::from(offset));
        self
    }

    pub fn masked(mut self, share: f64) -> Self {
        let mut rng = trial_rng(99, 1);
        self.has_data.fill_with(|| !rng.random_bool(share));
        self
    }

    pub fn pixel(&mut self, index: usize) -> &mut [T] {
        &mut self.values[index * self.bands..][..self.bands]
    }

    pub fn rows(&self, rows: std::ops::Range<usize>) -> Scene<'_, T> {
        let (start, end) = (rows.start * self.shape[1], rows.end * self.shape[1]);
        let pixels = Samples::new(&self.values[start * self.bands..end * self.bands], self.bands);
        Scene::new(pixels.unwrap(), self.shape[1])
            .unwrap()
            .with_mask(&self.has_data[start..end])
            .unwrap()
    }

    pub fn scene(&self) -> Scene<'_, T> {
        self.rows(0..self.shape[0])
    }

    pub fn scan(&self, detector: &Detector<T>) -> Scan<T> {
        detector.scan(&self.scene(), &Control::default()).unwrap()
    }
}

/// The share of the p-values at or below `pfa` is within `margin` of it, give or take 3.5 standard
/// errors.
#[track_caller]
pub fn assert_rate(p_values: impl IntoIterator<Item = f64>, pfa: f64, margin: f64, case: &str) {
    let scored: Vec<f64> = p_values.into_iter().filter(|p| !p.is_nan()).collect();
    let (flagged, expected) =
        (scored.iter().filter(|&&p| p <= pfa).count(), pfa * scored.len() as f64);
    let ratio = flagged as f64 / expected;
    println!("{case}: {ratio:.3} times {pfa:e}, from {flagged} alarms");
    assert!(expected >= 100.0, "{case}: too few pixels to judge");
    assert!((ratio - 1.0).abs() <= margin + 3.5 / expected.sqrt(), "{case}: {ratio} times {pfa}");
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (pixel, (found, expected)) in found.iter().zip(expected).enumerate() {
        let close = (found - expected).abs() <= tolerance * (expected.abs() + 1e-3);
        assert!(
            close || found.is_nan() && expected.is_nan(),
            "pixel {pixel}: {found}, not {expected}"
        );
    }
}
