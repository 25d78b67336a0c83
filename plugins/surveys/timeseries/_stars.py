"""Which star a series is of, and joining its quarters, campaigns or sectors."""

import re
from collections.abc import Sequence
from itertools import combinations
from numbers import Real
from typing import Any, ClassVar

import astropy.units as u
import numpy as np

from astrosift import LightCurveResource, SourceError, SpectrumResource, Survey

_NUMBERS = {
    # Pipelines name a Kepler star's files by its number, then whatever they like.
    "KIC": r"(?i)(?:(?:kic|kplr)[ _-]*|^(?=0\d{8}_|\d{6,8}_(?:psd?|pow|lc)\b))(\d+)",
    "EPIC": r"(?i)(?:(?<![a-z])epic[ _-]*|ktwo|hlsp_\w+?_k2_\w+?_)(\d{9})",
    "TIC": r"(?i)(?:(?<![a-z])tic[ _-]*|tess.*?[-_](?=\d{16}))(\d+)",
}
# Days. A shorter gap is not filled from another file, since each part is levelled by
# itself, and a few points levelled alone hold no signal.
LONGEST_COVERED_GAP = 0.25
MIN_SHARED = 100  # points or hours, to tell whether two parts vary together
SAME_STAR = 0.6  # how often its changes agree; by chance, half do
SAME_PLACE = 15  # arcsec; catalogues' positions of one star differ by its motion

Series = LightCurveResource | SpectrumResource


class SeriesSurvey(Survey):
    """A survey whose results can be joined to other catalogues, and credited."""

    reports: ClassVar = {
        "identifier": str,
        "mission": str,
        "pipeline": str,
        "ra": "deg",
        "dec": "deg",
    }
    descriptions: ClassVar = {
        "identifier": "Star of the light curve, in its mission's catalogue",
        "mission": "Mission that observed the light curve",
        "pipeline": "Pipeline that made the light curve",
    }

    @staticmethod
    def identified(series: Any) -> Any:
        """Return the series, with what its header knows as values for the results."""
        if not isinstance(series, LightCurveResource):
            return series
        texts = {"identifier": star_named(series.target), "mission": series.mission}
        texts["pipeline"] = series.pipeline
        place = zip(("ra", "dec"), _place(series) * u.deg, strict=False)
        return series.with_meta(**{k: x for k, x in texts.items() if x}, **dict(place))


def star_named(text: str) -> str | None:
    """Return the KIC, EPIC or TIC designation in a name, a file's name or a comment."""
    for catalog, pattern in _NUMBERS.items():
        if found := re.search(pattern, text):
            return f"{catalog} {int(found[1])}"
    return None


def designation(text: str) -> str | None:
    """Return what a model knows a star by. A bare number is a Kepler star's."""
    return (star_named(text) or "").removeprefix("KIC ") or None


def check_names(stars: Sequence[str], heading: str = "") -> None:
    """Refuse a file that names several stars."""
    if len(stars) > 1:
        examples = f"{heading} {stars[0]}, {stars[1]}".lstrip()
        reason = (
            f"it holds {len(stars)} stars ({examples}); save each in a file of its own"
        )
        raise SourceError(reason, cause="several_stars")


def stitch(parts: Sequence[Series]) -> Series:
    """Return the parts as the segments of one light curve.

    Parts whose fluxes are on different scales each become relative flux. Where two have
    data at once, as long and short cadence do, the longer one is kept.
    """
    if len(parts) == 1:
        return parts[0]
    curves = [part for part in parts if isinstance(part, LightCurveResource)]
    if len(curves) < len(parts):
        reason = "only light curves can be joined; give one spectrum alone"
        raise SourceError(reason, cause="several_spectra")
    _check_one_star(curves)
    if not _share_a_scale(curves):
        curves = [curve.normalized() for curve in curves]
    curves.sort(key=_span, reverse=True)

    starts, ends = np.empty(0), np.empty(0)
    segments = []
    repeated = 0
    for index, curve in enumerate(curves):
        time, usable = curve.time.value, curve.usable
        covered = starts.searchsorted(time, "right") > ends.searchsorted(time, "left")
        repeated += (again := int(np.sum(usable & covered)))
        for earlier in curves[:index] if again >= MIN_SHARED else ():
            _check_agreement(earlier, curve)
        segments.append(_columns(curve, index)[:, np.isfinite(time) & ~covered])
        first, last = _stretches(time[usable])
        starts, ends = np.sort(np.append(starts, first)), np.sort(np.append(ends, last))
    joined = np.hstack(segments)
    time, flux, errors, flags, number = joined[:, np.argsort(joined[0], kind="stable")]
    notes = [note for curve in curves for note in curve.notes]
    if repeated:
        notes.append(f"left out {repeated:,} points at times that another part covers")
    return LightCurveResource(
        time << u.day,
        flux << curves[0].flux.unit,
        quality=flags,
        segment=number,
        flux_err=errors if np.isfinite(errors).any() else None,
        target=next((curve.target for curve in curves if curve.target), ""),
        mission=_listed([curve.mission for curve in curves]),
        pipeline=_listed([curve.pipeline for curve in curves]),
        given={key: one for curve in curves[::-1] for key, one in curve.meta.items()},
        cards=curves[0].cards,
        time_scale=curves[0].time_scale,
        notes=tuple(dict.fromkeys(notes)),
    )


