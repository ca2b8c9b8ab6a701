use ces_models::PositiveLaw;
use ces_models::rand::{Rng, RngExt};
use mest_theory::{Coefficients, Coupling, Field, Law, Method, Radial, TheoryError, Weight};

const FIELDS: [Field; 2] = [Field::Real, Field::Complex];
const HUBER: Method = Method::Huber { q: 0.95 };

fn student(nu: f64) -> Method {
    Method::Student { nu: Some(nu) }
}

fn radial(law: &str, field: Field, dim: usize) -> Radial {
    Radial::new(law.parse().unwrap(), field, dim).unwrap()
}

fn integrated(method: &Method, radial: &Radial) -> Result<Coefficients, TheoryError> {
    Coefficients::integrate(method.weight(radial.field(), radial.dim())?.as_ref(), radial)
}

/// In the order of the reference tables' columns.
fn values(c: Coefficients) -> [f64; 9] {
    [c.sigma, c.a, c.b, c.c, c.theta1, c.theta2, c.sigma1, c.sigma2, c.phi]
}

#[track_caller]
fn assert_close(ours: &[f64], theirs: &[f64], relative: f64, context: impl std::fmt::Debug) {
    for (at, (ours, &theirs)) in ours.iter().zip(theirs).enumerate() {
        let allowed = if theirs == 0.0 { 1e-12 } else { relative * theirs.abs() };
        assert!(
            (ours - theirs).abs() <= allowed,
            "value {at} is {ours:e}, not {theirs:e}: {context:?}"
        );
    }
}

#[test]
fn both_routes_match_mpmath_from_1_to_1000_variables() {
    for line in [include_str!("coefficients.csv"), include_str!("extremes.csv")]
        .iter()
        .flat_map(|csv| csv.lines().skip(1))
    {
        let row: Vec<&str> = line.split(',').collect();
        let tuning = row[3].parse().unwrap();
        let method = if row[2] == "huber" { Method::Huber { q: tuning } } else { student(tuning) };
        let law = radial(
            row[4..6].join(":").trim_end_matches(':'),
            row[0].parse().unwrap(),
            row[1].parse().unwrap(),
        );
        let law = law.with_coupling(row[6].parse().unwrap()).unwrap();
        let expected: Vec<f64> = row[7..].iter().map(|value| value.parse().unwrap()).collect();
        for result in [Coefficients::new(&method, &law), integrated(&method, &law)] {
            assert_close(&values(result.expect(line)), &expected, 1e-8, line);
        }
    }
}

#[test]
fn closed_forms_match_the_integrals() {
    let mut cases =
        vec![(Method::Huber { q: 0.5 }, "gaussian".to_owned()), (HUBER, "gaussian".to_owned())];
    cases.extend([0.5, 3.0, 40.0, 1000.0].map(|nu| (student(nu), format!("student:{nu}"))));
    cases.extend(
        ["gaussian", "student:4.5", "k:0.5", "gg:0.4", "gg:3", "contaminated:0.1:6"]
            .map(|law| (Method::Scm, law.to_owned())),
    );
    for ((method, law), field) in cases.iter().flat_map(|case| FIELDS.map(|field| (case, field))) {
        for dim in [1, 2, 7, 60, 1000] {
            let default = radial(law, field, dim);
            for radial in [default.clone(), default.with_coupling(Coupling::Independent).unwrap()] {
                let (closed, numerical) = (
                    Coefficients::new(method, &radial).unwrap(),
                    integrated(method, &radial).unwrap(),
                );
                assert_close(&values(numerical), &values(closed), 1e-8, (method, &radial));
            }
        }
    }
}

#[test]
fn the_papers_formulas_hold() {
    for dim in [2, 5, 50] {
        let (m, nu) = (dim as f64, 3.0);
        let law = radial("student:3", Field::Complex, dim);
        let corollary = Coefficients::new(&student(nu), &law).unwrap();
        let expected = [1.0 / (m + nu / 2.0), 2.0 / nu * (m + 1.0 + nu / 2.0) / (m + nu / 2.0)];
        assert_close(&[corollary.sigma1, corollary.sigma2], &expected, 1e-13, "Corollary III.1");

        let Coefficients { a, b, c, sigma1, sigma2, gamma2, .. } =
            integrated(&HUBER, &law.with_coupling(Coupling::Independent).unwrap()).unwrap();
        let first = (a * m * (m + 1.0) + c * (c - 2.0 * b)) / (c * c);
        let cross = m * (b - c) / (c * (c - m * m));
        let second = (a - m * m) / (c - m * m).powi(2) - a * (m + 1.0) / (c * c) - 2.0 * cross;
        assert_close(
            &[sigma1, sigma2, gamma2],
            &[first, second, cross],
            1e-11,
            "Eqs. (20) and (24)",
        );

        for (field, r) in FIELDS.map(|field| (field, field.r())) {
            let law = radial("k:0.7", field, dim);
            let expected = [(m + r) / m, -r * (m + r) / (m * m), r / m, r * (m - r) / (m * m)];
            for tyler in [Coefficients::new(&Method::Tyler, &law), integrated(&Method::Tyler, &law)]
            {
                assert_close(&values(tyler.unwrap())[4..8], &expected, 1e-13, "Theorem III.2");
            }
        }
    }
}

