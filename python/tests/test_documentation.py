"""The examples in the docstrings, the guides and the manual all run."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import mest
import numpy as np
import pytest

DOCS = Path(__file__).parents[2] / "docs"
PAGES = [*sorted(DOCS.glob("guide-*.md")), DOCS / "python.md", DOCS / "cells.md"]


def test_docstrings():
    names = [info.name for info in pkgutil.walk_packages(mest.__path__, "mest.")]
    modules = map(importlib.import_module, names)
    results = [doctest.testmod(module, extraglobs={"mest": mest, "np": np}) for module in modules]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 20


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_pages(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```pycon\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, page.name, None, 0)
    result = doctest.DocTestRunner().run(examples)
    assert result.attempted > 0 and result.failed == 0
