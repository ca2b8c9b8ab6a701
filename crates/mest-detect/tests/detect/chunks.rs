//! A scan does not depend on threads, or on how the scene is cut.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use ces_models::Law;
use mest_core::{Control, FitError, Samples};
use mest_detect::{Calibration, DetectError, Detector, Preparation, Scene, Scores, Survey, Window};

use crate::clutter::{Cube, assert_close};

fn stored<V: serde::Serialize + serde::de::DeserializeOwned>(value: &V) -> V {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

#[test]
fn chunks_in_other_processes_give_the_same_scan() {
    let control = Control::sequential();
    let cases = [
        ([41, 30], Some(Window::square(9, 3))),
        ([41, 30], None),
        ([900, 1], Some(Window::line(41, 3))),
    ];
    for (shape, window) in cases {
        let cube = Cube::<f64>::new(Law::Student { nu: 3.0 }, shape, 6, 1).masked(0.1);
        let detector = Detector::default().with_components(4).with_window(window);
        let whole = cube.scan(&detector);

        let cuts = [0, 1, 17, 18, 39, shape[0]];
        let survey = Survey::new::<f64>(shape, 6);
        let pixels =
            cuts.windows(2).flat_map(|cut| survey.take(&cube.rows(cut[0]..cut[1]), cut[0]));
        let edge = cuts.windows(2).map(|cut| survey.take_edge(&cube.rows(cut[0]..cut[1]), cut[0]));
        let edge = Vec::from_iter(edge.flatten());
        let preparation: Preparation<f64> = stored(
            &detector.prepare_from(&survey, pixels.collect(), &edge, None, &control).unwrap(),
        );
        assert_eq!(preparation, whole.preparation);
        let mut scores = Scores::default();
        for cut in cuts.windows(2) {
            let top = cut[0].saturating_sub(preparation.halo());
            let chunk = cube.rows(top..shape[0].min(cut[1] + preparation.halo()));
            scores.append(preparation.score(&chunk, cut[0] - top..cut[1] - top, &control).unwrap());
        }
        let calibration: Calibration =
            stored(&preparation.calibrate(&scores.score, &scores.strata, &control).unwrap());
        let mut p_value = vec![0.0; scores.score.len()];
        calibration.fill_p_values(&scores.score, &scores.strata, &mut p_value);

        // Only in a series does a cut move the fits' starts.
        let tolerance = if shape[1] == 1 { 5e-3 } else { 1e-12 };
        assert_eq!((&scores.strata, &scores.status), (&whole.scores.strata, &whole.scores.status));
        assert_close(&scores.score, &whole.scores.score, tolerance);
        assert_close(&p_value, &whole.p_value, 2.0 * tolerance);
    }
}

#[test]
fn a_large_scene_is_surveyed_evenly_in_any_chunks() {
    let shape = [3000, 1000];
    let rows = |rows: std::ops::Range<usize>| {
        let numbered = move |first: usize, out: &mut [f64]| {
            out.iter_mut()
                .zip(rows.start * shape[1] + first..)
                .for_each(|(value, index)| *value = index as f64);
        };
        Scene::new(Samples::from_reader((rows.end - rows.start) * shape[1], 1, numbered), shape[1])
            .unwrap()
    };
    let survey = Survey::new::<f64>(shape, 1);
    let whole = survey.take(&rows(0..3000), 0);
    assert_eq!(
        whole,
        [survey.take(&rows(0..1237), 0), survey.take(&rows(1237..3000), 1237)].concat()
    );
    assert_eq!(whole.len(), 1_000_000);
    assert!((whole[500_000] - 1.5e6).abs() < 100.0);
    assert_eq!(survey.denser(whole.len()), None);
    assert_eq!(survey.denser(1000).unwrap().take(&rows(0..10), 0).len(), 10_000);
}

#[test]
fn progress_counts_each_pixel_once_and_can_cancel() {
    let cube = Cube::<f64>::new(Law::Gaussian, [20, 20], 3, 2).masked(0.2);
    for window in [None, Some(Window::square(9, 3))] {
        let detector = Detector::default().with_window(window);
        let done = AtomicUsize::new(0);
        let count = |finished| {
            done.fetch_add(finished, Ordering::Relaxed);
            ControlFlow::Continue(())
        };
        detector
            .scan(&cube.scene(), &Control { progress: Some(&count), ..Control::default() })
            .unwrap();
        assert_eq!(done.into_inner(), 400);
        let stop = |finished| {
            if finished > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let stopped =
            detector.scan(&cube.scene(), &Control { progress: Some(&stop), ..Control::default() });
        assert!(matches!(stopped, Err(DetectError::Fit(FitError::Cancelled))));
    }
}
