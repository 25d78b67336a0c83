"""Fitting one classifier on each fold, and calibrating on what it did not see."""

import hashlib
import inspect
import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._model.calibration import PlattScaling, with_prior
from .._model.head import Head, answer, restore
from .._recipe.recipe import Recipe
from .._running.journal import Journal, digest
from .._stages.classifier import Classifier
from .examples import Examples
from .splits import Splits


@dataclass
class Fitter:
    """Fits a recipe's classifiers. A fit that the journal has is not repeated."""

    recipe: Recipe
    splits: Splits
    groups: np.ndarray
    journal: Journal
    code: str
    bar: Any

    def fit_head(self, name: str, examples: Examples) -> tuple[Head, np.ndarray]:
        """Return a calibrated head, and calibrated answers for held-out sources.

        The answers have shape (repeats, sources, classes), and are NaN where there is
        none. No source's answer depends on its own label, even by calibration.
        """
        classes = self.recipe.target_of(name).classes
        data = hashlib.sha256(
            np.ascontiguousarray(examples.X).view(np.uint8).data
        ).hexdigest()
        raw = np.full((*self.splits.parts.shape, len(classes)), np.nan)
        for repeat, answers in enumerate(raw):
            for learning, judged in self.splits.folds(repeat):
                classifier = self._fit(name, examples, learning, data)
                rows = np.flatnonzero(judged[examples.source] & ~examples.is_copy)
                if rows.size:
                    answers[examples.source[rows]] = answer(
                        classifier, examples.X[rows], classes
                    )[0]
        if not self.splits.is_holdout:
            classifier = self._fit(name, examples, self.splits.fitted, data)
        calibration, shares, truth = (
            PlattScaling(),
            [1] * len(classes),
            self.truth_of(examples),
        )
        if not classifier.answers_at_even_odds:
            answered = (
                self.splits.calibrating & np.isfinite(raw[0, :, 0]) & (truth >= 0)
            )
            shares = (
                np.bincount(truth[answered], minlength=len(classes)).clip(1).tolist()
            )
            calibration, raw = self.calibrate(raw, truth)
        if self.recipe.build_vote().at_even_odds and name in self.recipe.views:
            raw = with_prior(raw, shares, 0.5)
        return Head(classifier, classes, examples.shapes, calibration, shares), raw

    def truth_of(self, examples: Examples) -> np.ndarray:
        """Return each source's class for one classifier; -1 if it has none."""
        truth = np.full(len(self.groups), -1)
        truth[examples.source[~examples.is_copy]] = examples.truth[~examples.is_copy]
        return truth

    def calibrate(
        self, raw: np.ndarray, truth: np.ndarray
    ) -> tuple[PlattScaling, np.ndarray]:
        """Return the final calibration, and each answer calibrated without its fold."""

        def fit(answers: np.ndarray, sources: np.ndarray) -> PlattScaling:
            rows = sources & (truth >= 0)
            pooled = answers[:, rows].reshape(-1, raw.shape[-1])
            labels = np.tile(truth[rows], len(answers))
            return PlattScaling.fit(pooled, labels, self.recipe.training.calibration)

        calibrated = raw.copy()
        for repeat in range(len(raw)):
            for calibrating, scored in self.splits.tests(repeat):
                calibration = fit(raw[[repeat]], calibrating)
                calibrated[repeat, scored] = calibration(raw[repeat, scored])
                if self.splits.is_holdout:
                    calibrated[repeat, calibrating] = calibration(
                        raw[repeat, calibrating]
                    )
        return fit(raw, self.splits.calibrating), calibrated

    def _fit(
        self, name: str, examples: Examples, sources: np.ndarray, data: str
    ) -> Classifier:
        rows = np.flatnonzero(sources[examples.source] & (examples.truth >= 0))
        labels = np.array(self.recipe.target_of(name).classes)[examples.truth[rows]]
        classifier = self.recipe.build_classifier(name)
        groups = self.groups[examples.source[rows]]
        settings = self.recipe.heads[name].classifier, self.recipe.training.seed
        key = digest(
            self.code, settings, data, rows.tolist(), labels.tolist(), groups.tolist()
        )

        if key not in self.journal:
            checkpoint = self.journal.folder / "checkpoints" / key[:16]
            checkpoint.mkdir(parents=True, exist_ok=True)
            accepted = inspect.signature(classifier.fit).parameters
            extras = {"groups": groups, "checkpoint": checkpoint}
            classifier.fit(
                examples.X if len(rows) == len(examples.X) else examples.X[rows],
                labels,
                **{
                    keyword: value
                    for keyword, value in extras.items()
                    if keyword in accepted
                },
            )
            content = io.BytesIO()
            np.savez(
                content,
                classifier.classes_,
                allow_pickle=False,
                **classifier.get_state(),
            )
            self.journal.update({key: content.getvalue()})

        # Always go by what was saved, so that the figures are those of a loaded model.
        state = dict(np.load(io.BytesIO(self.journal[key])))
        self.bar.update()
        return restore(self.recipe.build_classifier(name), state.pop("arr_0"), state)
