import pickle

import mest
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats


def assert_rate(flags, rate, calibration_error=0.02):
    """Within four standard errors, of the count and of the calibration."""
    error = np.hypot(np.sqrt(rate / np.size(flags)), calibration_error * rate)
    assert abs(np.mean(flags) - rate) < 4 * error


def test_the_scm_has_hotellings_p_values(rng):
    X, Y = rng.normal(size=(2, 20, 4))
    detector = mest.OutlierDetector("scm", law="gaussian").fit(X)
    assert_allclose(
        detector.p_values(Y), stats.f.sf(detector.mahalanobis(Y) * 16 / (21 * 4), 4, 16)
    )
    assert_allclose(detector.p_values_, stats.beta.sf(detector.mahalanobis(X) / 19, 2, 7.5))


def test_small_tables_keep_their_rate_for_their_own_rows_and_for_new_ones(rng):
    detector, own, new = mest.OutlierDetector(pfa=0.05, law="gaussian"), [], []
    for X in rng.normal(size=(600, 31, 4)):
        own.append(detector.fit_predict(X[1:])[0] == -1)
        new.append(detector.predict(X[:1]) == -1)
    assert_rate(own, 0.05)
    assert_rate(new, 0.05)


def test_conformal_p_values_hold_for_skewed_data(rng):
    train, clean, new = rng.exponential(size=(3, 20_000, 3))
    detector = mest.OutlierDetector(mest.Tyler(), law="gaussian").fit(train)
    assert "does not fit" in detector.report_.self_check
    restored = pickle.loads(pickle.dumps(detector.conformalize(clean)))
    assert_rate(restored.p_values(new) <= 0.01, 0.01, calibration_error=0.07)


def test_a_correction_spares_the_clean_rows(rng):
    X = rng.normal(size=(5000, 3))
    X[:5] += 10
    assert len(mest.OutlierDetector().fit(X).outliers_) > 30
    assert_array_equal(mest.OutlierDetector(correction="fwer").fit(X).outliers_, np.arange(5))


def test_missing_rows_keep_their_place(rng):
    X = rng.normal(size=(100, 2))
    X[3], X[9] = np.nan, 50
    with pytest.warns(mest.DataWarning):
        detector = mest.OutlierDetector(pfa=1e-3)
        labels = detector.fit_predict(X)
    assert np.isnan(detector.p_values_[3])
    assert_array_equal(np.flatnonzero(labels == -1), [9])


def test_the_known_outliers_of_hbk_are_found(public_data):
    table = pd.read_csv(public_data / "tables/hbk.csv")[["X1", "X2", "X3"]]
    assert_array_equal(mest.OutlierDetector().fit(table).outliers_, np.arange(14))


def test_plots_show_the_flagged_rows(rng):
    X = rng.normal(size=(200, 2))
    X[:4] += 20
    report = mest.OutlierDetector(pfa=1e-4).fit(X).report_
    assert_array_equal(mest.plot.distances(report).lines[1].get_xdata(), np.arange(4))
    farthest = np.sort(report.squared_distances[:4])[::-1]
    assert_array_equal(mest.plot.quantiles(report).lines[1].get_ydata(), farthest)


def test_an_infinite_row_is_an_outlier(rng):
    detector = mest.OutlierDetector(law="gaussian").fit(rng.standard_normal((100, 3)))
    assert list(detector.predict([[np.inf, np.inf, 0], [0, 0, 0]])) == [-1, 1]


def test_scores_are_continuous_and_keep_their_order_under_a_correction(rng):
    X = rng.normal(size=(300, 3))
    X[:20] *= np.geomspace(5, 500, 20)[:, None]
    detector = mest.OutlierDetector(correction="fwer").fit(X)
    scores = detector.score_samples(X)
    assert_allclose(detector.score_samples(X.astype(np.float32)), scores, 1e-3, 1e-4)
    assert stats.spearmanr(-scores[:20], np.linalg.norm(X[:20], axis=1)).statistic > 0.95


def test_a_large_group_is_a_population_unless_groups_are_flagged(rng):
    X = rng.normal(size=(400, 3))
    X[:150, 0] += 15
    for groups in ("auto", "flag"):
        (group,) = mest.OutlierDetector(groups=groups).fit(X).groups_
        assert_array_equal(group.rows, np.arange(150))
        assert group.flagged == (groups == "flag")


def test_new_rows_keep_the_rate_on_a_ring_and_its_centre_is_an_outlier(rng):
    angles = rng.uniform(0, 2 * np.pi, 24_000)
    X = 10 * np.c_[np.cos(angles), np.sin(angles)] + rng.normal(0, 0.3, (24_000, 2))
    detector = mest.OutlierDetector(pfa=0.05).fit(X[:4000])
    # The threshold rests on 200 rows, and so has a standard error of 7% in the rate.
    assert np.mean(detector.predict(X[4000:]) == -1) == pytest.approx(0.05, rel=0.25)
    assert detector.p_values([[0, 0]]) < 1e-3


