"""Training copies of a measured giant, as a shorter and noisier mission would see it."""

from dataclasses import dataclass
from typing import ClassVar

import astropy.units as u
import numpy as np
from scipy import fft

from astrosift import Augmentation, NoDataError, SourceError, SpectrumResource
from astrosift.seismology import Oscillations
from astrosift.seismology.relations import DAY, SHORT_SERIES, typical_dnu

from ._spectrum import between, measured

SECTOR = 27.4  # days; TESS pauses in the middle and at the end of each


@dataclass(frozen=True, kw_only=True)
class ObserveAgain(Augmentation):
    """Observe a measured star again: for a shorter time, with gaps and with more noise.

    The oscillations get random phases, and the light curve that results is cut. The
    copy is not measured afresh, which would take most of the time of training. Instead
    its νmax follows its own power, and its background is put wrong by as much as a fit
    would be. Place the step after ``measure-oscillations``. A series under 200 days
    gives no copies.

    Parameters
    ----------
    days : tuple of float, optional
        Quantiles of the length, evenly spaced in probability from 0 to 1. No copy is
        longer than its original.
    noisy : float, optional
        The share of copies that get white noise, of 0.1 to 4 times the background at
        νmax. A lower amplitude, such as TESS's, has the same effect.
    gapped : float, optional
        The share of copies with TESS's gaps. In a third of those that are longer than
        one sector, the sectors lie far apart.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.plugins.steps.seismic import MeasureOscillations
    >>> star = MeasureOscillations()(SimulatedGiant("HeB").spectrum(seed=1))
    >>> copy = ObserveAgain(days=(82, 82), gapped=0)(star, np.random.default_rng(0))
    >>> copy.duration.round()
    <Quantity 82. d>
    """

    takes = SpectrumResource
    reports: ClassVar = {
        **dict.fromkeys(["numax", "numax_err", "dnu", "dnu_err"], "uHz"),
        **dict.fromkeys(["epsilon", "epsilon_central"], ""),
    }

    days: tuple[float, ...] = (19, 26, 27.5, 29, 55, 90, 200, 600, 2000)
    noisy: float = 0.4
    gapped: float = 0.5

    def augment(
        self, resource: SpectrumResource, rng: np.random.Generator
    ) -> SpectrumResource:
        if (found := resource.result(Oscillations)) is None:
            raise SourceError(
                "put 'observe-again' right after 'measure-oscillations' in the recipe",
                cause="bad_recipe",
            )
        if found.days < SHORT_SERIES:
            raise NoDataError("the series is too short to cut", cause="too_short")
        numax = measured(resource, "numax")
        reach = 5.5 * typical_dnu(numax)
        frequency, power = between(resource, numax - reach, numax + reach)
        series, cadence = complex_series(frequency, power, rng)
        seen = self._window(series.size, cadence / DAY, found.days, rng)
        days = min(seen.sum() * cadence / DAY, found.days)
        if (
            seen.mean() < 2 / 3 and rng.random() < 0.7
        ):  # `PowerSpectrum` closes such gaps
            series, seen = series[: seen.size][seen], seen[seen]

        # The new bins must not start where an excerpt does, beside a radial mode.
        shift, span = rng.random(), seen.size * cadence
        turns = np.exp(-2j * np.pi * shift / seen.size * np.arange(seen.size))
        scale = seen / np.sqrt(seen.mean())
        star = fft.fft(series[: seen.size] * turns * scale, norm="ortho")
        grid = frequency[0] + (shift + np.arange(seen.size)) / span
        signal = np.ones(seen.size)
        if rng.random() < self.noisy:
            white = found.background(np.array(numax)) * 0.1 * 40 ** rng.random()
            signal = 1 / (1 + white / found.background(grid))
            noise = fft.fft(complex_noise(seen.size, rng) * scale, norm="ortho")
            star = np.sqrt(signal) * star + np.sqrt(1 - signal) * noise

        hump = signal * found.hump(grid)
        values = _remeasured(grid, np.abs(star) ** 2, hump, found, days, rng)
        oversampling = 1 + (span < SHORT_SERIES * DAY and rng.random() < 0.8)
        power = oversampled_power(star, oversampling)
        grid = grid[0] + np.arange(power.size) / (oversampling * span)
        level, tilt = rng.normal(size=2) * (0.04 + 0.6 / np.sqrt(days))
        power *= np.exp(level + 0.2 * tilt * (grid - numax) / typical_dnu(numax))
        copy = resource.replace(
            frequency=grid, power=power, duration=days, oversampling=oversampling
        )
        return copy.with_meta(
            **{name: one << u.Unit(self.reports[name]) for name, one in values.items()}
        )

    def _window(
        self, size: int, cadence: float, longest: float, rng: np.random.Generator
    ) -> np.ndarray:
        """Return which points are seen, up to the last one. Times are in days."""
        quantiles = np.linspace(0, 1, len(self.days))
        days = min(
            np.exp(np.interp(rng.random(), quantiles, np.log(self.days))), longest
        )
        time = cadence * np.arange(size)
        seen = time < days
        if rng.random() < self.gapped:
            sectors, possible = round(days / SECTOR), int(time[-1] / SECTOR)
            if 1 < sectors < possible and rng.random() < 1 / 3:
                later = rng.choice(np.arange(1, possible), sectors - 1, replace=False)
                seen = np.isin(time // SECTOR, [0, *later])
            seen &= time % (SECTOR / 2) < SECTOR / 2 - rng.uniform(1, 3.5)
        return seen[: np.flatnonzero(seen)[-1] + 1]


def _remeasured(
    frequency: np.ndarray,
    power: np.ndarray,
    hump: np.ndarray,
    found: Oscillations,
    days: float,
    rng: np.random.Generator,
) -> dict[str, float]:
    """Return νmax after one step of a fit to the copy, and Δν and ε with likely errors."""
    numax, width = found.envelope.numax, found.envelope.width
    slope = hump / (1 + hump) * (frequency - numax) / width**2
    change = slope @ (power / (1 + hump) - 1) / (slope @ slope)
    independent = days * DAY * (frequency[1] - frequency[0])
    error = np.hypot((independent * slope @ slope) ** -0.5, 0.015 * numax)
    # The second term is the share of the error that comes from the background.
    change += error * rng.normal(0, 0.7)
    dnu_err = np.hypot(
        found.pattern.dnu_err, found.pattern.dnu * rng.exponential(0.004)
    )
    # The stated errors of ε are on the safe side.
    growth = 0.7 * np.sqrt(found.days / days - 0.5)
    pattern, central = found.pattern, found.central
    return {
        "numax": numax + np.clip(change, -0.2 * numax, 0.2 * numax),
        "numax_err": 1.3 * error,
        "dnu": rng.normal(found.pattern.dnu, dnu_err / 2),
        "dnu_err": dnu_err,
        "epsilon": rng.normal(pattern.epsilon, growth * pattern.epsilon_err),
        "epsilon_central": rng.normal(central.epsilon, growth * central.epsilon_err),
    }


def complex_series(
    frequency: np.ndarray, power: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Return a complex series with this spectrum, moved to zero, and its cadence."""
    size = fft.next_fast_len(power.size)
    amplitude = np.sqrt(np.append(power, np.ones(size - power.size)), dtype=np.float32)
    angle = 2 * np.pi * rng.random(size, np.float32)
    phases = np.cos(angle) + 1j * np.sin(angle)  # several times faster than exp
    cadence = 1 / (size * (frequency[1] - frequency[0]))
    return fft.ifft(amplitude * phases, norm="ortho"), cadence


def complex_noise(size: int, rng: np.random.Generator) -> np.ndarray:
    """Return complex white noise with a mean power of 1."""
    return rng.normal(scale=np.sqrt(0.5), size=2 * size).view(complex)


def oversampled_power(amplitudes: np.ndarray, oversampling: int) -> np.ndarray:
    """Return the power of Fourier amplitudes, on a grid so many times as fine."""
    if oversampling > 1:
        amplitudes = fft.fft(fft.ifft(amplitudes), oversampling * amplitudes.size)
    return np.abs(amplitudes) ** 2
