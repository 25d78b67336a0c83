"""Run the examples in the manual and in every docstring."""

import doctest
import importlib
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def with_examples(folder, pattern):
    paths = sorted((ROOT / folder).rglob(pattern))
    runs = re.compile(r">>> (?!.*\+SKIP)")  # examples that need a network are skipped
    return [
        path.relative_to(ROOT) for path in paths if runs.search(path.read_text("utf-8"))
    ]


@pytest.fixture(autouse=True)
def empty_folder(backbone, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("page", with_examples("docs", "*.rst"), ids=str)
def test_manual(page):
    outcome = doctest.testfile(
        str(ROOT / page), False, optionflags=FLAGS, encoding="utf-8"
    )
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize(
    "path", with_examples("src", "*.py") + with_examples("plugins", "*.py"), ids=str
)
def test_docstrings(path):
    parts = [
        part
        for part in path.with_suffix("").parts
        if part not in ("src", "astrosift", "__init__")
    ]
    outcome = doctest.testmod(
        importlib.import_module(".".join(["astrosift", *parts])), optionflags=FLAGS
    )
    assert outcome.attempted and not outcome.failed
