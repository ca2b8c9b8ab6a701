//! Spectra and steering vectors in scans.

use ces_models::{Complex64, Law};
use mest_core::Estimator;
use mest_detect::{
    Bands, Detector, SignatureKind, Steering, Target, Window, doppler_frequencies, doppler_steering,
};

use crate::clutter::{Cube, assert_close, assert_rate};

#[test]
fn a_fine_spectrum_is_averaged_over_each_bands_response() {
    let micrometres = Vec::from_iter((0..600).rev().map(|step| 0.4 + 1e-3 * f64::from(step)));
    let parabola = Vec::from_iter(micrometres.iter().map(|own| (1e3 * own - 600.0).powi(2)));
    let bands = Bands::new(vec![350.0, 600.0, 640.0, 1200.0], Some(vec![20.0; 4])).unwrap();
    let found = bands.resample(&micrometres, &parabola).unwrap();
    assert_eq!((found.covered, found.uncovered), (vec![1, 2], vec![0, 3]));
    // The mean of a square is the response's variance more.
    let variance = 400.0 / (8.0 * std::f64::consts::LN_2);
    assert_close(&found.signatures, &[variance, 1600.0 + variance], 0.01);
}

#[test]
fn a_coarse_spectrum_is_interpolated_but_not_across_holes() {
    let bands = Bands::new(vec![405.0, 410.0, 425.0, 440.0, 500.0], Some(vec![5.0; 5])).unwrap();
    let wavelengths = [400.0, 410.0, 420.0, 430.0, 440.0, 600.0];
    let found = bands.resample(&wavelengths, &[1.0, 3.0, 4.0, f64::NAN, 7.0, 9.0]).unwrap();
    assert_eq!((found.signatures, found.uncovered), (vec![2.0, 3.0, 7.0], vec![2, 4]));
    let error = bands.resample(&[900.0, 950.0], &[1.0, 2.0]).unwrap_err().to_string();
    assert!(error.contains("from 900 to 950") && error.contains("from 405 to 500"), "{error}");
}

#[test]
fn a_real_signature_has_a_side_and_an_amplitude() {
    let (mut cube, signature) =
        (Cube::<f64>::new(Law::Gaussian, [150, 150], 5, 1), [1.0, -1.0, 2.0, 0.0, 1.0]);
    for (pixel, size) in [(100, 40.0), (200, -40.0)] {
        cube.pixel(pixel).iter_mut().zip(signature).for_each(|(value, own)| *value += size * own);
    }
    let bank = [signature, [0.0, 1.0, 1.0, 1.0, 0.0]].concat();
    for (signatures, law) in
        [(&bank[..5], "auto"), (&bank[..5], "gaussian"), (&bank, "auto"), (&bank, "gaussian")]
    {
        let target = Target::new(signatures.to_vec()).with_kind(SignatureKind::Direction);
        let scan = cube.scan(
            &Detector::default()
                .with_target(target)
                .with_law(law.parse::<mest_detect::LawChoice>().unwrap()),
        );
        assert!(scan.p_value[100] < 1e-4 && scan.p_value[200] > 0.1);
        assert!((scan.scores.amplitude[100] - 40.0).abs() < 1.0);
        assert!(signatures.len() > 5 || (scan.scores.amplitude[200] + 40.0).abs() < 1.0);
        assert_rate(scan.p_value, 0.01, 0.05, law);
    }
}

fn sea(cells: usize, pulses: usize) -> Cube<Complex64> {
    Cube::new(Law::K { nu: 0.5 }, [cells, 1], pulses, 2)
}

fn add(cube: &mut Cube<Complex64>, cell: usize, frequency: f64, size: f64) {
    let steering = doppler_steering(cube.bands, &[frequency]);
    cube.pixel(cell).iter_mut().zip(steering).for_each(|(value, own)| *value += own * size);
}

fn along_range(target: Target<Complex64>) -> Detector<Complex64> {
    let estimator = Estimator::tyler().zero_mean().with_tolerance(1e-4);
    Detector::new(estimator)
        .with_window(Window::line(53, 5))
        .with_target(target)
        .with_law(Law::Gaussian)
}

#[test]
fn no_target_falls_between_doppler_bins() {
    let (mut cube, centres) = (sea(14_000, 8), doppler_frequencies(8));
    let frequency = |index: usize| (index as f64 * 0.618_034).fract() - 0.5;
    (0..40).for_each(|index| add(&mut cube, 50 + 60 * index, frequency(index), 30.0));
    let scan = cube.scan(&along_range(Steering::in_bins(8).target(8).unwrap()));
    for index in 0..40 {
        let (cell, frequency) = (50 + 60 * index, frequency(index));
        let off = frequency - centres[usize::from(scan.scores.signature[cell])];
        assert!(scan.p_value[cell] < 1e-4 && (off - off.round()).abs() < 0.07, "{frequency}");
    }
    assert_rate(scan.p_value[2500..].iter().copied(), 0.01, 0.05, "a search");
}

#[test]
fn two_targets_in_one_range_cell_both_show() {
    let mut cube = sea(1200, 16);
    add(&mut cube, 100, 0.26, 30.0);
    add(&mut cube, 100, -0.31, 10.0);
    let scan =
        cube.scan(&along_range(Steering::in_bins(16).target(16).unwrap().scoring_each(true)));
    let cell = &scan.p_value[100 * 16..][..16];
    assert!(cell[4] < 1e-6 && cell[11] < 1e-6, "{cell:?}");
    assert_close(&[4, 11].map(|bin| scan.scores.amplitude[100 * 16 + bin]), &[30.0, 10.0], 0.1);
    // Neighbouring bins alarm together, and the law is their mean.
    assert_rate(scan.p_value[200 * 16..].iter().copied(), 0.01, 0.15, "each bin");
}

#[test]
fn a_space_time_vector_runs_through_the_channels_first() {
    let found: Target<Complex64> = Steering::at(&[0.25]).with_array(2, &[0.5]).target(4).unwrap();
    let expected = [Complex64::ONE, -Complex64::ONE, Complex64::I, -Complex64::I];
    assert!(
        found
            .signatures
            .iter()
            .zip(expected)
            .all(|(found, expected)| (found - expected).norm() < 1e-15)
    );
}
