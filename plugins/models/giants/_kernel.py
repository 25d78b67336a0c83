"""A second opinion on long series, from a support vector machine.

It reads the phase of the central modes and the fine structure, and no fold, so its
mistakes are seldom those of the network beside it.
"""

import numpy as np

from ._training import Arrays

PENALTY = 3
LOGITS_PER_MARGIN = 5
SAY = 0.5  # the machine's share of the logits
LEAST_SPREAD = 0.05
STRESS = 3  # on the few numbers that place a star, against the many of the texture


def train_machine(data: Arrays, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Return a machine's arrays. It has a say only after long series of two classes."""
    from sklearn.svm import SVC

    rows = rows[np.isfinite(data["place"][rows]).all(axis=1)]
    x, truth = _features(data)[rows], data["truth"][rows]
    scale, support, weight, bias, say = np.ones(x.shape[1]), x[:0], x[:0, 0], [0], 0.0
    if truth.shape[1] == 2 and truth.any(axis=0).all():
        scale /= x.std(axis=0) + LEAST_SPREAD
        scale[: data["place"].shape[1]] *= STRESS
        scale /= np.sqrt((x * scale).var(axis=0).sum())
        fitted = SVC(C=PENALTY, gamma=1).fit(x * scale, truth[:, 1])
        support, (weight,) = fitted.support_vectors_, fitted.dual_coef_
        bias, say = fitted.intercept_, SAY
    arrays = {"scale": scale, "support": support, "weight": weight}
    arrays |= {"bias": np.array(bias), "say": np.array([say])}
    return {
        f"machine.{name}": np.array(one, np.float32) for name, one in arrays.items()
    }


def with_second_opinion(
    logits: np.ndarray, weights: Arrays, inputs: Arrays
) -> np.ndarray:
    """Average a network's logits, of shape (examples, mixes, 2), with the machine's."""
    is_long = np.isfinite(inputs["place"]).all(axis=1)
    if not (is_long.any() and (say := weights["machine.say"][0])):
        return logits
    x = _features(inputs).astype(float) * weights["machine.scale"]
    support = weights["machine.support"]
    distance = (x**2).sum(axis=1)[:, None] - 2 * x @ support.T + (support**2).sum(1)
    margin = np.exp(-distance) @ weights["machine.weight"] + weights["machine.bias"]
    second = LOGITS_PER_MARGIN * margin[:, None, None] * np.array([-0.5, 0.5])
    return np.where(is_long[:, None, None], logits + say * (second - logits), logits)


def _features(inputs: Arrays) -> np.ndarray:
    return np.concatenate([inputs["place"], inputs["texture"]], axis=1)
