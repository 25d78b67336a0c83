"""A pretrained network under a new head, as in Awang Iskandar et al. (2020)."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from astrosift import (
    AstrosiftError,
    Classifier,
    SourceError,
    load_keras,
    progress,
    stack_arrays,
)

from .._common import Familiar, Scaling, refusals, require_fitted, side_by_side
from ._backbones import find_backbone

# The paper's 3,360 training images make this many batches of 64.
BATCHES_PER_EPOCH = 53


@dataclass(eq=False, repr=False)
class TransferClassifier(Classifier):
    """A pretrained backbone, global average pooling and a softmax layer.

    The defaults are those of Awang Iskandar et al. (2020). The backbone is frozen, so
    it sees each image once, and the epochs cost only the head.

    Images are colour or grey, from 0 to 1. Given several views, it joins their
    features under one head, and a view that a source lacks takes the training mean.
    Arrays that are not images are scaled and join the features, with a flag where a
    value is missing. An image that is unlike all that it learned from is refused.

    Parameters
    ----------
    backbone : str, optional
        A name in `BACKBONES`.
    pixels : int, optional
        The size to which images are resampled. By default, the backbone's own.
    epochs, batch_size, learning_rate : optional
        The settings of RMSprop for the head. An epoch has at least the 53 batches that
        the paper's had, so it goes through a small set several times.
    fine_tune : int, optional
        How many of the backbone's last convolutions or dense layers then learn too,
        at a tenth of the rate. Batch normalisation keeps its statistics.
    fine_tune_epochs : int, optional
        For how long they learn.
    weights : str, optional
        A folder of backbones to use in place of Hugging Face. By default, the
        environment variable ``ASTROSIFT_BACKBONES``.
    random_state : int, optional
        The seed for the order of the examples.

    Examples
    --------
    >>> TransferClassifier("mobilenetv2", fine_tune=4)
    TransferClassifier(backbone='mobilenetv2', fine_tune=4)
    """

    backbone: str = "densenet201"
    _: KW_ONLY
    pixels: int | None = None
    epochs: int = 100
    batch_size: int = 64
    learning_rate: float = 1e-4
    fine_tune: int = 0
    fine_tune_epochs: int = 5
    weights: str | None = None
    random_state: int | None = None

    rows_per_batch = 1

    @property
    def encoding(self) -> str:
        return repr(("transfer", *self._source, bool(self.fine_tune)))

    @property
    def description(self) -> str:
        state = f"with {self.fine_tune} layers tuned" if self.fine_tune else "frozen"
        return f"the backbone {self.backbone}, {state}"

    def encode(self, X: np.ndarray) -> np.ndarray:
        self._check_settings()
        frozen = shared_network(*self._source)
        return X if self.fine_tune else pool(X, frozen)

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        checkpoint: Path | None = None,
        groups: np.ndarray | None = None,
    ) -> Self:
        self._check_settings()
        frozen = shared_network(*self._source)
        self.classes_, truth = np.unique(y, return_inverse=True)
        pooled = pool(X, frozen)
        features, places = side_by_side(pooled), columns(pooled)
        width, is_scalar = frozen.output_shape[-1], np.ones(features.shape[1], bool)
        images = [name for name in places if pooled[name][0].size == width]
        for name in images:
            is_scalar[places[name]] = False
        self.scaling_ = Scaling.fit(features, scaled=is_scalar, flagged=True)
        features = self.scaling_(features)
        self.kernel_, self.bias_ = self._fit_head(features, truth)
        self.tuned_: list[np.ndarray] = []
        self._tuned_network: Any = None
        if self.fine_tune:
            views = [(X[name], places[name]) for name in images]
            self._fine_tune(features, views, truth, checkpoint)
            pooled = self._pool(X)
        self.familiar_ = {
            index: Familiar.fit(pooled[name], truth, groups)
            for index, name in enumerate(places)
            if name in images
        }
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        require_fitted(self)
        features = self.scaling_(side_by_side(self._pool(X))).astype(float)
        return softmax(features @ self.kernel_ + self.bias_, axis=1)

    def screen(self, X: np.ndarray) -> Sequence[str | SourceError]:
        """Refuse the examples with an image that is unlike those it learned from."""
        pooled, is_strange = self._pool(X), np.zeros(len(X), bool)
        names = list(columns(pooled))
        for place, familiar in self.familiar_.items():
            is_strange |= familiar.is_strange(pooled[names[place]])
        return refusals(is_strange)

    def explain(self, X: np.ndarray) -> dict[str, np.ndarray]:
        """Return class activation maps (Zhou et al. 2016) of each image."""
        pooled, network = self._pool(X), self._network()
        contrast = self.kernel_ - self.kernel_.mean(axis=1, keepdims=True)
        chosen = contrast.T[self.predict_proba(pooled).argmax(axis=1)]
        maps = {}
        for name, place in columns(pooled).items():
            if is_image(X[name]):
                found = [feature_map(image, network) for image in X[name]]
                evidence = np.einsum("nyxf,nf->nyx", found, chosen[:, place])
                maps[name] = np.nan_to_num(evidence).clip(0)
        return maps

    def get_state(self) -> dict[str, np.ndarray]:
        state = self.scaling_.state() | {"kernel": self.kernel_, "bias": self.bias_}
        state["images"] = np.array(list(self.familiar_), int)
        for place, familiar in self.familiar_.items():
            state |= familiar.state(f"image{place}")
        return state | {f"tuned{index}": one for index, one in enumerate(self.tuned_)}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        if "images" not in state:
            from .._format_1 import transfer_state

            state = transfer_state(state)
        self.scaling_ = Scaling.from_state(state)
        self.kernel_, self.bias_ = state["kernel"], state["bias"]
        self.familiar_ = {
            int(place): Familiar.from_state(state, f"image{place}")
            for place in state["images"]
        }
        count = sum(name.startswith("tuned") for name in state)
        self.tuned_ = [state[f"tuned{index}"] for index in range(count)]
        self._tuned_network = None

    @property
    def _source(self) -> tuple[Any, int, str | None]:
        backbone = find_backbone(self.backbone)
        return backbone, self.pixels or backbone.pixels, self.weights

    def _check_settings(self) -> None:
        least = {"epochs": 1, "batch_size": 1, "fine_tune": 0, "fine_tune_epochs": 1}
        for name, bound in least.items():
            if not isinstance(value := getattr(self, name), Integral) or value < bound:
                raise AstrosiftError(f"{name} must be a whole number, {bound} or more.")
        if not (isinstance(self.learning_rate, Real) and self.learning_rate > 0):
            raise AstrosiftError("learning_rate must be a number above 0.")
        if self.pixels is not None and self.pixels not in range(32, 1025):
            raise AstrosiftError("pixels must be a whole number from 32 to 1024.")

    def _pool(self, X: np.ndarray) -> np.ndarray:
        return pool(X, self._network())

    def _network(self) -> Any:
        """Build the backbone only when it is used, so that loading fetches nothing."""
        if not self.fine_tune:
            return shared_network(*self._source)
        if self._tuned_network is None:
            network = self._own_network()
            for one, tuned in zip(network.trainable_weights, self.tuned_, strict=True):
                one.assign(tuned)
            self._tuned_network = network
        return self._tuned_network

    def _own_network(self) -> Any:
        """Return a backbone that is frozen but for its last convolutions or dense layers."""
        backbone, pixels, folder = self._source
        network = backbone.build(pixels, folder)
        weighted = [layer for layer in network.layers if hasattr(layer, "kernel")]
        for layer in network.layers:
            layer.trainable = layer in weighted[-self.fine_tune :]
        return network

    def _fit_head(self, features: np.ndarray, truth: np.ndarray) -> list[np.ndarray]:
        """Return a softmax layer's kernel and bias, after Keras's RMSprop from zero.

        In NumPy, the 5,300 updates of a small set take a second or two.
        """
        rng, count = np.random.default_rng(self.random_state), len(truth)
        size = min(self.batch_size, count)
        updates = self.epochs * max(-(-count // size), BATCHES_PER_EPOCH)
        order = [rng.permutation(count) for _ in range(updates * size // count + 1)]
        features = np.pad(features, [(0, 0), (0, 1)], constant_values=1)
        targets = np.eye(len(self.classes_), dtype=np.float32)[truth]
        weights = np.zeros((features.shape[1], targets.shape[1]), np.float32)
        squares = np.zeros_like(weights)
        for rows in np.resize(order, (updates, size)):
            batch = features[rows]
            errors = softmax(batch @ weights, axis=1) - targets[rows]
            gradient = batch.T @ errors / size
            squares += 0.1 * (gradient**2 - squares)
            weights -= self.learning_rate * gradient / np.sqrt(squares + 1e-7)
        return [weights[:-1], weights[-1]]

    def _fine_tune(
        self,
        features: np.ndarray,
        views: Sequence[tuple[np.ndarray, slice]],
        truth: np.ndarray,
        checkpoint: Path | None,
    ) -> None:
        """Train the head further, together with the backbone's last layers.

        ``views`` holds each view's images and their place among the ``features``. The
        network's own features take that place, unless an example lacks the image.
        """
        keras, network = load_keras(), self._own_network()
        joined = keras.Input(features.shape[1:])
        inputs, head = [joined], keras.layers.Dense(len(self.classes_))
        for _, place in views:
            image, absent = keras.Input(network.input_shape[1:]), keras.Input((1,))
            seen = keras.ops.mean(network(image), axis=(1, 2))
            own = absent * joined[:, place] + (1 - absent) * seen
            parts = [joined[:, : place.start], own, joined[:, place.stop :]]
            joined = keras.ops.concatenate(parts, axis=1)
            inputs += [image, absent]
        model = keras.Model(inputs, head(joined))
        head.set_weights([self.kernel_, self.bias_])
        model.compile(
            keras.optimizers.RMSprop(float(self.learning_rate) / 10),
            keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        )

        def batch(rows: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
            inputs = [features[rows]]
            for images in (view[rows] for view, _ in views):
                absent = np.isnan(images).reshape(len(rows), -1).any(1, keepdims=True)
                pixels = [as_input(image, self._source[1]) for image in images]
                inputs += [np.stack(pixels), absent.astype(np.float32)]
            return inputs, truth[rows]

        self._run_epochs(model, batch, len(truth), checkpoint)
        self.kernel_, self.bias_ = head.get_weights()
        self.tuned_ = [one.numpy() for one in network.trainable_weights]
        self._tuned_network = network

    def _run_epochs(
        self, model: Any, batch: Callable[..., Any], count: int, checkpoint: Path | None
    ) -> None:
        """Train a compiled Keras model. ``batch`` gives the inputs and targets of rows."""
        model.optimizer.build(model.trainable_variables)
        variables = [*model.trainable_variables, *model.optimizer.variables]
        file, done = checkpoint and Path(checkpoint, "epoch.npz"), 0
        if file and file.exists():
            with np.load(file) as saved:
                done = int(saved["done"])
                for index, variable in enumerate(variables):
                    variable.assign(saved[f"arr_{index}"])
        seeds = np.random.SeedSequence(self.random_state).spawn(self.fine_tune_epochs)
        for epoch in progress(range(done, len(seeds)), desc="Epochs", leave=False):
            order = np.random.default_rng(seeds[epoch]).permutation(count)
            for start in range(0, count, self.batch_size):
                model.train_on_batch(*batch(order[start : start + self.batch_size]))
            if file:
                unfinished = file.with_name("unfinished.npz")
                np.savez(unfinished, *(v.numpy() for v in variables), done=epoch + 1)
                unfinished.replace(file)


def is_image(field: np.ndarray) -> bool:
    return field.ndim > 2


def pool(X: np.ndarray, network: Any) -> np.ndarray:
    """Replace each image by its mean features."""
    names = X.dtype.names or ()
    if not (images := [name for name in names if is_image(X[name])]):
        return X
    return stack_arrays(
        [
            {name: row[name] for name in names}
            | {name: feature_map(row[name], network).mean((0, 1)) for name in images}
            for row in X
        ]
    )


def feature_map(image: np.ndarray, network: Any) -> np.ndarray:
    """Return an image's map of features; NaN for a view that is missing."""
    if np.isnan(image).any():
        return np.full(network.output_shape[1:], np.nan, np.float32)
    pixels = as_input(image, network.input_shape[1]).astype(np.float32).tobytes()
    return _run(network, pixels)


