use ces_models::linalg::apply;
use ces_models::{Complex64, Law, Scalar};
use mest_core::{Control, Samples};
use mest_detect::{Change, Detector, Preparation, Scan, Scene, Sensor, Status};
use mest_mahalanobis::Source;

use crate::clutter::{Cube, assert_close, assert_rate};

const SIDE: usize = 240;
const PIXELS: usize = SIDE * SIDE;

fn noise<T: Scalar>(law: Law, bands: usize, seed: u64) -> Vec<T> {
    Cube::new(law, [SIDE; 2], bands, seed).values
}

fn stack<T: Scalar>(dates: &[Vec<T>]) -> Scene<'_, T> {
    let pixels = dates.iter().map(|date| Samples::new(date, date.len() / PIXELS).unwrap());
    Scene::of_dates(pixels.collect(), SIDE).unwrap()
}

fn detect<T: Scalar>(dates: &[Vec<T>], window: Option<usize>) -> Scan<T> {
    let change = Change::new(dates.len()).with_window(window.map(|width| [width; 2]));
    Detector::of_change(change).scan(&stack(dates), &Control::default()).unwrap()
}

/// Speckle of three channels, times a K(0.5) texture that the dates share.
fn textured(dates: u64) -> Vec<Vec<Complex64>> {
    let roots = noise::<f64>(Law::Gaussian, 1, 99);
    let date = |seed| {
        noise::<Complex64>(Law::Gaussian, 3, seed)
            .iter()
            .enumerate()
            .map(|(at, own)| own * roots[at / 3])
            .collect()
    };
    (0..dates).map(date).collect()
}

/// The p-values of whole `rows`. Windows of this `width` that do not overlap are independent.
fn apart<T>(scan: &Scan<T>, rows: std::ops::Range<usize>, width: usize) -> Vec<f64> {
    let kept = rows
        .step_by(width)
        .flat_map(|row| scan.p_value[row * SIDE..][..SIDE].iter().step_by(width));
    kept.copied().collect()
}

fn found_share(p_values: &[f64]) -> f64 {
    p_values.iter().filter(|&&p| p <= 0.01).count() as f64 / p_values.len() as f64
}

#[test]
fn optical_change_holds_its_rate_among_many_changes_and_in_any_bands() {
    for (law, changed_rows) in
        [(Law::Gaussian, 0), (Law::Student { nu: 5.0 }, 24), (Law::Gaussian, 96)]
    {
        let [before, jump] = [1, 2].map(|seed| noise::<f64>(Law::Gaussian, 4, seed));
        let mut after = Vec::from_iter(
            before.iter().zip(noise::<f64>(law, 4, 3)).map(|(own, noise)| own + 0.1 * noise),
        );
        after
            .iter_mut()
            .zip(jump)
            .take(changed_rows * SIDE * 4)
            .for_each(|(own, jump)| *own += jump);
        let plain = detect(&[before.clone(), after.clone()], None);
        let (changed, others) = plain.p_value.split_at(changed_rows * SIDE);
        assert_rate(others.iter().copied(), 0.01, 0.3, &format!("{law}, {changed_rows} rows"));
        assert!(changed.is_empty() || found_share(changed) > 0.85);

        let mixing =
            [2.0, 0.3, 0.0, -1.0, 0.0, 50.0, 4.0, 0.0, 0.1, 0.0, 0.5, 0.2, 1.0, 1.0, 1.0, 3.0];
        let mixed = apply(&mixing, &after, 4).iter().map(|own| own + 1000.0).collect();
        assert_close(&detect(&[before, mixed], None).scores.score, &plain.scores.score, 0.01);
    }
}

#[test]
fn skewed_noise_is_no_change_and_scattered_pixels_are() {
    let [before, noise, jump] = [1, 2, 3].map(|seed| noise::<f64>(Law::Gaussian, 4, seed));
    let skewed = before.iter().zip(&noise).map(|(own, noise)| own + 0.1 * (0.5 * noise).exp());
    assert_rate(detect(&[before.clone(), skewed.collect()], None).p_value, 0.01, 0.3, "skewed");

    let step = |at: usize| 0.1 * noise[at] + f64::from((at / 4).is_multiple_of(10)) * jump[at];
    let after = (0..before.len()).map(|at| before[at] + step(at)).collect();
    let p_values = detect(&[before, after], None).p_value;
    assert!(found_share(&Vec::from_iter(p_values.iter().step_by(10).copied())) > 0.95);
    assert_rate(p_values.chunks(10).flat_map(|own| &own[1..]).copied(), 0.01, 0.3, "scattered");
}

#[test]
fn complex_change_holds_its_rate_whether_or_not_the_texture_is_kept() {
    let anew = [1, 2].map(|seed| noise::<Complex64>(Law::K { nu: 0.5 }, 3, seed));
    for (dates, case) in
        [(&textured(2)[..], "kept"), (&anew, "anew"), (&textured(3), "three dates")]
    {
        let scan = detect(dates, Some(5));
        assert_eq!(scan.findings.source, Source::Asymptotic);
        assert_rate(apart(&scan, 0..SIDE, 5), 0.05, 0.05, case);
    }
}

