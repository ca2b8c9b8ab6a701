//! Arrays of `ndarray` and `nalgebra`, against the same rows in a slice.

use mest_core::nalgebra::DMatrix;
use mest_core::ndarray::{Array2, s};
use mest_core::{Complex32, Complex64, Estimator, Fit, FitError, Samples, Scalar, Widen};

fn entry<E: Widen>(i: usize, j: usize) -> E {
    let at = (i * 7 + j) as f64;
    E::narrow(E::Wide::from_parts((at * at).sin(), (at * at * 0.3).cos()))
}

fn fit<'a, T: Scalar>(samples: impl Into<Samples<'a, T>>) -> Fit<T> {
    Estimator::tyler().fit(&samples.into()).unwrap()
}

fn fit_rows<E: Widen>(rows: impl Iterator<Item = usize>, columns: [usize; 3]) -> Fit<E::Wide> {
    let values: Vec<_> = rows.flat_map(|i| columns.map(|j| entry::<E>(i, j).widen())).collect();
    fit(Samples::new(&values, 3).unwrap())
}

fn check<E: Widen>() {
    let whole = fit_rows::<E>(0..300, [0, 1, 2]);
    assert_eq!(fit(Array2::from_shape_fn((300, 3), |(i, j)| entry::<E>(i, j)).view()), whole);
    assert_eq!(fit(Array2::from_shape_fn((3, 300), |(j, i)| entry::<E>(i, j)).t()), whole);
    let array = Array2::from_shape_fn((300, 6), |(i, j)| entry::<E>(i, j));
    assert_eq!(fit(array.slice(s![..;-1, 1..;2])), fit_rows::<E>((0..300).rev(), [1, 3, 5]));
    let empty = Estimator::tyler().fit(&array.slice(s![.., ..0]).into());
    assert!(matches!(empty, Err(FitError::Empty)));

    assert_eq!(fit(&DMatrix::from_fn(300, 3, entry::<E>)), whole);
    let matrix = DMatrix::from_fn(300, 6, entry::<E>);
    let view = matrix.view_with_steps((0, 1), (100, 3), (2, 1));
    assert_eq!(fit(&view), fit_rows::<E>((0..300).step_by(3), [1, 3, 5]));

    let expected = (E::narrow(whole.location()[2]), E::narrow(whole.scatter()[(2, 0)]));
    let (location, scatter) = whole.ellipsoid().to_ndarray();
    assert_eq!((location[2], scatter[(2, 0)]), expected);
    let (location, scatter) = whole.ellipsoid().to_nalgebra();
    assert_eq!((location[2], scatter[(2, 0)]), expected);
}

#[test]
fn views_of_any_strides_and_precision_go_in_and_come_back() {
    check::<f32>();
    check::<f64>();
    check::<Complex32>();
    check::<Complex64>();
}
