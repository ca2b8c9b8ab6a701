import mest
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

pytestmark = pytest.mark.filterwarnings("ignore::mest.DataWarning")


def with_gaps(X, share, rng):
    return np.where(rng.random(X.shape) < share, np.nan, X)


def naive_em(X, nu=None, steps=400):
    """Little and Rubin's EM, row by row, for the Gaussian law or Student's."""
    location, scatter = np.nanmean(X, 0), np.diag(np.nanvar(X, 0)).astype(X.dtype)
    shift = None if nu is None else nu / (2 if np.iscomplexobj(X) else 1)
    for _ in range(steps):
        filled, doubt, weights = X.copy(), np.zeros_like(scatter), np.ones(len(X))
        for i, row in enumerate(X):
            gap, seen = np.flatnonzero(np.isnan(row)), np.flatnonzero(~np.isnan(row))
            inverse, offset = np.linalg.inv(scatter[np.ix_(seen, seen)]), (row - location)[seen]
            slopes = scatter[np.ix_(gap, seen)] @ inverse
            filled[i, gap] = location[gap] + slopes @ offset
            block = np.ix_(gap, gap)
            doubt[block] += scatter[block] - slopes @ scatter[np.ix_(seen, gap)]
            if shift:
                weights[i] = (len(seen) + shift) / ((offset.conj() @ inverse @ offset).real + shift)
        location = weights @ filled / weights.sum()
        centred = filled - location
        scatter = ((centred.T * weights) @ centred.conj() + doubt) / len(X)
    return location, scatter


def shape_error(estimate, truth):
    ratios = np.linalg.eigvals(np.linalg.solve(truth, estimate)).real
    return np.linalg.norm(np.log(ratios) - np.log(ratios).mean())


def toeplitz(dim, rho):
    return rho ** np.abs(np.subtract.outer(np.arange(dim), np.arange(dim)))


@pytest.mark.parametrize("field", ["real", "complex"])
@pytest.mark.parametrize("nu", [None, 4])
def test_a_fit_with_gaps_is_that_of_a_naive_em(rng, field, nu):
    X = with_gaps(mest.sample(40, 4, field=field, correlation=0.6, seed=1) + 3, 0.15, rng)
    X = X[~np.isnan(X).all(1)]
    fit = mest.fit(X, "scm") if nu is None else mest.fit(X, "student", nu=nu)
    location, scatter = naive_em(X, nu, steps=120)
    assert_allclose(fit.location, location, atol=1e-8)
    assert_allclose(fit.scatter, scatter, atol=1e-8)


@pytest.mark.parametrize("estimator", ["tyler", "huber", "student"])
def test_a_fifth_of_missing_cells_costs_little_of_the_shape(rng, estimator):
    tables = mest.sample((8, 600), 12, law="student:4", correlation=0.7, seed=2)
    errors = [
        [shape_error(mest.fit(Y, estimator).scatter, toeplitz(12, 0.7)) for Y in pair]
        for pair in zip(tables, with_gaps(tables, 0.2, rng), strict=True)
    ]
    whole, partial = np.mean(errors, axis=0)
    assert whole < partial < 1.5 * whole


@pytest.mark.parametrize("options", [{}, {"q": 0.9}, {"nu": "auto"}, {"shrinkage": "auto"}])
def test_one_gap_hardly_moves_a_fit(options):
    X = mest.sample(400, 5, law="student:5", correlation=0.5, seed=3) * [1, 10, 100, 1, 1]
    estimator = "huber" if "q" in options else "student" if "nu" in options else "tyler"
    whole = mest.fit(X, estimator, **options)
    X[7, 2] = np.nan
    spreads = np.sqrt(whole.scatter.diagonal())
    change = (mest.fit(X, estimator, **options).scatter - whole.scatter) / np.outer(
        spreads, spreads
    )
    assert np.abs(change).max() < 0.02


def test_shrinkage_fits_a_wide_table_with_gaps_and_a_constant(rng):
    X = with_gaps(np.c_[rng.normal(size=(20, 30)), np.full(20, 7.0)], 0.1, rng)
    fit = mest.fit(X, shrinkage="auto")
    assert (fit.rank, fit.samples_used, fit.location[30]) == (30, 20, 7)


def test_columns_that_never_meet_or_have_no_values_are_named(rng):
    frame = pd.DataFrame(rng.normal(size=(100, 3)), columns=["a", "b", "c"])
    frame.loc[:49, "a"] = frame.loc[50:, "c"] = np.nan
    with pytest.warns(mest.DataWarning, match='never observed together.*"a" and "c"'):
        mest.fit(frame)
    with pytest.raises(mest.MestError, match="has 0 values"):
        mest.fit(frame.assign(b=np.nan).to_numpy())
    with pytest.warns(mest.DataWarning, match="'b' .no values"):
        mest.fit(frame.fillna(1.0).assign(b=np.nan), "scm")


def test_a_named_law_gives_a_row_the_p_value_of_its_own_cells(rng):
    X, Y = rng.normal(size=(2, 20_000, 6))
    Y = with_gaps(2 * Y[:200], 0.3, rng)[: len(Y)]
    Y = Y[~np.isnan(Y).all(1)]
    expected = stats.chi2.sf(np.nansum(Y**2, 1), np.isfinite(Y).sum(1))
    found = mest.OutlierDetector("scm", law="gaussian").fit(X).p_values(Y)
    assert_allclose(np.log(found), np.log(expected), rtol=0.06, atol=0.06)


