"""The convolutional network of Hon et al. (2017)."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from astrosift import Classifier, load_keras

from ._occlusion import occlusion_map

FEATURE_MAPS = (2, 4, 8)
STACKS = 2
MAX_NORM = 2
BATCH = 128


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

    def __init__(
        self,
        *,
        dropout: tuple[float, float, float] = (0.6, 0.6, 0.6),
        hidden: int = 128,
        epochs: int = 200,
        learning_rate: float = 0.003,
        random_state: int = 0,
    ) -> None:
        self.dropout = dropout
        self.hidden = hidden
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.random_state = random_state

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
        check_is_fitted(self)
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
