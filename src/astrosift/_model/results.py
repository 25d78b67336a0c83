"""The results table."""

from array import array
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table

from .._base.column_names import GIVEN
from .._base.version import __version__
from .._data.source import Source
from .._input.catalog import PATH_SEPARATOR
from .._running.pipeline import Pipeline
from .._stages.declared import declaration_of
from .analysis import Analysis

# A layout gives each column's unit if it holds numbers, and otherwise its type.
Layout = dict[str, str | type]
TRAINED_ON = "the model was trained on this object"
_WHERE: Layout = {
    "path": str,
    "ra": "deg",
    "dec": "deg",
    "size": "arcsec",
    "group": str,
    "split": str,
}


def measured_layout(pipeline: Pipeline) -> Layout:
    """Return the columns that a pipeline's steps and surveys fill."""
    given = {
        name + GIVEN: unit
        for name, unit in pipeline.uses.items()
        if name in pipeline.reports
    }
    surveys = dict.fromkeys(pipeline.survey_columns.values(), str)
    return {**pipeline.reports, **given, **surveys}


def layout_of(analysis: Analysis) -> Layout:
    """Return our own columns of an analysis's results."""
    recipe, heads = analysis.recipe, analysis.model.heads if analysis.model else {}
    layout: Layout = {"name": str, "status": str, "label": str}
    layout |= {f"p_{name}": "" for name in recipe.classes if heads}
    layout |= {"reason": str, "cause": str, "notes": str}
    for name in recipe.outputs:
        layout |= {name: str, f"p_{name}": ""} if name in heads else {}
    views = [name for name in recipe.views if name in heads]
    if len(views) > 1:
        layout |= {f"p_{name}_{view}": "" for view in views for name in recipe.classes}
    if heads and len(recipe.voters) > 1:
        layout |= {"views": str} | ({"tied": bool} if recipe.vote == "majority" else {})
        layout |= {f"reason_{view}": str for view in recipe.voters}
    return layout | measured_layout(analysis.pipeline)


def about(analysis: Analysis) -> dict[str, Any]:
    """Return what says where a table of results came from."""
    name, model = analysis.recipe.name, analysis.model
    meta: dict[str, Any] = (
        {"model": name, "checksum": model.checksum} if model else {"recipe": name}
    )
    meta |= {"version": __version__} | (
        {"command": "measure"} if analysis.measuring else {}
    )
    return meta | ({} if analysis.prior is None else {"prior": analysis.prior})


def results_table(
    rows: Iterable[tuple[Source, Mapping[str, Any]]], layout: Layout
) -> Table:
    """Collect rows into a table, with the columns by which to find each source again."""
    layout = layout | {
        name: kind for name, kind in _WHERE.items() if name not in layout
    }
    families = {name: kind for name, kind in layout.items() if "*" in name}
    kinds = {name: kind for name, kind in layout.items() if name not in families}
    columns = {name: _blank(kind, 0) for name, kind in kinds.items()}
    texts: dict[Any, Any] = {}  # most text repeats, so each is kept once
    for count, (source, row) in enumerate(rows):
        cells = {**row, **_where(source), "notes": "; ".join(row.get("notes", ()))}
        for name in [name for name in cells if name not in columns] if families else ():
            if (kind := declaration_of(name, families)) is not None:
                kinds[name], columns[name] = kind, _blank(kind, count)
        for name, column in columns.items():
            if isinstance(column, array):
                column.append(cells.get(name, np.nan))
            else:
                column.append(texts.setdefault(cell := cells.get(name, ""), cell))

    def place(name: str) -> int:
        pattern = next((one for one in families if fnmatchcase(name, one)), name)
        return list(layout).index(name if name in layout else pattern)

    finished = {}
    for name in sorted(kinds, key=place):
        if isinstance(kind := kinds[name], str):
            values = np.asarray(columns.pop(name))
            column = np.ma.array(values, mask=np.isnan(values))
            is_empty = bool(column.mask.all())
        else:
            cells_of_kind = list(map(kind, columns.pop(name)))
            column, is_empty = np.array(cells_of_kind), not any(cells_of_kind)
        if name not in _WHERE or not is_empty:
            finished[name] = column
    # Units and formats come last, because a new table would check them a second time.
    table = Table(finished, copy=False)
    for name in finished:
        if isinstance(unit := kinds[name], str):
            table[name].unit, table[name].format = unit or None, _format(name)
    return table


def _blank(kind: str | type, length: int) -> Any:
    return array("d", [np.nan] * length) if isinstance(kind, str) else [""] * length


def _where(source: Source) -> dict[str, Any]:
    cells: dict[str, Any] = {
        "name": source.name,
        "path": PATH_SEPARATOR.join(str(path.absolute()) for path in source.files),
        "group": str(source.meta.get("group", "")),
        "split": str(source.meta.get("split", "")),
    }
    if source.coord is not None:
        position = source.coord.icrs
        cells |= {"ra": position.ra.deg, "dec": position.dec.deg}
    if source.size is not None:
        cells["size"] = u.Quantity(source.size, u.arcsec).value
    return cells


def _format(column: str) -> str:
    """Return how a column of numbers is shown on the screen."""
    if column.startswith("p_"):
        return ".4f"
    if column in ("ra", "dec"):
        return ".5f"
    return ".2g" if column.endswith("_err") else ".5g"
