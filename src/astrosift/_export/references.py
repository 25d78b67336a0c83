"""What plugins say a paper should show and cite."""

import re
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from astropy.table import Table

from .._base.version import __version__
from .._input.earlier_results import classes_of, our_columns
from .._registry.registry import registry

OWN = (
    f"This work used astrosift {__version__} and Astropy (Astropy Collaboration 2022).",
    "Astropy Collaboration 2022, ApJ, 935, 167",
)
# The entries of a table's metadata that name what its run used.
USED = "model", "recipe", "surveys", "steps", "classifiers"


def _declarations() -> Iterator[dict[str, Any]]:
    for name in registry().names("reference"):
        yield tomllib.loads(Path(registry().get("reference", name)).read_text("utf-8"))


def headline_columns(results: Table) -> dict[str, str]:
    """Return the few columns that a paper shows, each with its heading in LaTeX."""
    symbols = {"name": "Name", "ra": "RA", "dec": "Dec", "label": "Class"}
    symbols |= {f"p_{name}": "" for name in classes_of(results)[-1:]}
    ours = [name for name in our_columns(results) if not name.endswith("_err")]
    for declared in _declarations():
        for pattern, heading in declared.get("columns", {}).items():
            symbols |= {name: heading for name in ours if fnmatchcase(name, pattern)}
    return {name: symbols[name] for name in symbols if name in results.colnames}


def credit_for(results: Table) -> str:
    """Return the acknowledgements and the references that these results call for."""
    used = {name for key in USED for name in str(results.meta.get(key, "")).split()}
    sentences, works = [OWN[0]], {OWN[1]}
    for declared in _declarations():
        for credit in declared.get("credit", ()):
            is_used = "for" not in credit or used.intersection(credit["for"])
            if is_used and all(
                _has_cell(results, *pair) for pair in credit.get("cells", {}).items()
            ):
                sentences.append(credit["text"])
                works.update(credit.get("references", ()))
    parts = "Acknowledgements", "", *dict.fromkeys(sentences), "", "References", ""
    return "\n".join([*parts, *sorted(works)])


def _has_cell(results: Table, name: str, pattern: str) -> bool:
    cells = set(results[name].tolist()) - {None} if name in results.colnames else ()
    return any(re.search(pattern, str(cell)) for cell in cells)
