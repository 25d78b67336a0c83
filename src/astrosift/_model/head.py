"""A fitted classifier, with what it needs to answer for any batch of sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from .._running.pipeline import Outcome
from .._stages.classifier import Classifier, stack_arrays
from .calibration import Calibration

Shapes = dict[str, tuple[int, ...]]


def gather(outcome: Outcome, name: str, inputs: Sequence[str]) -> dict[str, np.ndarray]:
    """Return the named arrays for one classifier: its view's, or its inputs'."""
    if not inputs:
        return outcome.arrays.get(name, {})
    return {
        f"{view}.{key}": array
        for view in inputs
        for key, array in outcome.arrays.get(view, {}).items()
    }


def misfit(example: Mapping[str, np.ndarray], shapes: Shapes) -> str:
    """Return why an example does not have the expected shapes, or ``""`` if it does."""
    for key, array in example.items():
        if np.shape(array) != shapes.get(key):
            return (
                f"'{key}' has shape {np.shape(array)} where the classifier takes "
                f"{shapes.get(key, 'no such array')}"
            )
    return ""


def judge(
    classifier: Classifier, X: np.ndarray, classes: Sequence[str]
) -> tuple[np.ndarray, list[str]]:
    """Return probabilities of ``classes``, and reasons for the rows that are NaN."""
    probabilities = np.zeros((len(X), len(classes)))
    known = [classes.index(name) for name in classifier.classes_]
    probabilities[:, known] = classifier.predict_proba(X)
    reasons = [
        reason or ("" if np.isfinite(row).all() else "the classifier gives no answer")
        for reason, row in zip(classifier.screen(X), probabilities, strict=True)
    ]
    probabilities[np.array(list(map(bool, reasons)), bool)] = np.nan
    return probabilities, reasons


def restore(
    classifier: Classifier, classes: Sequence[str], state: Mapping[str, np.ndarray]
) -> Classifier:
    """Give an unfitted classifier what it had learned."""
    classifier.classes_ = np.array(classes)
    classifier.set_state(state)
    return classifier


@dataclass
class Head:
    """The fitted classifier of one view or extra output."""

    classifier: Classifier
    classes: list[str]
    shapes: Shapes
    calibration: Calibration = field(default_factory=Calibration)

    def predict(
        self, examples: Sequence[Mapping[str, np.ndarray]]
    ) -> list[np.ndarray | str]:
        """Return each example's calibrated probabilities, or why there are none."""
        size = self.classifier.rows_per_batch
        answers: list[np.ndarray | str] = []
        for start in range(0, len(examples), size):
            batch = list(examples[start : start + size])
            X = stack_arrays(batch + batch[:1] * (size - len(batch)), self.shapes)
            raw, reasons = judge(
                self.classifier, self.classifier.encode(X), self.classes
            )
            calibrated = self.calibration(raw)
            answers += [reasons[row] or calibrated[row] for row in range(len(batch))]
        return answers

    # A live network does not travel to a cluster's workers, but its weights do.
    def __getstate__(self) -> dict[str, Any]:
        fitted = self.classifier
        return vars(self) | {
            "classifier": (clone(fitted), fitted.classes_, fitted.get_state())
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, classifier=restore(*state["classifier"]))
