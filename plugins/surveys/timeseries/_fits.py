"""Series in FITS files."""

import io
import warnings
from dataclasses import astuple
from itertools import pairwise
from typing import Any

import numpy as np
from astropy.io import fits

from astrosift import LightCurveResource, SourceError

from ._columns import Options, SeriesColumn
from ._pipelines import joined_header, read_product
from ._series import to_series
from ._stitch import Series, stitch

_NOTHING_STATED = Options()
_SAVED = "duration", "oversampling", "nyquist", "flattened", "parseval", "quality_mask"


def read_fits(content: bytes, options: Options = _NOTHING_STATED) -> Series:
    """Return the series in a FITS file."""
    # Archives' headers break many rules, and a truncated file fails when it is read.
    with (
        warnings.catch_warnings(action="ignore"),
        fits.open(io.BytesIO(content)) as hdus,
    ):
        try:
            return from_hdus(hdus, options)
        except TypeError:
            raise SourceError("the FITS file is truncated") from None


def from_hdus(hdus: Any, options: Options) -> Series:
    """Return a pipeline's product, or else the series in tables or narrow images.

    Light curves that follow each other are joined. Of any others, the first is read.
    """
    tables = [hdu for hdu in hdus if hasattr(hdu, "columns") or _is_narrow(hdu)]
    if not tables:
        raise SourceError("the FITS file holds no table, so no spectrum or light curve")
    known = [one for one in tables if sum(map(options.is_known, _headings(one))) > 1]
    product = None if any(astuple(options)) else read_product(hdus)
    # Other pipelines than the missions' own keep their rejected apertures beside the best.
    if product and (len(known) < 2 or getattr(product, "pipeline", "") != "PDC"):
        return product
    first, *others = known or tables[:1]
    series = _from_hdu(hdus[0], first, options)
    if others and all(_headings(one) == _headings(first) for one in others):
        parts = [series, *(_from_hdu(hdus[0], one, options) for one in others)]
        if _follow_each_other(parts):
            return stitch(parts)
    note = f"only the first of {len(known)} tables in the file was read"
    return series.with_note(note) if others else series


def array_columns(array: np.ndarray, header: Any) -> list[SeriesColumn]:
    """Return the columns of a 2-D array, whichever way round it lies."""
    return [
        SeriesColumn(header.get(f"TTYPE{n}", ""), header.get(f"TUNIT{n}", ""), cells)
        for n, cells in enumerate(array.T if len(array) > 3 else array, 1)
    ]


def _from_hdu(primary: Any, hdu: Any, options: Options) -> Series:
    if _headings(hdu):
        columns = [
            SeriesColumn(one.name, one.unit or "", hdu.data[one.name])
            for one in hdu.columns
        ]
    else:
        columns = array_columns(hdu.data, hdu.header)
    cards = joined_header(primary, hdu)
    series = to_series(columns, options, cards, list(hdu.header.get("COMMENT", ())))
    # `~astrosift.Resource.to_hdulist` saves some fields as cards.
    ours = [key for key in cards if key.startswith("astrosift ")]
    saved = {key.removeprefix("astrosift "): cards.pop(key) for key in ours}
    fields = {
        key: saved[key] for key in _SAVED if key in saved and hasattr(series, key)
    }
    return series.replace(cards=cards, **fields)


def _is_narrow(hdu: Any) -> bool:
    return hdu.header.get("NAXIS") == 2 and min(hdu.shape) in (2, 3)


def _headings(hdu: Any) -> list[str]:
    return hdu.columns.names if hasattr(hdu, "columns") else []


def _follow_each_other(parts: list[Series]) -> bool:
    curves = [one for one in parts if isinstance(one, LightCurveResource)]
    times = [one.time.value[one.usable] for one in curves]
    spans = sorted((time.min(), time.max()) for time in times if time.size)
    return len(curves) == len(parts) and all(a[1] < b[0] for a, b in pairwise(spans))
