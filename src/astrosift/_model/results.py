"""The results table."""

from array import array
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from astropy.table import Table

from .._base.column_names import GIVEN
from .._base.exceptions import AstrosiftError
from .._base.version import __version__
from .._data.source import Source
from .._input.catalog import PATH_SEPARATOR
from .._running.pipeline import Pipeline
from .._stages.declared import as_cell, declared_as
from .analysis import Analysis
from .own_columns import column_of

# Each column's unit if it holds numbers, and otherwise its type; then its description.
Layout = dict[str, tuple[str | type, str]]

STANDARD: Layout = {
    "name": (str, "Name of the source, or of its file"),
    "status": (str, "Outcome: ok, no_data, out_of_range or failed"),
    "label": (str, "Class given by the model"),
    "reason": (str, "Why there is no answer or no class"),
    "cause": (str, "Code for that reason"),
    "notes": (str, "What was assumed or looks doubtful for this source"),
}
# By these a source is found again. One that no row fills is left out.
_WHERE: Layout = {
    "path": (str, "Files that hold the data"),
    "ra": ("deg", "Right ascension (ICRS)"),
    "dec": ("deg", "Declination (ICRS)"),
    "position_err": ("arcsec", "Error of a position that was taken from the data"),
    "size": ("arcsec", "Angular diameter, as given"),
    "group": (str, "Group that training never divides, as given"),
    "split": (str, "Split for training or testing, as given"),
}
TRAINED_ON = "the model was trained on this object"
FEWEST_TO_SHARE = 3  # two rows may well have a note in common by chance


def measured_layout(pipeline: Pipeline) -> Layout:
    """Return the columns that a pipeline's steps and surveys fill."""

    def described(name: str) -> str:
        if name in pipeline.descriptions:
            return pipeline.descriptions[name]
        name = name.replace("*", "{}")
        if name.endswith("_err"):
            return f"Standard error of {name.removesuffix('_err')}"
        return f"Measured {name}"

    layout = {
        name: (unit, described(name))
        for name, unit in pipeline.reports.items()
        if name not in _WHERE
    }
    for name in (name for name in pipeline.uses if name in layout):
        layout[name + GIVEN] = pipeline.uses[name], f"Value of {name}, as given"
    for view, name in pipeline.survey_columns.items():
        layout[name] = str, f"Survey that gave the data of the view {view}"
    return layout


def layout_of(analysis: Analysis) -> Layout:
    """Return our own columns of an analysis's results."""
    recipe, heads = analysis.recipe, analysis.model.heads if analysis.model else {}
    layout = {name: STANDARD[name] for name in ("name", "status", "label")}
    for name in recipe.classes if heads else ():
        layout[f"p_{name}"] = "", f"Probability of the class {name}"
    layout |= STANDARD
    for name in (name for name in recipe.outputs if name in heads):
        classes, when = recipe.outputs[name].classes, recipe.outputs[name].when
        whose = f" of a source classed {when}" if when else ""
        layout[name] = str, f"Likeliest {name}{whose}: {', '.join(classes)}"
        layout[f"p_{name}"] = "", f"Probability of that {name}"
    views = [name for name in recipe.views if name in heads]
    for view in views if len(views) > 1 else ():
        for name in recipe.classes:
            description = f"Probability of {name} from the view {view} alone"
            layout[f"p_{name}_{view}"] = "", description
    if heads and len(recipe.voters) > 1:
        layout["views"] = str, "Views that voted"
        if analysis.vote.can_tie:
            layout["tied"] = bool, "Whether their vote was tied"
        for view in recipe.voters:
            layout[f"reason_{view}"] = str, f"Why the view {view} abstained"
    return layout | measured_layout(analysis.pipeline)


def about(analysis: Analysis) -> dict[str, Any]:
    """Return what says where a table of results came from."""
    name, model = analysis.recipe.name, analysis.model
    meta = {"model": name, "checksum": model.checksum} if model else {"recipe": name}
    meta["version"] = __version__
    if analysis.measuring:
        meta["command"] = "measure"
    return meta | ({} if analysis.prior is None else {"prior": analysis.prior})


