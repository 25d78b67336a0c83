"""The classifier of the shipped model, and what it measures of a close-up and rings."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import softmax

from astrosift import AstrosiftError, Classifier, SourceError, find_field, stack_arrays

from .._common import (
    Familiar,
    Scaling,
    fit_perceptron,
    for_each_class,
    perceptron,
    refusals,
    side_by_side,
)
from ._architectures import NumpyLayers, early_mobilenet_v2
from ._backbones import BACKBONES, Backbone
from ._plates import PIXELS
from ._rings import ANGLES, CLOSE_UP, CLOSE_UP_PIXELS, SKY_LEVEL

FEATURES = "appearance", "profile"
HIDDEN_LAYERS = 128, 64
PENALTY = 200

_REGIONS = np.s_[:, :], np.s_[2:4, 2:4]  # of 6 x 6 places
_PATCH = CLOSE_UP // 4
_SLOPE = np.add.outer(np.arange(CLOSE_UP), 0.4 * np.arange(CLOSE_UP))


@dataclass(kw_only=True, eq=False, repr=False)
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

    networks: int = 5
    turns: int = 8
    random_state: int | None = None

    rows_per_batch = 1

    @property
    def encoding(self) -> str:
        return f"ring-network, {self.turns} turns"

    def encode(self, X: np.ndarray) -> np.ndarray:
        if "profile" in (X.dtype.names or ()):
            return X
        if self.turns not in (1, 2, 4, 8):
            raise AstrosiftError("turns must be 1, 2, 4 or 8.")
        close_up, rings = find_field(X, "close_up"), find_field(X, "rings")
        others = side_by_side(X, without=[close_up, rings])
        pictures = X[close_up].astype(np.float32)
        looks = [_appearance(one.tobytes(), self.turns) for one in pictures]
        rows = zip(looks, _profile(X[rings]), others, strict=True)
        names = *FEATURES, "others"
        return stack_arrays([dict(zip(names, row, strict=True)) for row in rows])

    def fit(
        self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None
    ) -> Self:
        from sklearn.linear_model import LogisticRegression
        from sklearn.neural_network import MLPClassifier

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
        linear = LogisticRegression(**penalty, max_iter=60)
        batch = min(128, len(X))
        small = MLPClassifier(HIDDEN_LAYERS, alpha=0.05, batch_size=batch, max_iter=4)
        ((kernel, bias),) = fit_perceptron(linear, features, y)
        self.weights_ |= {"kernel": kernel, "bias": bias}
        seeds = np.random.SeedSequence(self.random_state).generate_state(self.networks)
        networks = [
            fit_perceptron(small.set_params(random_state=seed), features, y)
            for seed in seeds
        ]
        for index, layers in enumerate(zip(*networks, strict=True)):
            kernels, biases = map(np.array, zip(*layers, strict=True))
            self.weights_[f"kernel{index}"] = kernels
            self.weights_[f"bias{index}"] = biases[:, None]
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        values, weights = self._standard(self.encode(X)), self.weights_
        linear = values @ weights["kernel"] + weights["bias"]
        depths = range(len(HIDDEN_LAYERS) + 1)
        layers = [(weights[f"kernel{one}"], weights[f"bias{one}"]) for one in depths]
        logits = (linear + perceptron(layers, values).mean(axis=0)) / 2
        return softmax(for_each_class(logits).astype(float), axis=1)

    def screen(self, X: np.ndarray) -> Sequence[str | SourceError]:
        """Refuse the close-ups that are unlike those that it learned from."""
        return refusals(self.familiar_.is_strange(self.encode(X)["appearance"]))

    def explain(self, X: np.ndarray) -> dict[str, np.ndarray]:
        """Return the places that most change MobileNetV2's opinion when hidden."""
        scale = self.weights_["appearance_scale"][:, None]
        kernel = for_each_class(self.weights_["kernel"][: len(scale)] / scale)
        chosen = (kernel.T - kernel.mean(axis=1))[self.predict_proba(X).argmax(axis=1)]
        name = find_field(X, "close_up")
        return {name: np.array(list(map(_evidence_map, X[name], chosen)))}

    def get_state(self) -> dict[str, np.ndarray]:
        return self.weights_

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        if "appearance_limit" not in state:
            from .._format_1 import ring_state

            state = ring_state(state)
        self.weights_ = dict(state)
        self.familiar_ = Familiar.from_state(self.weights_, "appearance")

    def _standard(self, X: np.ndarray) -> np.ndarray:
        weights, others = self.weights_, Scaling.from_state(self.weights_)
        parts = [
            Scaling.of(weights[f"{name}_mean"], weights[f"{name}_scale"])(X[name])
            for name in FEATURES
        ]
        return np.hstack([*parts, others(X["others"][:, : others.mean.size])])


