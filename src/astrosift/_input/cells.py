"""The cells of a text table, as numbers or as text."""

import re
from typing import Any

import numpy as np
from astropy.table import Column, MaskedColumn

from .._data.source_cells import DECIMAL_COMMA, MISSING

# With more digits than these, a number would lose its last ones.
WHOLE_NUMBER = r"0|-?(?:[1-9][0-9]{0,17}|[1-8][0-9]{18})"
_REAL_NUMBER = r"-?(?:(?:[0-9]{1,15}(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf)"

_FORMULA = re.compile(r"'*\s*[=+\-@#`]|'*[\t\r]")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")
_DECIMAL_POINT = re.compile(r"[+-]?\d+\.\d+")
IDENTIFIER = re.compile(
    r"(?i)^id[\W_]|(?-i:[a-z]Id$)|(?-i:ID$)|(obj|obs|source|star)id$|(^|[\W_])"
    r"(id|ident\w*|name|no|nr|num|number|code|key|ref|serial|tag|version|run|night"
    r"|program(me)?|plate|field|tile|zone)\W*$"
)


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that would be read as a formula or a comment."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    """Undo `guard_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def has_decimal_comma(rows: list[list[str]]) -> bool:
    """Return whether any cell is a number whose comma cannot mark thousands.

    Raises `ValueError` if it does, and every number with a point may have thousands.
    """
    commas = [cell for row in rows for cell in row if DECIMAL_COMMA.fullmatch(cell)]
    points = [cell for row in rows for cell in row if _DECIMAL_POINT.fullmatch(cell)]
    has_comma = not all(map(_THOUSANDS.fullmatch, commas))
    if has_comma and points and all(map(_THOUSANDS.fullmatch, points)):
        raise ValueError(
            f"it has decimal commas, so the point in '{points[0]}' may mark thousands; "
            "save it with one kind of decimal mark and no separator for thousands"
        )
    return has_comma


def as_texts(cells: Any) -> Column:
    """Return pandas's texts as they were written."""
    texts, is_guarded = cells.tolist(), cells.str.startswith("'").any()
    return Column(list(map(unguard, texts)) if is_guarded else texts, dtype=str)


def as_numbers(cells: Any, *, decimal_comma: bool) -> MaskedColumn | None:
    """Return pandas's texts as numbers, if each is a number or is missing."""
    import pyarrow as pa

    plain = cells.str.lower().str.replace("−", "-")
    missing = plain.isin(MISSING).to_numpy(bool)
    plain = plain[~missing].str.removeprefix("+")
    plain = plain.str.replace(",", ".") if decimal_comma else plain
    if plain.str.contains("d", regex=False).any():  # Fortran's exponent
        plain = plain.str.replace(r"(\.\d*)d", r"\1e", regex=True)
    for pattern, kind in (WHOLE_NUMBER, "int64"), (_REAL_NUMBER, "float64"):
        samples = plain[:20], plain  # the first few rule most kinds out
        if len(plain) and all(x.str.fullmatch(f"(?:{pattern})").all() for x in samples):
            values = np.zeros(len(cells), kind)
            values[~missing] = pa.array(plain).cast(kind)
            return MaskedColumn(values, mask=missing, copy=False)
    return None


def are_identifiers(heading: str, cells: Any, numbers: MaskedColumn) -> bool:
    """Return whether cells that look like numbers must keep their spelling."""
    if IDENTIFIER.search(heading):
        return not cells[~numbers.mask].str.fullmatch(f"(?:{WHOLE_NUMBER})").all()
    if cells.str.contains(r"^[+-]?0\d").any():
        return True
    # Only its spelling tells the tenth part of 1, 1.10, from the first.
    cells, values = cells[~numbers.mask][:10_000], numbers.compressed()[:10_000]
    return cells.is_unique and len(set(values)) < len(values)
