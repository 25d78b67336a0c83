"""The pipelines' own files: their flux and flags, and the mission of any light curve."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Any

import astropy.units as u
import numpy as np
from astropy.io import fits
from astropy.units import cds

from astrosift import LightCurveResource, SpectrumResource

ANY_FLAG = -1
# The flags that the missions' handbooks say spoil a point, as lightkurve masks them.
KEPLER_FLAGS, TESS_FLAGS = 1130799, 17087
STRAY_LIGHT = 2**11 | 2**12  # SPOC blanks these points itself; other pipelines do not
ADDED_TO_TESS = -(2**16)  # SPOC sets none of these bits; lightkurve's filled points do
ELECTRONS = u.electron / u.s

KEPLER_CADENCES, TESS_CADENCES = (58.85, 1765.46), (20, 120, 200, 600, 1800)  # seconds
ORIGINS = {"bkjd": 2454833, "btjd": 2457000}
RESCALED = re.compile(r"(?i)mag|pp[mt]|%")

Cells = Mapping[str, Any]


@dataclass(frozen=True)
class Pipeline:
    """A pipeline's layout, with the names of columns in lower case.

    ``marks`` are sets of columns that only its files have. ``flux`` and ``errors``
    are in order of preference. ``flags`` holds the mask for each column of flags.
    """

    name: str
    mission: str
    marks: list[set[str]]
    flux: tuple[str, ...]
    errors: tuple[str, ...] = ()
    flags: Mapping[str, int] = field(default_factory=dict)
    unit: u.UnitBase = ELECTRONS
    time: str = "time"


# Where a pipeline also offers a flux that is flattened for planet searches, as QLP,
# TGLC and CDIPS do, that flux has lost a giant's oscillations.
PIPELINES = (
    Pipeline(
        "QLP",
        "TESS",
        marks=[{"kspsap_flux"}, {"det_flux"}],
        flux=("sap_flux",),
        errors=("kspsap_flux_err", "det_flux_err"),
        flags={"quality": ANY_FLAG},
        unit=u.one,
    ),
    Pipeline(
        "TGLC",
        "TESS",
        marks=[{"tglc_flags"}],
        flux=("psf_flux", "aperture_flux"),
        flags={"tess_flags": ANY_FLAG, "tglc_flags": ANY_FLAG},
    ),
    Pipeline(
        "eleanor",
        "TESS",
        marks=[{"raw_flux", "corr_flux", "quality"}],
        flux=("corr_flux",),
        errors=("flux_err",),
        flags={"quality": ANY_FLAG},
    ),
    Pipeline(
        "TASOC",
        "TESS",
        marks=[{"pixel_quality"}],
        flux=("flux_corr",),
        errors=("flux_corr_err",),
        flags={"quality": 1 | 2, "pixel_quality": TESS_FLAGS | STRAY_LIGHT},
        unit=cds.ppm,
    ),
    Pipeline(
        "CDIPS",
        "TESS",
        marks=[{"tmid_bjd", "irm2"}],
        flux=("irm2",),
        errors=("ire2",),
        flags={"irq2": ANY_FLAG},
        unit=u.mag,
        time="tmid_bjd",
    ),
    Pipeline(
        "EVEREST",
        "K2",
        marks=[{"cadn", "fraw"}],
        flux=("fcor", "flux"),
        errors=("fraw_err",),
        flags={"quality": KEPLER_FLAGS | 2**22 | 2**23 | 2**24},
    ),
    Pipeline(
        "K2SFF",
        "K2",
        marks=[{"arclength", "moving"}],
        flux=("fcor",),
        flags={"moving": ANY_FLAG},
        unit=u.one,
        time="t",
    ),
    Pipeline(
        "K2SC",
        "K2",
        marks=[{"trposi", "trtime"}, {"trend_p", "trend_t"}],
        flux=("flux",),
        errors=("error",),
        flags={"quality": KEPLER_FLAGS, "mflags": 8 | 16 | 32},  # outliers and NaNs
    ),
    Pipeline("PDC", "", [{"pdcsap_flux"}], ("pdcsap_flux",), ("pdcsap_flux_err",)),
)


def read_product(hdus: Any) -> LightCurveResource | SpectrumResource | None:
    """Return the series in a known pipeline's FITS file, or `None` for another file."""
    tables = [hdu for hdu in hdus if isinstance(hdu, fits.BinTableHDU)]
    header = joined_header(hdus[0], *tables[:1])
    columns = _lower_case(tables[0].data, tables[0].columns.names) if tables else {}
    if header.get("ORIGIN") == "CEA & SSI":
        return _kepseismic(hdus, columns, header)
    pipeline = _pipeline_of(columns, header)
    # lightkurve's exports keep a pipeline's columns beside the user's own FLUX.
    if not (pipeline and tables) or ("flux" in columns and "flux" not in pipeline.flux):
        return None
    units = [x.unit or "" for x in tables[0].columns if x.name.lower() in pipeline.flux]
    if pipeline.unit == ELECTRONS and RESCALED.search(" ".join(units)):
        return None  # a user's own table, under the same names
    fluxes = [_numbers(columns[name]) for name in pipeline.flux if name in columns]
    if not fluxes or pipeline.time not in columns:
        return None
    flux = next((one for one in fluxes if np.isfinite(one).any()), fluxes[0])
    if pipeline.name == "K2SC":
        flux = flux + _k2sc_trend(columns, tables[0].name)
    errors = [_numbers(columns[name]) for name in pipeline.errors if name in columns]
    curve = LightCurveResource(
        _numbers(columns[pipeline.time]),
        flux << pipeline.unit,
        flux_err=next(iter(errors), None),
        cards=header,
    )
    curve = with_mission(curve, columns, header)
    label = {"TESS": "btjd", "": ""}.get(curve.mission, "bkjd")
    return curve.replace(time=full_dates(curve.time.value, header, label))