def _check_one_star(curves: Sequence[LightCurveResource]) -> None:
    stars = {(_name(curve), _place(curve)) for curve in curves}
    for (name, place), (other, elsewhere) in combinations(stars, 2):
        near = None
        if place and elsewhere:
            east = (place[0] - elsewhere[0] + 180) % 360 - 180
            east, north = east * np.cos(np.radians(place[1])), place[1] - elsewhere[1]
            near = np.hypot(east, north) * 3600 < SAME_PLACE
        if name and other:
            # One star has a name in each catalogue, but only one in each.
            same = name == other or (near and name.split()[0] != other.split()[0])
        else:
            same = near is None or near
        if not same:
            names = ", ".join(sorted({name for name, _ in stars} - {""}))
            raise SourceError(
                f"the light curves are of several stars: {names or 'positions differ'}",
                cause="several_stars",
            )


def _check_agreement(first: LightCurveResource, second: LightCurveResource) -> None:
    """Refuse parts without a name whose fluxes do not vary together where both have data."""
    if not (first.target and second.target) and agreement(first, second) < SAME_STAR:
        raise SourceError(
            "the light curves cover the same time, but their fluxes do not vary "
            "together, as if they were of several stars; give one star's files",
            cause="several_stars",
        )


def agreement(first: LightCurveResource, second: LightCurveResource) -> float:
    """Return how often two fluxes change the same way, or NaN if they hardly overlap."""
    (hours, flux), (other_hours, other_flux) = _hourly(first), _hourly(second)
    shared, here, there = np.intersect1d(hours, other_hours, return_indices=True)
    # Changes over two hours are free of the drifts that a camera gives every star.
    is_even = shared[2:] - shared[:-2] == 2
    if np.count_nonzero(is_even) < MIN_SHARED:
        return np.nan
    changes = [(one[2:] - one[:-2])[is_even] for one in (flux[here], other_flux[there])]
    return float(np.mean(np.sign(changes[0]) == np.sign(changes[1])))


def _hourly(curve: LightCurveResource) -> tuple[np.ndarray, np.ndarray]:
    curve = curve[curve.usable].normalized()
    hours, group = np.unique(np.floor(24 * curve.time.value), return_inverse=True)
    return hours, np.bincount(group, curve.flux.value) / np.bincount(group)


def _name(curve: LightCurveResource) -> str:
    name = curve.target.strip().upper()
    return re.sub(r"^([A-Z]+)[\s_-]*0*(?=\d)", r"\1 ", name)


def _place(curve: LightCurveResource) -> tuple[float, ...]:
    """Return the star's position in degrees, if the header gives it."""
    place: list[Any] = [(curve.cards or {}).get(key) for key in ("RA_OBJ", "DEC_OBJ")]
    return tuple(place) if all(isinstance(one, Real) for one in place) else ()


def _share_a_scale(curves: Sequence[LightCurveResource]) -> bool:
    if len({curve.flux.unit for curve in curves}) > 1:
        return False
    fluxes = [curve.flux.value[curve.usable] for curve in curves]
    ranges = [np.percentile(flux, [16, 50, 84]) for flux in fluxes if flux.size]
    low, middle, high = np.reshape(ranges, (-1, 3)).T
    if np.all(low <= 0):  # about zero, where only the scatter tells the scale
        return not low.size or bool(np.max(high - low) < 200 * np.min(high - low))
    has_unit = curves[0].flux.unit != u.one
    return bool(low.min() > 0 and (has_unit or middle.max() < 2 * middle.min()))


def _columns(curve: LightCurveResource, index: int) -> np.ndarray:
    """Return time, flux, errors, the flags that spoil a point, and the segment."""
    errors = np.nan if curve.flux_err is None else curve.flux_err.value
    flags = 0 if curve.quality is None else curve.quality & curve.quality_mask
    columns = curve.time.value, curve.flux.value, errors, flags, index
    return np.array(np.broadcast_arrays(*columns), float)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(sorted(set(names) - {""}))


def _span(curve: LightCurveResource) -> float:
    time = curve.time.value[np.isfinite(curve.time.value)]
    return float(np.ptp(time)) if time.size else 0


def _stretches(time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and last times of each unbroken stretch."""
    time = np.sort(time)
    gaps = np.diff(time, prepend=-np.inf, append=np.inf) > LONGEST_COVERED_GAP
    return time[gaps[:-1]], time[gaps[1:]]
