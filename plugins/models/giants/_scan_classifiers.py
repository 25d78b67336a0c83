"""The classifiers that read the arrays of `ModeScan`: for the state, and for the clump.

The networks are trained with Keras, and run with NumPy alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.lib.recfunctions import repack_fields
from scipy.special import softmax

from astrosift import Classifier, OutOfRangeError, find_field
from astrosift.seismology.relations import SHORT_SERIES, typical_dnu

from .._common import Arrays, require_fitted
from ._ensemble import NUMPY, Dropout, Ensemble, calibrated, dense, field

LEAST_DOUBT = 0.003  # about the share of labels that four years of data dispute
LONG_DAYS = 700
FEATURES, HIDDEN, GATES = 32, 48, 8
# Degrees of freedom of Student's t, so that an odd temperature decides little.
TAILS = 4
WARMTH_UNIT = 100  # K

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

NEAR = 0.04  # in ln νmax, for `NumaxNeighbours`


@dataclass(kw_only=True, eq=False, repr=False)
class ScanNetwork(Ensemble):
    """Small networks that read the arrays of `ModeScan`, and abstain without evidence.

    Each network answers twice. The first answer is for the mix of stars that it was
    trained on, and is the probability. For the second, rare stars such as heavy RGB
    stars count for as much as the common ones that share their νmax and Δν. That answer
    shows what the modes themselves say, and a class is given only if both agree.

    A network also predicts the star's temperature in each class. The user's temperature
    moves both answers by how well it fits, given its error.

    For a series of 300 days or more, each network's answer is averaged with that of a
    support vector machine, which reads ε and the fine structure.

    Each member learns without one share of the stars, which then calibrate it for each
    length of series, so a recipe needs no calibration of its own. No probability is
    below 0.0015, because some labels are wrong. Prediction needs no TensorFlow.

    Parameters
    ----------
    members : int, optional
        The number of networks, at least 2.
    width : int, optional
        The size of the layer that reads a fold.
    epochs : int, optional
        Passes through the examples, augmented copies included.
    least_probability : float, optional
        A star is refused unless the first answer gives a class this much. A series of
        700 days or more that shows Δν is never refused.
    least_with_teff : float, optional
        The same where a temperature counts. It is lower, because those answers already
        hold back for offsets between temperature scales.
    least_own_probability : float, optional
        A star is also refused unless the second answer gives that class this much.
    random_state : int, optional
        The same seed gives the same networks.

    Attributes
    ----------
    temperatures_ : `numpy.ndarray`
        What the logits are divided by at 27, 82, 365 and 1,400 days.
    doubt_ : float
        The probability that is spread evenly over the classes, whatever the data.

    Examples
    --------
    >>> from astrosift import Model
    >>> network = Model.load("red-giant").heads["pattern"].classifier
    >>> network.classes_.tolist(), network.members
    (['HeB', 'RGB'], 4)
    """

    rows_per_batch: ClassVar[int] = 4
    adjustable = "least_probability", "least_with_teff", "least_own_probability"
    _batch, _fewest_steps, _learning_rate = 256, 100, 0.006
    _saved = "temperatures", "doubt", "knows_warmth"

    members: int = 4
    width: int = 64
    epochs: int = 11
    least_probability: float = 0.85
    least_with_teff: float = 0.8
    least_own_probability: float = 0.72
    random_state: int = 0

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self._answers(X)[0]

    def screen(self, X: np.ndarray) -> list[str | OutOfRangeError]:
        return self.predict_and_screen(X)[1]

    def predict_and_screen(
        self, X: np.ndarray
    ) -> tuple[np.ndarray, list[str | OutOfRangeError]]:
        usual, own, _ = self._answers(X)
        return usual, list(map(self._refusal, X[:, None], usual, own))

    def explain(self, X: np.ndarray) -> dict[str, np.ndarray]:
        usual, _, trials = self._answers(X)
        trials = trials[np.arange(len(X)), :, usual.argmax(1)]
        return {find_field(X, "harmonics"): softmax(trials, axis=1)}

    def _prepare(self, X: np.ndarray, truth: np.ndarray, star: np.ndarray) -> Arrays:
        data = _network_inputs(X) | network_targets(X, truth, star)
        self.knows_warmth_ = np.unique(truth[data["has_warmth"][:, 0] > 0]).size > 1
        return data

    def _layer_shapes(self, data: Arrays) -> dict[str, tuple[int, int]]:
        classes, star = data["truth"].shape[1], data["star"].shape[1]
        return {
            "fold": (data["folds"].shape[2], self.width),
            "quality": (star, GATES),
            "gain": (GATES, self.width),
            "match": (self.width, FEATURES),
            "score": (FEATURES, classes),
            "texture": (data["texture"].shape[1], HIDDEN),
            "scale": (star, HIDDEN),
            "join": (classes * (FEATURES + 1) + HIDDEN + star, HIDDEN),
            "out": (HIDDEN, 3 * 2 * classes),
        }

    def _loss(self, weights: Arrays, batch: Arrays, ops: Any, dropout: Dropout) -> Any:
        """Score the class, the true Δν and the temperature, where the last two are known."""
        judged = _forward(weights, batch, ops, dropout)
        truth = batch["truth"][:, None]
        of_class = ops.sum(truth * ops.log_softmax(judged.logits), axis=2)
        exact = ops.zeros_like(batch["warmth"])
        likelihood = _warmth_likelihood(judged, batch["warmth"], exact, ops)
        of_warmth = batch["has_warmth"] * ops.sum(truth * likelihood, 2)
        fit = ops.sum(batch["weight"] * (of_class + of_warmth / 2), 1)
        of_trials = ops.sum(truth * judged.trials, 2)
        of_dnu = ops.logsumexp(of_trials + batch["nearness"], axis=1)
        of_dnu -= ops.logsumexp(judged.trials, axis=(1, 2))
        return -fit - of_dnu

    def _train(self, data: Arrays, rows: np.ndarray, seed: int) -> Arrays:
        repeated = np.repeat(rows, data["repeats"][rows].astype(int))
        return {**train_machine(data, rows), **super()._train(data, repeated, seed)}

    def _logits(self, weights: Arrays, X: np.ndarray) -> np.ndarray:
        return _judge(weights, _network_inputs(X)).logits[:, 0]

    def _answers(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the probabilities for the training mix and the even mix, and the trials."""
        require_fitted(self)
        inputs = _network_inputs(X)
        parts = zip(*(_judge(one, inputs) for one in self.weights_), strict=True)
        judged = Judgement(*(np.mean(part, axis=0, dtype=float) for part in parts))
        warmth = (field(X, name) / WARMTH_UNIT for name in ("warmth", "warmth_err"))
        fit = np.nan_to_num(_warmth_likelihood(judged, *warmth)) * self.knows_warmth_
        doubt = max(self.doubt_, LEAST_DOUBT)
        calibration = field(X, "duration"), self.temperatures_, doubt
        usual = calibrated(judged.logits[:, 0], *calibration, fit[:, 0])
        own = calibrated(judged.logits[:, 1], *calibration, fit[:, 1])
        return usual, own, judged.trials

    def _refusal(
        self, example: np.ndarray, usual: np.ndarray, own: np.ndarray
    ) -> str | OutOfRangeError:
        (days,), best = field(example, "duration"), usual.argmax()
        if days >= LONG_DAYS and field(example, "dnu")[0] > 0:
            return ""
        has_teff = self.knows_warmth_ and np.isfinite(field(example, "warmth")[0])
        if usual[best] < (self.least_with_teff if has_teff else self.least_probability):
            cause = "undecided"
            why = f"{self.classes_[best]} has a probability of only {usual[best]:.2f}"
        elif own[best] < self.least_own_probability:
            cause = "prior_only"
            why = f"most stars like it are {self.classes_[best]}, but its own modes do not say"
        else:
            return ""
        advice = "a longer series is needed"
        if self.knows_warmth_ and not has_teff and days < SHORT_SERIES:
            advice = "give a longer series, or teff and feh"
        return OutOfRangeError(
            f"{days:.0f} d of data do not show the state ({why}); {advice}", cause=cause
        )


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


