use mest_inference::ces_models::linalg::apply;
use mest_inference::ces_models::{Complex64, Law, Scalar, Scatter};
use mest_inference::{Compared, Control, Location, Samples, TestResult, Tester};

use crate::data::{LAWS, assert_near, assert_share, draw};

/// Of sphericity, unless something is `compared`.
fn test<T: Scalar>(samples: [&[T]; 2], dim: usize, compared: Option<Compared>) -> TestResult {
    let (samples, control) =
        (samples.map(|own| Samples::new(own, dim).unwrap()), &Control::sequential());
    match compared {
        None => Tester::new().sphericity(&samples[0], control).unwrap(),
        Some(compared) => Tester::new().equal_scatter(&samples, compared, control).unwrap(),
    }
}

fn check_level<T: Scalar>(
    law: Law,
    (dim, rows): (usize, usize),
    compared: Option<Compared>,
    trials: usize,
) {
    let values = draw(law, &Scatter::<T>::identity(dim), trials * 3 * rows, 5);
    let p_values = values.chunks(3 * rows * dim).map(|own| {
        let (first, second) = own.split_at(rows * dim);
        test([first, second], dim, compared).p_value
    });
    let p_values = Vec::from_iter(p_values);
    for level in [0.05, 0.3] {
        let rejected = p_values.iter().filter(|&&p| p <= level).count();
        assert_share(
            rejected,
            trials,
            (level, 0.1 * level),
            &format!("{law}, {dim} × {rows}, {compared:?}"),
        );
    }
}

#[test]
fn simulated_p_values_hold_their_level() {
    check_level::<f64>(LAWS[2], (4, 8), None, 400);
    check_level::<Complex64>(LAWS[1], (2, 6), Some(Compared::Scatter), 300);
}

#[test]
#[ignore = "slow, so only .ci/run runs it"]
fn slow_large_samples_hold_their_level() {
    for compared in [None, Some(Compared::Shape), Some(Compared::Scatter)] {
        check_level::<f64>(LAWS[2], (3, 290), compared, 1500);
        check_level::<Complex64>(LAWS[0], (3, 290), compared, 1500);
    }
}

#[test]
#[ignore = "slow, so only .ci/run runs it"]
fn slow_rounded_and_skewed_data_hold_the_level() {
    for (dim, compared) in [(1, Compared::Scatter), (2, Compared::Scatter), (2, Compared::Shape)] {
        let change = if dim == 1 { f64::round } else { f64::exp };
        let values = draw::<f64>(Law::Gaussian, &Scatter::identity(dim), 200 * 1000, 3);
        let values = Vec::from_iter(values.into_iter().map(change));
        let p_value =
            |own: &[f64]| test([&own[..500 * dim], &own[500 * dim..]], dim, Some(compared)).p_value;
        let rejected = values.chunks(1000 * dim).filter(|own| p_value(own) <= 0.1).count();
        assert_share(rejected, 200, (0.1, 0.01), &format!("{dim}, {compared:?}"));
    }
}

#[test]
fn each_test_sees_its_own_alternative() {
    let [white, coloured] = [0.0, 0.7]
        .map(|rho| draw(LAWS[1], &Scatter::toeplitz(4, rho).unwrap(), 80, (10.0 * rho) as u64));
    let larger = Vec::from_iter(
        draw(LAWS[1], &Scatter::<f64>::identity(4), 80, 9).iter().map(|own| 3.0 * own + 5.0),
    );
    assert!(test([&coloured, &white], 4, None).p_value < 1e-6);
    assert!(test([&coloured, &white], 4, Some(Compared::Shape)).p_value < 1e-4);
    assert!(test([&larger, &white], 4, Some(Compared::Scatter)).p_value < 1e-4);
    assert!(test([&larger, &white], 4, Some(Compared::Shape)).p_value > 0.01);
}

#[test]
fn a_comparison_is_the_same_in_any_coordinates_and_in_a_subspace() {
    let [first, second] = [1, 2].map(|seed| draw(LAWS[1], &Scatter::<f64>::identity(2), 30, seed));
    let plain = test([&first, &second], 2, Some(Compared::Scatter));
    let [first, second] =
        [first, second].map(|own| apply(&[2.0, 1.0, -1.0, 3.0, 1.0, 4.0], &own, 2));
    let moved = test([&first, &second], 3, Some(Compared::Scatter));
    assert_near(moved.statistic, plain.statistic, 1e-5);
    assert_eq!((moved.degrees_of_freedom, moved.trials), (3, plain.trials));
    assert_eq!(test([&first, &second], 3, None).p_value, 0.0);
}

#[test]
fn a_known_location_is_taken_out() {
    let values = draw(LAWS[1], &Scatter::<f64>::identity(2), 30, 3);
    let shifted = Vec::from_iter(values.iter().map(|own| own + 7.0));
    let [zero, known] =
        [(&values, Location::Zero), (&shifted, Location::Known(vec![7.0.into(); 2]))].map(
            |(values, location)| {
                Tester::new()
                    .with_location(location)
                    .sphericity(&Samples::new(values, 2).unwrap(), &Control::default())
                    .unwrap()
            },
        );
    assert_near(known.p_value, zero.p_value, 1e-9);
}
