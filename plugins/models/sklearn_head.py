"""Any scikit-learn classifier, as a recipe's head."""

import io
import re
import zipfile
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone
from sklearn.utils import all_estimators
from sklearn.utils.validation import check_is_fitted

from astrosift import AstrosiftError, Classifier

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
        features = np.ma.masked_invalid(_flatten(X))
        self.mean_ = features.mean(axis=0).filled(0)
        spread = features.std(axis=0).filled(0)
        self.scale_ = np.where(spread > 0, spread, 1)
        self.estimator_ = self._build().fit(self._standardise(X), y)
        self.classes_ = self.estimator_.classes_
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        features = self._standardise(X)
        if hasattr(self.estimator_, "predict_proba"):
            return self.estimator_.predict_proba(features)
        # Margins serve as logits, which the recipe's calibration then scales.
        margins = self.estimator_.decision_function(features)
        if margins.ndim == 1:
            margins = np.column_stack([np.zeros_like(margins), margins])
        return softmax(margins, axis=1)

    def get_state(self) -> dict[str, np.ndarray]:
        import skops.io

        saved = _renumbered(skops.io.dumps(self.estimator_))
        estimator = np.frombuffer(saved, np.uint8)
        return {"mean": self.mean_, "scale": self.scale_, "estimator": estimator}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        import skops.io

        saved = state["estimator"].tobytes()
        unusual = skops.io.get_untrusted_types(data=saved)
        if refused := [name for name in unusual if not _FITTED_PARTS.fullmatch(name)]:
            raise AstrosiftError(
                f"The estimator holds {refused}, which could run code."
            )
        self.estimator_ = skops.io.loads(saved, trusted=unusual)
        self.mean_, self.scale_ = state["mean"], state["scale"]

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

    def _standardise(self, X: np.ndarray) -> np.ndarray:
        return np.nan_to_num(
            (_flatten(X) - self.mean_) / self.scale_, posinf=0, neginf=0
        )


def _flatten(X: np.ndarray) -> np.ndarray:
    return structured_to_unstructured(X[sorted(X.dtype.names or ())], dtype=float)


def _renumbered(saved: bytes) -> bytes:
    """Replace the memory addresses in a skops file, so that equal fits are equal files."""
    numbers: dict[str, int] = {}

    def renumber(text: str) -> str:
        return re.sub(
            r'(?<="__id__": )\d+|[\da-f-]+(?=\.(npy|npz|bin)\b)',
            lambda match: str(numbers.setdefault(match[0], len(numbers) + 1)),
            text,
        )

    content = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(saved)) as old,
        zipfile.ZipFile(content, "w") as new,
    ):
        schema = renumber(old.read("schema.json").decode()).encode()
        for name in old.namelist():
            member = schema if name == "schema.json" else old.read(name)
            member = _zero_padded(member) if name.endswith(".npy") else member
            new.writestr(zipfile.ZipInfo(renumber(name)), member)
    return content.getvalue()


def _zero_padded(saved: bytes) -> bytes:
    """Clear the bytes between the fields of a tree's nodes, which hold stray memory."""
    array = np.load(io.BytesIO(saved))
    if not array.dtype.names:
        return saved
    clean = np.zeros(array.shape, array.dtype)
    for name in array.dtype.names:
        clean[name] = array[name]
    np.save(content := io.BytesIO(), clean)
    return content.getvalue()