#[test]
fn complex_change_finds_a_new_shape_or_power_and_its_date() {
    let mut dates = textured(4);
    for date in &mut dates[1..] {
        date[..60 * SIDE * 3].iter_mut().step_by(3).for_each(|own| *own = -*own);
    }
    dates[3][120 * SIDE * 3..].iter_mut().for_each(|own| *own *= 2.0);
    let scan = detect(&dates, None);
    for (rows, date) in [(0..56, 1), (124..SIDE, 3)] {
        let pixels = rows.start * SIDE..rows.end * SIDE;
        assert!(found_share(&scan.p_value[pixels.clone()]) > 0.99);
        assert!(scan.scores.date[pixels].iter().all(|&own| own == date));
    }
    assert!(found_share(&scan.p_value[64 * SIDE..116 * SIDE]) < 0.03);
}

#[test]
fn an_oversampled_image_gets_a_learnt_law() {
    let blurred = |seed| {
        let own = noise::<Complex64>(Law::Gaussian, 2, seed);
        (0..own.len()).map(|at| own[at] + own[(at + 2) % own.len()]).collect()
    };
    let scan = detect(&[blurred(1), blurred(2)], Some(5));
    assert_eq!(scan.findings.source, Source::Learnt);
    assert_rate(apart(&scan, 0..SIDE, 5), 0.05, 0.3, "oversampled");
}

#[test]
fn intensities_amplitudes_and_decibels_agree_whatever_the_gain() {
    let mut dates = Vec::from_iter(
        textured(3).iter().map(|date| Vec::from_iter(date.iter().map(|own| own.norm_sqr()))),
    );
    dates[2][..24 * SIDE * 3].iter_mut().for_each(|own| *own *= 8.0);
    let scan = detect(&dates, Some(5));
    assert!(found_share(&scan.p_value[..22 * SIDE]) > 0.99);
    // The right date leads by about four standard errors, so a window or two may miss it.
    assert!(scan.scores.date[..22 * SIDE].iter().filter(|&&own| own != 2).count() < 2 * 25);
    assert_rate(apart(&scan, 27..SIDE, 5), 0.05, 0.3, "intensities");
    for convert in
        [f64::sqrt, |own: f64| 10.0 * own.log10() - 30.0, |own: f64| 10.0 * own.log10() + 9.0]
    {
        let mut other = Vec::from_iter(
            dates.iter().map(|date| Vec::from_iter(date.iter().map(|&own| convert(own)))),
        );
        other[1] = dates[1].iter().map(|&own| convert(3.0 * own)).collect();
        assert_close(&detect(&other, Some(5)).scores.score, &scan.scores.score, 1e-3);
    }
}

/// Two dates of three bands, which are whole numbers with this much `noise`.
fn quiet_dates(size: f64) -> Vec<Vec<f64>> {
    let ground = noise::<f64>(Law::Gaussian, 3, 1);
    let date = |seed| {
        let each = ground.iter().zip(noise::<f64>(Law::Gaussian, 3, seed));
        each.map(|(ground, own)| (120.0 + 20.0 * ground + size * own).round()).collect()
    };
    vec![date(2), date(3)]
}

#[test]
fn neither_rounding_nor_saturation_is_change() {
    for size in [0.1, 0.2, 0.3, 0.4, 0.5] {
        let share = found_share(&detect(&quiet_dates(size), None).p_value);
        assert!(share < 0.015, "{size}: {share}");
    }
    let mut dates = quiet_dates(3.0);
    for date in &mut dates {
        date[..PIXELS / 2 * 3].iter_mut().step_by(3).for_each(|own| *own = 255.0);
    }
    for half in detect(&dates, None).p_value.chunks(PIXELS / 2) {
        assert!(found_share(half) < 0.02, "{}", found_share(half));
    }
}

#[test]
fn a_window_makes_only_speckled_dates_sar() {
    let sensor = |dates: &[Vec<f64>]| {
        let detector = Detector::of_change(Change::new(2).with_window([3; 2]));
        detector.prepare(&stack(dates), &Control::default()).unwrap().change().unwrap().sensor
    };
    let powers =
        textured(2).into_iter().map(|date| date.iter().map(|own| own.norm_sqr()).collect());
    assert_eq!(sensor(&Vec::from_iter(powers)), Some(Sensor::Sar));
    assert_eq!(sensor(&quiet_dates(3.0)), Some(Sensor::Optical));
}

#[test]
fn equal_dates_show_only_their_patch_and_one_dates_border_is_no_change() {
    let before = Vec::from_iter(
        noise::<f64>(Law::Gaussian, 3, 1).iter().map(|own| (100.0 + 20.0 * own).round()),
    );
    let mut after = before.clone();
    after[..3 * SIDE * 3].fill(0.0);
    after[100 * SIDE * 3..][..30].iter_mut().for_each(|own| *own += 25.0);
    let scan = detect(&[before, after], None);
    assert_eq!(scan.findings.outliers, Vec::from_iter(100 * SIDE..100 * SIDE + 10));
    assert_eq!(scan.scores.count(Status::Fill), 3 * SIDE);
}

#[test]
fn a_stored_preparation_scores_any_rows_alike() {
    let (dates, control) = (textured(2), &Control::default());
    let whole = detect(&dates, Some(5));
    let stored: Preparation<Complex64> =
        serde_json::from_str(&serde_json::to_string(&whole.preparation).unwrap()).unwrap();
    let part = stored.score(&stack(&dates), 50..60, control).unwrap();
    assert_close(&part.score, &whole.scores.score[50 * SIDE..60 * SIDE], 0.01);
}
