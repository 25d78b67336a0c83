"""Any scikit-learn classifier, as a recipe's head."""

import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone
from sklearn.utils import all_estimators

from astrosift import AstrosiftError, Classifier

from ._common import Scaling, for_each_class, require_fitted, side_by_side

__all__ = ["SklearnHead"]

# Parts of fitted estimators that skops does not trust by itself. They are plain data.
_FITTED_PARTS = re.compile(
    r"sklearn\.(tree\._tree|_loss|calibration|metrics\._dist_metrics|neighbors\._\w+_tree"
    r"|neural_network\._stochastic_optimizers|ensemble\._hist_gradient_boosting"
    r"|gaussian_process|linear_model\._sgd_fast)[\w.]*\._?[A-Z]\w+|numpy\.dtype"
)


@dataclass(eq=False, repr=False)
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

    estimator: str | BaseEstimator = "LogisticRegression"
    _: KW_ONLY
    parameters: dict[str, Any] | None = None
    random_state: int | None = None

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        columns = side_by_side(X).astype(float)
        self.scaling_ = Scaling.fit(columns)
        self.estimator_ = self._build().fit(self.scaling_(columns), y)
        self.classes_ = self.estimator_.classes_
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        require_fitted(self)
        features = self.scaling_(side_by_side(X).astype(float))
        if hasattr(self.estimator_, "predict_proba"):
            return self.estimator_.predict_proba(features)
        # Margins serve as logits, which the recipe's calibration then scales.
        margins = self.estimator_.decision_function(features).reshape(len(X), -1)
        return softmax(for_each_class(margins), axis=1)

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