def test_a_mixture_has_the_density_of_its_parts(rng):
    X = rng.normal(size=(600, 2)) + np.repeat([[0, 0], [4, 0]], [400, 200], axis=0)
    mixture = mest.fit_mixture(X, 2, nu=6)
    parts = zip(mixture.shares, mixture.locations, mixture.scatters, strict=True)
    densities = [share * stats.multivariate_t(at, S, df=6).pdf(X) for share, at, S in parts]
    assert_allclose(mixture.log_density(X), np.log(np.sum(densities, axis=0)))
    assert_array_equal(mixture.predict(X), np.argmax(densities, axis=0))


def test_predict_gives_training_rows_their_own_verdict(rng):
    angles = rng.uniform(0, 2 * np.pi, 1000)
    X = 10 * np.c_[np.cos(angles), np.sin(angles)] + rng.normal(0, 0.3, (1000, 2))
    X[:50] += 100
    detector = mest.OutlierDetector().fit(X)
    with pytest.warns(mest.DataWarning, match="many clusters"):
        detector.predict(X)
    assert set(range(50)) <= set(detector.outliers_)
    for rows in (X, X.astype(np.float32)):
        assert_array_equal(np.flatnonzero(detector.predict(rows) == -1), detector.outliers_)


def _orders(rng, count):
    quantity, price = rng.geometric(0.4, count), rng.choice([1.99, 4.99, 9.99, 19.99, 49.99], count)
    return np.c_[quantity, price, (quantity * price).round(2)]


@pytest.mark.parametrize("seed", range(6))
def test_a_table_of_a_few_prices_has_no_relation_and_predicts_at_the_rate(seed, recwarn):
    rng = np.random.default_rng(seed)
    detector = mest.OutlierDetector().fit(_orders(rng, 1000))
    assert not any("exact relation" in str(warning.message) for warning in recwarn)
    sizes = {own: [len(g.rows) for g in detector.groups_ if g.flagged == own] for own in (0, 1)}
    assert max(sizes[True], default=0) <= min(sizes[False], default=1000)
    assert np.mean(detector.predict(_orders(rng, 3000)) < 0) < 0.03


@pytest.mark.filterwarnings("ignore::mest.DataWarning")
def test_a_tie_within_the_tail_takes_no_other_row_along(rng):
    X = np.r_[rng.normal(size=(360, 4)), np.tile([3.1, 0, 0, 0], (40, 1))]
    assert np.sum(mest.OutlierDetector("tyler").fit(X).outliers_ < 360) <= 10