#[test]
fn b_equals_c_for_every_texture_and_weight() {
    for law in ["student:0.5", "k:0.1", "k:0.5", "k:1000", "contaminated:0.3:1"] {
        for (method, field) in [HUBER, student(0.5), student(1000.0)]
            .iter()
            .flat_map(|method| FIELDS.map(|field| (method, field)))
        {
            for dim in [1, 4, 30, 1000] {
                let c = integrated(method, &radial(law, field, dim)).unwrap();
                assert_close(
                    &[c.b, c.sigma1, c.sigma2],
                    &[c.c, c.theta1 - 1.0, c.theta2],
                    1e-8,
                    (law, method, field, dim),
                );
            }
        }
    }
}

/// A weight that leaves ψ′ to the finite difference.
#[derive(Debug)]
struct Own(fn(f64) -> f64);

impl Weight for Own {
    fn weight(&self, t: f64) -> f64 {
        self.0(t)
    }
}

/// The exponential law with this mean: the texture of K(1), in other units.
#[derive(Debug)]
struct Exponential(f64);

impl PositiveLaw for Exponential {
    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        -self.0 * rng.random::<f64>().ln()
    }

    fn ln_density(&self, x: f64) -> f64 {
        -x / self.0 - self.0.ln()
    }
}

#[test]
fn users_weights_and_laws_match_the_built_in_ones() {
    let own = Coefficients::integrate(
        &Own(|t| 8.0 / (t + 3.0)),
        &Radial::from_texture(Exponential(1e9), Field::Real, 5).unwrap(),
    );
    let mut expected = Coefficients::new(&student(3.0), &radial("k:1", Field::Real, 5)).unwrap();
    expected.sigma /= 1e9;
    assert_close(&values(own.unwrap()), &values(expected), 1e-8, ());

    let law = radial("student:2", Field::Complex, 1000);
    let own = Coefficients::integrate(&Own(|t| 1001.0 / (t + 1.0)), &law).unwrap();
    assert_close(&values(own), &values(Coefficients::new(&student(2.0), &law).unwrap()), 1e-6, ());

    // For one complex Gaussian variable, E ψ(σt) = 5σ/(1 + σ)² rises through 1 at (3 − √5)/2.
    let redescending =
        Coefficients::integrate(&Own(|t| 5.0 * (-t).exp()), &radial("gaussian", Field::Complex, 1));
    assert_close(&[redescending.unwrap().sigma], &[(3.0 - 5f64.sqrt()) / 2.0], 1e-10, ());
}

#[test]
fn what_does_not_exist_is_an_error() {
    for law in ["student:1", "student:2", "student:4", "contaminated:0.05"] {
        let law = radial(law, Field::Complex, 5);
        for result in [Coefficients::new(&Method::Scm, &law), integrated(&Method::Scm, &law)] {
            assert!(matches!(result, Err(TheoryError::NoMoment { .. })), "{law:?}: {result:?}");
        }
    }
    let weights: [fn(f64) -> f64; 5] =
        [|t| 4.0 / (t + 1.0), |t| 5.0 / (t + 1.0), |t| 6.0 / t, |t| (-t).exp(), |_| 0.0];
    for (index, weight) in weights.into_iter().enumerate() {
        let result = Coefficients::integrate(&Own(weight), &radial("gaussian", Field::Real, 5));
        assert!(matches!(result, Err(TheoryError::NoSigma { dim: 5 })), "{index}: {result:?}");
    }
    let gaussian = Radial::new(Law::Gaussian, Field::Real, 5).unwrap();
    assert!(matches!(
        Coefficients::integrate(&Own(|_| f64::NAN), &gaussian),
        Err(TheoryError::Quadrature)
    ));
    for method in [Method::Mcd, Method::Student { nu: None }, Method::Huber { q: 2.0 }] {
        assert!(matches!(Coefficients::new(&method, &gaussian), Err(TheoryError::Method(_))));
    }
}

#[test]
fn tyler_needs_a_share_of_r_over_m_more_gaussian_samples() {
    let gaussian = radial("gaussian", Field::Real, 4);
    let [scm, tyler] =
        [Method::Scm, Method::Tyler].map(|method| Coefficients::new(&method, &gaussian).unwrap());
    assert_close(
        &[scm.relative_efficiency(&tyler), tyler.equivalent_samples(30)],
        &[1.5, 20.0],
        1e-12,
        "",
    );
}
