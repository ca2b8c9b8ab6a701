import dataclasses

import mest
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyriemann.geometry.covariance import covariance_mest
from sklearn.covariance import MinCovDet

ESTIMATORS = ["scm", "tyler", "huber", "student", "mcd", "s", "mm"]


def heavy(shape, dim, field="real"):
    return mest.sample(shape, dim, law="student:3", field=field, correlation=0.6, seed=3)


@pytest.mark.parametrize("field", ["real", "complex"])
def test_the_scm_is_numpys_covariance(field):
    X = heavy(50, 3, field)
    fit = mest.fit(X, "scm")
    assert_allclose(fit.scatter, np.cov(X, rowvar=False, bias=True), atol=1e-12)
    assert_allclose(fit.precision @ fit.scatter, np.eye(3), atol=1e-12)
    centred = X - X.mean(axis=0)
    naive = np.einsum("ki,ij,kj->k", centred.conj(), np.linalg.inv(fit.scatter), centred).real
    assert_allclose(fit.squared_distances, naive)
    assert_allclose(fit.mahalanobis(X.reshape(5, 10, 3)), naive.reshape(5, 10))


@pytest.mark.parametrize(
    ("field", "name"), [("real", "tyl"), ("complex", "tyl"), ("complex", "stu")]
)
def test_pyriemann_agrees(field, name):
    X = heavy(200, 6, field)
    theirs = covariance_mest(X.T, name, nu=4.0, tol=1e-14, n_iter_max=9999, assume_centered=True)
    options = {"scale": "trace"} if name == "tyl" else {"estimator": "student", "nu": 4.0}
    ours = mest.fit(X, assume_centered=True, tol=1e-13, **options)
    assert_allclose(ours.scatter, theirs, atol=1e-10)


@pytest.mark.parametrize(
    "dtype", ["i1", "i2", ">i2", "u2", "i8", "f2", "f4", ">f8", "g", "c8", "O"]
)
def test_any_type_equals_its_wide_copy(dtype, rng):
    X = rng.integers(0, 100, (60, 4)).astype(dtype)
    wide = X.astype(complex if dtype == "c8" else float)
    assert_array_equal(mest.fit(X).scatter, mest.fit(wide).scatter)


@pytest.mark.parametrize(
    "view",
    [
        lambda X: X[::-2, ::2, ::-1],
        lambda X: np.asfortranarray(X),
        lambda X: np.asfortranarray(X[0]),
        lambda X: X[0, 5:, 1:4],
        lambda X: np.frombuffer(b"." + X.tobytes(), X.dtype, offset=1).reshape(X.shape),
        lambda X: X.astype(">c8")[..., 2:3],
        lambda X: np.broadcast_to(X[0], (3, 80, 6)),
        lambda X: X.reshape(2, 3, 80, 6).swapaxes(0, 1),
    ],
)
def test_any_strides_equal_their_packed_copy(view):
    X = view(heavy((6, 80), 6, "complex"))
    assert_array_equal(mest.fit(X).scatter, mest.fit(X.copy(order="C")).scatter)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_stack_equals_its_single_fits_on_any_threads(name):
    X = heavy((2, 150, 60), 5)
    stack = mest.fit(X, name, per_sample=True)
    assert stack.converged.all()
    assert_array_equal(stack.scatter, mest.fit(X, name, n_jobs=1).scatter)
    single = mest.fit(X[1, 7], name)
    assert_allclose(stack.scatter[1, 7], single.scatter, atol=1e-6)
    assert_allclose(stack.squared_distances[1, 7], single.squared_distances, rtol=1e-6)


def test_a_stack_reports_each_failed_problem():
    X = heavy((2, 3, 40), 3)
    X[1, 2] = 1.0
    with pytest.warns(mest.DataWarning, match=r"1 of 6 problems failed.*\(1, 2\)"):
        stack = mest.fit(X)
    assert list(stack.errors) == [(1, 2)]
    assert stack.converged.sum() == 5
    assert np.isnan(stack.scatter[1, 2]).all()


