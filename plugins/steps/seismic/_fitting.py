"""Fit a model of granulation, with or without a hump, to an averaged spectrum."""

from typing import NamedTuple

import numpy as np

from ._cells import Cells

ONE_STAR = 9  # parameters


class Fit(NamedTuple):
    """The most probable parameters, in the order of `Envelope.parameters`."""

    parameters: np.ndarray
    cost: float
    """The negative log-posterior."""
    curvature: np.ndarray
    prior: np.ndarray
    """The inverse of the prior's covariance."""

    @property
    def evidence(self) -> float:
        """The log-probability of the data under the model, by Laplace's method."""
        volume = np.linalg.slogdet([self.prior, self.curvature])[1] @ [0.5, -0.5]
        return float(volume - self.cost)


def maximise(
    cells: Cells, start: np.ndarray, centre: np.ndarray, covariance: np.ndarray
) -> Fit:
    """Fit a model under a Gaussian prior.

    With only six parameters it has no hump. Any after the ninth are a second star's.

    Fisher scoring, for gamma-distributed cells, needs about eight evaluations of the
    model: a general optimiser would take most of a star's time.
    """
    frequency, power, weight = cells.frequency, cells.power, cells.weight
    prior = np.linalg.inv(covariance)
    longest_step = 2 * np.minimum(np.sqrt(covariance.diagonal()), 0.7)
    log_frequency = np.log(frequency)
    best, lowest, step = start, np.inf, np.zeros_like(start)
    for _ in range(40):
        trial = best + step
        model, slopes = _model(frequency, log_frequency, trial)
        ratio = power / model
        pull = prior @ (trial - centre)
        cost = weight @ (ratio - 1 - np.log(ratio)) + 0.5 * pull @ (trial - centre)
        if not cost < lowest:
            step /= 3
            continue
        best, lowest = trial, cost
        slopes /= model
        weighted = slopes * weight
        curvature = weighted @ slopes.T + prior
        gradient = weighted @ (ratio - 1) - pull
        step = np.linalg.solve(curvature, gradient)
        # The fit without a hump only sets the significance, so it may stop sooner.
        if step @ gradient < (0.02 if start.size > 6 else 0.1 + 0.01 * cost):
            break
        step /= max(1, np.abs(step / longest_step).max())
    return Fit(best, float(lowest), curvature, prior)


def _model(
    frequency: np.ndarray, log_frequency: np.ndarray, parameters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the model, and its derivative by each parameter."""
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
        height, numax, width = values[6:ONE_STAR]
        offset = (frequency - numax) / width
        slopes[6] = height * np.exp(-0.5 * offset**2)
        slopes[7] = slopes[6] * offset * (numax / width)
        slopes[8] = slopes[6] * offset**2
        model += slopes[6]
    if parameters.size > ONE_STAR:
        other, slopes[ONE_STAR:] = _model(
            frequency, log_frequency, parameters[ONE_STAR:]
        )
        model += other
    return model, slopes
