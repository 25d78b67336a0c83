"""The results table."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np
from astropy.table import Column, MaskedColumn, Table

from .._base.version import __version__
from .._data.source import Source
from .._input.catalog import PATH_SEPARATOR
from .._running.pipeline import Pipeline

if TYPE_CHECKING:
    from .model import Model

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
    surveys = dict.fromkeys(pipeline.survey_columns.values(), str)
    return {**pipeline.reports, **pipeline.uses, **surveys}


def model_layout(model: Model) -> Layout:
    """Return the columns of a model's results."""
    recipe = model.recipe
    layout: Layout = {"name": str, "status": str, "label": str}
    layout |= {f"p_{name}": "" for name in recipe.classes}
    layout |= {"reason": str, "notes": str}
    for name in recipe.outputs:
        layout |= {name: str, f"p_{name}": ""} if name in model.heads else {}
    views = [name for name in recipe.views if name in model.heads]
    if len(views) > 1:
        layout |= {f"p_{name}_{view}": "" for view in views for name in recipe.classes}
    if len(recipe.voters) > 1:
        layout |= {"views": str} | ({"tied": bool} if recipe.vote == "majority" else {})
    return layout | measured_layout(model.pipeline)


def model_meta(model: Model) -> dict[str, str]:
    """Return what says where a table of results came from."""
    return {
        "model": model.recipe.name,
        "checksum": model.checksum,
        "version": __version__,
    }


def results_table(
    rows: Iterable[tuple[Source, Mapping[str, Any]]], layout: Layout
) -> Table:
    """Collect rows into a table, with the columns by which to find each source again."""
    columns: dict[str, Any] = {
        name: array("d") if isinstance(kind, str) else []
        for name, kind in (layout | _WHERE).items()
    }
    texts: dict[Any, Any] = {}  # most text repeats, so each is kept once
    for source, row in rows:
        cells = {**row, **_where(source), "notes": "; ".join(row.get("notes", ()))}
        for name, column in columns.items():
            if isinstance(column, array):
                column.append(cells.get(name, np.nan))
            else:
                column.append(texts.setdefault(cell := cells.get(name, ""), cell))

    table = Table()
    for name, kind in (layout | _WHERE).items():
        if isinstance(kind, str):
            values = np.asarray(columns.pop(name))
            column = MaskedColumn(values, mask=np.isnan(values), unit=kind or None)
            column.format = _format(name)
            is_empty = column.mask.all()
        else:
            cells_of_kind = list(map(kind, columns.pop(name)))
            column, is_empty = Column(cells_of_kind), not any(cells_of_kind)
        if name in layout or not is_empty:
            table.add_column(column, name=name, copy=False)
    return table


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
