import mest
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from sklearn.covariance import ledoit_wolf

pytestmark = pytest.mark.filterwarnings("ignore::mest.DataWarning")


def autoregressive(rng, phi, shape):
    noise = rng.normal(size=(*shape[:-2], shape[-2] + 100, shape[-1]))
    return lfilter([1], [1, -phi], noise, axis=-2)[..., 100:, :]


@pytest.mark.parametrize("phi", [0, 0.9])
def test_new_rows_and_persistent_alarms_keep_the_rate_after_dependent_training(rng, phi):
    single, persistent, worth = [], [], []
    for X in autoregressive(rng, phi, (60, 4500, 8)):
        detector = mest.OutlierDetector().fit(X[:500])
        single.append(np.mean(detector.p_values(X[500:]) <= 0.01))
        persistent.append(len(detector.test(X[500:], persist=(3, 5)).outliers) / 4000)
        worth.append(detector.effective_rows_)
    # At φ = 0.9, each mean has a standard error of about 0.002.
    assert 0.005 < np.mean(single) < 0.015
    assert 0.005 < np.mean(persistent) < 0.02
    assert np.mean(worth) == pytest.approx(500 * (1 - phi**2) / (1 + phi**2), rel=0.3)


def test_a_drift_and_a_short_series_are_told(rng):
    X = rng.normal(size=(300, 3)) + np.outer(np.linspace(0, 10, 300), [0, 1, 0])
    with pytest.warns(mest.DataWarning, match="drift in column 1"):
        mest.OutlierDetector().fit(X)
    with pytest.warns(mest.DataWarning, match="short for a rate of 0.01"):
        mest.OutlierDetector().fit(autoregressive(rng, 0.9, (300, 3)))


@pytest.mark.parametrize("field", ["real", "complex"])
def test_a_saved_detector_matches_columns_by_name(tmp_path, field):
    X, Y = (
        pd.DataFrame(own, columns=[*"abc"]) for own in mest.sample((2, 200), 3, field=field, seed=1)
    )
    detector = mest.OutlierDetector(pfa=0.05).fit(X)
    detector.save(tmp_path / "detector.json")
    loaded = mest.OutlierDetector.load(tmp_path / "detector.json")
    assert_array_equal(loaded.p_values(Y[[*"cab"]].assign(other="text")), detector.p_values(Y))
    assert_array_equal(loaded.predict(Y), detector.predict(Y))


@pytest.mark.parametrize("options", [{}, {"estimator": "huber"}, {"law": "gaussian"}])
def test_trailing_windows_never_look_ahead_and_keep_the_rate(rng, options):
    X = rng.normal(size=(3100, 3))
    detector = mest.OutlierDetector(pfa=0.05, **options)
    report = detector.trailing(X, 100)
    assert np.isnan(report.p_values[:100]).all()
    assert_allclose(detector.trailing(X[:777], 100).p_values, report.p_values[:777], rtol=1e-6)
    # 3000 rows give a standard error of 0.004.
    assert len(report.outliers) / 3000 == pytest.approx(0.05, abs=0.016)
    assert_array_equal(np.unique(report.causes.row), report.outliers)


@pytest.mark.parametrize("shape", [(40, 3), (90, 30)])
def test_rolling_fits_are_those_of_each_window(shape):
    (window, dim), dates = shape, pd.date_range("2020-01-01", periods=300)
    X = mest.sample(300, dim, law="student:4", seed=2)
    fits = mest.rolling(pd.DataFrame(X, dates), window, step=3, half_life=200)
    assert_array_equal(fits.index, dates[window - 1 :: 3])
    weights = 0.5 ** (np.arange(window)[::-1] / 200)
    for end, scatter in zip(fits.rows + 1, fits.scatter, strict=True):
        alone = mest.fit(X[end - window : end], sample_weight=weights)
        assert_allclose(scatter, alone.scatter, atol=1e-6)


def test_a_stale_column_does_not_abort_a_window(rng):
    X = rng.normal(size=(400, 4))
    X[100:250, 1] = 0
    with pytest.warns(mest.DataWarning, match="hardly move"):
        fits = mest.rolling(X, 100)
    assert not fits.errors
    assert np.isfinite(mest.OutlierDetector("tyler").trailing(X, 100).p_values[100:]).all()


def test_too_short_a_memory_names_the_effective_rows(rng):
    X = rng.normal(size=(500, 20))
    for estimator in ("tyler", "student"):
        with pytest.raises(mest.MestError, match="effective number of rows is 32"):
            mest.fit(X, estimator, sample_weight=0.94 ** np.arange(500))
    assert np.trace(mest.fit(X, half_life=60).scatter) == pytest.approx(20, rel=0.15)


