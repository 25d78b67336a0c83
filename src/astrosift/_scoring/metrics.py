"""Scores of probabilities against true classes, with bootstrap intervals."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

RESAMPLES = 1000
RELIABILITY_BINS = 10
MODEL = "model"


@dataclass
class Predictions:
    """Answers for objects of known class. Classes are indices; NaN is no answer."""

    classes: Sequence[str]
    truth: np.ndarray
    probabilities: np.ndarray
    groups: np.ndarray
    winner: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> "Predictions":
        winner = None if self.winner is None else self.winner[rows]
        return Predictions(
            self.classes,
            self.truth[rows],
            self.probabilities[rows],
            self.groups[rows],
            winner,
        )

    @property
    def answered(self) -> np.ndarray:
        """Which objects have an answer."""
        return np.isfinite(self.probabilities).all(axis=1)

    @property
    def predicted(self) -> np.ndarray:
        """The class given to each object."""
        return self.probabilities.argmax(axis=1) if self.winner is None else self.winner

    def against_the_rest(self, index: int) -> "Predictions":
        """Return the two-class question of whether each object is of one class."""
        p = self.probabilities[:, index]
        return Predictions(
            ["rest", self.classes[index]],
            (self.truth == index).astype(int),
            np.column_stack([1 - p, p]),
            self.groups,
            (self.predicted == index).astype(int),
        )


def score_scopes(
    main: Predictions, parts: Mapping[str, Predictions], tied: np.ndarray | None
) -> list[dict[str, Any]]:
    """Score a model's answers, then each of its parts, as rows of a table."""
    scopes = {MODEL: main}
    if tied is not None:
        scopes["without ties"] = main[~tied]
    if len(main.classes) > 2:
        for index, name in enumerate(main.classes):
            scopes[f"{name} against the rest"] = main.against_the_rest(index)
    return [
        {"scope": scope, **row}
        for scope, predictions in {**scopes, **parts}.items()
        for row in score(predictions)
    ]


