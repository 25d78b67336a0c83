"""Fitting, calibrating and measuring a recipe's classifiers, to make a model."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from astropy.table import Table, vstack
from scipy.stats import binomtest

from .._base.exceptions import AstrosiftError
from .._base.progress import progress
from .._base.version import __version__
from .._model.binding import step_versions
from .._model.calibration import PlattScaling
from .._model.head import Head
from .._model.model import Model
from .._model.seen import Seen
from .._recipe.recipe import Recipe
from .._running.journal import Journal, code_key
from .._running.pipeline import Pipeline
from .._scoring.metrics import Predictions, score_scopes
from .examples import Prepared
from .fitting import Fitter
from .splits import Splits, split
from .training_set import TrainingSet, check_enough

log = logging.getLogger(__name__)

LIMIT_MARGIN = 0.05
SIGNIFICANCE = 0.05


def build_model(
    recipe: Recipe, chosen: TrainingSet, prepared: Prepared, journal: Journal
) -> Model:
    """Return the model that the prepared examples give, with its held-out figures."""
    usable = np.zeros(len(chosen.sources), bool)
    for name in recipe.voters.keys() & prepared.examples:
        usable[prepared.examples[name].source] = True
    commonest = "".join(
        f" (most often, {why})" for why, _ in prepared.reasons.most_common(1)
    )
    check_enough(
        recipe, chosen.truth[usable], chosen.groups[usable], f" with data{commonest}"
    )
    splits = split(recipe.training, chosen.truth, chosen.groups, usable)

    heads: dict[str, Head] = {}
    answers: dict[str, np.ndarray] = {}
    truths: dict[str, np.ndarray] = {}
    withheld: dict[str, str] = {}
    classifiers = [recipe.build_classifier(name) for name in recipe.heads]
    code = code_key(Pipeline(recipe, []), classifiers)
    fits = len(splits.parts) * len(splits.folds(0)) + (not splits.is_holdout)
    with progress(total=fits * len(recipe.heads), desc="Fitting", unit=" fits") as bar:
        fitter = Fitter(recipe, splits, chosen.groups, journal, code, bar)
        for name in recipe.heads:
            examples = prepared.examples.get(name)
            truth = fitter.truth_of(examples) if examples else np.full(len(usable), -1)
            if why := _too_few(truth, splits):
                withheld[name] = why
                continue
            assert examples is not None
            head, held_out = fitter.fit_head(name, examples)
            if name in recipe.outputs and (
                why := _no_better(held_out, truth, splits.tested)
            ):
                withheld[name] = why
            else:
                heads[name], answers[name], truths[name] = head, held_out, truth
    if not recipe.voters.keys() & heads:
        raise AstrosiftError("No view has data for enough objects of two classes.")
    for name, why in withheld.items():
        log.warning("The model gives no %s: %s.", name, why)

    calibration, metrics, held_out = _measure(fitter, chosen, answers, truths)
    learned = splits.fitted | splits.calibrating
    # An object counts as seen if anything in its group was.
    seen = [
        chosen.sources[row]
        for row in np.flatnonzero(np.isin(chosen.groups, chosen.groups[learned]))
    ]
    counts = np.bincount(chosen.truth[learned], minlength=len(recipe.classes))
    answered = held_out[(held_out["repeat"] == 0) & (held_out["label"] != "")]
    summary = {
        "classes": dict(zip(recipe.classes, counts.tolist(), strict=True)),
        "left_out": dict(chosen.left_out + prepared.left_out),
        "tested": {
            name: int(np.sum(answered["true_label"] == name)) for name in recipe.classes
        },
        "failed_views": {view: len(one) for view, one in prepared.failed_views.items()},
        "bands": {view: sorted(bands) for view, bands in prepared.bands.items()},
        "withheld": withheld,
        "method": _describe(recipe),
        "version": __version__,
    }
    return Model(
        recipe.resolved(),
        step_versions(recipe),
        heads,
        calibration,
        _limits(recipe, prepared.measured),
        summary,
        metrics,
        Seen.of(seen),
        held_out=held_out,
    )


def _too_few(truth: np.ndarray, splits: Splits) -> str:
    """Return why a classifier cannot be fitted in every fold, or ``""`` if it can."""
    folds = [
        fold for repeat in range(len(splits.parts)) for fold in splits.folds(repeat)
    ]
    if all(len(set(truth[learning]) - {-1}) > 1 for learning, _ in folds):
        return ""
    return "too few objects have the data and labels for it"


def _no_better(answers: np.ndarray, truth: np.ndarray, tested: np.ndarray) -> str:
    """Return why an extra output means nothing, or ``""`` if it beats the majority."""
    rows = tested & (truth >= 0) & np.isfinite(answers).all(axis=(0, 2))
    if not (count := int(rows.sum())):
        return "no object was left to test it on"
    accuracy = np.mean(answers[:, rows].argmax(axis=2) == truth[rows])
    majority = np.bincount(truth[rows]).max() / count
    test = binomtest(round(accuracy * count), count, majority, alternative="greater")
    if test.pvalue < SIGNIFICANCE:
        return ""
    return (
        f"its accuracy on {count} held-out objects, {accuracy:.2f}, is not clearly above "
        f"the majority class's {majority:.2f}"
    )


def _measure(
    fitter: Fitter,
    chosen: TrainingSet,
    answers: Mapping[str, np.ndarray],
    truths: Mapping[str, np.ndarray],
) -> tuple[PlattScaling, list[dict[str, Any]], Table]:
    """Calibrate the vote and score it. Figures are means over the repeats."""
    recipe, tested = fitter.recipe, fitter.splits.tested
    absent = np.full((*fitter.splits.parts.shape, len(recipe.classes)), np.nan)
    ballots = [
        {name: answers.get(name, absent)[repeat] for name in recipe.voters}
        for repeat in range(len(absent))
    ]
    calibration, vote = PlattScaling(), recipe.build_vote()
    combined = np.array([vote.combine(one) for one in ballots])
    if len(recipe.voters) > 1 and not vote.at_even_odds:
        calibration, combined = fitter.calibrate(combined, chosen.truth)

    is_one_view = len(answers.keys() & recipe.views) == 1
    scores: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    tables = []
    for repeat, probabilities in enumerate(combined):
        winner, tied = vote.decide(ballots[repeat], probabilities)
        main = Predictions(
            recipe.classes, chosen.truth, probabilities, chosen.groups, winner
        )
        parts = {
            name: Predictions(
                recipe.target_of(name).classes,
                chosen.truth if name in recipe.views else truths[name],
                answers[name][repeat],
                chosen.groups,
            )[tested & (name in recipe.views or truths[name] >= 0)]
            for name in answers
            if name in recipe.outputs or not is_one_view
        }
        ties = tied[tested] if vote.can_tie and len(recipe.voters) > 1 else None
        for row in score_scopes(main[tested], parts, ties):
            scores[row["scope"], row["metric"]].append(row)
        tables.append(_held_out_table(chosen, main, repeat)[tested])

    metrics = [
        rows[0]
        | {
            key: float(np.mean([row[key] for row in rows]))
            for key in ("value", "low", "high")
        }
        for rows in scores.values()
    ]
    return calibration, metrics, vstack(tables)


def _held_out_table(chosen: TrainingSet, main: Predictions, repeat: int) -> Table:
    classes = np.array(main.classes)
    return Table(
        {
            "name": [source.name for source in chosen.sources],
            "repeat": np.full(len(main.truth), repeat),
            "true_label": classes[main.truth],
            "label": np.where(main.answered, classes[main.predicted], ""),
            **{
                f"p_{name}": p
                for name, p in zip(classes, main.probabilities.T, strict=True)
            },
        }
    )


def _limits(
    recipe: Recipe, measured: Mapping[str, list[float]]
) -> dict[str, tuple[float, float]]:
    limits = {}
    for name, bounds in recipe.limits.items():
        if values := [value for value in measured.get(name, []) if np.isfinite(value)]:
            low, high = min(values), max(values)
            limits[name] = (
                low - LIMIT_MARGIN * abs(low) if bounds.min is None else bounds.min,
                high + LIMIT_MARGIN * abs(high) if bounds.max is None else bounds.max,
            )
    return limits


def _describe(recipe: Recipe) -> str:
    training = recipe.training
    if training.holdout:
        return f"a test on {training.holdout[1]:.0%} of the objects, held out by group"
    repeats = f", repeated {training.repeats} times" if training.repeats > 1 else ""
    return f"{training.folds}-fold cross-validation by group{repeats}"
