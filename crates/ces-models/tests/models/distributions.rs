use std::f64::consts::{PI, TAU};

use ces_models::faer::{Mat, MatRef, mat};
use ces_models::rand::RngExt;
use ces_models::rand::distr::Distribution;
use ces_models::special::{beta_upper_tail, gamma_upper_tail, ln_gamma};
use ces_models::*;

use crate::checks::{assert_close, assert_mean, assert_uniform, rng};
use crate::radial::every_law;

const RHO: Complex64 = Complex64::new(0.5, 0.6);

fn toeplitz<T: Scalar>(dim: usize) -> Scatter<T> {
    Scatter::toeplitz(dim, T::from_parts(RHO.re, RHO.im)).unwrap()
}

fn goodness_of_fit<T: Scalar>() {
    let (dim, count, r) = (3, 20_000, T::FIELD.r());
    for (seed, radial) in (0..).zip(every_law(T::FIELD, dim)) {
        let table = radial.tabulate();
        for radial in [radial.clone(), radial.with_coupling(Coupling::Independent).unwrap()] {
            let law = Elliptical::from_radial(radial.clone(), toeplitz::<T>(dim)).unwrap();
            let (mut samples, mut cores) =
                (vec![T::default(); count * dim], vec![T::default(); count * dim]);
            law.fill_with_cores(&mut rng(seed), &mut samples, &mut cores);
            let t1: Vec<f64> = law.scatter().squared_distances(&mut samples).collect();
            let t2: Vec<f64> = law.scatter().squared_distances(&mut cores).collect();
            let core_tail = |t: &f64| gamma_upper_tail(3.0 / r, t / r);
            assert_uniform(t1.iter().map(|&t| table.upper_tail(t)), &radial);
            assert_uniform(t2.iter().map(core_tail), &radial);
            let shares = samples.chunks(dim).zip(&t1).map(|(z, t)| z[2].norm_sqr() / t);
            assert_uniform(shares.map(|share| beta_upper_tail(1.0 / r, 2.0 / r, share)), &radial);

            for (at, (&z, &x)) in samples.iter().zip(&cores).enumerate() {
                assert!(
                    (z / t1[at / dim].sqrt() - x / t2[at / dim].sqrt()).norm_sqr() < 1e-24,
                    "{radial:?}"
                );
            }
            // The core-weighted density is the coupling as theory sees it.
            let (weighted, median) =
                (radial.core_weighted_ln_density(), radial.upper_quantile(0.5));
            let breaks: Vec<f64> =
                radial.log_breaks().iter().map(|at| at.min(median.ln())).collect();
            let expected = special::integrate(|at| weighted(at).exp(), &breaks, 1e-8).unwrap();
            assert_mean(
                t1.iter().zip(&t2).map(|(&t1, t2)| f64::from(t1 < median) * t2 / 3.0),
                expected,
                &radial,
            );
        }
    }
}

#[test]
fn every_law_passes_goodness_of_fit_under_both_couplings() {
    goodness_of_fit::<f64>();
    goodness_of_fit::<Complex64>();
}

#[test]
fn normal_variates_have_the_right_tails_and_no_correlation() {
    let law = Elliptical::new(Law::Gaussian, Scatter::<f64>::identity(10)).unwrap();
    let (mut rng, mut values) = (rng(1), vec![0.0; 1000]);
    let (blocks, mut counts) = (100_000, [0u32; 48]);
    for _ in 0..blocks {
        law.fill(&mut rng, &mut values);
        values.iter().for_each(|x| counts[((4.0 * x + 24.0) as usize).min(47)] += 1);
    }
    // Every tail out to 5 standard deviations, in steps of a quarter, on both sides.
    for step in 0..=20 {
        let expected = 1e3
            * f64::from(blocks)
            * 0.5
            * gamma_upper_tail(0.5, (step as f64 / 4.0).powi(2) / 2.0);
        for side in [&counts[..24 - step], &counts[24 + step..]] {
            let seen = f64::from(side.iter().sum::<u32>());
            assert!(
                (seen - expected).abs() < 4.0 * expected.sqrt(),
                "{seen} against {expected} at step {step}"
            );
        }
    }
    let mut values = vec![0.0; 1_000_000];
    law.fill(&mut rng, &mut values);
    // Neighbours, the same lane, Box and Muller's pairs, and the next block.
    for lag in [1, 8, 64, 128] {
        let pairs = || values.iter().zip(&values[lag..]);
        assert_mean(pairs().map(|(x, y)| x * y), 0.0, lag);
        assert_mean(pairs().map(|(x, y)| (x * x - 1.0) * (y * y - 1.0)), 0.0, lag);
    }
    assert_uniform(
        values
            .as_chunks::<128>()
            .0
            .iter()
            .flat_map(|block| (0..64).map(|i| block[i].atan2(block[i + 64]) / TAU + 0.5)),
        (),
    );
}

