use ces_models::{Complex64, Elliptical, Field, Law, Scatter};
use mest_core::{Control, Estimator, Target, TylerScale};
use mest_sim::{Comparison, Moments, Results, Scaling, SimError, Simulation, Study};

fn small_study() -> Study {
    study_of(3, 30)
}

fn study_of(dim: usize, samples: usize) -> Study {
    Study::new(Estimator::huber(0.9), Law::K { nu: 1.5 }, Field::Real, dim, samples)
        .with_trials(900)
}

#[test]
fn stored_ranges_merge_into_the_whole() {
    let (study, control) = (small_study(), Control::default());
    let stored = |trials| -> Results {
        serde_json::from_str(
            &serde_json::to_string(&study.run_range(trials, &control).unwrap()).unwrap(),
        )
        .unwrap()
    };
    let mut merged = stored(500..900);
    merged.merge(stored(0..77)).unwrap();
    assert_eq!(merged.missing(0..1000), [77..500, 900..1000]);
    assert!(
        matches!(merged.merge(stored(70..80)), Err(SimError::Overlap(shared)) if shared == (70..77))
    );
    let reseeded = study.clone().with_seed(1).run_range(77..80, &control).unwrap();
    assert!(matches!(merged.merge(reseeded), Err(SimError::DifferentStudies)));
    merged.merge(stored(77..500)).unwrap();

    let whole = study.run(&control).unwrap();
    assert_eq!((merged.ranges(), merged.trials()), (whole.ranges(), 900));
    for (merged, whole) in merged.figures().iter().zip(whole.figures()) {
        assert!((merged.simulated.value / whole.simulated.value - 1.0).abs() < 1e-12);
        assert!(
            (merged.simulated.standard_error / whole.simulated.standard_error - 1.0).abs() < 1e-12
        );
    }
}

#[test]
fn a_stored_study_is_checked() {
    let read = |extra: &str| {
        serde_json::from_str::<Study>(&format!(
            r#"{{"field": "Real", "dim": 3, "samples": 30{extra}}}"#
        ))
    };
    assert_eq!(
        read("").unwrap(),
        Study::new(Estimator::tyler(), Law::Gaussian, Field::Real, 3, 30)
    );
    assert!(read(r#", "version": 3"#).unwrap_err().to_string().contains("version 3"));
    assert!(read(r#", "trails": 5"#).is_err() && read(r#", "law": "k:-1""#).is_err());
    for study in [
        study_of(0, 30),
        study_of(1 << 40, 30),
        study_of(3, usize::MAX),
        small_study().with_correlation(1.0),
        Study::new(Estimator::tyler().with_rank(2), Law::Gaussian, Field::Real, 3, 30),
    ] {
        assert!(study.run(&Control::default()).is_err());
    }
}

#[test]
fn a_study_recovers_the_coefficients() {
    for (field, estimator) in [
        (Field::Complex, Estimator::student(2.0).zero_mean()),
        (Field::Real, Estimator::huber(0.95)),
        (Field::Real, Estimator::tyler().zero_mean()),
    ] {
        let study = Study::new(estimator, Law::Student { nu: 2.0 }, field, 5, 1000)
            .with_correlation(0.9)
            .with_trials(4000);
        for figure in study.run(&Control::default()).unwrap().figures() {
            let (simulated, theory) = (figure.simulated, figure.theory.unwrap());
            let bias = theory.abs() * 10.0 / study.samples as f64;
            assert!(
                (simulated.value - theory).abs() < 4.0 * simulated.standard_error + bias,
                "{figure:?}"
            );
        }
    }
}

#[test]
fn theorem_iii_2_does_not_hold_for_tylers_trace_scale() {
    let law = Elliptical::new(Law::Gaussian, Scatter::toeplitz(5, Complex64::from(0.9)).unwrap())
        .unwrap();
    let tyler = Estimator::tyler().zero_mean().with_tyler_scale(TylerScale::Trace);
    let outcome = Simulation::new(&law, &tyler, 200).with_cores().accumulate(
        0..2000,
        Moments::default(),
        |moments, trial| {
            let mut difference =
                Comparison::new(&trial, law.scatter(), Scaling::Sigma(1.0)).unwrap().difference();
            law.scatter().whiten_matrix(&mut difference);
            moments.add(200.0 * difference[6].re * difference[12].re);
        },
    );
    let sigma2 = outcome.unwrap().value.mean();
    assert!(sigma2.value - 4.0 * sigma2.standard_error > 4.0 * 0.16, "{sigma2}");
}

#[test]
fn an_unnamed_target_is_that_of_the_studys_version() {
    let cases = [
        (r#""version": 1,"#, r#""shrinkage": {}"#, Target::Identity),
        (r#""version": 1,"#, r#""method": {"shrinkage": "auto"}"#, Target::Identity),
        (r#""version": 1,"#, r#""shrinkage": {"target": "diagonal"}"#, Target::Diagonal),
        ("", r#""shrinkage": {}"#, Target::Identity),
        (r#""version": 2,"#, r#""shrinkage": {}"#, Target::Diagonal),
        (r#""version": 2,"#, r#""shrinkage": {}, "structure": "persymmetric""#, Target::Identity),
    ];
    for (version, estimator, target) in cases {
        let text = format!(
            r#"{{{version} "field": "real", "dim": 3, "samples": 9, "estimator": {{{estimator}}}}}"#
        );
        let study: Study = serde_json::from_str(&text).unwrap();
        assert_eq!(study.estimator.shrinkage.as_ref().unwrap().target, target, "{text}");
        let again: Study = serde_json::from_str(&serde_json::to_string(&study).unwrap()).unwrap();
        assert_eq!((again.version.number(), again), (2, study));
    }
}

#[test]
fn trials_of_the_first_releases_mcd_are_not_mixed_with_later_ones() {
    let study = Study::new(Estimator::mcd(), Law::Gaussian, Field::Real, 2, 20);
    let run = |trials| study.run_range(trials, &Control::default()).unwrap();
    let as_first = |results: Results| -> Results {
        let mut stored = serde_json::to_value(results).unwrap();
        stored["version"] = 1.into();
        serde_json::from_value(stored).unwrap()
    };
    let mut first = as_first(run(0..5));
    assert!(matches!(first.merge(run(5..9)), Err(SimError::DifferentSearches)));
    first.merge(as_first(run(5..9))).unwrap();
    assert_eq!(first.trials(), 9);
}
