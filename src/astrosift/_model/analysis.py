"""From what the steps made of a source to its row of results."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._base.exceptions import AstrosiftError
from .._data.resource import Findings, Resource
from .._recipe.recipe import Recipe
from .._running.outcome import Example, Outcome, Stop, beyond_limits, left_out, verdict
from .._running.pipeline import Pipeline
from .._running.source_run import try_measurement
from .._stages.declared import cells_of
from .calibration import with_prior
from .model import Model

Row = dict[str, Any]
Answers = dict[str, np.ndarray | Stop]


class Analysis:
    """What `classify` or `measure` does with each source.

    Parameters
    ----------
    subject : Model or Recipe
        A recipe alone gives no class.
    measuring : bool, optional
        Run every measurement, and the views that only measure.
    prior : float, optional
        The share of the last class in the sample.
    """

    def __init__(
        self,
        subject: Model | Recipe,
        *,
        measuring: bool = False,
        prior: float | None = None,
    ) -> None:
        self.model = subject if isinstance(subject, Model) else None
        self.recipe = (
            subject.recipe_for(measuring=measuring)
            if isinstance(subject, Model)
            else subject
        )
        self.measuring, self.prior = measuring, prior
        if prior is not None and not self.model:
            raise AstrosiftError("A prior needs a model; a recipe gives no class.")
        if prior is not None and not 0 < prior < 1:
            raise AstrosiftError(
                f"The prior is the share of {self.recipe.classes[-1]} in your sample, "
                f"so it must lie between 0 and 1, and cannot be {prior:g}."
            )
        self.vote, fed = self.recipe.build_vote(), self.recipe.fed_views
        views = [
            name
            for name, view in self.recipe.views.items()
            if view.surveys
            and (
                name in fed
                or view.always_measure
                or (measuring and (view.measurements or not self.model))
            )
        ]
        self.pipeline = Pipeline(
            self.recipe, views, measuring=measuring, trained=bool(self.model)
        )
        self._only_measuring = set(views).difference(fed) if measuring else set()

    def rows(self, outcomes: Sequence[Outcome]) -> list[Row]:
        """Return the results of sources that have been through `pipeline`."""
        if not self.model:
            rows = [status_row(self.recipe, outcome) for outcome in outcomes]
        else:
            answers = self._answers(self.model, outcomes)
            rows = list(
                map(self._row, outcomes, answers, self._votes(self.model, answers))
            )
        return list(map(self._measure_after_class, outcomes, rows))

    def _answers(self, model: Model, outcomes: Sequence[Outcome]) -> list[Answers]:
        """Return each head's probabilities for each source, or why it abstains."""
        for outcome in outcomes:
            _stop_unseen_bands(model.training.get("bands", {}), outcome)
        refusals = [beyond_limits(model.limits, one.columns) for one in outcomes]
        units = {"size": "arcsec", **self.pipeline.reports}
        answers: list[Answers] = [{} for _ in outcomes]
        for name in self.recipe.heads:
            examples, is_view = {}, name in self.recipe.views
            for index, example in enumerate(examples_for(model, name, outcomes)):
                if isinstance(example, Stop):
                    answers[index][name] = example
                elif refusal := refusals[index]:
                    answers[index][name] = refusal
                else:
                    examples[index] = example
            if not examples:
                continue
            predicted = model.heads[name].predict(
                [*examples.values()], at_even_odds=is_view and self.vote.at_even_odds
            )
            for index, answer in zip(examples, predicted, strict=True):
                if is_view and not isinstance(answer, Stop):
                    values = outcomes[index].columns | {"size": outcomes[index].size}
                    if objection := self.vote.objection(name, answer, values, units):
                        answer = Stop.of(objection)
                answers[index][name] = answer
        return answers

    def _votes(self, model: Model, answers: Sequence[Answers]) -> list[Row]:
        """Return each source's class and probabilities, which count if it has voters."""
        classes = self.recipe.classes
        ballots = {
            name: np.full((len(answers), len(classes)), np.nan)
            for name in self.vote.weights
        }
        for index, heads in enumerate(answers):
            for name, ballot in ballots.items():
                if not isinstance(heads[name], Stop):
                    ballot[index] = heads[name]
        combined = model.calibration(self.vote.combine(ballots))
        if self.prior is not None:
            shift = model.shares, self.prior
            combined = with_prior(combined, *shift)
            ballots = {name: with_prior(p, *shift) for name, p in ballots.items()}
        winners, ties = self.vote.decide(ballots, combined)
        return [
            {"label": classes[winner], "tied": tied, **_by_class(classes, p)}
            for winner, tied, p in zip(winners, ties.tolist(), combined, strict=True)
        ]

    def _row(self, outcome: Outcome, answers: Answers, vote: Row) -> Row:
        views, outputs = self.recipe.views, self.recipe.outputs
        stops = {name: one for name, one in answers.items() if isinstance(one, Stop)}
        stop = verdict({name: stops.get(name) for name in self.vote.weights})
        asked = [
            name
            for name in answers
            if name in views
            or (not stop and outputs[name].when in (None, vote["label"]))
        ]
        # An input that was refused need not be named again for each head that takes it.
        absent = outcome.stops | {
            name: stops[name]
            for name in asked
            if name in stops and stops[name] not in outcome.stops.values()
        }
        row = _status(outcome, stop, absent)
        row |= {f"reason_{name}": stops[name].reason for name in stops if name in views}
        if stop:
            # To `measure`, a view that only measures is an answer too.
            is_measured = self._only_measuring.intersection(outcome.measured_views)
            if is_measured and stop.status != "failed":
                row["status"] = "ok"
            return row

        row |= vote
        row["views"] = " ".join(name for name in self.vote.weights if name not in stops)
        for name in asked:
            if isinstance(p := answers[name], Stop):
                continue
            classifier = (views.get(name) or outputs[name]).classifier
            row["used"].append(f"classifiers {classifier and classifier.use}")
            if name in views:
                row |= _by_class(self.recipe.classes, p, f"_{name}")
            else:
                row |= {
                    name: outputs[name].classes[p.argmax()],
                    f"p_{name}": float(p.max()),
                }
        return row

    def _measure_after_class(self, outcome: Outcome, row: Row) -> Row:
        if not (steps := self.pipeline.after_class) or row["status"] == "failed":
            return row
        measured = outcome.measured
        classes = self.recipe.classes if "label" in row else ()
        findings: Resource = Findings(
            label=row.get("label", ""),
            probabilities={name: row[f"p_{name}"] for name in classes},
            given=outcome.given,
            measured=measured,
            reported=frozenset(measured),
        )
        for name, step in steps:
            before, findings = findings, try_measurement(name, step, findings)
            if findings.measured.keys() != before.measured.keys():
                row["used"].append(f"steps {name}")
        row["notes"] = list(dict.fromkeys([*row["notes"], *findings.notes]))
        if findings.measured is not measured:
            row |= cells_of(findings.measured, self.pipeline.reports)
        return row


