"""Find the hump of oscillation power, and fit it with the granulation beneath it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ._relations import (
    DAY,
    HIGHEST_NUMAX,
    LOWEST_NUMAX,
    granulation_frequencies,
    typical_width,
)

CELL_WIDTH = 0.04  # in ln(frequency)
MODEL_ERROR = 0.07  # how far real power strays from any smooth curve, in one cell


class Cells(NamedTuple):
    """A spectrum averaged in cells of equal width in ln(frequency)."""

    frequency: np.ndarray
    power: np.ndarray
    independent_bins: np.ndarray

    @classmethod
    def average(
        cls, frequency: np.ndarray, power: np.ndarray, duration: float
    ) -> "Cells":
        """Average a spectrum, clipping spikes so that no one peak makes a hump."""
        logs = np.log([max(frequency[0], LOWEST_NUMAX / 5), frequency[-1]])
        edges = np.exp(CELL_WIDTH * np.arange(*np.ceil(logs / CELL_WIDTH) - [1, 0]))
        starts = np.unique(np.searchsorted(frequency, edges))
        frequency, power = frequency[starts[0] :], power[starts[0] :]
        starts -= starts[0]
        bins = np.diff(starts, append=power.size)
        typical = np.exp(np.add.reduceat(np.log(power), starts) / bins)
        clipped = np.minimum(power, np.repeat(200 * typical, bins))
        independence = min((frequency[-1] - frequency[-2]) * duration * DAY, 1)
        return cls(
            (frequency[starts] + frequency[starts + bins - 1]) / 2,
            np.add.reduceat(clipped, starts) / bins,
            np.maximum(bins * independence, 1),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Envelope:
    """A Gaussian hump on two granulation components and white noise.

    Attributes
    ----------
    parameters : `numpy.ndarray`
        Logarithms of the white noise, the two granulation levels and their two
        frequencies; a tilt; and logarithms of the hump's height, centre and width.
    covariance : `numpy.ndarray`
        The covariance of the parameters.
    significance : float
        The gain in log-likelihood over the best background without a hump.
    misfit : float
        The deviance per cell, about 1 where the model describes the data.
    """

    parameters: np.ndarray
    covariance: np.ndarray
    significance: float
    misfit: float

    @property
    def height(self) -> float:
        """The hump's height above the background."""
        return float(np.exp(self.parameters[6]))

    @property
    def numax(self) -> float:
        """The hump's centre."""
        return float(np.exp(self.parameters[7]))

    @property
    def width(self) -> float:
        """The hump's standard deviation."""
        return float(np.exp(self.parameters[8]))

    @property
    def numax_err(self) -> float:
        """The standard error of the centre."""
        return self.numax * float(np.sqrt(self.covariance[7, 7]))

    @property
    def white_noise(self) -> float:
        """The white noise at νmax. The fit stops at 3.7 νmax, so it may be rough."""
        numax = np.array(self.numax)
        return float(self.background(numax) - self.granulation(numax))

    def error_of(self, quantity: Callable[["Envelope"], float]) -> float:
        """Return the standard error of any function of the fit."""
        nudged = self.parameters + 1e-3 * np.eye(self.parameters.size)
        values = [quantity(replace(self, parameters=one)) for one in nudged]
        slopes = (np.array(values) - quantity(self)) / 1e-3
        return float(np.sqrt(slopes @ self.covariance @ slopes))

    def granulation(self, frequency: np.ndarray) -> np.ndarray:
        """Return the power of the granulation alone."""
        noiseless = np.append(-np.inf, self.parameters[1:])
        return replace(self, parameters=noiseless).background(frequency)

    def background(self, frequency: np.ndarray) -> np.ndarray:
        """Return the power of granulation and white noise."""
        white, slow, fast, slow_knee, fast_knee = np.exp(self.parameters[:5])
        fourth = np.square(np.square(frequency))
        level = slow / (1 + fourth / slow_knee**4) + fast / (1 + fourth / fast_knee**4)
        # Single precision makes the power several times faster.
        tilt = np.log(np.float32(frequency / fast_knee)) * np.float32(
            self.parameters[5]
        )
        return (white + level) * np.exp(tilt)

    def hump(self, frequency: np.ndarray) -> np.ndarray:
        """Return the mean power of the oscillations."""
        return self.height * np.exp(-0.5 * ((frequency - self.numax) / self.width) ** 2)

    def __repr__(self) -> str:
        return f"<Envelope at {self.numax:.4g} µHz, σ = {self.width:.3g} µHz>"