def _k2sc_trend(columns: Cells, extension: str) -> np.ndarray:
    """Return what to add to K2SC's flux, so that it has the star and not the drift.

    The program's own output still holds both. In MAST's files, whose extensions are
    named for the flux that they started from, both have been taken out.
    """
    if "trend_t" in columns or extension in ("PDC", "SAP"):
        trend = _numbers(columns.get("trtime", columns.get("trend_t")))
    else:
        trend = -_numbers(columns["trposi"])
    return trend - np.nanmedian(trend)


def joined_header(*hdus: Any) -> fits.Header:
    """Return the cards of a primary HDU and an extension, without those on their shape."""
    header = fits.Header()
    for hdu in hdus:
        header.extend(hdu.header.copy(strip=True), update=True)
    return header


def with_mission(
    curve: LightCurveResource, table: Cells, header: Mapping[str, Any]
) -> LightCurveResource:
    """Return a curve with what its table and header say of its flags, mission and star.

    ``table`` holds its columns by name. If the mission is not named, as in a CSV file,
    the pipeline's columns or the cadence tell it.
    """
    columns = _lower_case(table, table.keys())
    pipeline = _pipeline_of(columns, header)
    mission = _mission_of(header, pipeline, curve)
    mask = {"TESS": TESS_FLAGS | ADDED_TO_TESS, "": ANY_FLAG}.get(mission, KEPLER_FLAGS)
    masks = pipeline.flags if pipeline and pipeline.flags else {"sap_quality": mask}
    quality = curve.quality
    if len(found := [name for name in masks if name in columns]) > 1:
        spoiled = [_flags(columns[name]) & masks[name] != 0 for name in found]
        quality, mask = np.any(spoiled, axis=0), ANY_FLAG
    elif found:
        quality, mask = _flags(columns[found[0]]), masks[found[0]]
    elif "quality" in columns:
        quality = _flags(columns["quality"])
    return curve.replace(
        quality=quality,
        quality_mask=mask,
        mission=mission,
        pipeline=pipeline.name if pipeline else str(header.get("AUTHOR") or ""),
        target=curve.target or _target_of(header, mission),
        given=(_tic_values(header) if mission == "TESS" else {}) | curve.given,
    )


def full_dates(days: np.ndarray, header: Mapping[str, Any], label: str) -> np.ndarray:
    """Return Julian dates, if the values, a header or a label such as BTJD allow it."""
    if np.any((first := days[np.isfinite(days)][:1]) > 5e4):
        return days + (first < 1e5) * (2400000.5 if "mjd" in label else 2400000)
    origin = next((day for name, day in ORIGINS.items() if name in label), 0)
    return days + (header.get("BJDREFI") or origin) + (header.get("BJDREFF") or 0)


