"""Making probabilities mean what they say."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax

_TINY = 1e-12


def fit_calibration(
    log_probabilities: Callable[[np.ndarray], np.ndarray],
    start: np.ndarray,
    targets: np.ndarray,
    *,
    penalty: float = 0.0,
    bounds: Sequence[tuple[float, float]] | None = None,
) -> np.ndarray:
    """Return the parameters of a calibration that best explain some held-out answers.

    Parameters
    ----------
    log_probabilities : callable
        Given the parameters, returns the logarithms of those answers once calibrated.
    start : `numpy.ndarray`
        The parameters from which to search.
    targets : `numpy.ndarray`
        The weight with which each answer belongs to each class, shape (n, classes).
    penalty : float, optional
        Draws the parameters to ``start``, which settles those that have few examples,
        or no mistakes.
    bounds : list of tuple, optional
        The least and greatest value of each parameter.

    Examples
    --------
    >>> def either(logit):
    ...     return -np.logaddexp(0, [[logit[0], -logit[0]]])
    >>> np.exp(fit_calibration(either, np.zeros(1), np.array([[1, 3]]))).round(2)
    array([3.])
    """
    from scipy.optimize import minimize

    def cost(parameters: np.ndarray) -> float:
        surprise = -np.sum(targets * log_probabilities(parameters))
        return surprise + penalty * np.sum((parameters - start) ** 2)

    return minimize(cost, start, method="L-BFGS-B", bounds=bounds).x


@dataclass(frozen=True)
class PlattScaling:
    """A scale and offsets for log probabilities. The default changes nothing."""

    scale: float = 1.0
    offsets: tuple[float, ...] = (0.0,)

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        """Return calibrated probabilities, shape (n, classes)."""
        logits = np.log(np.clip(probabilities, _TINY, 1))
        return softmax(self.scale * logits + self.offsets, axis=-1)

    @classmethod
    def fit(cls, probabilities: np.ndarray, truth: np.ndarray, method: str) -> Self:
        """Fit to held-out probabilities (NaN if unanswered) and true class indices."""
        answered = np.isfinite(probabilities).all(axis=1)
        logits = np.log(np.clip(probabilities[answered], _TINY, 1))
        truth, classes = truth[answered], logits.shape[1]
        if method == "none" or len(set(truth)) < 2:
            return cls()

        # Platt's soft targets: a few right answers do not justify certainty.
        doubt = 1 / (np.bincount(truth)[truth, None] + 2)
        targets = np.where(np.eye(classes)[truth], 1 - doubt, doubt / (classes - 1))

        def calibrated(values: np.ndarray) -> np.ndarray:
            return log_softmax(values[0] * logits + [0, *values[1:]], axis=1)

        reach = 10 if method == "logistic" else 0
        bounds = [(0.001, 10)] + [(-reach, reach)] * (classes - 1)
        start = np.eye(classes)[0]
        best = fit_calibration(calibrated, start, targets / len(truth), bounds=bounds)
        return cls(float(best[0]), (0.0, *map(float, best[1:])))


def with_prior(
    probabilities: np.ndarray, assumed: Sequence[float], prior: float
) -> np.ndarray:
    """Return probabilities for a sample in which the last class has the share ``prior``.

    ``assumed`` holds the number or share of each class that they assume now.
    """
    share = assumed[-1] / sum(assumed)
    shifted = np.array(probabilities, float)
    shifted[..., -1] *= prior * (1 - share) / (share * (1 - prior))
    return shifted / shifted.sum(axis=-1, keepdims=True)
