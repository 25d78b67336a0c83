"""scikit-learn's protocol for classifiers, without importing scikit-learn.

That import takes longer than all the rest of classifying one source.
"""

import inspect
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

import numpy as np

if TYPE_CHECKING:
    from sklearn.utils import Tags


class Estimator(ABC):
    """What ``clone``, ``cross_val_score`` and ``GridSearchCV`` ask of a classifier."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return its constructor's arguments and, if ``deep``, those of its estimators."""
        names = sorted(inspect.signature(type(self)).parameters)
        params = {name: getattr(self, name) for name in names}
        for name, value in list(params.items()) if deep else ():
            if hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{k}": v for k, v in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change some of the parameters that `get_params` names."""
        for path in sorted(params):  # so an estimator is set before its own parameters
            name, _, inner = path.partition("__")
            if name not in self.get_params(deep=False):
                raise ValueError(f"{type(self).__name__} has no parameter {name!r}.")
            if inner:
                getattr(self, name).set_params(**{inner: params[path]})
            else:
                setattr(self, name, params[path])
        return self

    @abstractmethod
    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the class of each example."""

    def score(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> float:
        """Return the share of the examples that get their right class."""
        return float(
            np.average(self.predict(X) == np.asarray(y), weights=sample_weight)
        )

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags(
            "classifier", TargetTags(required=True), classifier_tags=ClassifierTags()
        )

    def __repr__(self) -> str:
        declared = inspect.signature(type(self)).parameters
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params(deep=False).items()
            if value is not declared[name].default
        )
        return f"{type(self).__name__}({', '.join(changed)})"