def _profile(rings: np.ndarray) -> np.ndarray:
    """Measure each ring's light, shape and colour, in ways that no rotation changes.

    Quantiles tell a shell from stars, and low harmonics find elongation and spikes.
    """
    light, colour = rings.mean(axis=3), rings[..., 0] - rings[..., 1]
    ranks = np.intp(ANGLES * np.array([0.05, 0.25, 0.5, 0.75, 0.95]))
    quantiles = np.sort(light, axis=2)[..., ranks]
    median = quantiles[..., 2]
    power = abs(np.fft.rfft(light, axis=2, norm="forward")) ** 2
    harmonics = np.add.reduceat(power, [1, 2, 3, 4, 5, 10], axis=2) ** 0.25
    slope = np.diff(median, axis=1, prepend=1)
    others = colour.mean(axis=2), colour.std(axis=2), slope, np.arcsinh(median / 0.03)
    measured = np.concatenate([quantiles, harmonics, np.stack(others, axis=2)], axis=2)
    return measured.reshape(len(rings), -1)


@functools.lru_cache(maxsize=128)  # A model's heads share the work.
def _appearance(pixels: bytes, turns: int) -> np.ndarray:
    """Return MobileNetV2's features of the whole close-up and of its middle.

    They are averaged over some of its eight turns and reflections. Those are chosen by
    where the light lies, so a picture that comes turned gives the same features.
    """
    close_up = np.frombuffer(pixels, np.float32).reshape(CLOSE_UP, CLOSE_UP, 3)
    views = [np.rot90(one, k) for one in (close_up, close_up[::-1]) for k in range(4)]
    views.sort(key=lambda view: np.sum(view[..., 1] * _SLOPE))
    return np.mean([_features(view) for view in views[:: 8 // turns]], axis=0)


def _evidence_map(close_up: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return how far a weighted sum of `_appearance` moves when each place is hidden."""
    from scipy.interpolate import griddata

    starts = np.arange(0, CLOSE_UP - _PATCH + 1, _PATCH // 2)[:, None]
    strips = (np.arange(CLOSE_UP) - starts) // _PATCH == 0
    patches = np.array([np.outer(one, other) for one in strips for other in strips])
    hidden = np.where(patches[..., None], SKY_LEVEL, close_up).astype(close_up.dtype)
    change = abs((np.array([*map(_features, hidden)]) - _features(close_up)) @ weights)
    evidence = np.tensordot(change, patches, 1) / patches.sum(axis=0)
    evidence = gaussian_filter(evidence - np.median(evidence), _PATCH / 6)
    # The outer places cover far more sky, and would otherwise fill the map.
    (yy, yx), (xy, xx) = map(np.gradient, CLOSE_UP_PIXELS)
    evidence /= yy * xx - yx * xy

    places = CLOSE_UP_PIXELS.reshape(2, -1).T
    # Pictures are shown with their top row first.
    grid = tuple(np.mgrid[PIXELS - 1 : -1 : -2, :PIXELS:2])
    return griddata(places[::7], evidence.ravel()[::7], grid, fill_value=0).clip(0)


def _features(close_up: np.ndarray) -> np.ndarray:
    backbone, layers = _network()
    maps = early_mobilenet_v2(layers, backbone.scaled(close_up))
    return np.sqrt(np.hstack([maps[region].mean(axis=(0, 1)) for region in _REGIONS]))


@functools.cache
def _network() -> tuple[Backbone, NumpyLayers]:
    backbone = BACKBONES["mobilenetv2"]
    assert isinstance(backbone, Backbone)
    return backbone, NumpyLayers(backbone.read().tensors, backbone.epsilon)
