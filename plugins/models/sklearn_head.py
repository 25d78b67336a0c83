"""Any scikit-learn classifier, as a recipe's head."""

import re
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone
from sklearn.utils import all_estimators

from astrosift import AstrosiftError, Classifier

from ._common import Scaling, require_fitted

__all__ = ["SklearnHead"]

# Parts of fitted estimators that skops does not trust by itself. They are plain data.
_FITTED_PARTS = re.compile(
    r"sklearn\.(tree\._tree|_loss|calibration|metrics\._dist_metrics|neighbors\._\w+_tree"
    r"|neural_network\._stochastic_optimizers|ensemble\._hist_gradient_boosting"
    r"|gaussian_process|linear_model\._sgd_fast)[\w.]*\._?[A-Z]\w+|numpy\.dtype"
)


class SklearnHead(Classifier):
    """A scikit-learn classifier on all the named arrays, flattened and standardised.

    Missing values take the training mean. The estimator is saved with skops, so
    loading it runs no code.

    Parameters
    ----------
    estimator : str or estimator, optional
        The name of any scikit-learn classifier, or in Python the estimator itself.
    parameters : dict, optional
        Its parameters.
    random_state : int, optional
        Its seed.

    Examples
    --------
    >>> from astrosift import stack_arrays
    >>> X = stack_arrays([{"size": size} for size in (1, 2, 8, 9)])
    >>> SklearnHead("SVC").fit(X, ["star", "star", "PN", "PN"]).predict(X).tolist()
    ['star', 'star', 'PN', 'PN']
    """

    def __init__(
        self,
        estimator: str | BaseEstimator = "LogisticRegression",
        *,
        parameters: dict[str, Any] | None = None,
        random_state: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.parameters = parameters
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.scaling_ = Scaling.fit(_flatten(X))
        self.estimator_ = self._build().fit(self.scaling_(_flatten(X)), y)
        self.classes_ = self.estimator_.classes_
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        require_fitted(self)
        features = self.scaling_(_flatten(X))
        if hasattr(self.estimator_, "predict_proba"):
            return self.estimator_.predict_proba(features)
        # Margins serve as logits, which the recipe's calibration then scales.
        margins = self.estimator_.decision_function(features)
        if margins.ndim == 1:
            margins = np.column_stack([np.zeros_like(margins), margins])
        return softmax(margins, axis=1)

    def get_state(self) -> dict[str, np.ndarray]:
        import skops.io

        estimator = np.frombuffer(skops.io.dumps(self.estimator_), np.uint8)
        mean, scale = self.scaling_.mean, self.scaling_.scale
        return {"mean": mean, "scale": scale, "estimator": estimator}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        import skops.io

        saved = state["estimator"].tobytes()
        unusual = skops.io.get_untrusted_types(data=saved)
        if refused := [name for name in unusual if not _FITTED_PARTS.fullmatch(name)]:
            raise AstrosiftError(
                f"The estimator holds {refused}, which could run code."
            )
        self.estimator_ = skops.io.loads(saved, trusted=unusual)
        self.scaling_ = Scaling.of(state["mean"], state["scale"])

    @property
    def encoding(self) -> str:
        return "unchanged"

    def _build(self) -> BaseEstimator:
        estimator = self.estimator
        if isinstance(estimator, str):
            known = dict(all_estimators("classifier"))
            if estimator not in known:
                raise AstrosiftError(
                    f"scikit-learn has no classifier '{estimator}'; it has {', '.join(known)}."
                )
            estimator = known[estimator]()
        estimator = clone(estimator)
        if estimator.get_params().get("random_state", 0) is None:
            estimator.set_params(random_state=self.random_state)
        return estimator.set_params(**self.parameters or {})


def _flatten(X: np.ndarray) -> np.ndarray:
    return structured_to_unstructured(X[sorted(X.dtype.names or ())], dtype=float)
