"""A results table as the pages list it."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

import numpy as np
from astropy.table import Table

from .._base.exceptions import AstrosiftError
from .._input.catalog import PATH_SEPARATOR
from .._input.delimited import with_decimal_point
from .._running.status import STATUSES

# Columns with a place of their own on a card. The rest are listed as its facts.
_TEXTS = ("name", "status", "label", "true_label", "reason", "notes")
_PLACED = {*_TEXTS, "ra", "dec", "path", "group", "split", "views", "counted", "tied"}
_FOLDERS = re.compile(r"""(?<![^\s'"(\[=])(?:[A-Za-z]:\\|/)(?:[^\s/\\'"]+[/\\])+""")


def without_folders(text: str, files: Iterable[PurePath] = ()) -> str:
    """Return text in which absolute paths are cut down to their last part."""
    for file in files:  # known by name, since their folders may hold spaces
        text = text.replace(str(file), file.name)
    return _FOLDERS.sub("", text)


class Listing:
    """The classes, views and orders of a results table, from its columns alone.

    Attributes
    ----------
    probabilities : `numpy.ndarray`, shape (rows, classes)
        NaN where a row has no answer.
    drawable : `numpy.ndarray` of bool
        Which rows had data. Drawing the others would only ask the archives again.
    ranked, doubtful : `numpy.ndarray`
        Every row's index: the likeliest of the last class first, and the smallest lead
        of one class over the next first. Rows without an answer end both.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        names = table.colnames
        start = itertools.dropwhile(lambda name: not name.startswith("p_"), names)
        found = itertools.takewhile(lambda name: name.startswith("p_"), start)
        self.classes = [name.removeprefix("p_") for name in found]
        if len(self.classes) < 2 or not {"name", "status", "label"} <= set(names):
            raise AstrosiftError(
                "The table is not one that classify wrote: it needs the columns name, "
                f"status, label and p_<class> for each class, but has {', '.join(names)}."
            )
        first = f"p_{self.classes[0]}_"
        self.views = [
            name.removeprefix(first)
            for name in names
            if name.startswith(first) and name.removeprefix("p_") not in self.classes
        ]
        self.statuses = np.array(self.texts("status"))
        self.drawable = np.isin(self.statuses, ["ok", "out_of_range"])
        self.probabilities = np.column_stack(
            [self.numbers(f"p_{name}") for name in self.classes]
        )
        second, best = np.sort(self.probabilities, axis=1).T[-2:]
        self.ranked = np.argsort(-self.probabilities[:, -1], kind="stable")
        self.doubtful = np.argsort(best - second, kind="stable")

    def texts(self, name: str) -> list[str]:
        """Return a column as text, empty where it is masked or absent."""
        if name not in self.table.colnames:
            return [""] * len(self.table)
        return ["" if cell is None else str(cell) for cell in self.table[name].tolist()]

    def numbers(self, name: str) -> np.ndarray:
        """Return a column as numbers, NaN where it is empty. CSV holds them as text."""
        cells = [with_decimal_point(cell) or "nan" for cell in self.texts(name)]
        try:
            return np.array(cells, float)
        except ValueError as error:
            message = f"The column {name} must hold numbers: {error}."
            raise AstrosiftError(message) from None

    def row(self, index: int) -> dict[str, Any]:
        """Return one row's cells, without the empty ones."""
        cells = {
            name: self.table[name][index : index + 1].tolist()[0]
            for name in self.table.colnames
        }
        cells = {name: cell for name, cell in cells.items() if cell not in (None, "")}
        return cells | {
            name: _number_or_text(cell)
            for name, cell in cells.items()
            if isinstance(cell, str) and name not in {*_TEXTS, "path", "group", "split"}
        }

    def tally(self) -> dict[str, int]:
        """Count the rows of each class, then those of each status that has none."""
        labels, statuses = Counter(self.texts("label")), Counter(self.texts("status"))
        return {name: labels[name] for name in reversed(self.classes)} | {
            status: statuses[status]
            for status in STATUSES[::-1]
            if status != "ok" and statuses[status]
        }

    def content(self) -> dict[str, Any]:
        """Return what a page's script needs, by column, which keeps it small."""
        names = self.table.colnames
        texts = {name: self.texts(name) for name in _TEXTS if name in names}
        for name in {"reason", "notes"} & texts.keys():
            texts[name] = [
                text and without_folders(text, map(PurePath, _split(paths)))
                for text, paths in zip(texts[name], self.texts("path"), strict=True)
            ]
        flags = {
            name: [int(cell.lower() == "true") for cell in self.texts(name)]
            for name in ("counted", "tied")
            if name in names
        }
        votes = {
            view: [f"p_{name}_{view}" for name in self.classes] for view in self.views
        }
        overall = [f"p_{name}" for name in self.classes]
        used = {*_PLACED, *overall, *itertools.chain(*votes.values())}
        return {
            "classes": self.classes,
            "columns": texts | flags,
            "ra": _rounded(self.numbers("ra"), 9),
            "dec": _rounded(self.numbers("dec"), 9),
            "probabilities": [_rounded(self.numbers(name), 6) for name in overall],
            "votes": {
                view: [_rounded(self.numbers(name), 3) for name in columns]
                for view, columns in votes.items()
            },
            "facts": {name: self._fact(name) for name in names if name not in used},
            "ranked": self.ranked.tolist(),
            "doubtful": self.doubtful.tolist(),
        }

    def _fact(self, name: str) -> dict[str, Any]:
        unit = str(self.table[name].unit or "").replace("uHz", "µHz")
        try:
            return {"unit": unit, "values": _rounded(self.numbers(name), 6)}
        except AstrosiftError:
            return {"values": list(map(without_folders, self.texts(name)))}


def _split(paths: str) -> list[str]:
    return paths.split(PATH_SEPARATOR) if paths else []


def _number_or_text(text: str) -> float | str:
    try:
        return float(with_decimal_point(text))
    except ValueError:
        return text


def _rounded(values: np.ndarray, digits: int) -> list[float | None]:
    return [
        float(f"{value:.{digits}g}") if math.isfinite(value) else None
        for value in values.tolist()
    ]
