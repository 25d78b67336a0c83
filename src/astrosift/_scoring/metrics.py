"""Scores of probabilities against true classes, with intervals."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

RESAMPLES = 1000
BATCH = 100
RELIABILITY_BINS = 10
MODEL = "model"


class Predictions:
    """Answers for objects of known class. Classes are indices; NaN is no answer.

    Each object is ``predicted`` to be of the ``winner``, or else of its likeliest class.
    """

    def __init__(
        self,
        classes: Sequence[str],
        truth: np.ndarray,
        probabilities: np.ndarray,
        groups: np.ndarray,
        winner: np.ndarray | None = None,
    ) -> None:
        self.classes, self.truth, self.groups = classes, truth, groups
        self.probabilities = probabilities
        self.predicted = probabilities.argmax(axis=1) if winner is None else winner
        self.answered = np.isfinite(probabilities).all(axis=1)

    def __getitem__(self, rows: np.ndarray) -> "Predictions":
        columns = self.truth, self.probabilities, self.groups, self.predicted
        return Predictions(self.classes, *(column[rows] for column in columns))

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
    """Return each metric with its 95% interval, from reweighting whole groups at random.

    No reweighting of a perfect sample finds an error. So each end of an interval also
    allows for one more object, of any class, that was judged confidently: wrongly for
    one end and rightly for the other. For a share, that gives Clopper and Pearson's
    interval.
    """
    answered = predictions.answered
    if not answered.any():
        return []
    _, group_of = np.unique(predictions.groups, return_inverse=True)
    scorable = predictions[answered]
    values = weighted_metrics(scorable, np.ones((1, answered.sum())))
    values["answered"] = np.array([answered.mean()])

    rng = np.random.default_rng(0)
    extended = list(_with_one_more(scorable))
    spreads = defaultdict(list)
    for _ in range(RESAMPLES // BATCH):
        weights = rng.exponential(size=(BATCH, group_of.max() + 1))[:, group_of]
        extra = rng.exponential(size=BATCH)
        with_extra = np.column_stack([weights[:, answered], extra])
        cases = [weighted_metrics(sample, with_extra) for sample in extended]
        for name in cases[0]:
            spreads[name].append([case[name] for case in cases])
        count, total = weights @ answered, weights.sum(axis=1) + extra
        spreads["answered"].append([count / total, (count + extra) / total])

    rows = []
    for name, (value,) in values.items():
        if np.isfinite(value):
            lows, highs = np.percentile(np.hstack(spreads[name]), [2.5, 97.5], axis=1)
            # Reweighting adds to the calibration error, and can leave it below them all.
            low, high = np.nanmin([*lows, value]), np.nanmax([*highs, value])
            numbers = {"value": float(value), "low": float(low), "high": float(high)}
            rows.append({"metric": name, **numbers, "n": int(answered.sum())})
    return rows


def _with_one_more(sample: Predictions) -> Iterator[Predictions]:
    """Yield the sample with one more object of each class, judged wrongly, then rightly."""
    count = len(sample.classes)
    # As sure as the surest answer, so that it outranks them all.
    doubt = max(0.99 * min(sample.probabilities.min(), 0.1), 1e-15)
    for truth in range(count):
        for given in (truth + 1) % count, truth:
            p = np.full(count, doubt)
            p[given] = 1 - doubt * (count - 1)
            yield Predictions(
                sample.classes,
                np.append(sample.truth, truth),
                np.vstack([sample.probabilities, p]),
                np.append(sample.groups, sample.groups[0]),
                np.append(sample.predicted, given),
            )


def weighted_metrics(
    predictions: Predictions, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """Return every metric for each row of weights, shape (resamples, n).

    These are scikit-learn's definitions, in a form that scores all the resamples at
    once. Of two classes they refer to the last; of more, they are means over classes.
    """
    p, count = predictions.probabilities, len(predictions.classes)
    is_true, is_given = np.eye(count)[[predictions.truth, predictions.predicted]]
    is_right = predictions.truth == predictions.predicted
    sought = [1] if count == 2 else np.flatnonzero((is_true + is_given).any(axis=0))
    true, given = weights @ is_true, weights @ is_given
    hits, total = weights @ (is_true * is_given), weights.sum(axis=1)

    true_spread, given_spread = total**2 - np.square([true, given]).sum(axis=2)
    agreement = hits.sum(axis=1) * total - (true * given).sum(axis=1)
    squared_error = ((p - is_true) ** 2).sum(axis=1) / (2 if count == 2 else 1)
    surprise = -np.log(np.clip((p * is_true).sum(axis=1), 1e-15, 1))
    surprise_by_class = weights @ (is_true * surprise[:, None])
    chance, outcome = (p[:, 1], is_true[:, 1]) if count == 2 else (p.max(1), is_right)
    bins = np.minimum((chance * RELIABILITY_BINS).astype(int), RELIABILITY_BINS - 1)
    excess = np.eye(RELIABILITY_BINS)[bins] * (chance - outcome)[:, None]

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        ranking = [_ranking(p[:, one], is_true[:, one], weights) for one in sought]
        auc, average_precision = np.nanmean(ranking, axis=0)
        mcc = np.nan_to_num(agreement / np.sqrt(true_spread * given_spread))
        return {
            "accuracy": weights @ is_right / total,
            "precision": np.nan_to_num(hits / given)[:, sought].mean(axis=1),
            "recall": np.nanmean((hits / true)[:, sought], axis=1),
            "f1": np.nanmean((2 * hits / (true + given))[:, sought], axis=1),
            "mcc": np.where((true > 0).sum(axis=1) > 1, mcc, np.nan),
            "auc": auc,
            "average_precision": average_precision,
            "log_loss": weights @ surprise / total,
            "log_loss_even_odds": np.mean(surprise_by_class / true, axis=1),
            "brier": weights @ squared_error / total,
            "calibration_error": np.abs(weights @ excess).sum(axis=1) / total,
        }


def _ranking(p: np.ndarray, is_sought: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the areas under the ROC and the precision-recall curves."""
    order = np.argsort(-p)
    _, thresholds = np.unique(-p[order], return_index=True)
    positives, negatives = (
        np.add.reduceat((weights * members)[:, order], thresholds, axis=1)
        for members in (is_sought, 1 - is_sought)
    )
    found, false = positives.cumsum(axis=1), negatives.cumsum(axis=1)
    in_order = (negatives * (found - positives / 2)).sum(axis=1)
    auc = in_order / (found[:, -1] * false[:, -1])
    precision = np.nan_to_num(found / (found + false))
    return np.array([auc, (positives * precision).sum(axis=1) / found[:, -1]])
