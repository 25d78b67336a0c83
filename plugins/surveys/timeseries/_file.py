"""The user's own spectra and light curves."""

import io
import re
import warnings
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits
from astropy.utils.data import get_readable_fileobj

from astrosift import (
    LightCurveResource,
    Source,
    SourceError,
    SpectrumResource,
    Survey,
)

from ._series import Series, to_series
from ._stitch import stitch
from ._tables import (
    array_columns,
    column_of,
    from_hdus,
    pandas_columns,
    read_fits,
    table_columns,
)

MAX_BYTES = 256 * 2**20
TABLE_FORMATS = {b"# %ECSV": "ascii.ecsv", b"<?xml": "votable", b"PAR1": "parquet"}
MISSION_FILES = {
    "KIC": re.compile(r"kplr(\d{9})-\d{13}_[ls]lc\.fits"),
    "EPIC": re.compile(r"ktwo(\d{9})-c\d+_[ls]lc\.fits"),
    "TIC": re.compile(r"tess\d{13}-s\d{4}-(\d{16})-\d{4}-._(?:fast-)?lc\.fits"),
    "TIC ": re.compile(
        r"hlsp_(?:tess-spoc|qlp)_tess_\w+?_(?:s\d{4}-)?(\d{16})\S*lc\.fits"
    ),
}


@dataclass(frozen=True, kw_only=True)
class SeriesFile(Survey):
    """A spectrum or light curve in local files or in memory.

    It reads text, CSV, FITS, ECSV, VOTable and Parquet files, gzipped or not, and
    takes astropy tables, FITS HDUs, arrays and lightkurve's objects. Several light
    curves of one star are joined.
    """

    def serves(self, source: Source) -> bool:
        return source.has_data

    def fetch(self, source: Source) -> Series:
        if source.data is not None:
            series, origin = _from_object(source.data), [type(source.data).__name__]
        else:
            series = stitch([_from_file(path) for path in source.files])
            origin = [path.name for path in source.files]
        return series.replace(provenance=series.provenance or tuple(origin))

    def group_files(self, paths: Sequence[Path]) -> list[Source]:
        """Join the files that a mission names for one star."""
        groups = defaultdict(list)
        for path in paths:
            groups[_star_of(path.name) or path].append(path)
        return [
            Source(str(key) if len(files) > 1 else files[0].name, files=files)
            for key, files in groups.items()
        ]


def read_series(*data: Any) -> Series:
    """Read a spectrum or light curve, or join the light curves of one star."""
    if all(isinstance(one, str | Path) for one in data):
        return SeriesFile().fetch(Source("star", files=data))
    return stitch([_from_object(one) for one in data])


def convert(data: Any, kind: type) -> Series | None:
    """Let the steps for light curves and spectra take other libraries' objects."""
    if kind not in (LightCurveResource, SpectrumResource):
        return None
    try:
        return _from_object(data)
    except SourceError as error:
        raise TypeError(f"Expected {kind.__name__}, but {error}.") from None


def _star_of(filename: str) -> str | None:
    for catalog, pattern in MISSION_FILES.items():
        if found := pattern.match(filename):
            return f"{catalog.strip()} {int(found[1])}"
    return None


def _from_file(path: Path) -> Series:
    try:
        return _from_bytes(_content(path))
    except (SourceError, OSError, ValueError, fits.VerifyError) as error:
        raise SourceError(
            f"{path.name} cannot be read: {str(error).strip()}"
        ) from error


def _content(path: Path) -> bytes:
    try:
        with get_readable_fileobj(path, encoding="binary") as file:
            content = file.read(MAX_BYTES + 1)
    except (EOFError, zlib.error):
        raise SourceError("it is truncated or damaged") from None
    if len(content) > MAX_BYTES:
        raise SourceError(f"it holds more than {MAX_BYTES // 2**20} MiB")
    if not content:
        raise SourceError("it is empty")
    return content


def _from_bytes(content: bytes) -> Series:
    if content.startswith(b"SIMPLE  ="):
        return read_fits(content)
    for signature, kind in TABLE_FORMATS.items():
        if content.startswith(signature):
            from astropy.table import Table

            with warnings.catch_warnings(action="ignore"):  # of units that are not VO's
                return _from_object(Table.read(io.BytesIO(content), format=kind))
    from ._text import read_text  # imports pandas

    try:
        columns, comments = read_text(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise SourceError(
            "it is neither FITS nor UTF-8 text; save it as UTF-8"
        ) from None
    return to_series(columns, {}, comments)


def _from_object(data: Any) -> Series:
    """Convert by what an object has, so that lightkurve need not be imported."""
    if isinstance(data, LightCurveResource | SpectrumResource):
        return data
    if hasattr(data, "colnames"):
        return to_series(table_columns(data), data.meta, data.meta.get("comments", ()))
    if hasattr(data, "iloc"):
        return to_series(pandas_columns(data), {})
    if hasattr(data, "frequency") and hasattr(data, "power"):
        names = "frequency", "power"
        columns = [column_of(name, getattr(data, name)) for name in names]
        flattened = type(data).__name__ == "SNRPeriodogram"
        return to_series(columns, {}).with_meta(flattened=flattened)
    if hasattr(data, "stitch") and len(data):
        return stitch([_from_object(curve) for curve in data])
    if isinstance(data, fits.HDUList | fits.BinTableHDU):
        return from_hdus(data if isinstance(data, fits.HDUList) else [data])
    if isinstance(data, np.ndarray) and data.ndim == 2 and min(data.shape) in (2, 3):
        return to_series(array_columns(data, {}), {})
    raise SourceError(
        f"a {type(data).__name__} is not a spectrum or light curve; give a table, a "
        "lightkurve light curve or periodogram, or an array of two columns"
    )
