"""Making probabilities mean what they say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax

_TINY = 1e-12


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
        from scipy.optimize import minimize

        answered = np.isfinite(probabilities).all(axis=1)
        logits = np.log(np.clip(probabilities[answered], _TINY, 1))
        truth, classes = truth[answered], logits.shape[1]
        if method == "none" or len(set(truth)) < 2:
            return cls()

        # Platt's soft targets: a few right answers do not justify certainty.
        doubt = 1 / (np.bincount(truth)[truth, None] + 2)
        targets = np.where(np.eye(classes)[truth], 1 - doubt, doubt / (classes - 1))

        def loss(values: np.ndarray) -> float:
            fitted = log_softmax(values[0] * logits + [0, *values[1:]], axis=1)
            return -np.mean(np.sum(targets * fitted, axis=1))

        reach = 10 if method == "logistic" else 0
        bounds = [(0.001, 10)] + [(-reach, reach)] * (classes - 1)
        best = minimize(loss, np.eye(classes)[0], bounds=bounds).x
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