def find_humps(cells: Cells) -> list[tuple[float, float]]:
    """Return the frequency and signal-to-noise ratio of each hump, the best first.

    Around each trial frequency, ln(power) is fitted by a gently curved line plus a
    hump of the typical width, which works on raw and flattened spectra alike.
    """
    frequency, power, count = cells
    # Humps beyond the giants' range are sought too, so that a refusal can name them.
    wanted = (frequency > 0.8 * LOWEST_NUMAX) & (frequency < 3 * HIGHEST_NUMAX)
    trials = frequency[wanted]
    x = np.log(frequency / trials[:, None])
    offset = (frequency - trials[:, None]) / (1.25 * typical_width(trials))[:, None]
    design = np.stack([np.exp(-0.5 * offset**2), np.ones_like(x), x, x**2], axis=1)
    # The mean and variance of the logarithm of a mean of exponential variables.
    level = np.log(power) + 0.5 / count + 0.08 / count**2
    variance = 1 / count + 0.64 / count**2 + MODEL_ERROR**2
    weighted = design * ((np.abs(x) < 0.9) / variance)[:, None]
    normal = weighted @ design.transpose(0, 2, 1) + np.diag([0.1, 1e-6, 0.1, 0.3**-2])
    covariance = np.linalg.inv(normal)[:, 0]
    height = np.sum(covariance * (weighted @ level), axis=1)
    # No giant's hump is higher than this, so a stronger one earns nothing more.
    score = np.minimum(height, 2 + 0.01 * height) / np.sqrt(covariance[:, 0])
    padded = np.pad(height / np.sqrt(covariance[:, 0]), 1, constant_values=-np.inf)
    peaks = np.flatnonzero((padded[1:-1] > padded[:-2]) & (padded[1:-1] >= padded[2:]))
    peaks = peaks[np.argsort(-score[peaks])]
    return [(float(trials[peak]), float(score[peak])) for peak in peaks]


def typical_background(frequency: np.ndarray, numax: float) -> np.ndarray:
    """Return the shape of a giant's background, to put back into a divided spectrum."""
    slow, fast = granulation_frequencies(numax)
    white = 0.01 + 0.04 * (numax / 50) ** 2.3  # that of Kepler at magnitude 12.5
    return 3 / (1 + (frequency / slow) ** 4) + 1 / (1 + (frequency / fast) ** 4) + white


def fit_envelope(cells: Cells, numax: float) -> Envelope:
    """Fit the hump near ``numax`` and its background, by maximum posterior."""
    near = np.abs(np.log(cells.frequency / numax)) < 1.3
    frequency, power, count = (column[near] for column in cells)
    weight = 1 / (1 / count + MODEL_ERROR**2)
    core = np.abs(frequency - numax) < 1.5 * typical_width(numax)
    peak = np.average(power[core], weights=count[core])
    floor = min(np.mean(power[-5:]), peak / 2)

    knees = granulation_frequencies(numax)
    start = np.log(
        [floor / 2, peak, peak / 2, *knees, 1, peak, numax, typical_width(numax)]
    )
    spread = np.array([2.0, 1.5, 2.0, 0.25, 0.15, 0.25, 2.0, 0.15, 0.15])
    data = frequency, power, weight
    best, cost, curvature = _maximise(data, start, spread)

    # Without a hump, the granulation need not fall at any particular frequency.
    spread[3:5] = 0.4
    _, plain_cost, _ = _maximise(data, best[:6], spread[:6], centre=start[:6])

    misfit = 2 * cost / frequency.size
    # The modes' lumpiness, which the fit takes for noise, raises its misfit.
    covariance = np.linalg.inv(curvature) * max(misfit, 1)
    return Envelope(best, covariance, plain_cost - cost, misfit)


def _maximise(
    data: tuple[np.ndarray, np.ndarray, np.ndarray],
    parameters: np.ndarray,
    spread: np.ndarray,
    centre: np.ndarray | None = None,
) -> tuple[np.ndarray, float, np.ndarray]:
    """Return the best parameters, their negative log-posterior and its curvature.

    Fisher scoring, for gamma-distributed cells and Gaussian priors, needs about eight
    evaluations of the model: a general optimiser would take most of a star's time.
    """
    frequency, power, weight = data
    centre = parameters if centre is None else centre
    precision = spread**-2.0
    prior = np.diag(precision)
    log_frequency = np.log(frequency)
    best, lowest, step = parameters, np.inf, np.zeros_like(parameters)
    for _ in range(40):
        trial = best + step
        model, slopes = _model(frequency, log_frequency, trial)
        ratio = power / model
        pull = precision * (trial - centre)
        cost = weight @ (ratio - 1 - np.log(ratio)) + 0.5 * pull @ (trial - centre)
        if not cost < lowest:
            step /= 3
            continue
        best, lowest = trial, cost
        weighted = slopes * weight
        curvature = weighted @ slopes.T + prior
        gradient = weighted @ (ratio - 1) - pull
        step = np.linalg.solve(curvature, gradient)
        # The fit without a hump only sets the significance, so it may stop sooner.
        if step @ gradient < (0.02 if parameters.size > 6 else 0.1 + 0.01 * cost):
            break
        step /= max(1, np.abs(step / np.minimum(spread, 0.7)).max() / 2)
    return best, float(lowest), curvature


def _model(
    frequency: np.ndarray, log_frequency: np.ndarray, parameters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the model, and its logarithm's derivative by each parameter."""
    values = np.exp(parameters)
    x = log_frequency - parameters[4]
    tilt = np.exp(parameters[5] * x)
    shapes = 1 / (1 + np.exp(4 * (log_frequency - parameters[3:5, None])))
    slopes = np.empty((parameters.size, frequency.size))
    slopes[0] = values[0] * tilt
    slopes[1:3] = values[1:3, None] * tilt * shapes
    slopes[3:5] = 4 * slopes[1:3] * (1 - shapes)
    model = slopes[0] + slopes[1] + slopes[2]
    slopes[4] -= parameters[5] * model
    slopes[5] = model * x
    if parameters.size > 6:
        height, numax, width = values[6:]
        offset = (frequency - numax) / width
        slopes[6] = height * np.exp(-0.5 * offset**2)
        slopes[7] = slopes[6] * offset * (numax / width)
        slopes[8] = slopes[6] * offset**2
        model += slopes[6]
    return model, slopes / model
