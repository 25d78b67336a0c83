"""Training copies of a giant: shorter, noisier and less well measured."""

from dataclasses import dataclass

import astropy.units as u
import numpy as np
from scipy import fft

from astrosift import Augmentation, SpectrumResource

from ._spectrum import DAY, measured

KEPLER_NYQUIST = 283.2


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
    """

    takes = SpectrumResource

    days: tuple[float, ...] = (19, 26, 30, 45, 75, 100, 300, 900, 2000)
    noisy: float = 0.3
    blind: float = 0.8

    def augment(
        self, resource: SpectrumResource, rng: np.random.Generator
    ) -> SpectrumResource:
        frequency, power = resource.frequency.value, resource.power.value
        step = frequency[1] - frequency[0]
        quantiles = np.linspace(0, 1, len(self.days))
        days = np.exp(np.interp(rng.random(), quantiles, np.log(self.days)))
        days = min(days, measured(resource, "duration", u.day), 1 / (step * DAY))
        noise = rng.exponential(0.7) * (rng.random() < self.noisy)

        size = fft.next_fast_len(power.size)
        padded = np.append(power, np.ones(size - power.size))
        phases = np.exp(2j * np.pi * rng.random(size, np.float32))
        series = fft.ifft(np.sqrt(padded) * phases, norm="ortho")
        kept = max(round(size * step * days * DAY), 2)
        series = series[:kept] + np.sqrt(noise / 2) * (
            [1, 1j] @ rng.normal(size=(2, kept))
        )
        # The new bins must not start where the excerpt does, beside a radial mode.
        shift = rng.random()
        series *= np.exp(-2j * np.pi * shift * np.arange(kept) / kept)
        power = np.abs(fft.fft(series, norm="ortho")) ** 2 / (1 + noise)

        step *= size / kept
        start = frequency[0] + shift * step
        below = int(0.7 * start / step)
        above = max(
            int((min(2.2 * frequency[-1], KEPLER_NYQUIST) - start) / step), kept
        )
        index = np.arange(-below, above)
        whole = rng.exponential(size=index.size)
        whole[below : below + kept] = power

        stale = {"oscillations"}
        if rng.random() < self.blind:
            stale |= {"numax", "dnu"}
        meta = {key: item for key, item in resource.meta.items() if key not in stale}
        return resource.replace(
            frequency=start + step * index,
            power=whole,
            meta=meta | {"duration": u.Quantity(1 / (step * DAY), u.day)},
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
