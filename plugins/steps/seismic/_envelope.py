"""Fit the hump of oscillation power, with the granulation beneath it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ._cells import Cells
from ._fitting import maximise
from ._relations import granulation_frequencies, typical_width

REACH = np.exp(1.3)  # a fit takes in frequencies within this factor of the hump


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

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.plugins.steps.seismic import Oscillations, RemoveBackground
    >>> spectrum = SimulatedGiant("RGB", numax=60).spectrum(duration=365, seed=1)
    >>> fit = RemoveBackground()(spectrum).result(Oscillations).envelope
    >>> fit.error_of(lambda one: one.height) < 0.2 * fit.height
    True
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


def typical_background(frequency: np.ndarray, numax: float) -> np.ndarray:
    """Return the shape of a giant's background, to put back into a divided spectrum."""
    slow, fast = granulation_frequencies(numax)
    white = 0.01 + 0.04 * (numax / 50) ** 2.3  # that of Kepler at magnitude 12.5
    return 3 / (1 + (frequency / slow) ** 4) + 1 / (1 + (frequency / fast) ** 4) + white


def fit_envelope(cells: Cells, numax: float) -> Envelope:
    """Fit the hump near ``numax`` and its background, by maximum posterior."""
    cells = cells.between(numax / REACH, numax * REACH)
    peak, floor = cells.levels(numax)
    knees = granulation_frequencies(numax)
    start = np.log(
        [floor / 2, peak, peak / 2, *knees, 1, peak, numax, typical_width(numax)]
    )
    spread = np.array([2.0, 1.5, 2.0, 0.25, 0.15, 0.25, 2.0, 0.15, 0.15])
    best = maximise(cells, start, start, np.diag(spread**2))

    # Without a hump, the granulation need not fall at any particular frequency.
    spread[3:5] = 0.4
    plain = maximise(cells, best.parameters[:6], start[:6], np.diag(spread[:6] ** 2))

    misfit = 2 * best.cost / cells.frequency.size
    # The modes' lumpiness, which the fit takes for noise, raises its misfit.
    covariance = np.linalg.inv(best.curvature) * max(misfit, 1)
    return Envelope(best.parameters, covariance, plain.cost - best.cost, misfit)
