//! Fits that are saved and read again.

use mest_core::{Ellipsoid, Estimator, Fit, FormatVersion, Samples, Scalar};

use crate::data::{fit, heavy, largest_gap};

in_both_fields!(a_saved_ellipsoid_scores_alike, a_saved_fit_keeps_what_is_not_finite);

fn a_saved_ellipsoid_scores_alike<T: Scalar>() {
    let values = heavy::<T>(50, 3, 2);
    let fit = fit(&Estimator::mm(), &values, 3);
    let saved = serde_json::to_string(fit.ellipsoid()).unwrap();
    let loaded: Ellipsoid<T> = serde_json::from_str(&saved).unwrap();
    let distances = loaded.squared_distances(&Samples::new(&values, 3).unwrap()).unwrap();
    assert!(largest_gap(&distances, fit.squared_distances()) < 1e-12);
    let precision = loaded.precision_entries();
    for (i, j) in [(0, 0), (2, 0), (1, 2)] {
        let product: T = (0..3).map(|k| precision[3 * i + k] * fit.scatter()[(k, j)]).sum();
        assert!((product - T::from(f64::from(i == j))).norm_sqr() < 1e-24);
    }
    assert!(
        serde_json::from_str::<Ellipsoid<T>>(
            &saved.replace("\"format_version\":1", "\"format_version\":2")
        )
        .is_err()
    );
}

fn a_saved_fit_keeps_what_is_not_finite<T: Scalar>() {
    // Bounded data in a plane has an infinite ν. One row that is left out is NaN, and one off it.
    let wave = |at: f64| T::from_parts(at.sin(), (1.7 * at).sin());
    let row = |at: f64| [wave(at), wave(2.3 * at), T::default()];
    let mut values: Vec<T> = (0..200).map(f64::from).flat_map(row).collect();
    let mut weights = [1.0; 200];
    (values[0], values[5], weights[0], weights[1]) = (T::from(f64::NAN), T::from(1.0), 0.0, 0.0);
    let samples = Samples::new(&values, 3).unwrap().with_weights(&weights);
    let fit = Estimator::student_auto().fit(&samples).unwrap();

    let mut saved = serde_json::to_value(&fit).unwrap();
    let loaded: Fit<T> = serde_json::from_str(&saved.to_string()).unwrap();
    assert_eq!(format!("{loaded:?}"), format!("{fit:?}"));
    assert!(loaded.squared_distances()[0].is_nan());
    assert_eq!((loaded.squared_distances()[1], loaded.nu()), (f64::INFINITY, Some(f64::INFINITY)));

    let mut short = saved.clone();
    short["weights"].as_array_mut().unwrap().pop();
    saved["format_version"] = 2.into();
    for refused in [short, saved] {
        assert!(serde_json::from_value::<Fit<T>>(refused).is_err());
    }
}

#[test]
fn every_version_up_to_the_current_one_is_read() {
    let read = |text| serde_json::from_str::<FormatVersion<3>>(text).map(FormatVersion::number);
    assert_eq!([read("1").unwrap(), read("3").unwrap()], [1, 3]);
    assert!(read("0").is_err());
    assert!(
        read("4").unwrap_err().to_string().contains("version 4, and this release reads up to 3")
    );
    assert_eq!(serde_json::to_string(&FormatVersion::<3>::default()).unwrap(), "3");
}

#[test]
fn an_estimator_without_the_later_options_is_read_and_written_as_before() {
    let read: Estimator = serde_json::from_str(r#"{"method": {"name": "mcd"}}"#).unwrap();
    assert_eq!(read, Estimator::mcd());
    let written = |estimator: &Estimator| serde_json::to_string(estimator).unwrap();
    assert!(!written(&read).contains("rank") && !written(&read).contains("support"));
    let tuned = read.with_support_fraction(0.75).with_rank(2);
    assert_eq!(serde_json::from_str::<Estimator>(&written(&tuned)).unwrap(), tuned);
}
