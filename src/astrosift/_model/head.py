"""A fitted classifier, with what it needs to answer for any batch of sources."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._base.exceptions import AstrosiftError, SourceError
from .._recipe.recipe import Recipe
from .._running.outcome import Stop
from .._stages.classifier import Classifier, stack_arrays
from .calibration import PlattScaling, with_prior

Shapes = dict[str, tuple[int, ...]]


def answer(
    classifier: Classifier, X: np.ndarray, classes: Sequence[str]
) -> tuple[np.ndarray, list[Stop | None]]:
    """Return probabilities of ``classes``, and the reasons for the rows that are NaN."""
    probabilities = np.zeros((len(X), len(classes)))
    known = [classes.index(name) for name in classifier.classes_]
    probabilities[:, known], screened = classifier.predict_and_screen(X)
    stops = list(map(_refusal, screened, np.isfinite(probabilities.sum(axis=1))))
    probabilities[np.array(list(map(bool, stops)), bool)] = np.nan
    return probabilities, stops


def _refusal(screened: str | SourceError, is_finite: bool) -> Stop | None:
    if isinstance(screened, SourceError):
        return Stop.of(screened)
    if screened or not is_finite:
        reason = screened or "the classifier gives no answer"
        return Stop("out_of_range", "undecided", reason)
    return None


def restore(
    classifier: Classifier, classes: Sequence[str], state: Mapping[str, np.ndarray]
) -> Classifier:
    """Give an unfitted classifier what it had learned."""
    classifier.classes_ = np.array(classes)
    classifier.set_state(state)
    return classifier


@dataclass(frozen=True)
class Head:
    """The fitted classifier of one view or extra output.

    ``shares`` holds the number of each class that its calibrated answers assume.
    """

    classifier: Classifier
    classes: list[str]
    shapes: Shapes
    calibration: PlattScaling
    shares: list[int]

    @classmethod
    def load(
        cls,
        recipe: Recipe,
        name: str,
        saved: Mapping[str, Any],
        arrays: Mapping[str, np.ndarray],
    ) -> Self:
        """Return the head that a model file's `manifest` and arrays describe."""
        state = {
            key.removeprefix(f"{name}/"): array
            for key, array in arrays.items()
            if key.startswith(f"{name}/")
        }
        return cls(
            restore(recipe.build_classifier(name), saved["fitted_classes"], state),
            recipe.target_of(name).classes,
            {key: tuple(shape) for key, shape in saved["shapes"].items()},
            PlattScaling(**saved["calibration"]),
            saved["shares"],
        )

    @property
    def manifest(self) -> dict[str, Any]:
        """What a model file says of it, beside its arrays."""
        return {
            "fitted_classes": self.classifier.classes_.tolist(),
            "shapes": self.shapes,
            "calibration": vars(self.calibration),
            "shares": self.shares,
        }

    @functools.cached_property
    def learned_views(self) -> set[str]:
        """Those of its inputs that it saw in training."""
        return {key.split(".")[0] for key in self.shapes}

    def adjusted(self, classifier: Classifier) -> Self:
        """Return the head with what it learned in a classifier of other settings."""
        fitted = self.classifier
        restore(classifier, fitted.classes_.tolist(), fitted.get_state())
        return dataclasses.replace(self, classifier=classifier)

    def misfit(self, example: Mapping[str, np.ndarray]) -> Stop | None:
        """Return why an example does not have the expected shapes, or `None`."""
        for key, array in example.items():
            if np.asarray(array).shape != self.shapes.get(key):
                reason = (
                    f"'{key}' has shape {np.shape(array)} where the classifier takes "
                    f"{self.shapes.get(key, 'no such array')}"
                )
                return Stop("failed", "wrong_shape", reason)
        return None

    def predict(
        self,
        examples: Sequence[Mapping[str, np.ndarray]],
        *,
        at_even_odds: bool = False,
    ) -> list[np.ndarray | Stop]:
        """Return each example's calibrated probabilities, or why there are none."""
        size = self.classifier.rows_per_batch
        answers: list[np.ndarray | Stop] = []
        for start in range(0, len(examples), size):
            batch = list(examples[start : start + size])
            X = stack_arrays(batch, self.shapes)
            X = np.concatenate([X, X[:1].repeat(size - len(batch))])
            try:
                encoded = self.classifier.encode(X)
                raw, stops = answer(self.classifier, encoded, self.classes)
            except KeyError as error:  # older files do not list their arrays
                raise AstrosiftError(
                    f"The model seems to be damaged: its classifier lacks {error}."
                ) from error
            calibrated = self.calibration(raw)
            if at_even_odds:
                calibrated = with_prior(calibrated, self.shares, 0.5)
            answers += [stops[row] or calibrated[row] for row in range(len(batch))]
        return answers

    # A live network does not travel to a cluster's workers, but its weights do.
    def __getstate__(self) -> dict[str, Any]:
        from sklearn.base import clone

        fitted = self.classifier
        return vars(self) | {
            "classifier": (clone(fitted), fitted.classes_, fitted.get_state())
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, classifier=restore(*state["classifier"]))
