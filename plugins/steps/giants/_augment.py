"""Training copies of a giant: shorter, noisier and less well measured."""

from dataclasses import dataclass

import astropy.units as u
import numpy as np
from scipy import fft

from astrosift import Augmentation, SpectrumResource

from ._spectrum import DAY, measured

KEPLER_NYQUIST = 283.2
OVERSAMPLED_DAYS = 200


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
    """

    takes = SpectrumResource

    days: tuple[float, ...] = (19, 26, 30, 45, 75, 100, 300, 900, 2000)
    noisy: float = 0.3
    blind: float = 0.8
    oversampled: float = 0.7

    def augment(
        self, resource: SpectrumResource, rng: np.random.Generator
    ) -> SpectrumResource:
        stride = resource.meta.get("oversampling", 1)
        frequency = resource.frequency.value[::stride]
        quantiles = np.linspace(0, 1, len(self.days))
        days = np.exp(np.interp(rng.random(), quantiles, np.log(self.days)))
        days = min(days, measured(resource, "duration", u.day))
        oversampling = 1 + (days < OVERSAMPLED_DAYS and rng.random() < self.oversampled)

        series, cadence = _light_curve(frequency, resource.power.value[::stride], rng)
        series = series[: max(round(days * DAY / cadence), 2)]
        noise = rng.exponential(0.7) * (rng.random() < self.noisy)
        series = (series + np.sqrt(noise) * _noise(series.size, rng)) / np.sqrt(
            1 + noise
        )
        # The new bins must not start where the excerpt does, beside a radial mode.
        shift = rng.random()
        series *= np.exp(-2j * np.pi * shift * np.arange(series.size) / series.size)

        step = 1 / (series.size * cadence)
        start = frequency[0] + shift * step
        top = min(2.2 * frequency[-1], KEPLER_NYQUIST)
        below = int(0.7 * start / step)
        above = max(int((top - start) / step) - series.size, 0)
        amplitudes = [
            _noise(below, rng),
            fft.fft(series, norm="ortho"),
            _noise(above, rng),
        ]
        power = _power(np.concatenate(amplitudes), oversampling)

        meta = resource.meta | {
            "duration": u.Quantity(1 / (step * DAY), u.day),
            "oversampling": oversampling,
        }
        given = resource.given
        if rng.random() < self.blind:
            meta = {key: meta[key] for key in meta.keys() - {"numax", "dnu"}}
            given = {key: given[key] for key in given.keys() - {"numax", "dnu"}}
        grid = start + step * (np.arange(power.size) / oversampling - below)
        return resource.replace(frequency=grid, power=power, meta=meta, given=given)


def _light_curve(
    frequency: np.ndarray, power: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Return a complex series with this spectrum, moved to zero, and its cadence."""
    size = fft.next_fast_len(power.size)
    amplitude = np.sqrt(np.append(power, np.ones(size - power.size)))
    phases = np.exp(2j * np.pi * rng.random(size, np.float32))
    cadence = 1 / (size * (frequency[1] - frequency[0]))
    return fft.ifft(amplitude * phases, norm="ortho"), cadence


def _noise(size: int, rng: np.random.Generator) -> np.ndarray:
    """Return complex white noise with a mean power of 1."""
    return rng.normal(scale=np.sqrt(0.5), size=2 * size).view(complex)


def _power(amplitudes: np.ndarray, oversampling: int) -> np.ndarray:
    if oversampling > 1:
        amplitudes = fft.fft(fft.ifft(amplitudes), oversampling * amplitudes.size)
    return np.abs(amplitudes) ** 2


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
