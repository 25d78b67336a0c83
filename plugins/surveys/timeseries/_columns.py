"""Tell from a table's columns whether it is a spectrum or a light curve."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np

from astrosift import LightCurveResource, SourceError, SpectrumResource

from ._units import flux_unit, frequency_unit, power_unit, time_unit

Series = LightCurveResource | SpectrumResource

# The flags that the missions' handbooks say spoil a point, as lightkurve masks them.
QUALITY_MASKS = {"kepler": 1130799, "k2": 1130799, "tess": 17087}

# How each kind of column may begin, the preferred spellings first.
FREQUENCY = ["freq", r"(nu|ν)\b"]
POWER = ["psd|pds|power|pow", r"snr|ratio|density|(ps|p)\b", "amp"]
TIME = [r"time\b(?! (raw|corr))", r"(b?jd|[mhr]jd|b[kt]jd|t|days?)\b"]
FLUX = [
    "corr flux|flux corr|fcor",
    "flux$",  # before PDCSAP, since lightkurve keeps that beside the user's own
    "pdcsap flux",
    "(rel(ative)? |norm(ali[sz]ed)? )?flux",
    "sap flux",
    r"(d|delta )?m?mag|ppm\b",
]
QUALITY = ["(sap )?quality"]
_NOT_DATA = re.compile(r"\b(e|err|error|unc|uncertainty|sigma|bkg|background)\b")
_ROW_NUMBERS = re.compile(r"(index|unnamed.*|row|id|no|n)?")


class Column(NamedTuple):
    """A column's heading and unit, and a function that reads its numbers."""

    name: str
    unit: str | u.UnitBase
    read: Callable[[], np.ndarray]

    @property
    def words(self) -> str:
        """The heading, in lower case and without punctuation."""
        return " ".join(re.findall(r"[^\W_]+", self.name.lower()))

    @property
    def label(self) -> str:
        """All the text that may name its unit."""
        return f"{self.name} {self.unit}"


def to_series(columns: Sequence[Column], header: Mapping[str, Any]) -> Series:
    """Make a resource of the columns, by their names or else by their values."""
    frequency, time = _find(columns, FREQUENCY), _find(columns, TIME)
    if (
        len(columns) > 2
        and columns[1].words
        and _ROW_NUMBERS.fullmatch(columns[0].words)
    ):
        columns = columns[1:]
    axis = frequency or time or next(iter(columns), None)
    others = [
        one for one in columns if one is not axis and not _NOT_DATA.search(one.words)
    ]
    if axis is None or not others:
        raise SourceError("it needs two columns: frequency and power, or time and flux")
    power, flux = _find(others, POWER), _find(others, FLUX)
    if axis.words and not (frequency or time or power or flux) and len(columns) > 3:
        names = ", ".join(column.name for column in columns[:8])
        raise SourceError(f"no column is called frequency or time (it has {names})")

    unnamed = not (frequency or time)
    if frequency or (unnamed and (power or (not flux and _is_power(others[0].read())))):
        return _spectrum(axis, power or others[0])
    return _light_curve(axis, flux or others[0], _find(columns, QUALITY), header)


def _find(columns: Sequence[Column], spellings: list[str]) -> Column | None:
    named = [(column.words, column) for column in columns]
    return next(
        (
            column
            for spelling in spellings
            for words, column in named
            if re.match(spelling, words) and not _NOT_DATA.search(words)
        ),
        None,
    )


def _is_power(values: np.ndarray) -> bool:
    """Return whether values are positive and scatter as much as they measure."""
    values = values[np.isfinite(values) & (values != 0)]
    if values.size < 4 or values.min() < 0:
        return False
    lag = min(values.size // 2, 20)
    return bool(np.median(np.abs(np.log(values[lag:] / values[:-lag]))) > 0.2)


def _spectrum(frequency: Column, power: Column) -> SpectrumResource:
    x, y = frequency.read(), power.read()
    if x.size > 1 and x[0] > x[-1]:
        x, y = x[::-1], y[::-1]
    notes: tuple[str, ...] = ()
    unit = frequency_unit(frequency.unit, frequency.label)
    if unit is None and 0 < np.max(x, where=np.isfinite(x), initial=0) < 0.03:
        unit, notes = u.Hz, ("the frequencies have no unit; taken as Hz",)
    if power.words.startswith("amp"):
        values = y**2 << u.one
    else:
        values = y << power_unit(power.unit, power.label)
    return SpectrumResource(x << (unit or u.uHz), values, notes=notes)


def _light_curve(
    time: Column, flux: Column, quality: Column | None, header: Mapping[str, Any]
) -> LightCurveResource:
    days = time.read() * time_unit(time.unit, time.label).to(u.day)
    first = days[np.isfinite(days)][:1]
    if np.all((first > 5e4) & (first < 1e5)):
        days += 2400000.5 if "mjd" in time.words else 2400000
    elif np.all(first < 5e4):
        days += (header.get("BJDREFI") or 0) + (header.get("BJDREFF") or 0)
    mission = str(header.get("TELESCOP") or header.get("MISSION")).lower()
    return LightCurveResource(
        days << u.day,
        flux.read() << flux_unit(flux.unit, flux.label),
        quality=quality and np.nan_to_num(quality.read()).astype(np.int64),
        meta={
            "quality_mask": QUALITY_MASKS.get(mission, -1),
            "target": str(header.get("OBJECT") or ""),
        },
    )
