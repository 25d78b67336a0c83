"""What `ScanNetwork` computes: trained with Keras, and run with NumPy alone."""

from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from astrosift.seismology.relations import typical_dnu

from .._common import Arrays, dense
from ._ensemble import Dropout, field

FEATURES, HIDDEN, GATES = 32, 48, 8
# Degrees of freedom of Student's t, so that an odd temperature decides little.
TAILS = 4
WARMTH_UNIT = 100  # K

# What the network needs of keras.ops.
NUMPY = SimpleNamespace(
    concatenate=np.concatenate,
    exp=np.exp,
    log=np.log,
    logsumexp=np.logaddexp.reduce,
    relu=lambda x: np.maximum(x, 0),
    reshape=np.reshape,
    transpose=np.transpose,
)

# The support vector machine.
PENALTY = 3
LOGITS_PER_MARGIN = 5
SAY = 0.5  # the machine's share of the logits
LEAST_SPREAD = 0.05
STRESS = 3  # on the few numbers that place a star, against the many of the texture

# How far apart, in ln νmax and in ln Δν at one νmax, stars still count as alike.
ALIKE = 0.12, 0.015
RAREST = 0.04  # no star counts for more than the inverse of this
DNU_SCATTER = 0.008  # between ways of measuring it


class Judgement(NamedTuple):
    """What one network makes of some examples.

    The last three have shape (examples, 2, classes). They answer first for Kepler's
    mix of stars, then for a mix in which νmax and Δν do not tell the classes apart.
    """

    trials: Any
    """The log-probability of each trial Δν and class, up to a constant."""
    logits: Any
    warmth: Any
    """The warmth that the star should have in each class."""
    spread: Any
    """How far its true warmth may lie from that."""


def forward(
    weights: Arrays, inputs: Arrays, ops: Any = NUMPY, dropout: Dropout = lambda x: x
) -> Judgement:
    """Judge some examples. ``ops`` is `NUMPY` or ``keras.ops``.

    The same layers score each trial fold for each class. A class's scores are summed
    as probabilities are, and its likeliest trials pass their features on.
    """
    layer = partial(dense, weights)
    _, count, size = inputs["folds"].shape
    classes = weights["score.bias"].shape[0]
    x = layer("fold", ops.reshape(inputs["folds"], (-1, size)))
    # How much a match means depends on the length of the series and on its noise.
    gain = 1 + layer("gain", ops.relu(layer("quality", inputs["star"]))) / 2
    width = gain.shape[1]
    x = ops.reshape(ops.reshape(x, (-1, count, width)) * gain[:, None], (-1, width))
    x = ops.relu(layer("match", ops.relu(x)))
    trials = ops.reshape(layer("score", x), (-1, count, classes))
    total = ops.logsumexp(trials, axis=1)
    shares = ops.transpose(ops.exp(trials - total[:, None]), (0, 2, 1))
    best = shares @ ops.reshape(x, (-1, count, FEATURES))
    best = ops.reshape(best, (-1, classes * FEATURES))
    odds = total - ops.logsumexp(total, axis=1)[:, None]

    fine = layer("texture", dropout(inputs["texture"])) + layer("scale", inputs["star"])
    joined = dropout(ops.concatenate([best, ops.relu(fine)], axis=1))
    x = ops.relu(
        layer("join", ops.concatenate([joined, odds / 3, inputs["star"]], axis=1))
    )
    out = ops.reshape(layer("out", x), (-1, 3, 2, classes))
    spread = 0.3 + 0.3 * ops.exp(out[:, 2] / 2)
    return Judgement(trials, out[:, 0] + odds[:, None], out[:, 1], spread)


def warmth_likelihood(
    judged: Judgement, warmth: Any, error: Any, ops: Any = NUMPY
) -> Any:
    """Return the log-likelihood of a measured warmth, in each mix and class."""
    variance = judged.spread**2 + error[:, None, None] ** 2
    distance = (warmth[:, None, None] - judged.warmth) ** 2 / variance
    return -0.5 * ops.log(variance) - (TAILS + 1) / 2 * ops.log(1 + distance / TAILS)


def loss(weights: Arrays, batch: Arrays, ops: Any, dropout: Dropout) -> Any:
    """Score the class, the true Δν and the temperature, where the last two are known."""
    judged = forward(weights, batch, ops, dropout)
    truth = batch["truth"][:, None]
    of_class = ops.sum(truth * ops.log_softmax(judged.logits), axis=2)
    exact = ops.zeros_like(batch["warmth"])
    of_warmth = ops.sum(
        truth * warmth_likelihood(judged, batch["warmth"], exact, ops), 2
    )
    fit = ops.sum(batch["weight"] * (of_class + batch["has_warmth"] * of_warmth / 2), 1)
    of_dnu = ops.logsumexp(
        ops.sum(truth * judged.trials, 2) + batch["nearness"], axis=1
    )
    of_dnu -= ops.logsumexp(judged.trials, axis=(1, 2))
    return -fit - of_dnu


