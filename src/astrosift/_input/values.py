"""What ``--column`` and ``--value`` say of the sources."""

import dataclasses
import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from astropy.table import Table

from .._base.column_names import column_key
from .._base.exceptions import AstrosiftError
from .._data.source import Source
from .._registry.registry import registry
from .catalog import Catalog, UnreadableRow
from .columns import STANDARD, usual_name
from .rows import Row

_FIELDS = {
    "name": "name",
    "path": "files",
    "ra": "coord",
    "dec": "coord",
    "glon": "coord",
    "glat": "coord",
    "coord": "coord",
    "size": "size",
    "label": "label",
}
_WHOLE_POSITIONS = ("ra", "dec"), ("glon", "glat"), ("coord",)


def check_names(columns: Iterable[str], known: Collection[str]) -> None:
    """Refuse to map a column that neither a plugin nor the recipe reads."""
    names = sorted({*STANDARD, *registry().columns, *known})
    loose = set(map(column_key, set(known) - registry().columns.keys()))
    for name in columns:
        if usual_name(name) not in names and column_key(name) not in loose:
            close = difflib.get_close_matches(name, names, n=1)
            hint = f"Did you mean '{close[0]}'? " if close else ""
            raise AstrosiftError(
                f"Nothing reads a column called '{name}'. {hint}The form is "
                f"--column NAME=HEADING, where NAME is one of {', '.join(names)}."
            )


def with_values(source: Source, values: Mapping[str, Any]) -> Source:
    """Return a source as if its row in a catalogue held these values too."""
    standard = {k.lower(): one for k, one in values.items() if k.lower() in _FIELDS}
    meta = {k: one for k, one in values.items() if k.lower() not in _FIELDS}
    # A value outranks the source's own in that column, however either is spelled.
    replaced = set(map(usual_name, meta))
    kept = {k: one for k, one in source.meta.items() if usual_name(k) not in replaced}
    blank = [one for one in source.blank_columns if usual_name(one) not in replaced]
    if "coord" in map(_FIELDS.get, standard) and not any(
        standard.keys() >= set(names) for names in _WHOLE_POSITIONS
    ):
        raise AstrosiftError(
            "A position needs values for ra and dec, or glon and glat."
        )
    cells = {
        name: value.reshape(1) if hasattr(value, "reshape") else [value]
        for name, value in ({"name": source.name} | standard).items()
    }
    row = Catalog(Table(cells), columns={name: name for name in cells})[0]
    if isinstance(row, UnreadableRow):
        raise AstrosiftError(f"The values cannot be used: {row.reason}.")
    fields = {_FIELDS[name]: getattr(row, _FIELDS[name]) for name in standard}
    return dataclasses.replace(
        source,
        meta=(Row(kept) if isinstance(source.meta, Row) else kept) | meta,
        blank_columns=blank,
        **fields,
    )
