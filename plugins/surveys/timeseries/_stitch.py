"""Join the quarters, campaigns or sectors of one star."""

from collections.abc import Sequence

import astropy.units as u
import numpy as np

from astrosift import LightCurveResource, SourceError

from ._series import Series

# Days. A shorter gap is not filled from another file, since each part is levelled by
# itself, and a few points levelled alone hold no signal.
LONGEST_COVERED_GAP = 0.25


def stitch(parts: Sequence[Series]) -> Series:
    """Return the parts as the segments of one light curve, each at its own level.

    Where two have data at once, as long and short cadence do, the longer one is kept.
    """
    if len(parts) == 1:
        return parts[0]
    curves = [part for part in parts if isinstance(part, LightCurveResource)]
    if len(curves) < len(parts):
        raise SourceError("only light curves can be joined; give one spectrum alone")
    targets = sorted({curve.meta.get("target", "") for curve in curves} - {""})
    if len(targets) > 1:
        raise SourceError(
            f"the light curves are of several stars: {', '.join(targets)}"
        )
    unit = curves[0].flux.unit
    if not all(curve.flux.unit.is_equivalent(unit) for curve in curves):
        raise SourceError("the light curves' fluxes are in units that do not match")

    starts, ends = np.empty(0), np.empty(0)
    segments = []
    repeated = 0
    for index, curve in enumerate(sorted(curves, key=_span, reverse=True)):
        time, flux = curve.time.value, curve.flux.to_value(unit)
        flags = np.zeros(time.size, int) if curve.quality is None else curve.quality
        flags = flags & curve.meta.get("quality_mask", -1)
        # Pipelines fill their gaps with NaN, zeros or flagged points.
        measured = np.isfinite(time) & np.isfinite(flux) & (flux != 0) & (flags == 0)
        covered = starts.searchsorted(time, "right") > ends.searchsorted(time, "left")
        repeated += int(np.sum(measured & covered))
        columns = np.array([time, flux, flags, np.full(time.size, index)])
        segments.append(columns[:, np.isfinite(time) & ~covered])
        first, last = _stretches(time[measured])
        starts, ends = np.sort(np.append(starts, first)), np.sort(np.append(ends, last))
    joined = np.hstack(segments)
    time, flux, flags, number = joined[:, np.argsort(joined[0], kind="stable")]
    notes = [note for curve in curves for note in curve.notes]
    if repeated:
        notes.append(f"left out {repeated:,} points at times that another part covers")
    return LightCurveResource(
        time << u.day,
        flux << unit,
        quality=flags.astype(np.int64),
        segment=number.astype(int),
        meta={"target": "".join(targets)},
        notes=tuple(dict.fromkeys(notes)),
    )


def _span(curve: LightCurveResource) -> float:
    time = curve.time.value[np.isfinite(curve.time.value)]
    return float(np.ptp(time)) if time.size else 0


def _stretches(time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and last times of each unbroken stretch."""
    time = np.sort(time)
    gaps = np.diff(time, prepend=-np.inf, append=np.inf) > LONGEST_COVERED_GAP
    return time[gaps[:-1]], time[gaps[1:]]
