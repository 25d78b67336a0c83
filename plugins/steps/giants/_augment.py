"""Training copies of a giant: shorter, noisier and less well measured."""

from dataclasses import dataclass

import astropy.units as u
import numpy as np
from scipy import fft

from astrosift import Augmentation, SpectrumResource

from ..seismic import DAY, SHORT_SERIES
from ._series import complex_noise, complex_series, oversampled_power
from ._spectrum import days_observed, measured

HIGHEST_FILLED = 283.2  # µHz; noise is filled in as far as long cadence reaches


@dataclass(frozen=True, kw_only=True)
class ShortenSeries(Augmentation):
    """Observe the star again, for a shorter time and perhaps with more noise.

    The spectrum gets random phases, and the light curve that results is cut to length.
    Noise fills in what an excerpt lacks of a whole spectrum. Place it between
    ``remove-background`` and ``measure-oscillations``: the copy is then measured
    afresh, with the errors that such a series really brings.

    Parameters
    ----------
    days : tuple of float, optional
        Quantiles of the length, evenly spaced in probability from 0 to 1. No copy is
        longer than its original.
    noisy : float, optional
        The share of copies that get more noise, on average 0.7 times the background.
    blind : float, optional
        The share of copies that lose the catalogue's ``numax`` and ``dnu``.
    oversampled : float, optional
        The share of copies under 200 days that are oversampled twofold, as the spectra
        of such light curves are.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.plugins.steps.seismic import MeasureOscillations
    >>> star = MeasureOscillations()(SimulatedGiant("HeB").spectrum(duration=365, seed=1))
    >>> short = ShortenSeries(days=(82, 82))(star, np.random.default_rng(0))
    >>> print(f"{short.duration:.0f}")
    82 d
    """

    takes = SpectrumResource

    days: tuple[float, ...] = (19, 26, 30, 45, 75, 100, 300, 900, 2000)
    noisy: float = 0.3
    blind: float = 0.8
    oversampled: float = 0.7

    def augment(
        self, resource: SpectrumResource, rng: np.random.Generator
    ) -> SpectrumResource:
        stride = resource.oversampling
        frequency = resource.frequency.value[::stride]
        quantiles = np.linspace(0, 1, len(self.days))
        days = np.exp(np.interp(rng.random(), quantiles, np.log(self.days)))
        days = min(days, days_observed(resource))
        oversampling = 1 + (days < SHORT_SERIES and rng.random() < self.oversampled)

        series, cadence = complex_series(frequency, resource.power.value[::stride], rng)
        series = series[: max(round(days * DAY / cadence), 2)]
        noise = rng.exponential(0.7) * (rng.random() < self.noisy)
        series = (series + np.sqrt(noise) * complex_noise(series.size, rng)) / np.sqrt(
            1 + noise
        )
        # The new bins must not start where the excerpt does, beside a radial mode.
        shift = rng.random()
        series *= np.exp(-2j * np.pi * shift * np.arange(series.size) / series.size)

        step = 1 / (series.size * cadence)
        start = frequency[0] + shift * step
        top = min(2.2 * frequency[-1], HIGHEST_FILLED)
        below = int(0.7 * start / step)
        above = max(int((top - start) / step) - series.size, 0)
        amplitudes = [
            complex_noise(below, rng),
            fft.fft(series, norm="ortho"),
            complex_noise(above, rng),
        ]
        power = oversampled_power(np.concatenate(amplitudes), oversampling)

        meta, given = resource.meta, resource.given
        if rng.random() < self.blind:
            meta = {key: meta[key] for key in meta.keys() - {"numax", "dnu"}}
            given = {key: given[key] for key in given.keys() - {"numax", "dnu"}}
        grid = start + step * (np.arange(power.size) / oversampling - below)
        return resource.replace(
            frequency=grid,
            power=power,
            duration=1 / (step * DAY),
            oversampling=oversampling,
            meta=meta,
            given=given,
        )


@dataclass(frozen=True, kw_only=True)
class PerturbMeasurements(Augmentation):
    """Move νmax and Δν at random, and raise their errors to match.

    A classifier thereby learns to trust each value only as far as its error allows.

    Parameters
    ----------
    share : float, optional
        The share of copies to perturb.
    numax, dnu : float, optional
        The mean of the added relative error, which differs from copy to copy.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.plugins.steps.seismic import MeasureOscillations
    >>> star = MeasureOscillations()(SimulatedGiant("HeB").spectrum(duration=365, seed=1))
    >>> moved = PerturbMeasurements(share=1)(star, np.random.default_rng(0))
    >>> bool(moved.meta["dnu_err"] > star.meta["dnu_err"])
    True
    """

    takes = SpectrumResource

    share: float = 0.25
    numax: float = 0.03
    dnu: float = 0.01

    def augment(
        self, resource: SpectrumResource, rng: np.random.Generator
    ) -> SpectrumResource:
        if rng.random() >= self.share:
            return resource
        changed = {}
        for name, mean in ("numax", self.numax), ("dnu", self.dnu):
            value, error = measured(resource, name), measured(resource, f"{name}_err")
            added = mean * rng.uniform(0, 2)
            changed[name] = value * rng.lognormal(0, added) << u.uHz
            changed[f"{name}_err"] = np.hypot(error, added * value) << u.uHz
        return resource.with_meta(**changed)
