"""The classifier of the shipped model."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from scipy.special import softmax

from astrosift import AstrosiftError, Classifier, SourceError, find_field, stack_arrays

from .._common import Familiar, Scaling, fit_perceptron, perceptron, refusals
from ._format_1 import ring_state
from ._rings import appearance, evidence_map, profile

FEATURES = "appearance", "profile"
HIDDEN_LAYERS = 128, 64
PENALTY = 200


class RingNetwork(Classifier):
    """Two opinions of the object that `Rings` sampled, with their logits averaged.

    One comes from a logistic regression and the other from small networks. Both read a
    frozen MobileNetV2's features of the close-up, and the light, shape and colour of
    each ring. Neither changes when the picture is turned by a right angle or mirrored.

    Any other arrays, such as a size, are scaled and read too.
    A close-up that is unlike all that it learned from is refused.

    Parameters
    ----------
    networks : int, optional
        How many of the small networks to average.
    turns : {1, 2, 4, 8}, optional
        In how many orientations MobileNetV2 sees each close-up. More take longer.
    random_state : int, optional
        The seed of the small networks.

    Examples
    --------
    >>> RingNetwork(turns=2)
    RingNetwork(turns=2)
    """

    rows_per_batch = 1

    def __init__(
        self, *, networks: int = 5, turns: int = 8, random_state: int | None = None
    ) -> None:
        self.networks = networks
        self.turns = turns
        self.random_state = random_state

    @property
    def encoding(self) -> str:
        return f"ring-network, {self.turns} turns"

    def encode(self, X: np.ndarray) -> np.ndarray:
        if "profile" in (X.dtype.names or ()):
            return X
        if self.turns not in (1, 2, 4, 8):
            raise AstrosiftError("turns must be 1, 2, 4 or 8.")
        close_up, rings = find_field(X, "close_up"), find_field(X, "rings")
        others = sorted(set(X.dtype.names or ()) - {close_up, rings})
        return stack_arrays(
            [
                {
                    "appearance": appearance(row[close_up], self.turns),
                    "profile": measured,
                    "others": np.hstack([[], *(row[name].ravel() for name in others)]),
                }
                for row, measured in zip(X, profile(X[rings]), strict=True)
            ]
        )

    def fit(
        self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None
    ) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        X, y = self.encode(X), np.asarray(y)
        self.classes_ = np.unique(y)
        self.familiar_ = Familiar.fit(X["appearance"], y, groups)
        others = Scaling.fit(X["others"], flagged=True)
        self.weights_ = others.state() | self.familiar_.state("appearance")
        for name in FEATURES:
            scaling = Scaling.fit(X[name], floor=1e-3)
            self.weights_[f"{name}_mean"] = scaling.mean.astype(np.float32)
            self.weights_[f"{name}_scale"] = scaling.scale.astype(np.float32)
        features = self._standard(X)
        # scikit-learn 1.10 replaced C with its inverse.
        has_alpha = hasattr(LogisticRegression(), "alpha")
        penalty = {"alpha": PENALTY} if has_alpha else {"C": 1 / PENALTY}
        # Both stop early on purpose: there are few real nebulae to overfit.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            linear = LogisticRegression(**penalty, max_iter=60).fit(features, y)
        self.weights_ |= {"kernel": linear.coef_.T, "bias": linear.intercept_}
        seeds = np.random.SeedSequence(self.random_state).generate_state(self.networks)
        networks = [
            fit_perceptron(
                features,
                y,
                hidden_layer_sizes=HIDDEN_LAYERS,
                alpha=0.05,
                batch_size=min(128, len(X)),
                max_iter=4,
                random_state=seed,
            )
            for seed in seeds
        ]
        for index, layers in enumerate(zip(*networks, strict=True)):
            kernels, biases = map(np.array, zip(*layers, strict=True))
            self.weights_ |= {
                f"kernel{index}": kernels,
                f"bias{index}": biases[:, None],
            }
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        values, weights = self._standard(self.encode(X)), self.weights_
        linear = values @ weights["kernel"] + weights["bias"]
        layers = [
            (weights[f"kernel{index}"], weights[f"bias{index}"])
            for index in range(len(HIDDEN_LAYERS) + 1)
        ]
        logits = (linear + perceptron(layers, values).mean(axis=0)) / 2
        return softmax(_for_each_class(logits).astype(float), axis=1)

    def screen(self, X: np.ndarray) -> Sequence[str | SourceError]:
        """Refuse the close-ups that are unlike those that it learned from."""
        return refusals(self.familiar_.is_strange(self.encode(X)["appearance"]))

    def explain(self, X: np.ndarray) -> dict[str, np.ndarray]:
        """Return the places that most change MobileNetV2's opinion when hidden."""
        scale = self.weights_["appearance_scale"][:, None]
        kernel = _for_each_class(self.weights_["kernel"][: len(scale)] / scale)
        chosen = (kernel.T - kernel.mean(axis=1))[self.predict_proba(X).argmax(axis=1)]
        name = find_field(X, "close_up")
        return {name: np.array(list(map(evidence_map, X[name], chosen)))}

    def get_state(self) -> dict[str, np.ndarray]:
        return self.weights_

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.weights_ = dict(ring_state(state))
        self.familiar_ = Familiar.from_state(self.weights_, "appearance")

    def _standard(self, X: np.ndarray) -> np.ndarray:
        weights, others = self.weights_, Scaling.from_state(self.weights_)
        parts = [
            Scaling.of(weights[f"{name}_mean"], weights[f"{name}_scale"])(X[name])
            for name in FEATURES
        ]
        return np.hstack([*parts, others(X["others"][:, : others.mean.size])])


def _for_each_class(logits: np.ndarray) -> np.ndarray:
    """Add the first of two classes, for which scikit-learn keeps no logit."""
    return np.hstack([0 * logits, logits]) if logits.shape[1] == 1 else logits
