"""The interface of model families."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from .._base.exceptions import AstrosiftError, SourceError

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from sklearn.utils import Tags


class Classifier(ABC):
    """A scikit-learn classifier of named arrays, which saves without pickle.

    ``X`` is a structured array with a row for each example and a field for each named
    array, so ``X["image"]`` has shape (n, height, width, bands); see `stack_arrays`.
    A classifier of several views gets fields such as ``"infrared.image"``, which are NaN
    where a source lacks that view.

    As in scikit-learn, the constructor only stores its arguments, and what is learned
    ends in an underscore. A ``random_state`` parameter receives the training seed.

    Examples
    --------
    :doc:`/plugins` shows how to write one. This one comes with astrosift:

    >>> from astrosift.plugins.models.sklearn_head import SklearnHead
    >>> X = stack_arrays([{"size": size} for size in (1, 2, 8, 9)])
    >>> classifier = SklearnHead().fit(X, np.array(["small", "small", "large", "large"]))
    >>> print(classifier.predict(stack_arrays([{"size": 7}])))
    ['large']
    """

    classes_: np.ndarray

    rows_per_batch: ClassVar[int] = 16
    """Rows predicted at once. Short batches are padded, so that rounding never depends
    on how a run was divided; a network that is costly for each row should set 1."""

    answers_at_even_odds: ClassVar[bool] = False
    """Set it if `predict_proba` is calibrated already, for equally common classes."""

    adjustable: ClassVar[tuple[str, ...]] = ()
    """Parameters on which `fit` does not depend, so that a trained model may change them."""

    @abstractmethod
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Learn from examples and their labels, and set ``classes_``.

        Training passes two more keywords to a ``fit`` that names them: ``groups``,
        equal for examples of one object, and ``checkpoint``, a folder (or `None`) in
        which to leave progress and from which to resume. If ``fit`` finds nothing to
        learn from and raises `NoDataError`, the model goes without it, and says why.

        Parameters
        ----------
        X : `numpy.ndarray`
            One row for each example, with named fields, as `stack_arrays` gives.
        y : `numpy.ndarray`
            The class of each example.
        """

    @abstractmethod
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return probabilities, shape (n, classes), in the order of ``classes_``.

        A row's result must not depend on the other rows.
        """

    @abstractmethod
    def get_state(self) -> dict[str, np.ndarray]:
        """Return what `fit` learned, apart from ``classes_``, as numeric arrays."""

    @abstractmethod
    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        """Restore what `get_state` returned. ``classes_`` is already set."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the likeliest class of each example."""
        likeliest = self.predict_proba(X).argmax(axis=1)  # which says if it is unfitted
        return self.classes_[likeliest]

    def encode(self, X: np.ndarray) -> np.ndarray:
        """Do the costly work that needs no training, such as a frozen backbone's.

        Each example is encoded once, however many folds and epochs use it. The result
        is a structured array that `fit`, `predict_proba` and `screen` must accept in
        place of ``X``. Classifiers with equal `encoding` share it.
        """
        return X

    @property
    def encoding(self) -> str:
        """Text that is equal for classifiers whose `encode` gives the same result."""
        return repr((type(self).__qualname__, self.get_params()))

    @property
    def description(self) -> str:
        """What it is built on, as a phrase for the model's card. By default, nothing."""
        return ""

    def screen(self, X: np.ndarray) -> Sequence[str | SourceError]:
        """Return, for each example, why it cannot be judged, or ``""`` if it can.

        An error in place of the text sets the row's ``status`` and ``cause`` too.
        """
        return [""] * len(X)

    def predict_and_screen(
        self, X: np.ndarray
    ) -> tuple[np.ndarray, Sequence[str | SourceError]]:
        """Return `predict_proba` and `screen`. Override it if they share costly work."""
        return self.predict_proba(X), self.screen(X)

    def explain(self, X: np.ndarray) -> dict[str, np.ndarray]:
        """Return maps of what led to each example's class, by field of ``X``.

        A map is non-negative, with shape (n, height, width) for images and (n, bins)
        for one-dimensional input, at any resolution. Reports lay an image's map over the
        last `ImageResource` of its view, top row first. The default is to give none.
        """
        return {}

    def draw(self, figure: "Figure", X: np.ndarray) -> None:  # noqa: B027
        """Draw where one example lies among those that it learned from, for reports.

        The default leaves the figure empty.
        """

    # The rest is what clone, cross_val_score and GridSearchCV ask of a classifier. To
    # inherit it would import scikit-learn, which takes longer than classifying a source.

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

    def score(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> float:
        """Return the share of the examples that get their right class."""
        is_right = self.predict(X) == np.asarray(y)
        return float(np.average(is_right, weights=sample_weight))

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        target = TargetTags(required=True)
        return Tags("classifier", target, classifier_tags=ClassifierTags())

    def __repr__(self) -> str:
        declared = inspect.signature(type(self)).parameters
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params(deep=False).items()
            if value is not declared[name].default
        )
        return f"{type(self).__name__}({', '.join(changed)})"


def stack_arrays(
    examples: Sequence[Mapping[str, Any]],
    shapes: Mapping[str, tuple[int, ...]] | None = None,
) -> np.ndarray:
    """Stack named arrays into the structured array that a `Classifier` takes.

    Parameters
    ----------
    examples : sequence of dict
        The result of `Resource.arrays` for each example. An array that an example
        lacks is filled with NaN.
    shapes : dict, optional
        The name and shape of each field; by default, those that the examples have.

    Examples
    --------
    >>> X = stack_arrays([{"fold": [0, 1, 0], "dnu": 4.1}, {"fold": [1, 0, 0], "dnu": 9}])
    >>> X["fold"].shape, X["dnu"].shape
    ((2, 3), (2,))
    """
    if shapes is None:
        shapes = {key: np.shape(item) for one in examples for key, item in one.items()}
    dtype = [(key, np.float32, shapes[key]) for key in shapes]
    stacked = np.full(len(examples), np.nan, dtype)
    for key in {key for example in examples for key in example}:
        rows = [row for row, example in enumerate(examples) if key in example]
        items = [examples[row][key] for row in rows]
        if odd := {np.asarray(item).shape for item in items} - {shapes[key]}:
            raise ValueError(
                f"'{key}' has shape {odd.pop()} for one source and "
                f"{shapes[key]} for another; end the view with a step that fixes it."
            )
        stacked[key][rows] = items
    return stacked


def find_field(X: np.ndarray, name: str) -> str:
    """Return the field that holds an array, with its view's name if it has one in front.

    Parameters
    ----------
    X : structured array
        What a `Classifier` is given.
    name : str
        The array's name in `Resource.arrays`.

    Examples
    --------
    >>> find_field(stack_arrays([{"infrared.image": [0, 1]}]), "image")
    'infrared.image'
    """
    for field in X.dtype.names or ():
        if field.rpartition(".")[2] == name:
            return field
    raise AstrosiftError(
        f"The classifier needs an array '{name}'; end its view with the step that makes it."
    )
