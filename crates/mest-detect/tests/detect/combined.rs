//! The scan with no options.

use ces_models::{Complex64, Law, Scalar};
use mest_core::{Control, Notice};
use mest_detect::{Detector, Groups, Preparation, Scores};

use crate::clutter::{Cube, assert_close, assert_rate};

fn flagged(p_value: &[f64]) -> usize {
    p_value.iter().filter(|&&p| p <= 0.01).count()
}

/// In one band the components are the standardised pixels, so the weights follow from the whole distances.
fn check_against_plain_sums<T: Scalar>() {
    let cube = Cube::<T>::new(Law::Student { nu: 4.0 }, [70, 75], 1, 1).masked(0.1);
    let (scene, control) = (cube.scene(), Control::default());
    let preparation = Detector::combined().prepare(&scene, &control).unwrap();
    let scores = preparation.score(&scene, 0..70, &control).unwrap();
    let stored = serde_json::to_value(&preparation).unwrap();
    let [location, variance]: [Vec<T>; 2] = ["location", "scatter"]
        .map(|key| serde_json::from_value(stored["scene"][key].clone()).unwrap());
    let white = Vec::from_iter(
        cube.values.iter().map(|&own| (own - location[0]) / variance[0].re().sqrt()),
    );
    let shift = 2.0 * T::FIELD.r();
    let naive = |pixel: usize| {
        let reach =
            |other: usize| (other / 75).abs_diff(pixel / 75).max((other % 75).abs_diff(pixel % 75));
        let local = |ring: std::ops::RangeInclusive<usize>| {
            let (mut total, mut sum, mut squares) = (1.0, T::default(), 1.0);
            for other in (0..white.len())
                .filter(|&other| cube.has_data[other] && ring.contains(&reach(other)))
            {
                let weight = (1.0 + shift) / (white[other].norm_sqr() + shift);
                (total, sum, squares) = (
                    total + weight,
                    sum + white[other] * weight,
                    squares + weight * white[other].norm_sqr(),
                );
            }
            (white[pixel] - sum / total).norm_sqr() / (squares / total - (sum / total).norm_sqr())
        };
        (white[pixel].norm_sqr() * local(2..=4) * local(4..=7) * local(8..=12)).powf(0.25)
    };
    let far = Vec::from_iter(
        (0..white.len()).filter(|&pixel| cube.has_data[pixel] && white[pixel].norm_sqr() > 2.0),
    );
    // The components have a fit of their own, which stops within 0.5% too.
    assert_close(
        &Vec::from_iter(far.iter().map(|&pixel| scores.score[pixel])),
        &Vec::from_iter(far.iter().map(|&pixel| naive(pixel))),
        0.01,
    );
}

#[test]
fn scores_match_plain_sums_over_the_windows() {
    check_against_plain_sums::<f64>();
    check_against_plain_sums::<Complex64>();
}

#[test]
fn chunks_and_a_stored_preparation_give_the_same_scores() {
    let (cube, control) = (
        Cube::<Complex64>::new(Law::K { nu: 1.0 }, [90, 70], 7, 2).masked(0.05),
        Control::default(),
    );
    let preparation = Detector::combined().prepare(&cube.scene(), &control).unwrap();
    let whole = preparation.score(&cube.scene(), 0..90, &control).unwrap();
    let stored: Preparation<Complex64> =
        serde_json::from_str(&serde_json::to_string(&preparation).unwrap()).unwrap();
    let mut scores = Scores::default();
    for [first, end] in [[0, 5], [5, 47], [47, 90_usize]] {
        let top = first.saturating_sub(stored.halo());
        let chunk = cube.rows(top..90.min(end + stored.halo()));
        scores
            .append(stored.score(&chunk, first - top..end - top, &Control::sequential()).unwrap());
    }
    assert_close(&scores.score, &whole.score, 1e-9);
    assert_eq!(scores.strata, whole.strata);
}

#[test]
fn the_rate_holds_in_any_clutter_and_on_coarse_steps() {
    for (law, step) in [
        (Law::Gaussian, 0.0),
        (Law::Student { nu: 3.0 }, 0.0),
        (Law::K { nu: 0.5 }, 0.0),
        (Law::Gaussian, 0.7),
        (Law::Gaussian, 2.0),
    ] {
        let mut cube = Cube::<f64>::new(law, [150, 150], if step > 0.0 { 1 } else { 6 }, 3);
        if step > 0.0 {
            cube.values.iter_mut().for_each(|value| *value = (*value / step).round());
        }
        assert_rate(
            cube.scan(&Detector::combined()).p_value,
            0.01,
            0.1,
            &format!("{law}, step {step}"),
        );
    }
}

#[test]
fn an_anomaly_shows_locally_or_in_any_band() {
    let mut cube = Cube::<f64>::new(Law::Gaussian, [80, 80], 30, 4);
    // Five bands vary widely, so they are the components. The first also rises across the scene.
    for pixel in 0..6400 {
        cube.pixel(pixel)[..5].iter_mut().for_each(|value| *value *= 100.0);
        cube.pixel(pixel)[0] += 30.0 * (pixel % 80) as f64;
    }
    let (swapped, odd) = (20 * 80 + 15, 60 * 80 + 50);
    cube.pixel(swapped)[0] += 30.0 * 50.0;
    cube.pixel(odd)[20] += 8.0;
    let [combined, single] =
        [Detector::combined(), Detector::default()].map(|own| cube.scan(&own).p_value);
    assert!(combined[swapped] < 1e-3 && single[swapped] > 0.01, "{}", combined[swapped]);
    assert!(combined[odd] < 1e-3, "{}", combined[odd]);
}

#[test]
fn a_crowd_is_flagged_if_it_stands_alone_and_is_named_otherwise() {
    let crowded = |law, shift: f64| {
        let mut cube = Cube::<f64>::new(law, [100, 100], 5, 5);
        (0..1000).for_each(|pixel| cube.pixel(pixel)[2] += shift);
        cube
    };
    let scan = crowded(Law::Gaussian, 15.0).scan(&Detector::combined());
    assert_eq!(scan.findings.groups[0].rows, Vec::from_iter(0..1000));
    assert!(flagged(&scan.p_value[1000..]) < 140);

    let (close, mut detector) = (crowded(Law::Gaussian, 3.0), Detector::combined());
    let scan = close.scan(&detector);
    assert!(matches!(scan.preparation.notices(|_| 0, None)[..], [Notice::Crowd(0.08..0.12)]));
    detector.policy.groups = Groups::Flag;
    assert!(flagged(&close.scan(&detector).p_value[..1000]) > 900);
}

#[test]
fn bands_that_mostly_hold_one_value_make_no_group() {
    for deviation in [0.2, 0.25, 0.3, 0.4] {
        let mut cube = Cube::<f64>::new(Law::Gaussian, [70 * 8, 70], 1, 6);
        cube.values.iter_mut().for_each(|value| *value = (*value * deviation).round());
        let cube = Cube { values: cube.values, ..Cube::new(Law::Gaussian, [70, 70], 8, 0) };
        for detector in [Detector::combined(), Detector::new(mest_core::Estimator::scm())] {
            let count = flagged(&cube.scan(&detector).p_value);
            assert!(count < 80, "{deviation}: {count} of 4900");
        }
    }
}