def quadratic_inverse(Y, samples):
    """Ledoit and Wolf's formula for the correlations of centred rows, term by term."""
    spreads = np.sqrt(np.mean(np.abs(Y) ** 2, 0))
    values, vectors = np.linalg.eigh((Y / spreads).T @ (Y / spreads).conj() / len(Y))
    dim, ratio = len(values), len(values) / samples
    inverse, width = 1 / values[-samples:], min(ratio, 1 / ratio) ** 0.7 / dim**0.35
    apart = inverse[:, None] - inverse
    kernel = inverse[:, None] / (apart**2 + (width * inverse[:, None]) ** 2)
    smoothed, conjugate = (kernel * apart).mean(0), (kernel * width * inverse[:, None]).mean(0)
    amplitude = smoothed**2 + conjugate**2
    if ratio <= 1:
        shrunk = 1 / (
            inverse * ((1 - ratio) ** 2 + 2 * ratio * (1 - ratio) * smoothed + ratio**2 * amplitude)
        )
    else:
        shrunk = np.r_[
            np.full(dim - samples, 1 / ((ratio - 1) * inverse.mean())), 1 / (inverse * amplitude)
        ]
    return (vectors * shrunk * dim / shrunk.sum()) @ vectors.conj().T * np.outer(spreads, spreads)


@pytest.mark.parametrize("field", ["real", "complex"])
@pytest.mark.parametrize("rows", [15, 60])
def test_nonlinear_shrinkage_is_the_formula_on_the_weighted_rows(field, rows):
    X = mest.sample(rows, 25, field=field, law="student:4", correlation=0.8, seed=3)
    linear = mest.fit(X, shrinkage="auto")
    expected = quadratic_inverse((X - linear.location) * np.sqrt(linear.weights)[:, None], rows - 1)
    assert_allclose(mest.fit(X, shrinkage="nonlinear").scatter, expected, atol=1e-8)


@pytest.mark.parametrize("estimator", ["tyler", "huber", "student"])
def test_a_covariance_is_given_where_there_is_one(estimator):
    X = mest.sample(20_000, 4, law="student:6", seed=4)
    X[0] = 1e9
    # A variance of t(6) has a standard error of 1.6% here.
    assert_allclose(mest.fit(X, estimator).covariance, 1.5 * np.eye(4), atol=0.08)
    assert mest.fit(mest.sample(5000, 4, law="student:1", seed=5), estimator).covariance is None


@pytest.mark.parametrize("window", [125, 250])
def test_portfolios_of_ftse_stocks_are_steadier_than_ledoit_and_wolfs(public_data, window):
    prices = pd.read_csv(public_data / "finance/ftse100_dataset.csv.gz", index_col=0)
    returns = prices[prices.index >= "2008"].ffill().pct_change().to_numpy()[1:]
    fits = mest.rolling(returns[:-1], window, step=21, shrinkage="nonlinear", tol=1e-4)
    earlier = [returns[end - window : end] for end in fits.rows + 1]

    def volatility(scatters):
        weights = [np.linalg.solve(scatter, np.ones(len(scatter))) for scatter in scatters]
        held = zip(fits.rows + 1, weights, strict=True)
        return np.concatenate([returns[day : day + 21] @ w / w.sum() for day, w in held]).std()

    assert volatility(fits.scatter) < volatility([ledoit_wolf(X)[0] for X in earlier])
    nonlinear = [quadratic_inverse(X - X.mean(0), window - 1) for X in earlier]
    assert volatility(fits.scatter) < volatility(nonlinear)


def test_a_column_that_starts_late_costs_no_window(rng):
    X = rng.normal(size=(300, 4))
    X[:150, 0] = np.nan
    with pytest.warns(mest.DataWarning, match="lack values"):
        fits = mest.rolling(X, 100, step=25)
    assert not fits.errors and np.isnan(fits.location[0, 0])
    np.testing.assert_allclose(fits.scatter[0, 1:, 1:], mest.fit(X[:100, 1:]).scatter, atol=1e-6)


def test_an_ordinary_row_in_a_persistent_alarm_has_no_cause(rng):
    detector = mest.OutlierDetector().fit(rng.normal(size=(500, 3)))
    report = detector.test([[0, 9, 0], [0, 9, 0], [0, 0, 0]], persist=(2, 3))
    assert list(report.outliers) == [1, 2] and list(report.causes.row) == [1]
