use ces_models::rand::{Rng, RngExt};
use ces_models::special::{gamma_upper_tail, integrate, ln_gamma};
use ces_models::{Coupling, Error, Field, Law, PositiveLaw, Radial};

use crate::checks::{assert_close, rows};

#[derive(Debug)]
struct Gamma {
    shape: f64,
    scale: f64,
}

impl PositiveLaw for Gamma {
    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        rng.sample(rand_distr::Gamma::new(self.shape, self.scale).unwrap())
    }

    fn ln_density(&self, x: f64) -> f64 {
        self.shape * (x / self.scale).ln() - x / self.scale - x.ln() - ln_gamma(self.shape)
    }
}

/// Uniform on (1, 3), if `height` is 0.5.
#[derive(Debug)]
struct Flat {
    height: f64,
}

impl PositiveLaw for Flat {
    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        rng.random_range(1.0..3.0)
    }

    fn ln_density(&self, x: f64) -> f64 {
        if (1.0..3.0).contains(&x) { self.height.ln() } else { f64::NEG_INFINITY }
    }

    fn kinks(&self) -> Vec<f64> {
        vec![1.0, 3.0]
    }
}

/// Every kind of radial law.
pub fn every_law(field: Field, dim: usize) -> Vec<Radial> {
    let names = [
        "gaussian",
        "student:0.5",
        "student:7",
        "k:0.3",
        "k:1e6",
        "gg:0.2",
        "gg:60",
        "contaminated:0.2",
    ];
    let built_in = names.map(|name| Radial::new(name.parse().unwrap(), field, dim));
    let custom = [
        Radial::from_texture(Flat { height: 0.5 }, field, dim),
        Radial::from_discrete_texture(&[(0.9, 1.0), (0.1, 9.0)], field, dim),
        Radial::from_modular_variate(Gamma { shape: 2.5, scale: 1e6 }, field, dim),
    ];
    built_in.into_iter().chain(custom).map(Result::unwrap).collect()
}

#[test]
fn densities_and_tails_match_mpmath() {
    for row in rows(include_str!("radial.csv")) {
        let radial =
            Radial::new(row[0].parse().unwrap(), row[1].parse().unwrap(), row[2].parse().unwrap())
                .unwrap();
        let [t, ln_density, tail] = [3, 4, 5].map(|at| row[at].parse::<f64>().unwrap());
        assert_close((radial.ln_density(t) - ln_density).exp(), 1.0, 1e-10, &row);
        assert_close(radial.upper_tail(t), tail, 1e-10, &row);
    }
}

#[test]
fn density_tails_quantiles_and_table_agree_for_every_law() {
    for (field, dim) in [(Field::Real, 1), (Field::Complex, 10), (Field::Complex, 1000)] {
        for radial in every_law(field, dim) {
            let (breaks, table) = (radial.log_breaks(), radial.tabulate());
            let mass_above = |from: f64| {
                let breaks: Vec<f64> = breaks.iter().map(|at| at.max(from)).collect();
                integrate(|at| radial.ln_density_of_log(at).exp(), &breaks, 1e-11).unwrap()
            };
            assert_close(mass_above(f64::MIN), 1.0, 1e-10, &radial);
            for p in [0.999, 0.5, 1e-3, 1e-8, 1e-14] {
                let t = radial.upper_quantile(p);
                assert_close(radial.upper_tail(t), p, 1e-10, &radial);
                assert_close(table.upper_tail(t), p, 1e-10, &radial);
                if p >= 1e-3 {
                    assert_close(mass_above(t.ln()), p, 1e-9, &radial);
                }
            }
            assert_eq!([0.0, f64::INFINITY].map(|t| table.upper_tail(t)), [1.0, 0.0]);
        }
    }
}

#[test]
fn users_laws_reproduce_the_built_in_ones() {
    let (field, dim) = (Field::Real, 5);
    let k = Radial::new(Law::K { nu: 0.7 }, field, dim).unwrap();
    let texture = Radial::from_texture(Gamma { shape: 0.7, scale: 1.0 / 0.7 }, field, dim).unwrap();
    let modular =
        Radial::from_modular_variate(Gamma { shape: 2.5, scale: 2.0 }, field, dim).unwrap();
    for t in [1e-4, 1.0, 8.0, 70.0, 1000.0] {
        assert_close(texture.upper_tail(t), k.upper_tail(t), 1e-10, t);
        assert_close(texture.ln_density(t), k.ln_density(t), 1e-10, t);
        assert_close(
            modular.upper_tail(t.min(70.0)),
            gamma_upper_tail(2.5, t.min(70.0) / 2.0),
            1e-10,
            t,
        );
    }
}

#[test]
fn bad_laws_are_refused() {
    let unnormalised = Radial::from_texture(Flat { height: 1.0 }, Field::Real, 2);
    assert!(matches!(unnormalised, Err(Error::NotNormalised(mass)) if (mass - 2.0).abs() < 1e-9));
    let no_texture = Radial::new(Law::GeneralisedGaussian { shape: 2.0 }, Field::Real, 2).unwrap();
    assert_eq!(no_texture.with_coupling(Coupling::Texture).unwrap_err(), Error::NoTexture);
    assert!(Radial::new(Law::Student { nu: -1.0 }, Field::Real, 2).is_err());
    assert!(Radial::new(Law::Gaussian, Field::Real, 0).is_err());
    for text in
        ["", "student", "student:0", "k:nan", "k:inf", "contaminated:2", "gaussian:1", "cauchy"]
    {
        assert!(text.parse::<Law>().is_err(), "{text}");
        assert!(serde_json::from_value::<Law>(text.into()).is_err(), "{text}");
    }
}

#[test]
fn laws_read_as_they_print() {
    for text in [
        "gaussian",
        "student:2.5",
        "k:0.7",
        "generalised-gaussian:0.5",
        "contaminated:0.05",
        "contaminated:0.1:3",
    ] {
        let law: Law = text.to_uppercase().replace(':', " : ").parse().unwrap();
        assert_eq!(serde_json::to_value(law).unwrap(), text);
    }
}
