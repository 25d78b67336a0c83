"""Turn a light curve as a mission delivers it into one fit for a power spectrum."""

from dataclasses import dataclass
from typing import Any

import astropy.units as u
import numpy as np
from astropy.units import cds

from astrosift import LightCurveResource, NoDataError, OutOfRangeError, Step

from ._cadence import averaged, cadences, unrounded, usual_step
from ._noise import (
    QUIET_DAYS,
    burst_weights,
    jitter_ratio,
    local_scatter,
    median,
    noise_weights,
    star_frequency,
)
from ._overlap import overlapping_share
from ._relations import DAY
from ._sawtooth import without_sawtooth
from ._trend import running_line

MIN_POINTS = 100
MAX_SPAN = 30 * u.yr
MAX_OVERLAP = 0.1  # files of one star that overlap at their ends have less
LONGEST_UNBROKEN_GAP = 0.6  # days; the flux may jump across a longer one
LEAST_WEIGHT = 0.1  # lighter points would add under 1% of their share to the power
MOST_K2_DAYS = 270  # no star is in more than three campaigns


@dataclass(frozen=True, kw_only=True)
class CleanLightCurve(Step):
    """Drop bad points, level, detrend, clip and weigh a light curve, and give it in ppm.

    A point is bad if it is not finite, is exactly zero, or has a flag in the curve's
    ``quality_mask``. Errors are scaled and averaged with the flux. If several points
    share a time the first is kept, and the curve is refused if many of them disagree.

    Parameters
    ----------
    trend_days : float or `~astropy.units.Quantity`, optional
        The standard deviation of the Gaussian window that finds the trend. The default
        keeps everything above 2 µHz.
    clip_sigma : float, optional
        Points this many robust standard deviations from the trend are dropped.
    cadence_minutes : float or `~astropy.units.Quantity`, optional
        Faster data are averaged to this cadence, or to that of the slowest part.
    weigh_noise : bool, optional
        Whether to judge each part by its own noise: to clip it by its own scatter, and
        to give it less ``weight``, or leave it out, if it would spoil the others.
    remove_sawtooth : bool, optional
        Whether to look for the jumps that K2's thrusters cause, and remove them.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> raw = SimulatedGiant("RGB").light_curve(duration=27, seed=1)
    >>> CleanLightCurve(trend_days=36 * u.hour)(raw).flux.unit
    Unit("ppm")
    """

    takes = LightCurveResource
    version = 2

    trend_days: float | u.Quantity = 2.5
    clip_sigma: float = 5.0
    cadence_minutes: float | u.Quantity = 10.0
    weigh_noise: bool = True
    remove_sawtooth: bool = True

    def __post_init__(self) -> None:
        if not (self._trend > 0 and self.clip_sigma > 0 and self._cadence >= 0):
            raise ValueError("The trend, the clip and the cadence must be positive.")

    @classmethod
    def upgrade(cls, version: int, parameters: dict[str, Any]) -> dict[str, Any]:
        """Version 1 treated all parts alike, and left the sawtooth in."""
        return parameters | {"weigh_noise": False, "remove_sawtooth": False}

    @property
    def _trend(self) -> float:
        return float(u.Quantity(self.trend_days, u.day).value)

    @property
    def _cadence(self) -> float:
        return float(u.Quantity(self.cadence_minutes, u.min).to_value(u.day))

    def apply(self, resource: LightCurveResource) -> LightCurveResource:
        curve = self._detrended(_usable_part(unrounded(resource)).normalized())
        steps = np.maximum(cadences(curve.time.value, _pieces(curve)), self._cadence)
        if self.weigh_noise:
            curve, steps = _fast_enough_part(curve, steps)
        curve = averaged(curve, steps.max())
        if self.remove_sawtooth:
            curve = _unjagged(curve)
        return _weighed(curve) if self.weigh_noise else curve

    def _detrended(self, curve: LightCurveResource) -> LightCurveResource:
        time, piece = curve.time.value, _pieces(curve)
        level = np.bincount(piece, curve.flux.value) / np.bincount(piece)
        scale = 1e6 / np.where(level > 0, level, 1)[piece]
        flux = curve.flux.value * scale - 1e6

        leeway = jitter_ratio(time, flux, piece) if self.weigh_noise else None
        kept = np.ones(time.size, bool)
        trend = running_line(time, flux, piece, self._trend)
        for is_last in False, True:  # so that outliers do not bend the final trend
            residual = flux - trend(kept)
            scatter = 1.4826 * median(np.abs(residual[kept]))
            if leeway is not None:
                scatter = scatter * leeway
                if is_last:
                    scatter = np.minimum(scatter, local_scatter(time, residual, piece))
            kept = (np.abs(residual) <= self.clip_sigma * scatter) & (scatter > 1e-3)
            if np.count_nonzero(kept) < MIN_POINTS / 2:
                raise OutOfRangeError(
                    "the flux is constant: there are no oscillations",
                    cause="constant_flux",
                )
        if (clipped := 1 - kept.mean()) > 0.01:
            curve = curve.with_note(f"{clipped:.0%} of the points were outliers")
        errors = None if curve.flux_err is None else curve.flux_err.value * scale
        return curve.replace(flux=residual << cds.ppm, flux_err=errors)[kept]


