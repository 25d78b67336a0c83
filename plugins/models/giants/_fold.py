"""The folded spectrum and the convolutional network of Hon et al. (2017)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logit

from astrosift import (
    ArrayResource,
    Classifier,
    OutOfRangeError,
    SpectrumResource,
    Step,
    load_keras,
)

from .._common import require_fitted
from ._spectrum import between, integrate, numax_and_dnu

FEATURE_MAPS = (2, 4, 8)
STACKS = 2
MAX_NORM = 2
BATCH = 128


@dataclass(frozen=True, kw_only=True)
class FoldSpectrum(Step):
    """Fold the orders around νmax on Δν, append a copy and taper the ends.

    The phase is (ν mod Δν)/Δν from zero frequency, so the radial ridge lies at ε. The
    result is the array ``fold``, of twice ``bins``, whose highest bin is 1 before the
    taper. It needs ``numax`` and ``dnu``, and a spectrum divided by its background.

    Parameters
    ----------
    orders : float, optional
        The width of the folded segment, in units of Δν.
    bins : int, optional
        The number of bins in one Δν.
    taper_power, taper_width : float, optional
        The taper is ``exp(-0.5 * (x / width) ** (2 * power))``, where ``x`` is the
        distance from the centre and ``width`` is in units of Δν.

    Examples
    --------
    >>> from astrosift import SpectrumResource
    >>> frequency = np.arange(30, 50, 0.002)
    >>> radial_modes = np.cos(np.pi * (frequency / 4 - 0.9)) ** 200
    >>> star = SpectrumResource(frequency, radial_modes, meta={"numax": 40, "dnu": 4})
    >>> fold = FoldSpectrum()(star).arrays()["fold"]
    >>> round(fold.argmax().item() / 1000, 2)
    0.9
    """

    takes = SpectrumResource
    uses: ClassVar = {"numax": "uHz", "dnu": "uHz"}

    orders: float = 4
    bins: int = 1000
    taper_power: float = 3
    taper_width: float = 0.65

    def __post_init__(self) -> None:
        sizes, taper = (self.orders, self.bins), (self.taper_power, self.taper_width)
        if min(sizes) < 1 or min(taper) <= 0:
            raise ValueError(
                "orders and bins must be 1 or more, and the taper positive."
            )

    def apply(self, resource: SpectrumResource) -> ArrayResource:
        numax, dnu = numax_and_dnu(resource)
        low, high = numax + self.orders / 2 * dnu * np.array([-1, 1])
        frequency, power = between(resource, low, high)
        orders = np.arange(np.floor(low / dnu), np.ceil(high / dnu))
        edges = dnu * (orders[:, None] + np.linspace(0, 1, self.bins + 1))
        edges = edges.clip(max(low, frequency[0]), min(high, frequency[-1]))
        widths = np.diff(edges).sum(axis=0)
        fold = integrate(frequency, power, edges).sum(axis=0) / widths
        if not fold.max() > 0:
            raise OutOfRangeError(
                "the power around νmax is zero or NaN", cause="bad_spectrum"
            )

        distance = np.abs(np.arange(-self.bins, self.bins) + 0.5) / self.bins
        taper = np.exp(-0.5 * (distance / self.taper_width) ** (2 * self.taper_power))
        image = np.tile(fold / fold.max(), 2) * taper
        return ArrayResource({"fold": image}, **resource.context)


@dataclass(kw_only=True, eq=False, repr=False)
class FoldNetwork(Classifier):
    """Two parallel stacks of three convolutions, which read the array ``fold``.

    Parameters
    ----------
    dropout : sequence of three floats, optional
        The rate after each pooling. The default is the paper's.
    hidden : int, optional
        The size of the fully connected layer.
    epochs : int, optional
        Passes through the training examples. The default is the paper's.
    learning_rate : float, optional
        Adam's first step size, which then falls to zero along a cosine.
    random_state : int, optional
        The same seed gives the same network.

    Examples
    --------
    The recipe ``hon2017`` has the paper's network, and one with less dropout:

    >>> from astrosift import Recipe
    >>> recipe = Recipe.read("hon2017")
    >>> [list(recipe.build_classifier(view).dropout) for view in ("paper", "light")]
    [[0.6, 0.6, 0.6], [0, 0, 0.6]]
    """

    rows_per_batch: ClassVar[int] = 32

    dropout: tuple[float, float, float] = (0.6, 0.6, 0.6)
    hidden: int = 128
    epochs: int = 200
    learning_rate: float = 0.003
    random_state: int = 0

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        keras = load_keras()
        keras.utils.set_random_seed(self.random_state)
        self.classes_, truth = np.unique(y, return_inverse=True)
        folds = X["fold"]
        self.network_ = self._build(folds.shape[1])

        # Batches of one size are compiled once.
        batch = min(BATCH, len(X))
        batches = len(X) // batch
        schedule = keras.optimizers.schedules.CosineDecay(
            self.learning_rate, self.epochs * batches
        )
        self.network_.compile(
            keras.optimizers.Adam(schedule),
            "sparse_categorical_crossentropy",
            jit_compile=True,
        )
        rng = np.random.default_rng(self.random_state)
        for _ in range(self.epochs):
            for rows in rng.choice(len(X), (batches, batch), replace=False):
                self.network_.train_on_batch(folds[rows], truth[rows])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        require_fitted(self)
        return self.network_.predict_on_batch(X["fold"]).astype(float)

    def explain(self, X: np.ndarray) -> dict[str, np.ndarray]:
        return {"fold": occlusion_map(self, X, "fold", axis=0, parts=40)}

    def get_state(self) -> dict[str, np.ndarray]:
        weights = self.network_.get_weights()
        state = {f"weight{index}": array for index, array in enumerate(weights)}
        return state | {"bins": np.array(self.network_.input_shape[1])}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.network_ = self._build(int(state["bins"]))
        count = len(self.network_.weights)
        self.network_.set_weights([state[f"weight{index}"] for index in range(count)])

    def _build(self, bins: int) -> Any:
        from ._layers import ConvolveAndPool

        keras = load_keras()
        layers, constraints = keras.layers, keras.constraints
        fold = keras.Input((bins,))
        stacks = []
        for _ in range(STACKS):
            x = layers.Reshape((bins, 1))(fold)
            for maps, rate in zip(FEATURE_MAPS, self.dropout, strict=True):
                x = ConvolveAndPool(maps, constraints.MaxNorm(MAX_NORM, axis=[0, 1]))(x)
                x = layers.Dropout(rate)(x)
            stacks.append(layers.Flatten()(x))
        hidden = layers.Dense(
            self.hidden, "relu", kernel_constraint=constraints.MaxNorm(MAX_NORM)
        )(layers.Concatenate()(stacks))
        return keras.Model(fold, layers.Dense(len(self.classes_), "softmax")(hidden))


def occlusion_map(
    classifier: Classifier, X: np.ndarray, field: str, *, axis: int, parts: int
) -> np.ndarray:
    """Return the log-odds that each example's class loses without each part of a field.

    The field is divided into ``parts`` along ``axis``, and each part in turn is replaced
    by the median along that axis. The result has shape (examples, parts).
    """
    losses = []
    for example in X:
        variants = np.repeat(example[None], parts + 1)
        values = np.moveaxis(variants[field], axis + 1, 1)
        flat = np.median(values[0], axis=0)
        for row, part in enumerate(np.array_split(np.arange(values.shape[1]), parts)):
            values[row + 1, part] = flat
        probabilities = classifier.predict_proba(variants)
        # The other classes' share keeps its precision when the answer is near certain.
        doubt = np.delete(probabilities, probabilities[0].argmax(), axis=1).sum(axis=1)
        odds = logit(doubt.clip(1e-30, 1 - 1e-6))
        losses.append(np.maximum(odds[1:] - odds[0], 0))
    return np.array(losses)