def labels(rows, is_labelled):
    return {"by": np.arange(rows) // 2 % 3} if is_labelled else {}


@pytest.mark.parametrize("is_labelled", [False, True])
@pytest.mark.parametrize("estimator", [None, "tyler"])
def test_a_law_is_learnt_from_the_rows_that_have_the_weight(estimator, is_labelled, rng):
    X, weights = rng.normal(size=(8000, 4)), np.tile([1e-6, 1], 4000)
    X[::2] *= 3
    detector = mest.OutlierDetector(estimator)
    detector.fit(X, sample_weight=weights, **labels(8000, is_labelled))
    p_values = detector.p_values(rng.normal(size=(50_000, 4)), **labels(50_000, is_labelled))
    # 40 of 4000 rows set the threshold, so its rate has a standard error of 16%.
    assert 0.005 < np.mean(p_values < 0.01) < 0.015
    assert 0.005 < np.mean(detector.p_values_[1::2] < 0.01) < 0.015


@pytest.mark.filterwarnings("ignore::mest.DataWarning")
@pytest.mark.parametrize("is_labelled", [False, True])
@pytest.mark.parametrize("estimator", [None, "tyler"])
def test_each_fold_has_its_share_of_weights_that_lie_in_one_stretch(estimator, is_labelled, rng):
    X, weights = rng.normal(size=(20_000, 4)), np.repeat([1e-6, 1], [16_000, 4000])
    X[:16_000] *= 1.5
    detector = mest.OutlierDetector(estimator)
    detector.fit(X, sample_weight=weights, **labels(20_000, is_labelled))
    p_values = detector.p_values(rng.normal(size=(50_000, 4)), **labels(50_000, is_labelled))
    assert 0.005 < np.mean(p_values < 0.01) < 0.015


@pytest.mark.filterwarnings("ignore::mest.DataWarning")
@pytest.mark.parametrize(("rows", "dim"), [(3000, 6), (200_000, 64)])
@pytest.mark.parametrize(("scale", "shift"), [(0.3, 0), (1, 8)])
def test_rows_of_next_to_no_weight_are_tested_and_change_nothing(rows, dim, scale, shift, rng):
    light = shift + scale * rng.standard_normal((rows, dim), "f4")
    heavy, new = rng.standard_normal((2, 1000, dim), "f4")
    weights = np.repeat([1e-9, 1], [rows, 1000])
    detector = mest.OutlierDetector().fit(np.r_[light, heavy], sample_weight=weights)
    alone = mest.OutlierDetector().fit(heavy)
    assert_allclose(detector.p_values_[rows:], alone.p_values_, rtol=1e-6)
    assert_allclose(detector.p_values(new), alone.p_values(new), rtol=1e-6)
    assert np.mean(detector.p_values_[:rows] < 0.01) == bool(shift)


@pytest.mark.filterwarnings("ignore::mest.DataWarning")
@pytest.mark.parametrize(
    ("rows", "weight", "first", "is_flagged"),
    [(400, 1, 1, True), (400, 2, 1, False), (800, 1, 400, False), (800, 0.3, 1, False)],
)
def test_a_flagged_group_is_small_in_number_and_in_weight(rows, weight, first, is_flagged, rng):
    is_apart = np.arange(2000) >= 2000 - rows
    X, weights = rng.normal(size=(2000, 10)) + 10 * is_apart[:, None], np.where(is_apart, weight, 1)
    weights[0] = first
    detector = mest.OutlierDetector().fit(X, sample_weight=weights)
    assert (np.mean(detector.p_values_[is_apart] < 0.01) > 0.1) == is_flagged
    assert np.all(detector.p_values(5 + rng.normal(size=(100, 10))) < 0.01)


@pytest.mark.parametrize("estimator", [None, "tyler"])
def test_weighted_rows_are_worth_kishs_number(estimator, rng):
    X, weights = rng.normal(size=(3000, 4)), 0.5 ** (np.arange(3000)[::-1] / 100)
    detector = mest.OutlierDetector(estimator).fit(X, sample_weight=weights)
    assert detector.effective_rows_ == pytest.approx(200 / np.log(2), rel=0.05)
    with pytest.raises(mest.MestError, match="weights"):
        detector.fit(X, sample_weight=np.r_[1e6, np.ones(2999)])


def test_the_laws_of_cells_follow_the_few_rows_that_have_the_weight(rng):
    X, weights = 1.5 * rng.normal(size=(100_000, 4)), np.full(100_000, 1e-8)
    X[::100], weights[::100] = rng.normal(size=(1000, 4)), 1
    detector = mest.OutlierDetector().fit(X, sample_weight=weights)
    # Four columns of 1000 rows set the thresholds: a standard error of 16%.
    rate = np.mean(detector.cell_p_values(rng.normal(size=(20_000, 4))) < 0.01)
    assert rate == pytest.approx(0.01, rel=0.45)


@pytest.mark.filterwarnings("ignore::mest.DataWarning")
@pytest.mark.parametrize(("dim", "half_life"), [(10, 3), (10, 5), (3, 3)])
def test_weights_that_leave_few_rows_do_not_flag_most_new_ones(dim, half_life, rng):
    weights, new = 0.5 ** (np.arange(300)[::-1] / half_life), rng.normal(size=(2000, dim))
    tables = rng.normal(size=(20, 300, dim))
    fits = [mest.OutlierDetector().fit(X, sample_weight=weights) for X in tables]
    # A dozen rows may give several times the rate, with weights or without.
    assert np.mean([fit.p_values(new) < 0.01 for fit in fits]) < 0.03


@pytest.mark.filterwarnings("ignore::mest.DataWarning")
def test_mcd_keeps_its_rate_on_five_rows_whose_weights_differ_a_little(rng):
    tables, new = rng.normal(size=(60, 5, 3)), rng.normal(size=(1000, 3))
    detector, weights = mest.OutlierDetector("mcd"), np.linspace(0.9, 1.1, 5)
    rates = [np.mean(detector.fit(X, sample_weight=weights).p_values(new) < 0.01) for X in tables]
    # Rates of mean 1% have a deviation of at most 10%, and their mean one of 1.3%.
    assert np.mean(rates) < 0.05


def test_many_independent_columns_keep_the_rate_of_new_rows(rng):
    tables, new = rng.normal(size=(8, 300, 30)), rng.normal(size=(4000, 30))
    p_values = np.array([mest.OutlierDetector().fit(X).p_values(new) for X in tables])
    # Each rate is counted on the 2400 training rows.
    for rate in (0.1, 0.5):
        assert abs(np.mean(p_values < rate) - rate) < 4 * np.sqrt(rate * (1 - rate) / 2400)


def test_a_count_that_grows_ever_faster_does_not_hide_a_series(rng):
    walks = rng.normal(size=(2000, 3)).cumsum(axis=0)
    with pytest.warns(mest.DataWarning) as notices:
        mest.OutlierDetector().fit(np.c_[np.exp(np.linspace(0, 5, 2000)), walks])
    assert any("drift" in str(notice.message) for notice in notices)


@pytest.mark.parametrize("is_labelled", [False, True])
@pytest.mark.parametrize("estimator", [None, "tyler"])
def test_a_table_that_is_sorted_by_a_variable_keeps_the_rate_of_new_rows(estimator, is_labelled):
    X, Y = mest.sample((2, 20_000), 4, correlation=0.5, seed=3)
    by = labels(20_000, is_labelled)
    detector = mest.OutlierDetector(estimator).fit(X[np.argsort(-X[:, 1])], **by)
    # Each of the two counts has a standard error of 7%.
    assert np.mean(detector.p_values(Y, **by) < 0.01) == pytest.approx(0.01, rel=0.3)
