"""What a page's script is told of the results: by column, which keeps it small."""

import math
import re
from pathlib import PurePath
from typing import Any

import numpy as np

from .._base.exceptions import AstrosiftError
from .._input.catalog import PATH_SEPARATOR
from .._registry.registry import registry
from .listing import Listing, without_folders

# Columns with a place of their own on a card. The rest are listed as its facts.
_TEXTS = "name", "status", "label", "true_label", "reason", "cause", "notes", "views"
_FLAGS = "counted", "tied"
# Tables hold ppm as a bare scale, the only spelling that every format keeps.
_PARTS_PER_MILLION = {"1e-06": "ppm", "1e-12 / uHz": "ppm²/µHz"}
_NUMBER = re.compile(r"\s*([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)?\s*")
_SIZE = re.compile(r"size|(\w+_)?diameter")  # in arcsec, given or measured
_WORD = re.compile(r"[^\W_]+")
_FILE_NAME = re.compile(
    r"\.(txt|dat|e?csv|fits?|fz|png|jpe?g|tiff?|gz)$", re.IGNORECASE
)


def page_content(listing: Listing) -> dict[str, Any]:
    """Return the columns, orders and evidence of a listing, without any folder."""
    files = [
        [PurePath(path) for path in paths.split(PATH_SEPARATOR) if path]
        for paths in listing.texts("path")
    ]

    def prose(name: str) -> list[str]:
        pairs = zip(listing.texts(name), files, strict=True)
        return [text and without_folders(text, own) for text, own in pairs]

    def numbers(name: str, digits: int) -> list[float | None]:
        return _rounded(listing.numbers(name), digits)

    def flags(name: str) -> list[int]:
        return [int(cell.lower() == "true") for cell in listing.texts(name)]

    ours, classes = listing.ours, listing.classes
    columns: dict[str, Any] = {name: prose(name) for name in _TEXTS if name in ours}
    columns |= {name: flags(name) for name in _FLAGS if name in ours}
    columns["name"] = listing.texts("name")
    columns["path"] = [PATH_SEPARATOR.join(one.name for one in own) for own in files]
    placed = {*columns, "ra", "dec", *(f"p_{name}" for name in classes)}
    for view in listing.views:
        placed |= {f"reason_{view}", *(f"p_{name}_{view}" for name in classes)}
    sizes = [
        np.nan_to_num(listing.numbers(one)) for one in filter(_SIZE.fullmatch, ours)
    ]
    return {
        "classes": classes,
        "columns": columns,
        "designations": list(map(_designation, columns["name"], files)),
        "ra": numbers("ra", 10),
        "dec": numbers("dec", 10),
        "probabilities": [numbers(f"p_{name}", 7) for name in classes],
        "evidence": [
            {
                "view": view,
                "probabilities": [numbers(f"p_{name}_{view}", 6) for name in classes],
                "reasons": _by_index(prose(f"reason_{view}")),
            }
            for view in listing.views
        ],
        "facts": [
            _fact(listing, name, prose(name))
            for name in listing.table.colnames
            if name not in placed
        ],
        "sizes": _rounded(np.max([np.zeros(len(files)), *sizes], axis=0), 4),
        "drawable": listing.drawable.astype(int).tolist(),
        "isSearch": listing.is_search,
        "ranked": listing.ranked.tolist(),
        "doubtful": listing.doubtful.tolist(),
    }


def _fact(listing: Listing, name: str, texts: list[str]) -> dict[str, Any]:
    """Describe a column. The user's own stay text, so that no digit of them changes."""
    unit = getattr(listing.table[name], "unit", None)
    is_own = name not in listing.ours or name in ("group", "split")
    symbol = _PARTS_PER_MILLION.get(str(unit), f"{unit:unicode}") if unit else ""
    fact = {"name": name, "unit": symbol, "isOwn": is_own}
    if is_own:
        is_numeric = all(map(_NUMBER.fullmatch, texts))
        return fact | {"values": texts, "isNumeric": is_numeric}
    try:
        return fact | {"values": _rounded(listing.numbers(name), 7), "isNumeric": True}
    except AstrosiftError:
        return fact | {"values": texts, "isNumeric": False}


def _designation(name: str, files: list[PurePath]) -> str | None:
    """Return a source's name for resolvers: `None` if it is ``name``, empty if unknown."""
    if not _is_from_files(name, files):
        return None
    known = registry()
    found = (known.get("designation", one)(name) for one in known.names("designation"))
    return next(filter(None, found), "")


def _is_from_files(name: str, files: list[PurePath]) -> bool:
    """Return whether a name is a file's, a folder's, or what several files' names share."""
    words = set(_WORD.findall(name))
    is_shared = all(words <= set(_WORD.findall(file.name)) for file in files)
    return (
        bool(_FILE_NAME.search(name))
        or any(name in (file.name, file.parent.name) for file in files)
        or (len(files) > 1 and is_shared and " " not in name)
    )


def _by_index(texts: list[str]) -> dict[str, list[Any]]:
    """Return a column of text that repeats itself, with each text once."""
    indices = {text: index for index, text in enumerate(dict.fromkeys(texts))}
    return {"texts": list(indices), "indices": [indices[text] for text in texts]}


def _rounded(values: np.ndarray, digits: int) -> list[float | None]:
    return [
        float(f"{value:.{digits}g}") if math.isfinite(value) else None
        for value in values.tolist()
    ]
