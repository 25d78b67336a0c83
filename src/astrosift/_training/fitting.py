"""Fitting, calibrating and measuring a recipe's classifiers, to make a model."""

import inspect
import logging
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from astropy.table import Table, vstack
from scipy.stats import binomtest
from sklearn.model_selection import StratifiedGroupKFold

from .._base.exceptions import AstrosiftError, NoDataError
from .._base.progress import progress
from .._base.version import __version__
from .._model.binding import step_versions
from .._model.calibration import PlattScaling, with_prior
from .._model.head import Head, answer, restore
from .._model.model import Model
from .._model.seen import Seen
from .._recipe.recipe import Recipe
from .._recipe.sections import Training
from .._running.journal import Journal, code_key, digest
from .._running.pipeline import Pipeline
from .._scoring.metrics import Predictions, score_scopes
from .._stages.classifier import Classifier
from .examples import Examples, Prepared, pack, unpack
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
    commonest = [f" (most often, {why})" for why, _ in prepared.reasons.most_common(1)]
    which = "".join([" with data", *commonest])
    check_enough(recipe, chosen.truth[usable], chosen.groups[usable], which)

    folds = _split(recipe.training, chosen, usable)
    fits = len(recipe.heads) * (len(folds) + 1)
    with progress(total=fits, desc="Fitting", unit=" fits") as bar:
        trainer = _Trainer(recipe, chosen, folds, journal, bar)
        withheld = {
            name: why
            for name in recipe.heads
            if (why := trainer.add_head(name, prepared.examples.get(name)))
        }
    if not recipe.voters.keys() & trainer.heads:
        reasons = "".join(f" In {name}, {withheld[name]}." for name in recipe.voters)
        raise AstrosiftError(
            f"No view has data for enough objects of two classes.{reasons}"
        )
    for name, why in withheld.items():
        log.warning("The model gives no %s: %s.", name, why)

    calibration, metrics, held_out = trainer.measure()
    learned = trainer.learning | trainer.calibrating
    # An object counts as seen if anything in its group was.
    seen = np.flatnonzero(np.isin(chosen.groups, chosen.groups[learned]))
    counts = np.bincount(chosen.truth[learned], minlength=len(recipe.classes))
    answered = held_out[(held_out["repeat"] == 0) & (held_out["label"] != "")]
    tested = answered["true_label"].tolist()
    summary = {
        "classes": dict(zip(recipe.classes, counts.tolist(), strict=True)),
        "left_out": dict(chosen.left_out + prepared.left_out),
        "tested": {name: tested.count(name) for name in recipe.classes},
        "failed_views": {view: len(one) for view, one in prepared.failed_views.items()},
        "bands": {view: sorted(bands) for view, bands in prepared.bands.items()},
        "withheld": withheld,
        "method": _describe(recipe.training),
        "version": __version__,
    }
    return Model(
        recipe.resolved(),
        step_versions(recipe),
        trainer.heads,
        calibration,
        _limits(recipe, prepared.measured),
        summary,
        metrics,
        Seen.of([chosen.sources[row] for row in seen]),
        held_out=held_out,
    )


class _Fold(NamedTuple):
    """Masks of the sources that one fit learns from, is calibrated on, and judges.

    In cross-validation, it is calibrated on the answers that the other folds judged.
    With a holdout there is one fold, which is calibrated on some of those that it judges.
    """

    repeat: int
    learning: np.ndarray
    calibrating: np.ndarray
    judged: np.ndarray


def _split(training: Training, chosen: TrainingSet, usable: np.ndarray) -> list[_Fold]:
    """Divide the usable sources by whole groups, keeping the classes' shares alike."""
    rng = np.random.default_rng(training.seed)
    truth, groups = chosen.truth[usable], chosen.groups[usable]

    def within(some_groups: Any) -> np.ndarray:
        return usable & np.isin(chosen.groups, some_groups)

    if training.holdout:
        names, first = np.unique(groups, return_index=True)
        calibrating, judged = [], []
        for index in np.unique(truth):
            members = rng.permutation(names[truth[first] == index])
            sizes = [max(round(share * len(members)), 1) for share in training.holdout]
            calibrating += list(members[: sizes[0]])
            judged += list(members[: sum(sizes)])
        return [_Fold(0, usable & ~within(judged), within(calibrating), within(judged))]
    folds, dividing = [], StratifiedGroupKFold(training.folds)
    for repeat in range(training.repeats):
        # Its own shuffle would undo the stratification in older scikit-learn.
        shuffled = rng.permutation(chosen.groups.max() + 1)[groups]
        for learning, held_out in dividing.split(truth, truth, shuffled):
            others = within(groups[learning])
            folds.append(_Fold(repeat, others, others, within(groups[held_out])))
    return folds