def _usable_part(curve: LightCurveResource) -> LightCurveResource:
    """Return the usable points in order of time, each time once."""
    good = curve.usable
    time, flux = curve.time.value[good].astype(float), curve.flux.value[good]
    if np.all(time[1:] > time[:-1]):  # as is usual, and sorting is slow
        times, first, rank = time, np.arange(time.size), np.arange(time.size)
    else:
        times, first, rank = np.unique(time, return_index=True, return_inverse=True)
    if times.size < MIN_POINTS:
        raise NoDataError(
            f"the light curve has {times.size} points that are finite and not flagged; "
            f"at least {MIN_POINTS} are needed",
            cause="too_few_points",
        )
    if (span := np.ptp(times) * u.day) > MAX_SPAN:
        raise OutOfRangeError(
            f"the light curve spans {span:.4g}; the limit is {MAX_SPAN:.0f} "
            "(are all times in days, from one origin?)",
            cause="too_long",
        )
    if (share := overlapping_share(time, flux, first, rank)) > MAX_OVERLAP:
        raise OutOfRangeError(
            f"{share:.0%} of the time is covered again with another flux, as when a file "
            "holds several stars, or several versions of one; give only one",
            cause="several_stars",
        )
    if (step := usual_step(times)) > 1.05 / 24:
        raise OutOfRangeError(
            f"the points are {step:.3g} d apart; a giant's oscillations need at least "
            "one an hour (is the time in days?)",
            cause="slow_cadence",
        )
    return curve[np.flatnonzero(good)[first]].replace(time=times, quality=None)


def _pieces(curve: LightCurveResource) -> np.ndarray:
    """Return the number of each point's unbroken stretch."""
    breaks = np.diff(curve.time.value) > LONGEST_UNBROKEN_GAP
    if curve.segment is not None:
        breaks |= curve.segment[1:] != curve.segment[:-1]
    sizes = np.diff(np.flatnonzero(breaks), prepend=-1, append=breaks.size)
    return np.repeat(np.arange(sizes.size), sizes)


def _fast_enough_part(
    curve: LightCurveResource, steps: np.ndarray
) -> tuple[LightCurveResource, np.ndarray]:
    """Leave out slow pieces, if averaging the rest to match would lose the star's signal.

    ``steps`` holds the cadence that each piece would have alone.
    """
    is_fast = steps < 0.6 * steps.max()
    if not is_fast.any() or (rows := is_fast[_pieces(curve)]).sum() < MIN_POINTS:
        return curve, steps
    fast = averaged(curve[rows], cadence := steps[is_fast].max())
    if fast.time.size * cadence < QUIET_DAYS / 2:
        return curve, steps
    centre = star_frequency(fast.time.value, fast.flux.value, _pieces(fast), cadence)
    if centre is None or centre < 0.7 * 0.5 / (steps.max() * DAY):
        return curve, steps
    note = (
        f"left out the data at {steps.max() * 1440:.0f} minutes, too slow for this star"
    )
    return curve[rows].with_note(note), steps[is_fast]


def _unjagged(curve: LightCurveResource) -> LightCurveResource:
    time = curve.time.value
    cadence = usual_step(time)
    if curve.mission == "TESS" or time.size * cadence > MOST_K2_DAYS:
        return curve
    if (flux := without_sawtooth(time, curve.flux.value, cadence)) is None:
        return curve
    removed = np.nanstd(curve.flux.value - flux)
    return curve.replace(flux=flux << cds.ppm)[np.isfinite(flux)].with_note(
        f"removed a sawtooth of {removed:.0f} ppm, as K2's thrusters leave"
    )


def _weighed(curve: LightCurveResource) -> LightCurveResource:
    time, flux, piece = curve.time.value, curve.flux.value, _pieces(curve)
    cadence = usual_step(time)
    weight = burst_weights(time, flux, piece, cadence)
    kept = weight > 0
    weight[kept] *= noise_weights(
        time[kept], (flux * weight)[kept], piece[kept], cadence
    )
    if curve.weight is not None:
        weight = np.minimum(weight, curve.weight / curve.weight.max())
    if np.mean(weight < 0.8) > 0.05:
        days = np.count_nonzero(weight < 0.8) * cadence
        curve = curve.with_note(f"{days:.0f} d of noisier data count for less")
    return curve.replace(weight=weight)[weight >= LEAST_WEIGHT]