#[test]
fn gamma_textures_have_the_right_far_tails() {
    for name in ["student:1", "student:5", "k:0.3", "k:4"] {
        let law = Elliptical::new(name.parse().unwrap(), Scatter::<f64>::identity(1)).unwrap();
        let mut values = vec![0.0; 4_000_000];
        law.fill(&mut rng(2), &mut values);
        for p in [0.9999, 0.5, 1e-2, 1e-4] {
            let threshold = law.radial().upper_quantile(p);
            assert_mean(values.iter().map(|x| f64::from(x * x > threshold)), p, name);
        }
    }
}

/// Checks each part of each entry of the mean of `entry(sample, i, j)`.
fn assert_mean_matrix<S, T: Scalar>(
    samples: &[S],
    entry: impl Fn(&S, usize, usize) -> T,
    expected: MatRef<'_, T>,
) {
    let dim = expected.nrows();
    for (i, j) in (0..dim * dim).map(|at| (at / dim, at % dim)) {
        for part in [T::re, T::im] {
            assert_mean(
                samples.iter().map(|sample| part(entry(sample, i, j))),
                part(expected[(i, j)]),
                (i, j),
            );
        }
    }
}

#[test]
fn single_draws_have_the_stated_location_and_covariance() {
    let centre = vec![Complex64::new(3.0, -1.0), Complex64::I, Complex64::ZERO];
    let law = Elliptical::new(Law::K { nu: 2.0 }, toeplitz(3))
        .unwrap()
        .with_location(centre.clone())
        .unwrap();
    let draws: Vec<_> = law.with_cores().sample_iter(rng(3)).take(20_000).collect();
    let scatter = law.scatter().matrix();
    assert_eq!(scatter[(1, 0)], RHO);
    assert_mean_matrix(
        &draws,
        |z, i, j| (z.sample[i] - centre[i]) * (z.sample[j] - centre[j]).conj(),
        scatter,
    );
    assert_mean_matrix(&draws, |z, i, j| z.core[i] * z.core[j].conj(), scatter);
    assert_mean_matrix(&draws, |z, i, j| z.core[i] * z.core[j], Mat::zeros(3, 3).as_ref());
    assert_eq!(rng(3).sample::<Vec<_>, _>(&law), draws[0].sample);

    let mut moment = [Complex64::ZERO; 9];
    let (first, second) = (&draws[0].core, &draws[1].core);
    second_moment(&[first.clone(), second.clone()].concat(), &mut moment);
    for (at, entry) in moment.iter().enumerate() {
        let (i, j) = (at / 3, at % 3);
        assert!(
            (2.0 * entry - first[i] * first[j].conj() - second[i] * second[j].conj()).norm()
                < 1e-14
        );
    }
}