class _Trainer:
    """Fits a recipe's classifiers. A fit that the journal has is not repeated.

    Attributes
    ----------
    learning, calibrating, tested : `~numpy.ndarray`
        The sources that the final model is fitted on, those whose held-out answers
        calibrate it, and those that its figures are measured on.
    answers : dict
        Each head's calibrated answers for held-out sources. They have shape (repeats,
        sources, classes), and are NaN where there is none. No source's answer depends on
        its own label, even by calibration.
    truths : dict
        Each source's class for each head; -1 if it has none.
    """

    def __init__(
        self,
        recipe: Recipe,
        chosen: TrainingSet,
        folds: list[_Fold],
        journal: Journal,
        bar: Any,
    ) -> None:
        self.recipe, self.chosen, self.folds = recipe, chosen, folds
        self.journal, self.bar, self.vote = journal, bar, recipe.build_vote()
        classifiers = [recipe.build_classifier(name) for name in recipe.heads]
        self.code = code_key(Pipeline(recipe, []), classifiers)
        self.learning = np.any([one.learning for one in folds], axis=0)
        self.calibrating = np.any([one.calibrating for one in folds], axis=0)
        self.tested = np.any([one.judged & ~one.calibrating for one in folds], axis=0)
        self.heads: dict[str, Head] = {}
        self.answers: dict[str, np.ndarray] = {}
        self.truths: dict[str, np.ndarray] = {}

    def add_head(self, name: str, examples: Examples | None) -> str:
        """Fit and calibrate one classifier, or else return why the model goes without."""
        truth = np.full(len(self.tested), -1)
        if examples:
            own = ~examples.is_copy
            truth[examples.source[own]] = examples.truth[own]
        fewest = min(len(set(truth[fold.learning]) - {-1}) for fold in self.folds)
        if not examples or fewest < 2:
            return "too few objects have the data and labels for it"

        classes = self.recipe.target_of(name).classes
        answers = self._no_answers(classes)
        for fold in self.folds:
            try:
                classifier = self._fit(name, examples, fold.learning)
            except NoDataError:
                continue  # all the folds together may still have enough
            if (rows := fold.judged[examples.source] & own).any():
                given, _ = answer(classifier, examples.X[rows], classes)
                answers[fold.repeat, examples.source[rows]] = given
        try:  # with a holdout, this is the one fold's fit, from the journal
            classifier = self._fit(name, examples, self.learning)
        except NoDataError as error:
            return str(error)

        calibration, shares = PlattScaling(), [1] * len(classes)
        if not classifier.answers_at_even_odds:
            rows = self.calibrating & np.isfinite(answers[0, :, 0]) & (truth >= 0)
            shares = np.bincount(truth[rows], minlength=len(classes)).clip(1).tolist()
            calibration, answers = self._calibrate(answers, truth)
        if name in self.recipe.views:
            truth = self.chosen.truth  # so a source that it lacks counts as unanswered
            if self.vote.at_even_odds:
                answers = with_prior(answers, shares, 0.5)
        elif why := _no_better(answers, truth, self.tested):
            return why
        head = Head(classifier, classes, examples.shapes, calibration, shares)
        self.heads[name], self.answers[name], self.truths[name] = head, answers, truth
        return ""

    def measure(self) -> tuple[PlattScaling, list[dict[str, Any]], Table]:
        """Calibrate the vote and score it. Figures are means over the repeats."""
        recipe, chosen, vote, tested = self.recipe, self.chosen, self.vote, self.tested
        absent, has_several = self._no_answers(recipe.classes), len(recipe.voters) > 1
        ballots = [
            {name: self.answers.get(name, absent)[repeat] for name in recipe.voters}
            for repeat in range(len(absent))
        ]
        calibration = PlattScaling()
        combined = np.array([vote.combine(one) for one in ballots])
        if has_several and not vote.at_even_odds:
            calibration, combined = self._calibrate(combined, chosen.truth)

        is_one_view = len(self.heads.keys() & recipe.views) == 1
        scored = [one for one in self.heads if one in recipe.outputs or not is_one_view]
        scores, tables = defaultdict(list), []
        for repeat, p in enumerate(combined):
            winner, tied = vote.decide(ballots[repeat], p)
            main = Predictions(recipe.classes, chosen.truth, p, chosen.groups, winner)
            parts = {name: self._predictions(name, repeat) for name in scored}
            ties = tied[tested] if vote.can_tie and has_several else None
            for row in score_scopes(main[tested], parts, ties):
                scores[row["scope"], row["metric"]].append(row)
            tables.append(_held_out_table(chosen, main, repeat)[tested])
        return calibration, list(map(_mean_figure, scores.values())), vstack(tables)

    def _predictions(self, name: str, repeat: int) -> Predictions:
        truth, p = self.truths[name], self.answers[name][repeat]
        every = Predictions(self.heads[name].classes, truth, p, self.chosen.groups)
        return every[self.tested & (truth >= 0)]

    def _no_answers(self, classes: list[str]) -> np.ndarray:
        repeats = self.folds[-1].repeat + 1
        return np.full((repeats, len(self.tested), len(classes)), np.nan)

    def _calibrate(
        self, raw: np.ndarray, truth: np.ndarray
    ) -> tuple[PlattScaling, np.ndarray]:
        """Return the final calibration, and each answer calibrated without its fold."""

        def fit(answers: np.ndarray, sources: np.ndarray) -> PlattScaling:
            rows = sources & (truth >= 0)
            pooled = answers[:, rows].reshape(-1, raw.shape[-1])
            labels = np.tile(truth[rows], len(answers))
            return PlattScaling.fit(pooled, labels, self.recipe.training.calibration)

        calibrated = raw.copy()
        for fold in self.folds:
            calibration = fit(raw[[fold.repeat]], fold.calibrating)
            judged = fold.repeat, fold.judged
            calibrated[judged] = calibration(raw[judged])
        return fit(raw, self.calibrating), calibrated

    def _fit(self, name: str, examples: Examples, sources: np.ndarray) -> Classifier:
        rows = np.flatnonzero(sources[examples.source] & (examples.truth >= 0))
        labels = np.array(self.recipe.target_of(name).classes)[examples.truth[rows]]
        groups = self.chosen.groups[examples.source[rows]]
        settings = self.recipe.heads[name].classifier, self.recipe.training.seed
        lesson = examples.checksum, rows.tolist(), labels.tolist(), groups.tolist()
        if (key := digest(self.code, settings, lesson)) not in self.journal:
            checkpoint = self.journal.folder / "checkpoints" / key[:16]
            checkpoint.mkdir(parents=True, exist_ok=True)
            classifier = self.recipe.build_classifier(name)
            extras = {"groups": groups, "checkpoint": checkpoint}
            accepted = extras.keys() & inspect.signature(classifier.fit).parameters
            X = examples.X if len(rows) == len(examples.X) else examples.X[rows]
            classifier.fit(X, labels, **{one: extras[one] for one in accepted})
            classes = classifier.classes_.tolist()
            self.journal.update({key: pack(classes, classifier.get_state())})

        # Always go by what was saved, so that the figures are those of a loaded model.
        self.bar.update()
        return restore(self.recipe.build_classifier(name), *unpack(self.journal[key]))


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


