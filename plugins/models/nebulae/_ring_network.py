"""The classifier of the shipped model."""

import warnings
from collections.abc import Mapping
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from astrosift import Classifier, find_field, stack_arrays

from ._ring_features import appearance, evidence_map, profile

FEATURES = "appearance", "profile"  # the regression reads only the first
HIDDEN_LAYERS = 128, 64
# scikit-learn 1.10 replaced C with its inverse.
_PENALTY = {"alpha": 200} if hasattr(LogisticRegression(), "alpha") else {"C": 1 / 200}


class RingNetwork(Classifier):
    """Two opinions of the object that `Rings` sampled, with their logits averaged.

    One is a logistic regression on a frozen MobileNetV2's features of the close-up.
    The other comes from small networks that also read the light, shape and colour of
    each ring. Neither changes when the picture is turned by a right angle or mirrored.

    Parameters
    ----------
    networks : int, optional
        How many of the small networks to average.
    random_state : int, optional
        Their seed.
    """

    rows_per_batch = 1

    def __init__(self, *, networks: int = 5, random_state: int | None = None) -> None:
        self.networks = networks
        self.random_state = random_state

    @property
    def encoding(self) -> str:
        return "ring-network"

    def encode(self, X: np.ndarray) -> np.ndarray:
        if "profile" in (X.dtype.names or ()):
            return X
        images, turned, rings = (
            X[find_field(X, name)] for name in ("close_up", "reoriented", "rings")
        )
        return stack_arrays(
            [
                {
                    "appearance": appearance(image, every_way=not copy),
                    "profile": measured,
                }
                for image, copy, measured in zip(
                    images, turned, profile(rings), strict=True
                )
            ]
        )

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X = self.encode(X)
        self.classes_ = np.unique(y)
        self.weights_: dict[str, np.ndarray] = {}
        for name in FEATURES:
            scaler = StandardScaler().fit(X[name])
            self.weights_[f"{name}_mean"] = scaler.mean_.astype(np.float32)
            self.weights_[f"{name}_scale"] = scaler.scale_.astype(np.float32) + 1e-3
        seeds = np.random.SeedSequence(self.random_state).generate_state(self.networks)
        features = self._standard(X)
        # Both stop early on purpose: there are few real nebulae to overfit.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            linear = LogisticRegression(**_PENALTY, max_iter=60)
            linear.fit(features[:, : X["appearance"].shape[1]], y)
            networks = [
                MLPClassifier(
                    HIDDEN_LAYERS,
                    alpha=0.05,
                    batch_size=min(128, len(X)),
                    max_iter=4,
                    random_state=seed,
                ).fit(features, y)
                for seed in seeds
            ]
        # Plain arrays load under any version of scikit-learn.
        self.weights_ |= {"kernel": linear.coef_.T, "bias": linear.intercept_}
        for layer in range(len(HIDDEN_LAYERS) + 1):
            kernels = [one.coefs_[layer] for one in networks]
            biases = [one.intercepts_[layer][None] for one in networks]
            self.weights_[f"kernel{layer}"] = np.array(kernels)
            self.weights_[f"bias{layer}"] = np.array(biases)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        values, weights = self._standard(self.encode(X)), self.weights_
        linear = (
            values[:, : len(weights["kernel"])] @ weights["kernel"] + weights["bias"]
        )
        for layer in range(len(HIDDEN_LAYERS) + 1):
            values = values.clip(0) if layer else values
            values = values @ weights[f"kernel{layer}"] + weights[f"bias{layer}"]
        logits = (linear + values.mean(axis=0)) / 2
        return softmax(_for_each_class(logits).astype(float), axis=1)

    def explain(self, X: np.ndarray) -> dict[str, np.ndarray]:
        """Return the places that most change MobileNetV2's opinion when hidden."""
        kernel = self.weights_["kernel"] / self.weights_["appearance_scale"][:, None]
        kernel = _for_each_class(kernel)
        chosen = (kernel.T - kernel.mean(axis=1))[self.predict_proba(X).argmax(axis=1)]
        name = find_field(X, "close_up")
        return {name: np.array(list(map(evidence_map, X[name], chosen)))}

    def get_state(self) -> dict[str, np.ndarray]:
        return self.weights_

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.weights_ = dict(state)

    def _standard(self, X: np.ndarray) -> np.ndarray:
        return np.hstack(
            [
                (X[name] - self.weights_[f"{name}_mean"])
                / self.weights_[f"{name}_scale"]
                for name in FEATURES
            ]
        )


def _for_each_class(logits: np.ndarray) -> np.ndarray:
    """Add the first of two classes, for which scikit-learn keeps no logit."""
    return np.hstack([0 * logits, logits]) if logits.shape[1] == 1 else logits
