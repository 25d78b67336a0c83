"""The cells of a text table, as numbers or as text.

They are pyarrow's arrays. It is given no Python values, which would make it import pandas.
"""

import re
from itertools import compress
from typing import Any

import numpy as np
from astropy.table import Column, MaskedColumn

from .._data.source_cells import DECIMAL_COMMA, MISSING

# With more digits than these, a number would lose its last ones.
WHOLE_NUMBER = r"0|-?(?:[1-9][0-9]{0,17}|[1-8][0-9]{18})"
_REAL_NUMBER = (  # after a decimal point, the exponent may be Fortran's
    r"-?(?:(?:\d{1,15}\.\d*|\.\d+)(?:[ed][+-]?\d+)?|\d{1,15}(?:e[+-]?\d+)?|inf)"
)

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


def matching(cells: Any, pattern: str) -> np.ndarray:
    """Return which cells match a regular expression as a whole."""
    from pyarrow import compute

    found = compute.match_substring_regex(cells, f"^(?:{pattern})$")
    return np.from_dlpack(found.cast("uint8")).astype(bool)


def as_texts(cells: Any) -> Column:
    """Return cells as they were written."""
    return Column([unguard(x) if "'" in x else x for x in cells.to_pylist()], dtype=str)


def as_numbers(cells: Any, *, decimal_comma: bool) -> MaskedColumn | None:
    """Return cells as numbers, if each is a number or is missing."""
    from pyarrow import compute

    plain = compute.replace_substring(compute.utf8_lower(cells), "−", "-")
    plain = compute.replace_substring(plain, ",", ".") if decimal_comma else plain
    missing = matching(plain, "|".join(map(re.escape, MISSING)))
    for pattern, kind in (WHOLE_NUMBER, "int64"), (_REAL_NUMBER, "float64"):
        if not missing.all() and np.all(
            missing | matching(plain, rf"\+?(?:{pattern})")
        ):
            present = plain.filter(compute.match_substring_regex(plain, r"\d|inf"))
            present = compute.replace_substring(present, "d", "e")
            values = np.zeros(len(cells), kind)
            values[~missing] = np.from_dlpack(
                compute.ascii_ltrim(present, "+").cast(kind)
            )
            return MaskedColumn(values, mask=missing, copy=False)
    return None


def are_identifiers(heading: str, cells: Any, numbers: MaskedColumn) -> bool:
    """Return whether cells that look like numbers must keep their spelling."""
    if IDENTIFIER.search(heading):
        return not np.all(numbers.mask | matching(cells, WHOLE_NUMBER))
    if matching(cells, r"[+-]?0\d.*").any():
        return True
    # Only its spelling tells the tenth part of 1, 1.10, from the first.
    first = numbers[:10_000]
    texts = {*compress(cells[:10_000].to_pylist(), ~first.mask)}
    return len(np.unique(first.compressed())) < len(texts) == first.count()