class Results:
    """Rows as they arrive, kept column by column.

    Parameters
    ----------
    layout : dict
        The columns. A name with ``*`` stands for all that match it.
    long_tables : iterable of str, optional
        Which of the reported tables to keep.
    says_once : bool, optional
        Move the notes that all answered rows share to the metadata.
    """

    def __init__(
        self, layout: Layout, long_tables: Iterable[str] = (), says_once: bool = True
    ) -> None:
        offered = [name for name, (kind, _) in layout.items() if _is_table(kind)]
        self._long: dict[str, list[tuple[str, Any]]] = {x: [] for x in long_tables}
        if unknown := self._long.keys() - offered:
            raise AstrosiftError(
                f"No step reports a table called '{min(unknown)}'. "
                f"The tables are: {', '.join(offered) or 'none'}."
            )
        self._layout = {k: v for k, v in (layout | _WHERE).items() if k not in offered}
        self._says_once, self._count = says_once, 0
        self._cells: dict[str, Any] = {}  # only of the columns that a row has had
        self._met: set[str] = set()
        self._texts: dict[Any, Any] = {}  # most text repeats, so each is kept once
        self._used: set[str] = set()

    def add(self, source: Source, row: dict[str, Any]) -> None:
        """Take a source's row."""
        self._used.update(row["used"])
        for name, parts in self._long.items():
            parts += [(source.name, row[name])] if name in row else []
        row = {**row, **_where(source), "notes": tuple(row["notes"])}
        if not self._met.issuperset(row):
            self._add_columns(row)
        for name, cells in self._cells.items():
            if type(cells) is array:
                cells.append(row.get(name, np.nan))
            else:
                cells.append(self._texts.setdefault(cell := row.get(name, ""), cell))
        self._count += 1

    def _add_columns(self, names: Iterable[str]) -> None:
        for name in names:
            self._met.add(name)
            if name not in self._cells and (family := declared_as(name, self._layout)):
                is_number = isinstance(self._layout[family[0]][0], str)
                blank = array("d", [np.nan]) if is_number else [""]
                self._cells[name] = blank * self._count

    def table(self) -> Table:
        """Return the table. Its metadata name the stages that had a part in any row."""
        self._add_columns(name for name in self._layout if "*" not in name)
        meta: dict[str, str] = {}
        for stages, name in sorted(one.split(" ", 1) for one in self._used):
            meta[stages] = f"{meta.get(stages, '')} {name}".lstrip()
        if shared := self._shared_notes():
            meta["notes"] = "; ".join(shared)
        self._write_notes(shared)
        families = {x: (declared_as(x, self._layout) or [x])[0] for x in self._cells}
        order, columns = list(self._layout), dict[str, np.ndarray]()
        for name in sorted(families, key=lambda name: order.index(families[name])):
            kind, cells = self._layout[families[name]][0], self._cells.pop(name)
            if name in _WHERE and not any(cell == cell != "" for cell in cells):
                continue
            if isinstance(kind, str):
                columns[name] = np.ma.array(cells, float, mask=np.isnan(cells))
            else:
                columns[name] = np.array(list(map(kind, cells)), kind)
        # Units and formats come last, because a new table would check them a second time.
        table = Table(columns, copy=False, meta=meta)
        describe(table, self._layout)
        return table

    def long_table(self, name: str, meta: Mapping[str, Any]) -> Table:
        """Return the rows of one of the ``long_tables``, each with its source's name."""
        names: list[str] = []
        cells: dict[str, dict[int, Any]] = {}
        described: dict[str, tuple[str, str]] = {}
        for source, part in self._long[name]:
            values: list[Any] = []
            for heading, (values, unit, description) in part.items():
                described[heading] = unit, description
                cells.setdefault(heading, {}).update(enumerate(values, len(names)))
            names += [source] * len(values)
        table = Table({"name": np.array(names, str)}, meta=meta)
        table["name"].description = STANDARD["name"][1]
        for heading, (unit, description) in described.items():
            table[heading] = column_of(cells[heading], len(names))
            table[heading].unit, table[heading].description = unit or None, description
        return table

    def _shared_notes(self) -> list[str]:
        """Return the notes that hold for the whole run: those of every answered row."""
        rows = zip(self._cells["notes"], self._cells["status"], strict=True)
        answered = [notes for notes, status in rows if status == "ok"]
        if not self._says_once or len(answered) < FEWEST_TO_SHARE:
            return []
        common = set(answered[0]).intersection(*set(answered)) - {TRAINED_ON}
        return [note for note in answered[0] if note in common]

    def _write_notes(self, shared: list[str]) -> None:
        """Turn each row's notes into text, and point out one object's several files."""
        notes, paths = self._cells["notes"], self._cells["path"]
        objects = list(zip(self._cells.get("identifier", ()), paths, strict=False))
        counts = Counter(known for known, path in set(objects) if known and path)
        for row, (known, path) in enumerate(objects):
            if path and counts[known] > 1:
                notes[row] += (
                    f"{counts[known]} rows are of {known}: to join them, list their "
                    f"files in one path of a catalogue, separated by {PATH_SEPARATOR}",
                )
        texts = {one: "; ".join(x for x in one if x not in shared) for one in {*notes}}
        self._cells["notes"] = [texts[one] for one in notes]


def describe(table: Table, layout: Layout) -> None:
    """Give each of our columns its description and, if it holds numbers, its unit."""
    layout = layout | _WHERE
    for name, column in table.columns.items():
        if found := declared_as(name, layout):
            kind, column.description = layout[found[0]]
            for matched in found[1]:
                column.description = column.description.replace("{}", matched, 1)
            if found[0].endswith("*") and name.endswith("_err"):
                column.description = f"Standard error of {name.removesuffix('_err')}"
            if isinstance(kind, str) and column.dtype.kind == "f":
                column.unit, column.format = kind or None, _format(name)


def _is_table(kind: str | type) -> bool:
    return isinstance(kind, type) and issubclass(kind, Table)


def _where(source: Source) -> dict[str, Any]:
    cells: dict[str, Any] = {
        "name": source.name,
        "path": PATH_SEPARATOR.join(str(path.absolute()) for path in source.files),
        "group": str(source.meta.get("group", "")),
        "split": str(source.meta.get("split", "")),
    }
    if degrees := source.degrees:
        cells["ra"], cells["dec"] = degrees
    if source.size is not None:
        cells["size"] = as_cell(source.size, "arcsec")
    return cells


def _format(column: str) -> str:
    """Return how a column of numbers is shown on the screen."""
    if column.startswith("p_"):
        return ".4f"
    if column in ("ra", "dec"):
        return ".5f"
    return ".2g" if column.endswith("_err") else ".5g"
