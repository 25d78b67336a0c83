"""Average a spectrum coarsely, and look in it for humps of power."""

from typing import NamedTuple

import numpy as np

from ._relations import DAY, HIGHEST_NUMAX, LOWEST_NUMAX, typical_width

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

    @property
    def weight(self) -> np.ndarray:
        """One over the relative variance of each cell's power."""
        return 1 / (1 / self.independent_bins + MODEL_ERROR**2)

    def levels(self, numax: float) -> tuple[float, float]:
        """Return the mean power in a hump, and a first guess at the white noise."""
        distance = np.abs(self.frequency - numax)
        core = distance < max(1.5 * typical_width(numax), 1.01 * distance.min())
        peak = np.average(self.power[core], weights=self.independent_bins[core])
        return float(peak), float(min(np.mean(self.power[-5:]), peak / 2))

    def between(self, low: float, high: float) -> "Cells":
        """Return the cells between two frequencies."""
        kept = slice(*np.searchsorted(self.frequency, [low, high]))
        return Cells(*(column[kept] for column in self))


def find_knee(cells: Cells) -> float:
    """Return the frequency at which the power begins its last fall to the white noise.

    A giant's hump lies there, even where it is too weak for `find_humps` to rank it.
    """
    frequency, power, count = cells
    offset = (frequency - frequency[:, None]) / typical_width(frequency)[:, None]
    window = np.exp(-0.5 * offset**2) * count
    smooth = window @ power / window.sum(axis=1)
    white = smooth[frequency >= frequency[-1] / 4].min()
    wanted = (frequency > LOWEST_NUMAX) & (frequency < HIGHEST_NUMAX)
    excess = np.where(wanted, (smooth - 1.3 * white) * frequency**1.6, -np.inf)
    return float(frequency[excess.argmax()])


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