def _lower_case(table: Any, names: Iterable[Any]) -> Cells:
    return {str(name).lower(): table[name] for name in names}


def _pipeline_of(columns: Cells, header: Mapping[str, Any]) -> Pipeline | None:
    makers = f"{header.get('ORIGIN')} {header.get('AUTHOR')}".lower()
    marked = [one for one in PIPELINES if any(map(set(columns).issuperset, one.marks))]
    named = [one for one in PIPELINES if one.name.lower() in makers]
    return next(iter(marked + named), None)


def _numbers(values: Any) -> np.ndarray:
    return np.array(values, dtype=float)


def _flags(values: Any) -> np.ndarray:
    flags = np.asarray(getattr(values, "unmasked", values))
    is_text = flags.dtype.kind in "SUO"
    distinct, places = np.unique(
        np.char.strip(flags.astype(str)) if is_text else np.nan_to_num(flags),
        return_inverse=True,
    )
    written = [_digits(one) for one in distinct.tolist()]
    # A text export shows Kepler's flags as its files ask for them: in binary.
    if set("".join(written)) <= {"0", "1"} and max(map(len, written), default=0) > 2:
        numbers = [int(one or "0", 2) for one in written]
    elif is_text:  # CDIPS writes G for a good point
        numbers = [int(one) if one.isdecimal() else one != "G" for one in written]
    else:
        return np.nan_to_num(flags).astype(np.int64)
    return np.array(numbers, np.int64)[places]


def _digits(flag: str | float) -> str:
    """Return a flag as it was written, without the noise in a long float's last digits."""
    return f"{Decimal(f'{flag:.15g}'):f}" if isinstance(flag, float) else str(flag)


def _mission_of(
    header: Mapping[str, Any], pipeline: Pipeline | None, curve: LightCurveResource
) -> str:
    named = str(header.get("MISSION") or header.get("TELESCOP") or "").lower()
    if mission := {"kepler": "Kepler", "k2": "K2", "tess": "TESS"}.get(named):
        return mission
    if named or curve.time.size < 2:
        return ""
    if pipeline and pipeline.mission:
        return pipeline.mission
    steps = np.abs(np.diff(curve.time.value[np.isfinite(curve.time.value)]))
    cadence = np.median(steps) * 86400 if steps.size else 0
    for mission, cadences in ("Kepler", KEPLER_CADENCES), ("TESS", TESS_CADENCES):
        if np.isclose(cadence, cadences, rtol=0.006).any():
            return mission
    return ""


def _target_of(header: Mapping[str, Any], mission: str) -> str:
    catalog = {"Kepler": "KIC", "K2": "EPIC", "TESS": "TIC"}.get(mission, "")
    for key in "TICID", "TIC_ID", "KEPLERID", "OBJECT":
        if catalog and str(header.get(key)).isdecimal() and int(header[key]):
            return f"{catalog} {int(header[key])}"
    return str(header.get("OBJECT") or "")


def _tic_values(header: Mapping[str, Any]) -> dict[str, u.Quantity]:
    values = {}
    for key, unit in ("RADIUS", u.R_sun), ("TEFF", u.K):
        if isinstance(value := header.get(key), Real) and float(value) > 0:
            values[f"header_{key.lower()}"] = value * unit
    return values


def _kepseismic(
    hdus: Any, columns: Cells, header: fits.Header
) -> LightCurveResource | SpectrumResource | None:
    if list(columns) == ["time", "flux"]:
        axis, values = map(_numbers, columns.values())
    elif not columns and hdus[0].header.get("NAXIS1") == 2:  # the team's older files
        axis, values = _numbers(hdus[0].data).T
    else:
        return None
    if axis.max() < 1:  # its spectra's columns are also called TIME and FLUX
        power = values << cds.ppm**2 / u.uHz
        return SpectrumResource(axis << u.Hz, power, cards=header)
    # The last extension marks points as empty (0), measured (1) or inpainted (2).
    has_flags = len(hdus) > 1 and isinstance(hdus[-1], fits.ImageHDU)
    return LightCurveResource(
        full_dates(axis, header, "bkjd"),
        values << cds.ppm,
        quality=hdus[-1].data == 0 if has_flags else None,
        target=_target_of(header, "Kepler"),
        mission="Kepler",
        pipeline="KEPSEISMIC",
        cards=header,
    )