@pytest.mark.parametrize("stacked", [False, True])
@pytest.mark.parametrize(
    ("mean", "rows", "fill"),
    [(0, 50, 0), (20, 50, 0), (0, 10, -9999), (0, 150, 0.7), (0, 1, np.nan)],
)
def test_fill_rows_count_once_and_missing_ones_not_at_all(mean, rows, fill, stacked, rng):
    X = rng.normal(mean, size=(500, 6))
    X[:rows] = fill
    is_missing = np.isnan(fill)
    with pytest.warns(mest.DataWarning, match="missing" if stacked or is_missing else "it once"):
        found = mest.fit(np.stack([X] * 9)).scatter[4] if stacked else mest.fit(X).scatter
    assert_allclose(found, mest.fit(X[rows if is_missing else rows - 1 :]).scatter, atol=1e-7)


def test_repeats_can_be_kept(rng):
    X = rng.normal(size=(500, 6))
    X[:30] = 3
    weighted = mest.fit(X[29:], sample_weight=[30] + [1] * 470).scatter
    assert_allclose(mest.fit(X, keep_repeats=True).scatter, weighted, atol=1e-7)
    assert_allclose(mest.fit([X, X], keep_repeats=True).scatter[1], weighted, atol=1e-7)


def test_masks_markers_and_weights_leave_rows_out(rng):
    X = rng.normal(size=(80, 3))
    expected = mest.fit(X[1:]).scatter
    X[0, 1] = -99
    assert_allclose(mest.fit(X, sample_weight=np.arange(80) > 0).scatter, expected, atol=1e-8)
    for data, options in [(np.ma.masked_equal(X, -99), {}), (X, {"nodata": -99})]:
        with pytest.warns(mest.DataWarning, match="1 row with a missing value: 0"):
            assert_allclose(mest.fit(data, missing="drop", **options).scatter, expected, atol=1e-8)


def test_a_collinear_column_lowers_the_rank(rng):
    X = rng.normal(size=(200, 4))
    X[:, 3] = X[:, 0] - X[:, 1]
    with pytest.warns(mest.DataWarning, match="rank 3|column 3 = column 0 - column 1") as told:
        fit = mest.fit(X)
    assert len(told) == 2
    assert_array_equal(np.isinf(fit.mahalanobis([[1, 1, 0, 0], [1, 1, 0, 1]])), [False, True])


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (np.zeros((0, 3)), {}, "empty"),
        (np.arange(5.0), {}, "Reshape"),
        (np.eye(4), {}, "shrinkage"),
        (heavy(20, 2) * [[np.inf, 1]], {}, r"index \[0, 0\]"),
        (pd.DataFrame({"name": ["x", "y"]}), {}, "'name'"),
        (heavy(20, 2), {"estimator": "lasso"}, "unknown estimator"),
        (heavy(20, 2), {"q": 0.9}, "belongs to"),
        (heavy(20, 2), {"assume_centered": True, "location": [0, 0]}, "assume_centered or loc"),
        (heavy(20, 2), {"shrink_to": "diagonal"}, "shrink_to needs shrinkage"),
        (heavy(20, 2), {"max_iter": -1}, "max_iter=-1"),
        (heavy(20, 2), {"shrinkage": "some"}, "shrinkage='some'.*a number, "),
        (heavy(20, 2), {"estimator": "huber", "q": 2}, "q must be"),
        (heavy(20, 2), {"location": [1j, 0]}, "real numbers"),
        (heavy(20, 2), {"sample_weight": [1, 2]}, "sample_weight"),
    ],
)
def test_errors_name_their_cause(data, options, cause):
    with pytest.raises(mest.MestError, match=cause):
        mest.fit(data, **options)


@pytest.mark.parametrize("keyword", ["shrinkag", "tolerance", "name"])
def test_an_unknown_keyword_is_named(keyword):
    X, sizes = heavy(20, 2), {"field": "real", "dim": 2, "samples": 20}
    for function, arguments in [
        (mest.fit, {"X": X}),
        (mest.scan, {"cube": X}),
        (mest.threshold, sizes),
        (mest.simulate, sizes),
    ]:
        with pytest.raises(TypeError, match=f"unexpected keyword argument '{keyword}'"):
            function(**arguments, **{keyword: None})