def _mean_figure(rows: list[dict[str, Any]]) -> dict[str, Any]:
    keys = "value", "low", "high"
    return rows[0] | {key: float(np.mean([row[key] for row in rows])) for key in keys}


def _held_out_table(chosen: TrainingSet, main: Predictions, repeat: int) -> Table:
    classes = np.array(main.classes)
    table = Table({"name": [source.name for source in chosen.sources]})
    table["repeat"] = repeat
    table["true_label"] = classes[main.truth]
    table["label"] = np.where(main.answered, classes[main.predicted], "")
    for name, p in zip(classes, main.probabilities.T, strict=True):
        table[f"p_{name}"] = p
    return table


def _limits(
    recipe: Recipe, measured: Mapping[str, list[float]]
) -> dict[str, tuple[float, float]]:
    limits = {}
    for name, bounds in recipe.limits.items():
        if values := [value for value in measured.get(name, []) if np.isfinite(value)]:
            low, high = min(values), max(values)
            margins = LIMIT_MARGIN * abs(low), LIMIT_MARGIN * abs(high)
            limits[name] = bounds.or_else(low - margins[0], high + margins[1])
    return limits


def _describe(training: Training) -> str:
    if training.holdout:
        return f"a test on {training.holdout[1]:.0%} of the objects, held out by group"
    repeats = f", repeated {training.repeats} times" if training.repeats > 1 else ""
    return f"{training.folds}-fold cross-validation by group{repeats}"
