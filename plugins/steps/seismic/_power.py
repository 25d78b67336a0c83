"""The power density spectrum of a light curve."""

from dataclasses import dataclass

import astropy.units as u
import numpy as np

from astrosift import (
    LightCurveResource,
    OutOfRangeError,
    SourceError,
    SpectrumResource,
    Step,
)

from ._relations import DAY, SHORT_SERIES

MAX_BINS = 4_000_000


@dataclass(frozen=True, kw_only=True)
class PowerSpectrum(Step):
    """Compute power density up to the Nyquist frequency.

    The density integrates to the variance of the flux, as Parseval's theorem has it.
    Its steps are 1/span, or half that for a span under 200 days. ``meta`` gains that
    ``oversampling``, ``nyquist``, and ``duration``, the time that the points cover.
    """

    takes = LightCurveResource

    def apply(self, resource: LightCurveResource) -> SpectrumResource:
        import finufft

        time, flux = resource.time.value * DAY, resource.flux.value.astype(float)
        steps = np.diff(time)
        if time.size < 8 or not (np.all(steps > 0) and np.isfinite(flux).all()):
            raise SourceError("the light curve has NaNs or is out of order; clean it")
        cadence = np.median(steps)
        span = time[-1] - time[0] + cadence
        oversampling = 2 if span < SHORT_SERIES * DAY else 1
        bins = round(span / cadence) // 2 * oversampling
        step = 1 / (span * oversampling)
        if bins > MAX_BINS:
            raise OutOfRangeError(
                f"the spectrum would have {bins:,} bins; the limit is {MAX_BINS:,}"
            )

        phase = 2 * np.pi * (time - time[0]) * step
        # The transform's modes lie about zero; shifting them leaves none negative.
        shifted = (flux - flux.mean()) * np.exp(1j * (bins // 2 + 1) * phase)
        transform = finufft.nufft1d1(phase, shifted, bins, eps=1e-7, nthreads=1)
        power = np.abs(transform) ** 2
        if power.any():
            power *= flux.var() / (step * power.sum())
        return SpectrumResource(
            np.arange(1, bins + 1) * step << u.uHz,
            power << resource.flux.unit**2 / u.uHz,
            **resource.context,
        ).with_meta(
            duration=time.size * cadence / DAY * u.day,
            nyquist=0.5 / cadence * u.uHz,
            oversampling=oversampling,
        )