def test_the_engine_gives_each_field_of_a_fit():
    names = {field.name for field in dataclasses.fields(mest.Fit)}
    labels = {"_origin", "_columns", "index", "_library"}
    assert set(vars(mest.fit(pd.DataFrame(heavy(20, 2))))) == names | labels


def test_options_may_be_numpys_numbers():
    X = heavy(50, 3)
    found = mest.fit(X, "Student", nu=np.int64(4), shrinkage=np.array(0.25), low_rank=np.uint8(1))
    assert_array_equal(
        found.scatter, mest.fit(X, "student", nu=4, shrinkage=0.25, low_rank=1).scatter
    )


def test_a_fit_that_does_not_converge_carries_its_last_iterate():
    X = heavy(100, 3)
    with pytest.raises(mest.ConvergenceError) as raised:
        mest.fit(X, max_iter=4)
    assert_allclose(raised.value.scatter, mest.fit(X).scatter, rtol=0.2)


@pytest.mark.filterwarnings("ignore::mest.DataWarning")
def test_random_abuse_gives_a_finite_result_or_a_named_cause(rng):
    fitted = 0
    for _ in range(600):
        rows, dim = rng.choice([2, 7, 30, 120]), rng.integers(1, 6)
        X = rng.standard_t(3, (rows, dim)) * 10.0 ** rng.integers(-100, 100)
        bad = rng.choice([0, 1, np.nan, np.inf, 1e300, -9999])
        X[rng.random(rows) < rng.choice([0, 0.05, 0.6]), rng.integers(dim) :] = bad
        try:
            fit = mest.fit(X, rng.choice(ESTIMATORS))
        except mest.MestError:
            continue
        assert np.isfinite(fit.scatter).all() and fit.residual <= 1e-9
        fitted += 1
    assert fitted > 200


def test_a_fit_refuses_its_columns_in_another_order(rng):
    frame = pd.DataFrame(rng.standard_normal((50, 3)), columns=list("abc"))
    with pytest.raises(mest.MestError, match="columns"):
        mest.fit(frame).mahalanobis(frame[list("cba")])


def test_mcd_takes_scikit_learns_support_fraction_and_reaches_its_determinant():
    X = heavy(40, 3)
    theirs = MinCovDet(support_fraction=0.8, random_state=0).fit(X)
    ours = mest.MCD(support_fraction=0.8).fit(X).fit_
    assert_allclose(ours.raw_log_determinant, np.linalg.slogdet(theirs.raw_covariance_)[1])


def test_a_rank_can_be_stated():
    with pytest.warns(mest.DataWarning, match="rank 3|relation"):
        assert mest.Huber(rank=3).fit(heavy(60, 5)).fit_.rank == 3


def test_shrinkage_does_not_depend_on_units_unless_asked_to():
    X = heavy(15, 20)
    rescaled = X * np.logspace(-6, 6, 20)
    expected = mest.fit(X, shrinkage="auto").squared_distances
    assert_allclose(
        mest.Tyler(shrinkage="auto").fit(rescaled).mahalanobis(rescaled), expected, 1e-6
    )
    assert not np.allclose(
        mest.fit(X, shrinkage="auto", shrink_to="identity").squared_distances, expected
    )


def test_every_flag_that_makes_a_fit_singular_is_named():
    table = pd.DataFrame(heavy(200, 4), columns=["bill", "smoker", "tip", "lunch"])
    table["smoker"], table["lunch"] = 1.0 * (table["smoker"] > 1), 1.0 * (table["lunch"] > 0.5)
    with pytest.raises(mest.MestError, match="those columns are 'smoker', 'lunch'") as raised:
        mest.MCD().fit(table)
    assert (raised.value.column, raised.value.columns) == (1, [1, 3])
