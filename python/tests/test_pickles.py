"""Pickles of every release open, and give the values that they gave then."""

import copy
import json
import pickle
from pathlib import Path

import mest
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

RELEASED = sorted((Path(__file__).parent / "released").glob("*/*.pickle"))


def assert_same(found, expected, name):
    """`expected` is JSON, in which a complex number is a pair and a key is text."""
    if isinstance(expected, dict):
        assert list(map(str, found)) == list(expected), name
        for key, value in found.items():
            assert_same(value, expected[str(key)], f"{name}[{key}]")
    elif expected is None or isinstance(expected, str):
        assert found == expected, name
    elif np.asarray(expected).dtype.kind in "bi":
        assert_array_equal(found, expected, name, strict=np.asarray(found).dtype.kind != "u")
    else:
        parts = np.stack([found.real, found.imag], -1) if np.iscomplexobj(found) else found
        assert_allclose(np.array(parts, float), np.array(expected, float), 1e-12, err_msg=name)


def upgraded(parameters, estimator):
    """Later parameters are unset, and the first release's defaults are named."""
    later = dict.fromkeys({"rank", "support_fraction", "loading"} & set(estimator.get_params()))
    later |= dict.fromkeys({"missing"} & set(estimator.get_params()), "drop")
    is_unnamed = parameters.get("shrinkage") and parameters["shrink_to"] is None
    return later | parameters | ({"shrink_to": "identity"} if is_unnamed else {})


def test_every_released_value_has_its_pickle():
    for folder in {path.parent for path in RELEASED}:
        objects = json.loads((folder / "values.json").read_text())["objects"]
        assert set(objects) == {path.stem for path in folder.glob("*.pickle")}
    assert len(RELEASED) >= 17


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_pickle_gives_its_values_also_when_pickled_again(path):
    values = json.loads(path.with_name("values.json").read_text())
    rows, expected = np.array(values["rows"]), values["objects"][path.stem]
    opened = pickle.loads(path.read_bytes())
    for found in (opened, pickle.loads(pickle.dumps(opened))):
        for name, value in expected["attributes"].items():
            assert_same(getattr(found, name), value, name)
        for name, value in expected["methods"].items():
            assert_same(getattr(found, name)(rows), value, name)
        if "parameters" in expected:
            assert found.get_params() == upgraded(expected["parameters"], found)


def test_a_pyriemann_pipeline_finds_its_function_where_the_first_release_had_it():
    assert pickle.loads(b"cmest._fit\nchannel_scatter\n.") is mest.channel_scatter


def test_cached_values_are_not_stored():
    fit = mest.fit(mest.sample(50, 3, seed=0))
    before = pickle.dumps(fit)
    precision = fit.precision
    assert pickle.dumps(fit) == before
    assert_array_equal(copy.copy(fit).precision, precision)


def test_each_class_has_its_own_version_and_runs_only_later_migrations():
    class Counted(mest.Tyler):
        _migrations = (lambda old: old["ran"].append(1), lambda old: old["ran"].append(2))

    for version, ran in [(1, [1, 2]), (2, [2]), (3, [])]:
        found = Counted()
        found.__setstate__({"format_version": version, "attributes": {"ran": []}})
        assert found.ran == ran
    assert Counted().__getstate__()["format_version"] == 3
    with pytest.raises(mest.MestError, match=r"Counted .* version 4.* up to 3"):
        Counted().__setstate__({"format_version": 4})