def _forward(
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
    x = layer("join", ops.concatenate([joined, odds / 3, inputs["star"]], axis=1))
    out = ops.reshape(layer("out", ops.relu(x)), (-1, 3, 2, classes))
    spread = 0.3 + 0.3 * ops.exp(out[:, 2] / 2)
    return Judgement(trials, out[:, 0] + odds[:, None], out[:, 1], spread)


def _warmth_likelihood(
    judged: Judgement, warmth: Any, error: Any, ops: Any = NUMPY
) -> Any:
    """Return the log-likelihood of a measured warmth, in each mix and class."""
    variance = judged.spread**2 + error[:, None, None] ** 2
    distance = (warmth[:, None, None] - judged.warmth) ** 2 / variance
    return -0.5 * ops.log(variance) - (TAILS + 1) / 2 * ops.log(1 + distance / TAILS)


def _judge(weights: Arrays, inputs: Arrays) -> Judgement:
    judged = _forward(weights, inputs)
    return judged._replace(logits=with_second_opinion(judged.logits, weights, inputs))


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
    arrays: dict[str, Any] = {"scale": scale, "support": support, "weight": weight}
    arrays |= {"bias": bias, "say": [say]}
    return {f"machine.{name}": np.array(arrays[name], np.float32) for name in arrays}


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


def _longest_of_each(X: np.ndarray, star: np.ndarray) -> np.ndarray:
    """Return the row of each star's longest series; of equals, the best measured."""
    order = np.lexsort((field(X, "numax_err"), -field(X, "duration").round(-1), star))
    return order[np.unique(star[order], return_index=True)[1]]


def _network_inputs(X: np.ndarray) -> dict[str, np.ndarray]:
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
    best = _longest_of_each(X, star)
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


@dataclass(kw_only=True, eq=False, repr=False)
class NumaxNeighbours(Classifier):
    """Give each class its share among the training stars of about the same νmax.

    The larger the error of νmax, the further away a star still counts. It reads the
    arrays ``numax``, ``numax_err`` and ``duration`` of `ModeScan`.

    Parameters
    ----------
    undecided : str, optional
        The class of the stars whose label could not be settled. It is never the answer.
    least_probability : float, optional
        A star is refused unless another class is this probable.

    Examples
    --------
    >>> from astrosift import stack_arrays
    >>> numax = [30, 31, 32, 80, 82, 84]
    >>> X = stack_arrays([{"numax": x, "numax_err": 1, "duration": 27} for x in numax])
    >>> NumaxNeighbours().fit(X, ["RC"] * 3 + ["2CL"] * 3).predict(X[[0, 5]]).tolist()
    ['RC', '2CL']
    """

    rows_per_batch: ClassVar[int] = 4
    adjustable = ("least_probability",)

    undecided: str = ""
    least_probability: float = 0

    def encode(self, X: np.ndarray) -> np.ndarray:
        names = "numax", "numax_err", "duration"
        return repack_fields(X[[find_field(X, name) for name in names]])

    def fit(
        self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None
    ) -> Self:
        self.classes_, truth = np.unique(y, return_inverse=True)
        rows = _longest_of_each(X, np.arange(len(X)) if groups is None else groups)
        self.numax_, self.truth_ = field(X, "numax")[rows], truth[rows].astype(np.int8)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        require_fitted(self)
        numax = field(X, "numax").clip(self.numax_.min(), self.numax_.max())[:, None]
        reach = np.hypot(field(X, "numax_err")[:, None] / numax, NEAR)
        nearness = np.exp(-0.5 * (np.log(numax / self.numax_) / reach) ** 2)
        # Half a star of each class keeps a few neighbours from giving certainty.
        counts = 0.5 + nearness @ np.eye(self.classes_.size)[self.truth_]
        return counts / counts.sum(axis=1, keepdims=True)

    def screen(self, X: np.ndarray) -> list[str | OutOfRangeError]:
        p = self.predict_proba(X)
        is_settled = self.classes_[p.argmax(axis=1)] != self.undecided
        is_clear = is_settled & (p.max(axis=1) >= self.least_probability)
        names = " and ".join(name for name in self.classes_ if name != self.undecided)
        reasons: list[str | OutOfRangeError] = [""] * len(X)
        for row in np.flatnonzero(~is_clear):
            numax = field(X, "numax")[row]
            why = f"a νmax of {numax:.3g} µHz does not separate {names}"
            reasons[row] = OutOfRangeError(why, cause="undecided")
        return reasons

    def get_state(self) -> dict[str, np.ndarray]:
        return {"numax": self.numax_, "truth": self.truth_}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.numax_, self.truth_ = state["numax"], state["truth"]