def score(predictions: Predictions) -> list[dict[str, Any]]:
    """Return each metric with its 95% interval, from resampling whole groups."""
    answered = predictions.answered
    if not answered.any():
        return []
    _, group_of = np.unique(predictions.groups, return_inverse=True)
    groups = group_of.max() + 1
    scorable = predictions[answered]
    rng = np.random.default_rng(0)

    def measure(draws: np.ndarray) -> dict[str, np.ndarray]:
        weights = draws[:, group_of].astype(float)
        share = {"answered": weights @ answered / weights.sum(axis=1)}
        return weighted_metrics(scorable, weights[:, answered]) | share

    values = measure(np.ones((1, groups)))
    resampled = [
        measure(rng.multinomial(groups, np.full(groups, 1 / groups), size=50))
        for _ in range(RESAMPLES // 50)
    ]
    rows = []
    for name, (value,) in values.items():
        if np.isfinite(value):
            spread = np.concatenate([batch[name] for batch in resampled])
            low, high = np.nanpercentile(spread, [2.5, 97.5])
            # Resampling adds to the calibration error, and can leave it below them all.
            low, high = min(low, value), max(high, value)
            numbers = {"value": float(value), "low": float(low), "high": float(high)}
            rows.append({"metric": name, **numbers, "n": int(answered.sum())})
    return rows


def weighted_metrics(
    predictions: Predictions, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """Return every metric for each row of weights, shape (resamples, n).

    These are scikit-learn's definitions, in a form that scores all the resamples at
    once. Of two classes they refer to the last; of more, they are means over classes.
    """
    p, count = predictions.probabilities, len(predictions.classes)
    is_true, is_given = (
        np.eye(count)[predictions.truth],
        np.eye(count)[predictions.predicted],
    )
    is_right = predictions.truth == predictions.predicted
    sought = (
        [1]
        if count == 2
        else np.flatnonzero(is_true.any(axis=0) | is_given.any(axis=0))
    )
    total = weights.sum(axis=1)
    true, given, hits = (
        weights @ is_true,
        weights @ is_given,
        weights @ (is_true * is_given),
    )

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        spread = (total**2 - (true**2).sum(axis=1)) * (
            total**2 - (given**2).sum(axis=1)
        )
        agreement = hits.sum(axis=1) * total - (true * given).sum(axis=1)
        has_classes = (true > 0).sum(axis=1) > 1
        ranking = [
            _ranking(p[:, index], is_true[:, index], weights) for index in sought
        ]
        auc, average_precision = np.nanmean(ranking, axis=0)
        squared_error = ((p - is_true) ** 2).sum(axis=1) / (2 if count == 2 else 1)
        confidence, outcome = (
            (p[:, 1], is_true[:, 1]) if count == 2 else (p.max(1), is_right)
        )
        bins = np.minimum(
            (confidence * RELIABILITY_BINS).astype(int), RELIABILITY_BINS - 1
        )
        excess = np.eye(RELIABILITY_BINS)[bins] * (confidence - outcome)[:, None]
        surprise = -np.log(np.clip((p * is_true).sum(axis=1), 1e-15, 1))
        return {
            "accuracy": weights @ is_right / total,
            "precision": np.nan_to_num(hits / given)[:, sought].mean(axis=1),
            "recall": np.nanmean((hits / true)[:, sought], axis=1),
            "f1": np.nanmean((2 * hits / (true + given))[:, sought], axis=1),
            "mcc": np.where(
                has_classes, np.nan_to_num(agreement / np.sqrt(spread)), np.nan
            ),
            "auc": auc,
            "average_precision": average_precision,
            "log_loss": weights @ surprise / total,
            "brier": weights @ squared_error / total,
            "calibration_error": np.abs(weights @ excess).sum(axis=1) / total,
        }


def _ranking(p: np.ndarray, is_sought: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the areas under the ROC and the precision-recall curves."""
    order = np.argsort(-p)
    _, thresholds = np.unique(-p[order], return_index=True)
    positives = np.add.reduceat((weights * is_sought)[:, order], thresholds, axis=1)
    negatives = np.add.reduceat(
        (weights * (1 - is_sought))[:, order], thresholds, axis=1
    )
    found, false = positives.cumsum(axis=1), negatives.cumsum(axis=1)
    auc = (negatives * (found - positives / 2)).sum(axis=1) / (
        found[:, -1] * false[:, -1]
    )
    precision = np.nan_to_num(found / (found + false))
    return np.array([auc, (positives * precision).sum(axis=1) / found[:, -1]])


def format_metrics(rows: Iterable[Mapping[str, Any]]) -> str:
    """Lay out the model's metrics with their intervals, then those of its parts."""
    scopes: dict[str, dict[str, Any]] = {}
    for row in rows:
        scopes.setdefault(row["scope"], {})[row["metric"]] = row
    if MODEL not in scopes:
        return "  no object of known class was answered"
    main = scopes[MODEL]
    lines = [f"{main['accuracy']['n']} answered objects; 95% bootstrap intervals"]
    lines += [
        f"{name:<18} {row['value']:.4f}  ({row['low']:.4f} to {row['high']:.4f})"
        for name, row in main.items()
    ]
    if len(scopes) > 1:
        shown = ["accuracy", "precision", "recall", "f1", "mcc", "auc"]
        width = max(map(len, scopes))
        lines += [
            "",
            f"{'':<{width}} {'n':>6}" + "".join(f"{name:>10}" for name in shown),
        ]
        for scope, found in scopes.items():
            cells = (
                f"{found[name]['value']:.3f}" if name in found else "" for name in shown
            )
            start = f"{scope:<{width}} {found['accuracy']['n']:>6}"
            lines.append(start + "".join(f"{cell:>10}" for cell in cells))
    return "\n".join(f"  {line}".rstrip() for line in lines)