def test_rows_and_cells_keep_the_rate_for_each_number_of_gaps(rng):
    tables = with_gaps(
        mest.sample((40, 3600), 12, law="student:4", correlation=0.7, seed=4), 0.2, rng
    )
    detectors = [mest.OutlierDetector().fit(X[:600]) for X in tables]
    new = np.array([own.p_values(X[600:]) for own, X in zip(detectors, tables, strict=True)])
    gaps = np.isnan(tables[:, 600:]).sum(-1)
    # Each threshold rests on 6 rows, so the mean of 40 has a standard error of about 6%.
    for count in range(6):
        assert 0.007 < np.mean(new[gaps == count] <= 0.01) < 0.014
    assert 0.007 < np.mean([own.p_values_ <= 0.01 for own in detectors]) < 0.014
    cells = np.array([own.cell_p_values(X[600:]) for own, X in zip(detectors, tables, strict=True)])
    assert 0.007 < np.mean(cells[~np.isnan(cells)] <= 0.01) < 0.014


def test_a_cluster_is_found_through_gaps(rng):
    X = rng.normal(size=(500, 8))
    X[:100] = 6 + 0.1 * X[:100]
    assert set(range(100)) <= set(mest.OutlierDetector().fit(with_gaps(X, 0.1, rng)).outliers_)


def test_a_cause_is_the_cell_that_breaks_a_correlation_with_its_regression(rng):
    X = mest.sample(3000, 5, correlation=0.95, seed=5)
    detector = mest.OutlierDetector("scm", law="gaussian").fit(X)
    row = np.array([[1.0, 1.0, -1.0, 1.0, 1.0]])
    (cause,) = pd.DataFrame(detector.causes(row)._asdict()).itertuples()
    others = [0, 1, 3, 4]
    slopes = np.linalg.lstsq(np.c_[np.ones(3000), X[:, others]], X[:, 2])[0]
    assert (cause.column, cause.value) == (2, -1)
    assert cause.expected == pytest.approx(slopes.sum())
    assert_array_equal(np.flatnonzero(detector.explain(row)), [2])


def test_a_gross_cell_flags_its_row_among_skewed_columns(rng):
    X = np.c_[rng.lognormal(0, 1.5, (500, 3)), rng.uniform(20, 70, 500)]
    X[0, 3] = 200
    report = mest.OutlierDetector().fit(X).report_
    assert (report.causes.row[0], report.causes.column[0]) == (0, 3)


def test_a_cellwise_fit_withstands_wrong_cells_in_most_rows(rng):
    X, truth = mest.sample(400, 20, correlation=0.9, seed=6), toeplitz(20, 0.9)
    is_wrong = rng.random(X.shape) < 0.05
    fit = mest.fit(X + 6 * is_wrong, cellwise=True)
    assert shape_error(fit.scatter, truth) < 1.3 * shape_error(mest.fit(X).scatter, truth)
    assert is_wrong[*fit.wrong_cells.T].sum() > 0.99 * is_wrong.sum()
    assert np.trace(fit.covariance) == pytest.approx(20, rel=0.15)
    p_values = mest.OutlierDetector().fit(X + 6 * is_wrong).cell_p_values(X + 6 * is_wrong)
    assert np.mean(p_values[is_wrong] <= 0.01) > 0.95
    assert np.mean(p_values[~is_wrong] <= 0.01) < 0.014
    assert mest.plot.cell_map(p_values).images[0].get_array().shape == X.shape


@pytest.mark.parametrize("estimator", [None, "tyler"])
def test_each_label_has_its_background_and_small_ones_borrow_the_scatter(rng, estimator):
    sites = np.repeat(np.arange(62), [300, 300] + [10] * 60)
    centres, spreads = 20 * rng.normal(size=(62, 3)), np.r_[0.8, 1.25, np.ones(60)][:, None]
    X, *new = centres[sites] + spreads[sites] * rng.normal(size=(11, len(sites), 3))
    X[0] = centres[1]
    with pytest.warns(mest.DataWarning, match="borrow the pooled"):
        detector = mest.OutlierDetector(estimator, pfa=0.05).fit(X, by=sites)
    assert detector.p_values_[0] < 1e-3
    flags = np.array([detector.predict(Y, by=sites) == -1 for Y in new])
    # One threshold rests on 60 rows, which gives a standard error of 13%.
    for rows in (sites == 0, sites == 1, sites > 1):
        assert 0.025 < flags[:, rows].mean() < 0.08


def test_a_scan_scores_dead_bands_as_a_table_does(rng):
    cube = mest.sample((60, 50), 6, law="student:6", correlation=0.8, seed=7)
    cube[:, 10:25, 2] = np.nan
    table = mest.OutlierDetector("tyler").fit(cube.reshape(-1, 6))
    assert_allclose(mest.scan(cube, "tyler").p_value.ravel(), table.p_values_, rtol=1e-6)
    for options in ({"window": 9}, {}):
        found = mest.scan(cube, pfa=0.1, **options).p_value
        # 900 pixels give a standard error of 0.01.
        assert np.mean(found[:, 10:25] <= 0.1) == pytest.approx(0.1, abs=0.035)


def test_a_scan_by_label_finds_a_pixel_of_the_other_class(rng):
    labels = np.repeat([0, 1], 20)[:, None] * np.ones(40, int)
    cube = rng.normal(size=(40, 40, 4)) + 10 * labels[..., None]
    cube[5, 5] = 10
    assert_array_equal(mest.scan(cube, by=labels).detections[0], [5, 5])


def test_few_training_rows_with_gaps_keep_the_rate_of_whole_new_rows(rng):
    def rate():
        X = np.where(rng.random((26, 5)) < 0.3, np.nan, rng.normal(size=(26, 5)))
        return np.mean(mest.OutlierDetector().fit(X).p_values(rng.normal(size=(500, 5))) <= 0.01)

    assert np.mean([rate() for _ in range(60)]) < 0.03
