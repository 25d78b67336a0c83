"""The power density spectrum of a light curve."""

from dataclasses import dataclass
from typing import Any

import astropy.units as u
import numpy as np

from astrosift import (
    LightCurveResource,
    OutOfRangeError,
    SourceError,
    SpectrumResource,
    Step,
)

from ._noise import median
from ._prediction import filled
from ._relations import DAY, SHORT_SERIES

MAX_BINS = 4_000_000
LEAST_DUTY = 2 / 3  # Kepler's stars on its failed module still have more
SHORTEST_CLOSED = 5 * DAY


@dataclass(frozen=True, kw_only=True)
class PowerSpectrum(Step):
    """Compute power density up to the Nyquist frequency.

    The density integrates to the variance of the flux, as Parseval's theorem has it,
    with each point counted by its ``weight``. The frequencies rise in steps of 1/span,
    or half that for a span under 200 days. The spectrum's ``duration`` is the time that
    the points cover.

    Parameters
    ----------
    mend_gaps : bool, optional
        Whether to keep gaps from marking the spectrum. Up to ten missing points are
        predicted from their neighbours. If the data cover under two thirds of the span,
        as TESS's sectors often do, all gaps of over five days are closed.

    Examples
    --------
    >>> days = np.arange(0, 30, 0.02)
    >>> wave = np.sin(2 * np.pi * 4.32 * days)
    >>> spectrum = PowerSpectrum()(LightCurveResource(days, wave))
    >>> print(f"{spectrum.frequency[spectrum.power.argmax()]:.0f}")
    50 uHz
    """

    takes = LightCurveResource
    version = 2

    mend_gaps: bool = True

    @classmethod
    def upgrade(cls, version: int, parameters: dict[str, Any]) -> dict[str, Any]:
        """Version 1 left gaps as they were."""
        return parameters | {"mend_gaps": False}

    def apply(self, resource: LightCurveResource) -> SpectrumResource:
        time = resource.time.value.astype(float) * DAY
        flux, steps = resource.flux.value.astype(float), np.diff(time)
        weight = np.ones(time.size) if resource.weight is None else resource.weight
        is_clean = np.all(steps > 0) and np.isfinite(flux + weight).all()
        if time.size < 8 or not (is_clean and weight.any()):
            raise SourceError(
                "the light curve has NaNs or is out of order; clean it",
                cause="not_cleaned",
            )
        cadence, share = float(median(steps)), weight**2
        duration = cadence * share.sum() ** 2 / np.sum(share**2)
        flux = (flux - np.average(flux, weights=weight)) * weight
        variance = np.sum(flux**2) / share.sum()

        span = time[-1] - time[0] + cadence
        if self.mend_gaps:
            time, flux = filled(time, flux, cadence)
            time = _closed_up(time, cadence)
            # Points of little weight add no resolution either.
            useful = duration / (steps.size + 1) * time.size
            span = min(time[-1] - time[0] + cadence, useful / LEAST_DUTY)
        oversampling = 2 if span < SHORT_SERIES * DAY else 1
        bins = round(span / cadence) // 2 * oversampling
        step = 1 / (span * oversampling)
        power = _squared_transform(time, flux, step, bins)
        if power.any():
            power *= variance / (step * power.sum())
        return SpectrumResource(
            np.arange(1, bins + 1) * step << u.uHz,
            power << resource.flux.unit**2 / u.uHz,
            duration=duration / DAY * u.day,
            oversampling=oversampling,
            nyquist=0.5 / cadence * u.uHz,
            **resource.context,
        )


def _closed_up(time: np.ndarray, cadence: float) -> np.ndarray:
    """Close long gaps, whose fringes would pass for resolved modes."""
    gaps = np.diff(time) - cadence
    longest = np.flatnonzero(gaps > SHORTEST_CLOSED)
    span = time[-1] - time[0]
    if time.size * cadence >= LEAST_DUTY * span:
        return time
    shift = np.zeros(time.size)
    # Whole cadences keep the spectrum symmetric about the Nyquist frequency.
    shift[longest + 1] = np.rint(gaps[longest] / cadence) * cadence
    return time - np.cumsum(shift)


def _squared_transform(
    time: np.ndarray, flux: np.ndarray, step: float, bins: int
) -> np.ndarray:
    import finufft

    if bins > MAX_BINS:
        raise OutOfRangeError(
            f"the spectrum would have {bins:,} bins; the limit is {MAX_BINS:,}",
            cause="too_long",
        )
    turns = (time - time[0]) * step
    # The transform's modes lie about zero; shifting them leaves none negative.
    shift = _angle((bins // 2 + 1) * turns).astype(np.float32)  # single is much faster
    shifted = flux * (np.cos(shift) + 1j * np.sin(shift))
    transform = finufft.nufft1d1(
        _angle(turns), shifted, bins, eps=1e-7, nthreads=1, spread_sort=0
    )
    return transform.real**2 + transform.imag**2


def _angle(turns: np.ndarray) -> np.ndarray:
    return 2 * np.pi * (turns - np.rint(turns))
