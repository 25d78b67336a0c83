"""An ensemble that gives a giant's state only where the star's own data decide it."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from astrosift import OutOfRangeError, find_field
from astrosift.seismology.relations import SHORT_SERIES

from .._common import Arrays, require_fitted
from ._ensemble import Ensemble, doubted, field, minimise, tempered
from ._scan_layers import (
    WARMTH_UNIT,
    Judgement,
    forward,
    layer_shapes,
    loss,
    network_inputs,
    network_targets,
    train_machine,
    warmth_likelihood,
    with_second_opinion,
)

LEAST_DOUBT = 0.003  # about the share of labels that four years of data dispute
LONG_DAYS = 700
BATCH, FEWEST_STEPS, LEARNING_RATE = 256, 100, 0.006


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

    def __init__(
        self,
        *,
        members: int = 4,
        width: int = 64,
        epochs: int = 11,
        least_probability: float = 0.85,
        least_with_teff: float = 0.8,
        least_own_probability: float = 0.72,
        random_state: int = 0,
    ) -> None:
        self.members = members
        self.width = width
        self.epochs = epochs
        self.least_probability = least_probability
        self.least_with_teff = least_with_teff
        self.least_own_probability = least_own_probability
        self.random_state = random_state

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self._answers(X, self._judgement(X))[0]

    def screen(self, X: np.ndarray) -> list[str | OutOfRangeError]:
        return self.predict_and_screen(X)[1]

    def predict_and_screen(
        self, X: np.ndarray
    ) -> tuple[np.ndarray, list[str | OutOfRangeError]]:
        usual, own = self._answers(X, self._judgement(X))
        is_long = (field(X, "duration") >= LONG_DAYS) & (field(X, "dnu") > 0)
        return usual, [
            ""
            if is_long[row]
            else self._refusal(X[row : row + 1], usual[row], own[row])
            for row in range(len(X))
        ]

    def explain(self, X: np.ndarray) -> dict[str, np.ndarray]:
        judged = self._judgement(X)
        likeliest = self._answers(X, judged)[0].argmax(1)
        trials = judged.trials[np.arange(len(X)), :, likeliest]
        return {find_field(X, "harmonics"): softmax(trials, axis=1)}

    def get_state(self) -> dict[str, np.ndarray]:
        return super().get_state() | {"knows_warmth": np.array(self.knows_warmth_)}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        super().set_state(state)
        self.knows_warmth_ = bool(state["knows_warmth"])

    def _prepare(self, X: np.ndarray, truth: np.ndarray, star: np.ndarray) -> Arrays:
        data = network_inputs(X) | network_targets(X, truth, star)
        self.knows_warmth_ = np.unique(truth[data["has_warmth"][:, 0] > 0]).size > 1
        return data

    def _train(self, data: Arrays, rows: np.ndarray, seed: int) -> Arrays:
        repeated = np.repeat(rows, data["repeats"][rows].astype(int))
        return train_machine(data, rows) | minimise(
            loss,
            layer_shapes(data, self.width),
            data,
            repeated,
            steps=max(self.epochs * repeated.size // BATCH, FEWEST_STEPS),
            batch=BATCH,
            learning_rate=LEARNING_RATE,
            seed=seed,
        )

    def _logits(self, weights: Arrays, X: np.ndarray) -> np.ndarray:
        return _judge(weights, network_inputs(X)).logits[:, 0]

    def _judgement(self, X: np.ndarray) -> Judgement:
        require_fitted(self)
        inputs = network_inputs(X)
        members = [_judge(weights, inputs) for weights in self.weights_]
        return Judgement(
            *(np.mean(part, axis=0, dtype=float) for part in zip(*members, strict=True))
        )

    def _answers(self, X: np.ndarray, judged: Judgement) -> list[np.ndarray]:
        """Return the probabilities for the training mix, then for the even mix."""
        days = field(X, "duration")
        warmth, error = (
            field(X, one) / WARMTH_UNIT for one in ("warmth", "warmth_err")
        )
        fit = (
            np.nan_to_num(warmth_likelihood(judged, warmth, error)) * self.knows_warmth_
        )
        return [
            doubted(
                tempered(judged.logits[:, mix], days, self.temperatures_) + fit[:, mix],
                max(self.doubt_, LEAST_DOUBT),
            )
            for mix in range(2)
        ]

    def _refusal(
        self, example: np.ndarray, usual: np.ndarray, own: np.ndarray
    ) -> str | OutOfRangeError:
        (days,), best = field(example, "duration"), usual.argmax()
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


def _judge(weights: Arrays, inputs: Arrays) -> Judgement:
    judged = forward(weights, inputs)
    return judged._replace(logits=with_second_opinion(judged.logits, weights, inputs))
