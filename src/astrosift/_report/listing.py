"""A results table, and what each of its columns is."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath

import numpy as np
from astropy.table import Table

from .._base.exceptions import STATUSES, AstrosiftError
from .._data.source_cells import with_decimal_point
from .._input.earlier_results import classes_of, names_survey, our_columns

_FOLDERS = re.compile(r"""(?<![^\s'"(\[=])(?:[A-Za-z]:\\|/)(?:[^\s/\\'"]+[/\\])+""")


def without_folders(text: str, files: Iterable[PurePath] = ()) -> str:
    """Return text in which absolute paths are cut down to their last part."""
    for file in files:  # known by name, since their folders may hold spaces
        text = text.replace(str(file), file.name)
    return _FOLDERS.sub("", text)


class Listing:
    """The classes, views and orders of a results table, from the table alone.

    Attributes
    ----------
    ours : list of str
        The columns that astrosift wrote. The others are the user's own.
    classes : list of str
        None, if a recipe made the results.
    probabilities : `numpy.ndarray`, shape (rows, classes)
        NaN where a row has no answer.
    drawable : `numpy.ndarray` of bool
        Which rows had data. Drawing the others would only ask the archives again.
    ranked, doubtful : `numpy.ndarray`
        Every row's index: the likeliest of the last class first, and the smallest lead
        of one class over the next first. Rows without an answer end both. A search
        has ranked its rows already.
    """

    def __init__(self, table: Table) -> None:
        self.table, self.ours = table, our_columns(table)
        if not {"name", "status", "label", "reason"} <= set(self.ours):
            raise AstrosiftError(
                "The table is not one that classify or measure wrote: it needs the "
                "columns name, status, label and reason, but has "
                f"{', '.join(table.colnames)}."
            )
        self.classes = classes_of(table)
        self.views = self._views()

        self.statuses = np.array(self.texts("status"))
        self.drawable = np.isin(self.statuses, ["ok", "out_of_range"])
        for name in filter(names_survey, self.ours):  # a view that abstained had data
            had_data = np.array(self.texts(name)) != ""
            self.drawable |= had_data & (self.statuses == "no_data")
        columns = [self.numbers(f"p_{name}") for name in self.classes]
        self.probabilities = np.reshape(columns, (len(columns), len(table))).T
        if len(self.classes) > 1:
            second, best = np.sort(self.probabilities, axis=1).T[-2:]
            self.ranked = np.argsort(-self.probabilities[:, -1], kind="stable")
            self.doubtful = np.argsort(best - second, kind="stable")
        else:
            self.ranked = np.argsort(self.statuses != "ok", kind="stable")
            self.doubtful = self.ranked
        self.is_search = table.meta.get("command") == "find"
        if self.is_search:
            self.ranked = np.arange(len(table))

    def texts(self, name: str) -> list[str]:
        """Return a column as text, with every digit; empty where masked or absent."""
        if name not in self.table.colnames:
            return [""] * len(self.table)
        column = self.table[name]
        if not isinstance(column, np.ndarray) or column.ndim > 1:  # times, vectors
            return [" ".join(str(cell).split()) for cell in column]
        cells = np.asarray(column)
        texts = np.char.decode(cells) if cells.dtype.kind == "S" else cells.astype(str)
        is_empty = np.ma.getmaskarray(column)
        if cells.dtype.kind == "f":
            is_empty = is_empty | np.isnan(cells)
        return np.where(is_empty, "", texts).tolist()

    def numbers(self, name: str) -> np.ndarray:
        """Return a column as numbers, NaN where it is empty. CSV holds them as text."""
        cells = [with_decimal_point(cell) or "nan" for cell in self.texts(name)]
        try:
            return np.array(cells, float)
        except ValueError as error:
            message = f"The column {name} must hold numbers: {error}."
            raise AstrosiftError(message) from None

    def tally(self) -> dict[str, int]:
        """Count the rows of each class, then those of each status that has none."""
        labels = Counter(texts := self.texts("label"))
        statuses = Counter(self.statuses[np.array(texts) == ""].tolist())
        return {name: labels[name] for name in reversed(self.classes)} | {
            status: statuses[status] for status in STATUSES[::-1] if statuses[status]
        }

    def _views(self) -> list[str]:
        voting = f"p_{self.classes[0]}_" if self.classes else "reason_"
        views = [
            name.removeprefix(prefix)
            for name in self.ours
            for prefix in (voting, "reason_")
            if name.startswith(prefix) and name[2:] not in self.classes
        ]
        return list(dict.fromkeys(views))
