"""Join the quarters, campaigns or sectors of one star."""

from collections.abc import Sequence

import astropy.units as u
import numpy as np

from astrosift import LightCurveResource, SourceError

from ._columns import Series


def stitch(parts: Sequence[Series]) -> Series:
    """Return the parts as the segments of one light curve, each at its own level.

    Where two overlap, as long and short cadence do, the longer one is kept.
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

    def extent(curve: LightCurveResource) -> tuple[float, float]:
        time = curve.time.value[np.isfinite(curve.time.value)]
        return (time.min(), time.max()) if time.size else (0, 0)

    covered: list[tuple[float, float]] = []
    segments = []
    for curve in sorted(curves, key=lambda curve: -np.ptp(extent(curve))):
        time = curve.time.value
        new = np.isfinite(time)
        for start, end in covered:
            new &= (time < start) | (time > end)
        flags = np.zeros(time.size, int) if curve.quality is None else curve.quality
        flags = flags & curve.meta.get("quality_mask", -1)
        number = np.full(time.size, len(covered))
        segments.append(
            np.array([time, curve.flux.to_value(unit), flags, number])[:, new]
        )
        covered.append(extent(curve))
    joined = np.hstack(segments)
    time, flux, flags, number = joined[:, np.argsort(joined[0], kind="stable")]
    return LightCurveResource(
        time << u.day,
        flux << unit,
        quality=flags.astype(np.int64),
        segment=number.astype(int),
        meta={"target": "".join(targets)},
    )
