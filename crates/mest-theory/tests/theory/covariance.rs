use ces_models::faer::Mat;
use ces_models::{Complex64, Scalar};
use mest_theory::{Coefficients, Covariance, Field, Law, Method, Radial, Scatter};

const DIM: usize = 3;
const SIZE: usize = DIM * DIM;

fn scatter<T: Scalar>() -> Scatter<T> {
    Scatter::toeplitz(DIM, T::from_parts(0.5, 0.6)).unwrap()
}

fn structure<T: Scalar>() {
    let (scatter, first, second) = (scatter::<T>(), 0.3, -0.07);
    let m = scatter.matrix();
    let commuted = |at: usize| at / DIM + DIM * (at % DIM);
    let vec = |at: usize| m[(at % DIM, at / DIM)];
    let kronecker = |row: usize, column: usize| {
        m.transpose()[(row / DIM, column / DIM)] * m[(row % DIM, column % DIM)]
    };
    let sigma = Covariance::new(first, second, &scatter);
    let (dense_sigma, dense_omega) = (sigma.to_matrix(), sigma.pseudo().to_matrix());
    for (row, column) in (0..SIZE * SIZE).map(|at| (at / SIZE, at % SIZE)) {
        // Eq. (19) as printed, and its real counterpart.
        let (plain, swapped) = (kronecker(row, column), kronecker(row, commuted(column)));
        let [for_sigma, for_omega] =
            if T::FIELD == Field::Real { [plain + swapped; 2] } else { [plain, swapped] };
        assert!(
            (dense_sigma[(row, column)]
                - for_sigma * first
                - vec(row) * vec(column).conj() * second)
                .norm_sqr()
                < 1e-28
        );
        assert!(
            (dense_omega[(row, column)] - for_omega * first - vec(row) * vec(column) * second)
                .norm_sqr()
                < 1e-28
        );
    }
    let x =
        Mat::from_fn(DIM, DIM, |i, j| T::from_parts((i + 5 * j * j) as f64, (i * j) as f64 - 1.5));
    for (covariance, dense) in [(sigma, dense_sigma), (sigma.pseudo(), dense_omega)] {
        let image = covariance.apply(x.as_ref());
        for row in 0..SIZE {
            let expected: T = (0..SIZE).map(|at| dense[(row, at)] * x[(at % DIM, at / DIM)]).sum();
            assert!((image[(row % DIM, row / DIM)] - expected).norm_sqr() < 1e-24);
        }
    }
    let identity = Scatter::<T>::identity(DIM);
    let white = Covariance::new(first, second, &identity);
    assert_eq!(
        white.distinct_entries(),
        [(0, 0), (1, 1), (0, 4)].map(|at| white.to_matrix()[at].re())
    );
}

#[test]
fn entries_products_and_dense_matrices_follow_equation_19() {
    structure::<f64>();
    structure::<Complex64>();
}

fn delta_method<T: Scalar>() {
    let scatter = scatter::<T>();
    let theory = Coefficients::new(
        &Method::Huber { q: 0.9 },
        &Radial::new(Law::K { nu: 2.0 }, T::FIELD, DIM).unwrap(),
    )
    .unwrap();
    let y = [T::from_parts(1.0, 2.0), T::from(-0.5), T::from_parts(0.3, -1.0)];
    let relative_distance =
        |moved: &Scatter<T>| moved.squared_distance(&y) / scatter.squared_distance(&y);
    let phi = theory.about_core_scm(&scatter).variance_of(relative_distance).unwrap();
    assert!((phi / theory.phi - 1.0).abs() < 1e-8, "Theorem III.3");

    let covariance = theory.about_truth(&scatter);
    let expected = 3.0 * T::FIELD.r() * theory.theta1 + 9.0 * theory.theta2;
    assert!((covariance.variance_of(Scatter::ln_det).unwrap() / expected - 1.0).abs() < 1e-8);

    let gradient = Mat::from_fn(DIM, DIM, |i, j| y[i] * y[j].conj());
    let power = |m: &Scatter<T>| {
        (0..SIZE).map(|at| (y[at / DIM].conj() * m.as_slice()[at] * y[at % DIM]).re()).sum()
    };
    assert!(
        (covariance.variance_along(gradient.as_ref()) / covariance.variance_of(power).unwrap()
            - 1.0)
            .abs()
            < 1e-8
    );
}

#[test]
fn the_delta_method_matches_known_variances() {
    delta_method::<f64>();
    delta_method::<Complex64>();
}