def examples_for(
    model: Model, name: str, outcomes: Sequence[Outcome]
) -> list[Example | Stop]:
    """Return what one head takes of each source's outcome, or why it abstains."""
    head, inputs = model.heads.get(name), model.recipe.heads[name].inputs
    if not head or (inputs and head.learned_views.isdisjoint(inputs)):
        stop = Stop("no_data", "not_learned", f"the model has not learned {name}")
        return [stop] * len(outcomes)
    made = (one.example(model.recipe, name, head.learned_views) for one in outcomes)
    return [one if isinstance(one, Stop) else head.misfit(one) or one for one in made]


def _stop_unseen_bands(learned: Mapping[str, Sequence[str]], outcome: Outcome) -> None:
    """Stop each view whose data name a band that training never met there."""
    for view, bands in outcome.bands.items():
        unseen = [band for band in bands if band not in (learned.get(view) or bands)]
        if unseen and outcome.arrays.pop(view, None) is not None:
            reason = (
                f"the model learned from the bands {', '.join(learned[view])} and "
                f"never saw {', '.join(unseen)}"
            )
            outcome.stops[view] = Stop("out_of_range", "unseen_band", reason)


def status_row(recipe: Recipe, outcome: Outcome) -> Row:
    """Return a source's row when no model judges it: it is ``ok`` if a view was made."""
    views = [*outcome.arrays, *outcome.stops]
    # A baseline, which has no vote, can be made without any data.
    counted = [name for name in views if recipe.views[name].weight] or views
    stop = verdict({name: outcome.stops.get(name) for name in counted})
    return _status(outcome, stop, outcome.stops)


def _status(outcome: Outcome, stop: Stop | None, absent: Mapping[str, Stop]) -> Row:
    """Return what a row says whether or not the source has a class."""
    return {
        **outcome.columns,
        **(stop._asdict() if stop else {"status": "ok"}),
        "notes": outcome.notes + left_out(absent, stop.reason if stop else ""),
        "is_partial": any(one.status == "failed" for one in absent.values()),
        "used": list(outcome.used),
    }


def _by_class(classes: Sequence[str], p: np.ndarray, suffix: str = "") -> Row:
    return {
        f"p_{name}{suffix}": one for name, one in zip(classes, p.tolist(), strict=True)
    }