#[test]
fn densities_match_closed_forms() {
    let (scatter, z) = (toeplitz::<Complex64>(2), [Complex64::new(1.0, 2.0), Complex64::I]);
    let gaussian = Elliptical::new(Law::Gaussian, scatter.clone()).unwrap();
    let at_centre = -2.0 * PI.ln() - (1.0 - RHO.norm_sqr()).ln();
    assert_close(gaussian.ln_density(&z), at_centre - scatter.squared_distance(&z), 1e-13, ());
    assert_close(gaussian.ln_density(&[Complex64::ZERO; 2]), at_centre, 1e-11, ());

    let line =
        |law, variance| Elliptical::new(law, Scatter::from_rows(&[[variance]]).unwrap()).unwrap();
    let cauchy = line(Law::Student { nu: 1.0 }, 4.0).with_location(vec![1.0]).unwrap();
    let laplace = line(Law::K { nu: 1.0 }, 2.0);
    assert_close(cauchy.ln_density(&[7.0]).exp(), 1.0 / (20.0 * PI), 1e-13, ());
    assert_close(laplace.ln_density(&[7.0]).exp(), 0.5 * (-7f64).exp(), 1e-13, ());
    let mixture = Contaminated::new(laplace, cauchy, 0.25).unwrap();
    assert_close(
        mixture.ln_density(&[7.0]).exp(),
        0.375 * (-7f64).exp() + 1.0 / (80.0 * PI),
        1e-13,
        (),
    );

    let cdf = |x: f64| {
        0.75 * (0.5 - 0.5 * x.signum() * (-x.abs()).exp_m1())
            + 0.25 * (0.5 + ((x - 1.0) / 2.0).atan() / PI)
    };
    let mut values = vec![0.0; 20_000];
    assert!((4700..5300).contains(&mixture.fill(&mut rng(4), &mut values).len()));
    assert_uniform(values.into_iter().map(cdf), ());
    assert_uniform(mixture.sample_iter(rng(5)).take(20_000).map(|z| cdf(z[0])), ());
}

#[test]
fn the_noncircular_normal_has_its_two_covariances() {
    let c = Complex64::new;
    let (covariance, pseudo) =
        (toeplitz(2), mat![[c(0.1, 0.1), c(0.0, 0.1)], [c(0.0, 0.1), c(-0.1, 0.05)]]);
    let law = NoncircularNormal::new(&[Complex64::ZERO; 2], &covariance, pseudo.as_ref()).unwrap();
    let draws: Vec<_> = law.sample_iter(rng(6)).take(40_000).collect();
    assert_mean_matrix(&draws, |z, i, j| z[i] * z[j].conj(), covariance.matrix());
    assert_mean_matrix(&draws, |z, i, j| z[i] * z[j], pseudo.as_ref());

    // Eq. (1) for one variable.
    let (unit, p, z) = (Scatter::identity(1), c(0.3, 0.4), c(1.0, -2.0));
    let law = NoncircularNormal::new(&[Complex64::I], &unit, mat![[p]].as_ref()).unwrap();
    let expected = -(z.norm_sqr() - (p.conj() * z * z).re) / 0.75 - (PI * 0.75f64.sqrt()).ln();
    assert_close(law.ln_density(&[z + Complex64::I]), expected, 1e-13, ());
    let too_large = NoncircularNormal::new(&[z], &unit, mat![[p * 3.0]].as_ref());
    assert_eq!(too_large.unwrap_err(), Error::InvalidPseudoCovariance);
}

fn wishart<T: Scalar>() {
    let (scale, degrees, r) = (toeplitz::<T>(3), 8.5, T::FIELD.r());
    let law = Wishart::new(scale.clone(), degrees).unwrap();
    let draws: Vec<_> = (&law)
        .sample_iter(rng(7))
        .take(10_000)
        .map(|w| Scatter::new(w.as_ref()).unwrap())
        .collect();
    assert_mean_matrix(&draws, |w, i, j| w.matrix()[(i, j)] / degrees, scale.matrix());
    let y = [1.0, -2.0, 0.5].map(T::from);
    let ratio = |w: &Scatter<T>| scale.squared_distance(&y) / w.squared_distance(&y);
    assert_uniform(draws.iter().map(|w| gamma_upper_tail((degrees - 2.0) / r, ratio(w) / r)), ());

    // A likelihood ratio has mean 1 only if both densities are right, up to a shared constant…
    let other =
        Wishart::new(Scatter::toeplitz(3, T::from_parts(0.45, 0.55)).unwrap(), 9.0).unwrap();
    assert_mean(draws.iter().map(|w| (other.ln_density(w) - law.ln_density(w)).exp()), 1.0, ());
    // …which the value at the identity settles.
    let identity = Scatter::<T>::identity(2);
    let expected =
        -2.0 / r - 8.0 / r * r.ln() - PI.ln() / r - ln_gamma(4.0 / r) - ln_gamma(3.0 / r);
    assert_close(
        Wishart::new(identity.clone(), 4.0).unwrap().ln_density(&identity),
        expected,
        1e-13,
        (),
    );
    assert!(Wishart::new(scale, 2.0).is_err());
}

#[test]
fn wishart_matrices_have_their_law() {
    wishart::<f64>();
    wishart::<Complex64>();
}