def as_input(image: np.ndarray, pixels: int) -> np.ndarray:
    """Return a picture in three colours, at a backbone's size."""
    image = np.atleast_3d(np.nan_to_num(image))
    if image.shape[2] not in (1, 3) or image.min() < -0.01 or image.max() > 1.01:
        raise AstrosiftError(
            "A backbone takes colour or grey pictures with values from 0 to 1; "
            "add the step 'colour-composite' to the view."
        )
    if image.shape[:2] != (pixels, pixels):
        from skimage.transform import resize

        image = resize(image, (pixels, pixels))
    return np.broadcast_to(image, (pixels, pixels, 3))


def columns(pooled: np.ndarray) -> dict[str, slice]:
    """Return where each field's features lie once they are joined."""
    names = sorted(pooled.dtype.names or ())
    edges = np.cumsum([0, *(pooled[name][0].size for name in names)]).tolist()
    return {name: slice(*edges[i : i + 2]) for i, name in enumerate(names)}


@functools.lru_cache(maxsize=4)
def shared_network(backbone: Any, pixels: int, folder: str | None) -> Any:
    return backbone.build(pixels, folder)


@functools.lru_cache(maxsize=128)
def _run(network: Any, pixels: bytes) -> np.ndarray:
    """Run one image, which is fastest. Classifiers that share a view share the work."""
    image = np.frombuffer(pixels, np.float32).reshape(1, *network.input_shape[1:])
    return network.predict_on_batch(image)[0]
