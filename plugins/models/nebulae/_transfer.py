"""A pretrained network under a new head, as in Awang Iskandar et al. (2020)."""

import functools
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from skimage.transform import resize
from sklearn.utils.validation import check_is_fitted

from astrosift import AstrosiftError, Classifier, load_keras, stack_arrays

from ._backbones import find_backbone
from ._epochs import run_epochs
from ._fine_tuning import as_inputs, end_to_end, free_last_layers


class TransferClassifier(Classifier):
    """A pretrained backbone, global average pooling and a softmax layer.

    The defaults are the paper's. The backbone is frozen, so it sees each image once
    and the epochs cost only the head.

    Images are colour or grey, from 0 to 1. Given several views, it joins their
    features under one head, and a view that a source lacks takes the training mean.
    Arrays that are not images join the features as they are.

    Parameters
    ----------
    backbone : str, optional
        A name in `BACKBONES`.
    pixels : int, optional
        The size to which images are resampled. By default, the backbone's own.
    epochs, batch_size, learning_rate : optional
        The settings of RMSprop for the head.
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

    rows_per_batch = 1

    def __init__(
        self,
        backbone: str = "densenet201",
        *,
        pixels: int | None = None,
        epochs: int = 100,
        batch_size: int = 64,
        learning_rate: float = 1e-4,
        fine_tune: int = 0,
        fine_tune_epochs: int = 5,
        weights: str | None = None,
        random_state: int | None = None,
    ) -> None:
        self.backbone = backbone
        self.pixels = pixels
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.fine_tune = fine_tune
        self.fine_tune_epochs = fine_tune_epochs
        self.weights = weights
        self.random_state = random_state

    @property
    def encoding(self) -> str:
        return repr(("transfer", *self._source, bool(self.fine_tune)))

    def encode(self, X: np.ndarray) -> np.ndarray:
        self._check_settings()
        frozen = _shared_network(*self._source)
        return X if self.fine_tune else self._pool(X, frozen)

    def fit(self, X: np.ndarray, y: np.ndarray, checkpoint: Path | None = None) -> Self:
        self._check_settings()
        keras = load_keras()
        self.classes_, truth = np.unique(y, return_inverse=True)
        self.network_: Any = None
        pooled = self._pool(X)
        self.mean_ = np.ma.masked_invalid(_join(pooled)).mean(axis=0).filled(0)
        features = self._impute(pooled)
        head = keras.layers.Dense(len(self.classes_), kernel_initializer="zeros")
        self._train(
            keras.Sequential([keras.Input(features.shape[1:]), head]),
            lambda rows: (features[rows], truth[rows]),
            len(X),
            self.learning_rate,
            self.epochs,
        )
        if self.fine_tune:
            self.network_ = self._own_network()
            images = [name for name in _columns(pooled) if _is_image(X[name])]

            def batch(rows: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
                views = [X[name][rows] for name in images]
                return as_inputs(features[rows], views, self._as_input), truth[rows]

            widths = {name: pooled[name][0].size for name in _columns(pooled)}
            whole = end_to_end(self.network_, head, widths, images)
            rate, epochs = self.learning_rate / 10, self.fine_tune_epochs
            self._train(whole, batch, len(X), rate, epochs, checkpoint)
        self.kernel_, self.bias_ = head.get_weights()
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        features = self._impute(self._pool(X, self.network_)).astype(float)
        return softmax(features @ self.kernel_ + self.bias_, axis=1)

    def explain(self, X: np.ndarray) -> dict[str, np.ndarray]:
        """Return class activation maps (Zhou et al. 2016) of each image."""
        network = self.network_ or _shared_network(*self._source)
        pooled = self._pool(X, network)
        contrast = self.kernel_ - self.kernel_.mean(axis=1, keepdims=True)
        chosen = contrast.T[self.predict_proba(pooled).argmax(axis=1)]
        maps = {}
        for name, columns in _columns(pooled).items():
            if _is_image(X[name]):
                found = np.array([self._look(network, image) for image in X[name]])
                evidence = np.einsum("nyxf,nf->nyx", found, chosen[:, columns])
                maps[name] = np.nan_to_num(evidence).clip(0)
        return maps

    def get_state(self) -> dict[str, np.ndarray]:
        tuned = self.network_.trainable_weights if self.network_ else []
        state = {"mean": self.mean_, "kernel": self.kernel_, "bias": self.bias_}
        return state | {f"tuned{index}": one.numpy() for index, one in enumerate(tuned)}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.mean_, self.kernel_, self.bias_ = (
            state[key] for key in ("mean", "kernel", "bias")
        )
        self.network_ = self._own_network() if self.fine_tune else None
        for index, one in enumerate(
            self.network_.trainable_weights if self.network_ else []
        ):
            one.assign(state[f"tuned{index}"])

    @property
    def _source(self) -> tuple[Any, int, str | None]:
        backbone = find_backbone(self.backbone)
        return backbone, self.pixels or backbone.pixels, self.weights

    def _check_settings(self) -> None:
        least = {"epochs": 1, "batch_size": 1, "fine_tune": 0, "fine_tune_epochs": 1}
        for name, bound in least.items():
            if not (
                isinstance(value := getattr(self, name), int | np.integer)
                and value >= bound
            ):
                raise AstrosiftError(f"{name} must be a whole number, {bound} or more.")
        if not (isinstance(self.learning_rate, Real) and self.learning_rate > 0):
            raise AstrosiftError("learning_rate must be a number above 0.")
        if self.pixels is not None and self.pixels not in range(32, 1025):
            raise AstrosiftError("pixels must be a whole number from 32 to 1024.")

    def _pool(self, X: np.ndarray, network: Any = None) -> np.ndarray:
        """Replace each image by its mean features."""
        names = X.dtype.names or ()
        if not (images := [name for name in names if _is_image(X[name])]):
            return X
        network = network or _shared_network(*self._source)
        return stack_arrays(
            [
                {name: row[name] for name in names}
                | {name: self._look(network, row[name]).mean((0, 1)) for name in images}
                for row in X
            ]
        )

    def _look(self, network: Any, image: np.ndarray) -> np.ndarray:
        """Return an image's map of features; NaN for a view that is missing."""
        if np.isnan(image).any():
            return np.full(network.output_shape[1:], np.nan, np.float32)
        pixels = self._as_input(image).astype(np.float32).tobytes()
        # A network that is being tuned may answer differently next time.
        return (_run.__wrapped__ if self.fine_tune else _run)(network, pixels)

    def _as_input(self, image: np.ndarray) -> np.ndarray:
        image, pixels = np.atleast_3d(np.nan_to_num(image)), self._source[1]
        if image.shape[2] not in (1, 3) or image.min() < -0.01 or image.max() > 1.01:
            raise AstrosiftError(
                "A backbone takes colour or grey pictures with values from 0 to 1; "
                "add the step 'colour-composite' to the view."
            )
        if image.shape[:2] != (pixels, pixels):
            image = resize(image, (pixels, pixels))
        return np.broadcast_to(image, (pixels, pixels, 3))

    def _impute(self, pooled: np.ndarray) -> np.ndarray:
        features = _join(pooled)
        return np.where(np.isnan(features), self.mean_, features).astype(np.float32)

    def _own_network(self) -> Any:
        backbone, pixels, folder = self._source
        return free_last_layers(backbone.build(pixels, folder), self.fine_tune)

    def _train(
        self,
        model: Any,
        batch: Any,
        examples: int,
        rate: float,
        epochs: int,
        checkpoint: Path | None = None,
    ) -> None:
        keras = load_keras()
        model.compile(
            keras.optimizers.RMSprop(float(rate)),
            keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        )
        run_epochs(
            model,
            batch,
            examples,
            epochs=epochs,
            batch_size=self.batch_size,
            seed=self.random_state,
            checkpoint=checkpoint,
        )


@functools.lru_cache(maxsize=4)
def _shared_network(backbone: Any, pixels: int, folder: str | None) -> Any:
    return backbone.build(pixels, folder)


@functools.lru_cache(maxsize=128)
def _run(network: Any, pixels: bytes) -> np.ndarray:
    """Run one image, which is fastest. Classifiers that share a view share the work."""
    image = np.frombuffer(pixels, np.float32).reshape(1, *network.input_shape[1:])
    return network.predict_on_batch(image)[0]


def _is_image(field: np.ndarray) -> bool:
    return field.ndim > 2


def _columns(pooled: np.ndarray) -> dict[str, slice]:
    """Return where each field's features lie once they are joined."""
    names = sorted(pooled.dtype.names or ())
    edges = np.cumsum([0, *(pooled[name][0].size for name in names)])
    return {name: slice(*edges[i : i + 2]) for i, name in enumerate(names)}


def _join(pooled: np.ndarray) -> np.ndarray:
    return np.column_stack([pooled[name] for name in sorted(pooled.dtype.names or ())])
