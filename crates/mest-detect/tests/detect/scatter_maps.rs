use ces_models::{Complex64, Law, Scalar};
use mest_core::{Control, Estimator, Samples};
use mest_detect::{DetectError, ScatterMapper, Status};

use crate::clutter::Cube;

fn check_against_single_fits<T: Scalar>(
    estimator: Estimator,
    shape: [usize; 2],
    window: [usize; 2],
) {
    let cube = Cube::<T>::new(Law::K { nu: 0.5 }, shape, 3, 1).masked(0.1);
    let mut mapper = ScatterMapper::new(estimator.clone(), 1);
    mapper.window = window;
    let (map, _) = mapper.map(&cube.scene(), &Control::default()).unwrap();
    for pixel in 0..shape[0] * shape[1] {
        let own = &map.scatter[pixel * 9..][..9];
        if !cube.has_data[pixel] {
            assert!(map.status[pixel] == Status::Masked && own[0].re().is_nan());
            continue;
        }
        let span = |axis: usize, at: usize| {
            let width = window[axis].min(shape[axis]);
            let first = at.saturating_sub(width / 2).min(shape[axis] - width);
            first..first + width
        };
        let near = span(0, pixel / shape[1])
            .flat_map(|row| span(1, pixel % shape[1]).map(move |column| row * shape[1] + column));
        let values = Vec::from_iter(
            near.filter(|&at| cube.has_data[at])
                .flat_map(|at| &cube.values[at * 3..][..3])
                .copied(),
        );
        let fit = estimator.fit(&Samples::new(&values, 3).unwrap()).unwrap();
        let expected = fit.ellipsoid().scatter_entries().iter().chain(fit.location());
        let errors = own
            .iter()
            .chain(&map.location[pixel * 3..][..3])
            .zip(expected)
            .map(|(&a, &b)| (a - b).norm_sqr());
        assert!(errors.sum::<f64>().sqrt() < 1e-6 * (1.0 + own[0].re()), "pixel {pixel}");
        assert_eq!(map.samples[pixel] as usize, values.len() / 3);
    }
}

#[test]
fn a_map_equals_single_fits_of_its_windows() {
    check_against_single_fits::<Complex64>(Estimator::tyler().zero_mean(), [20, 150], [7, 7]);
    check_against_single_fits::<f64>(Estimator::huber(0.9), [12, 9], [3, 11]);
    check_against_single_fits::<f64>(Estimator::tyler(), [200, 1], [41, 41]);
}

#[test]
fn a_border_of_zeros_is_no_data_and_a_small_window_is_refused() {
    let mut cube = Cube::<Complex64>::new(Law::Gaussian, [30, 30], 3, 2);
    cube.values[..5 * 30 * 3].fill(Complex64::ZERO);
    let map = |width| {
        ScatterMapper::new(Estimator::scm().zero_mean(), width)
            .map(&cube.scene(), &Control::default())
    };
    let (found, notices) = map(5).unwrap();
    assert_eq!(
        (found.status[10], found.samples[5 * 30 + 10], notices.len()),
        (Status::Fill, 15, 1)
    );
    assert!(matches!(map(1), Err(DetectError::WindowTooSmall { .. })));
    assert!(map(4).unwrap_err().to_string().contains("odd"));
}