def layer_shapes(data: Arrays, width: int) -> dict[str, tuple[int, int]]:
    classes, star = data["truth"].shape[1], data["star"].shape[1]
    return {
        "fold": (data["folds"].shape[2], width),
        "quality": (star, GATES),
        "gain": (GATES, width),
        "match": (width, FEATURES),
        "score": (FEATURES, classes),
        "texture": (data["texture"].shape[1], HIDDEN),
        "scale": (star, HIDDEN),
        "join": (classes * (FEATURES + 1) + HIDDEN + star, HIDDEN),
        "out": (HIDDEN, 3 * 2 * classes),
    }


def train_machine(data: Arrays, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Return the arrays of a support vector machine, a second opinion on long series.

    It reads the phase of the central modes and the fine structure, and no fold, so its
    mistakes are seldom those of the network. It has a say only between two classes.
    """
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


def longest_of_each(X: np.ndarray, star: np.ndarray) -> np.ndarray:
    """Return the row of each star's longest series; of equals, the best measured."""
    order = np.lexsort((field(X, "numax_err"), -field(X, "duration").round(-1), star))
    return order[np.unique(star[order], return_index=True)[1]]


def network_inputs(X: np.ndarray) -> dict[str, np.ndarray]:
    """Return what the layers read, scaled to about 1."""
    numax, spacings = field(X, "numax")[:, None], field(X, "spacings")
    texture, usual = field(X, "texture"), typical_dnu(numax)
    star = np.column_stack(
        [
            2 * np.log(numax / 45),
            np.log(field(X, "duration") / 100) / 1.5,
            np.log(spacings[:, -1] / spacings[:, 0]) * 4 - 1,
            texture[:, -3] - 1,  # the height of the hump
        ]
    )
    per_trial = [
        12 * np.log(spacings / usual)[..., None],
        np.broadcast_to(star[:, None], (*spacings.shape, star.shape[1])),
    ]
    folds = np.concatenate([2 * field(X, "harmonics"), *per_trial], axis=2)
    # Where a star lies in νmax, Δν and ε. The last are NaN for a short series.
    spacing = 12 * np.log(field(X, "dnu")[:, None] / usual)
    place = np.column_stack([star[:, 0], spacing, 10 * field(X, "phases")])
    return {"folds": folds, "texture": texture, "star": star, "place": place}


def network_targets(
    X: np.ndarray, truth: np.ndarray, star: np.ndarray
) -> dict[str, np.ndarray]:
    """Return what the layers learn. A star's longest series gives its true νmax and Δν."""
    best = longest_of_each(X, star)
    numax, dnu = field(X, "numax")[best], field(X, "dnu")[best]
    miss = np.log(field(X, "spacings") / dnu[star, None]) / DNU_SCATTER
    warmth = field(X, "warmth")[:, None] / WARMTH_UNIT
    rarity = 1 / _commonness(numax, dnu, truth[best]).clip(RAREST)
    is_long = field(X, "duration") > 300
    targets = {
        "truth": np.eye(truth.max() + 1)[truth],
        "nearness": -np.nan_to_num(miss**2 / 2).clip(max=8),
        "warmth": np.nan_to_num(warmth[:, 0]),
        "has_warmth": np.isfinite(warmth),
        "weight": np.column_stack([np.ones(len(X)), rarity[star] / rarity.mean()]),
        # Short series make most of the loss, and would leave the long ones half learned.
        "repeats": 1 + is_long + 2 * (is_long & (best[star] == np.arange(len(X)))),
    }
    return {name: array.astype(np.float32) for name, array in targets.items()}


def _commonness(numax: np.ndarray, dnu: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return how common each star's class and Δν are, beside the commonest at its νmax."""
    from scipy.ndimage import gaussian_filter

    place = np.nan_to_num([np.log(numax), np.log(dnu / typical_dnu(numax))])
    cells = np.rint(4 * place / np.array(ALIKE)[:, None]).astype(int)
    cells -= cells.min(axis=1, keepdims=True)
    counts = np.zeros((truth.max() + 1, *cells.max(axis=1) + 1))
    np.add.at(counts, (truth, *cells), 1)
    density = gaussian_filter(counts, (0, 4, 4))
    return density[truth, *cells] / density.max(axis=(0, 2))[cells[0]]
