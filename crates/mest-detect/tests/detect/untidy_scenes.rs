//! Scenes as they really come, and options that make no sense.

use ces_models::Law;
use mest_core::{Control, Estimator, TylerScale};
use mest_detect::{Detector, Status, Target, Window, detections};

use crate::clutter::{Cube, assert_close};

fn cube() -> Cube<f64> {
    Cube::new(Law::Student { nu: 3.0 }, [30, 30], 4, 1).shifted(10.0)
}

fn detectors() -> [Detector<f64>; 3] {
    let plain = Detector::new(Estimator::tyler());
    let windowed = plain.clone().with_window(Window::square(11, 3));
    [plain, windowed.clone(), windowed.with_components(3)]
}

#[test]
fn fill_and_missing_pixels_act_as_a_mask() {
    for fill in [0.0, -9999.0, f64::from(f32::MIN)] {
        let (mut untidy, mut masked) = (cube(), cube());
        for pixel in (0..900).filter(|pixel| pixel % 30 < pixel / 90) {
            untidy.pixel(pixel).fill(fill);
            masked.has_data[pixel] = false;
        }
        for (pixel, value) in [(20, f64::NAN), (500, f64::INFINITY)] {
            untidy.pixel(pixel).fill(f64::NAN);
            untidy.pixel(pixel)[1] = value;
            masked.has_data[pixel] = false;
        }
        for detector in detectors() {
            let (found, expected) = (untidy.scan(&detector), masked.scan(&detector));
            assert_close(&found.p_value, &expected.p_value, 1e-5);
            assert_eq!(
                [Status::Fill, Status::Missing].map(|status| found.scores.count(status)),
                [135, 2]
            );
        }
    }
}

#[test]
fn units_and_redundant_bands_change_nothing() {
    let plain = cube();
    let padded = |pixel: &[f64]| {
        [pixel[0] * 1e-6, pixel[1] * 1e6, 7.0, pixel[2], pixel[3], pixel[2] - pixel[3]]
    };
    let untidy =
        Cube { values: plain.values.chunks(4).flat_map(padded).collect(), bands: 6, ..cube() };
    for detector in &detectors()[..2] {
        let found = untidy.scan(detector);
        assert_eq!(found.preparation.dim(), 4);
        assert_close(&found.p_value, &plain.scan(detector).p_value, 1e-5);
    }
}

#[test]
fn one_huge_value_is_found_and_spoils_nothing() {
    let [mut large, mut huge] = [cube(), cube()];
    (large.pixel(400)[2], huge.pixel(400)[2]) = (1e9, 1e30);
    for detector in &detectors()[..2] {
        let (found, expected) = (huge.scan(detector), large.scan(detector));
        assert_eq!(detections(&found.p_value, 0.01).unwrap()[0], 400);
        assert_close(&found.p_value, &expected.p_value, 1e-4);
    }
}

#[test]
fn windows_that_cannot_be_fitted_are_marked() {
    // The mask thins out towards the first row, so every small background size occurs.
    let mut cube = cube().masked(0.8);
    cube.has_data[300..].fill(true);
    for target in [None, Some(Target::new(vec![1.0, 2.0, 3.0, 4.0]))] {
        let scan =
            cube.scan(&Detector::default().with_window(Window::square(7, 3)).with_target(target));
        assert!(scan.scores.count(Status::Unfitted) > 0 && scan.scores.count(Status::Scored) > 600);
        assert!(scan.scores.first_failure.unwrap().contains("the estimator needs 6"));
        let mut marks = scan.scores.status.iter().zip(&scan.p_value);
        assert!(marks.all(|(&status, p)| (status == Status::Scored) == (0.0..=1.0).contains(p)));
    }
}

#[test]
fn bad_options_name_their_cause() {
    let plain = Detector::<f64>::default;
    let cases = [
        (plain().with_window(Window::square(8, 3)), "must be odd"),
        (plain().with_window(Window::square(5, 5)), "smaller than the window"),
        (plain().with_window(Window::line(3, 1)), "at most 2 pixels"),
        (plain().with_components(5), "from 1 to the 4 bands"),
        (plain().with_pfa(5.0), "between 0 and 1"),
        (plain().with_target(Target::new(vec![1.0; 5])), "each of the 4 bands"),
        (plain().with_target(Target::new(vec![1.0, f64::NAN, 0.0, 0.0])), "missing or infinite"),
        (plain().with_target(Target::new(vec![1.0; 4])).with_components(1), "at least 2 variables"),
        (
            Detector::new(Estimator::tyler().zero_mean()).with_target(Target::new(vec![0.0; 4])),
            "is zero",
        ),
        (Detector::new(Estimator::tyler().with_tyler_scale(TylerScale::Trace)), "median"),
    ];
    for (detector, cause) in cases {
        let error = detector.scan(&cube().scene(), &Control::default()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let error = plain().scan(&cube().masked(1.0).scene(), &Control::default()).unwrap_err();
    assert!(error.to_string().contains("no pixel has data"));
}

#[test]
fn identical_targets_are_no_fill_value() {
    let mut scene = cube();
    let targets = [100, 101, 130, 131];
    targets
        .iter()
        .for_each(|&pixel| scene.pixel(pixel).copy_from_slice(&[90.0, -70.0, 90.0, -70.0]));
    for detector in detectors() {
        let scan = scene.scan(&detector);
        assert!(targets.iter().all(|&pixel| scan.p_value[pixel] < 0.01));
    }
}
