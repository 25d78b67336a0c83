"""From what the steps made of a source to its row of results."""

from collections.abc import Mapping, Sequence
from typing import Any

import astropy.units as u
import numpy as np

from .._base.exceptions import AstrosiftError
from .._data.resource import Findings, Resource
from .._recipe.recipe import Recipe
from .._running.outcome import Outcome, cells_of, try_measurement, with_measured
from .._running.pipeline import Pipeline
from .._running.status import Stop, left_out, verdict
from .._stages.declared import declaration_of
from .limits import beyond_limits
from .model import Model
from .vote import combine, decide, with_prior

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
        fed = self.recipe.fed_views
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

    def rows(self, outcomes: Sequence[Outcome]) -> list[Row]:
        """Return the results of sources that have been through `pipeline`."""
        if not self.model:
            rows = [status_row(self.recipe, outcome) for outcome in outcomes]
        else:
            rows = list(map(self._row, outcomes, self._answers(outcomes)))
        return list(map(self._measure_after_class, outcomes, rows))

    def _answers(self, outcomes: Sequence[Outcome]) -> list[Answers]:
        """Return each head's probabilities for each source, or why it abstains."""
        assert self.model
        refusals = [beyond_limits(self.model.limits, one.columns) for one in outcomes]
        answers: list[Answers] = [{} for _ in outcomes]
        for name in self.recipe.heads:
            examples = {}
            for index, outcome in enumerate(outcomes):
                example = self.model.example(outcome, name)
                if isinstance(example, Stop):
                    answers[index][name] = example
                elif refusal := refusals[index]:
                    answers[index][name] = refusal
                else:
                    examples[index] = example
            if examples:
                head = self.model.heads[name]
                evens = self.recipe.vote == "evidence" and name in self.recipe.views
                predicted = head.predict([*examples.values()], at_even_odds=evens)
                for index, answer in zip(examples, predicted, strict=True):
                    objection = self._may_not_say(name, answer, outcomes[index])
                    answers[index][name] = objection or answer
        return answers

    def _may_not_say(
        self, head: str, answer: np.ndarray | Stop, outcome: Outcome
    ) -> Stop | None:
        """Return why a view may not speak against the last class for this source."""
        view = self.recipe.views.get(head)
        if not view or isinstance(answer, Stop) or answer.argmax() == len(answer) - 1:
            return None
        known = outcome.columns | {"size": outcome.size}
        for name, limit in view.only_in_favour_above.items():
            if known.get(name, np.nan) > limit:
                unit = self.pipeline.reports.get(name, "arcsec")
                reason = (
                    f"{head} suggests {self.recipe.classes[answer.argmax()]}, which does "
                    f"not count where the {name} is over {limit:g} {unit}"
                ).rstrip()
                return Stop("out_of_range", "cannot_rule_out", reason)
        return None

    def _row(self, outcome: Outcome, answers: Answers) -> Row:
        recipe = self.recipe
        stops = {name: one for name, one in answers.items() if isinstance(one, Stop)}
        stop = verdict({name: stops.get(name) for name in recipe.voters})
        given = {name: p for name, p in answers.items() if not isinstance(p, Stop)}
        probabilities, winner, tied = (None, "", False) if stop else self._vote(given)
        # An input that was refused need not be named again for each head that takes it.
        absent = outcome.stops | {
            name: one
            for name, one in stops.items()
            if one not in outcome.stops.values()
            and (
                name in recipe.views
                or (winner and recipe.outputs[name].when in (None, winner))
            )
        }
        row = outcome.columns | _status(outcome, stop, absent)
        row |= {f"reason_{name}": one.reason for name, one in stops.items()}
        if probabilities is None:
            return row

        voters = [name for name in recipe.voters if name in given]
        row |= {"label": winner, "views": " ".join(voters), "tied": tied}
        row |= _by_class(recipe.classes, probabilities, "")
        for name, p in given.items():
            if name in recipe.views:
                row |= _by_class(recipe.classes, p, f"_{name}")
            elif recipe.outputs[name].when in (None, winner):
                row[name] = recipe.outputs[name].classes[p.argmax()]
                row[f"p_{name}"] = float(p.max())
        return row

    def _vote(self, answers: Mapping[str, np.ndarray]) -> tuple[np.ndarray, str, bool]:
        assert self.model
        recipe, absent = self.recipe, np.full(len(self.recipe.classes), np.nan)
        ballots = {name: answers.get(name, absent)[None] for name in recipe.voters}
        combined = self.model.calibration(combine(recipe, ballots))
        if self.prior is not None:
            shift = self.model.shares, self.prior
            combined = with_prior(combined, *shift)
            ballots = {name: with_prior(p, *shift) for name, p in ballots.items()}
        (winner,), (tied,) = decide(recipe, ballots, combined)
        return combined[0], recipe.classes[winner], bool(tied)

    def _measure_after_class(self, outcome: Outcome, row: Row) -> Row:
        if not (steps := self.pipeline.after_class) or row["status"] == "failed":
            return row
        reports = self.pipeline.reports
        units = {name: declaration_of(name, reports) for name in outcome.columns}
        values = {
            name: cell if units[name] is str else u.Quantity(cell, units[name])
            for name, cell in outcome.columns.items()
            if units[name] is not None
        }
        classes = self.recipe.classes if "label" in row else ()
        blank = Findings(
            label=row.get("label", ""),
            probabilities={name: row[f"p_{name}"] for name in classes},
        )
        findings: Resource = with_measured(blank, values).with_given(**outcome.given)
        for name, step in steps:
            findings = try_measurement(name, step, findings)
        notes = list(dict.fromkeys([*row["notes"], *findings.notes]))
        return row | cells_of(findings.measured, reports) | {"notes": notes}


def status_row(recipe: Recipe, outcome: Outcome) -> Row:
    """Return a source's row when no model judges it: it is ``ok`` if a view was made."""
    views = [*outcome.arrays, *outcome.stops]
    # A baseline, which has no vote, can be made without any data.
    counted = [name for name in views if recipe.views[name].weight] or views
    stop = verdict({name: outcome.stops.get(name) for name in counted})
    return outcome.columns | _status(outcome, stop, outcome.stops)


def _status(outcome: Outcome, stop: Stop | None, absent: Mapping[str, Stop]) -> Row:
    row: Row = stop._asdict() if stop else {"status": "ok"}
    row["is_partial"] = any(one.status == "failed" for one in absent.values())
    return row | {"notes": outcome.notes + left_out(absent, row.get("reason", ""))}


def _by_class(classes: Sequence[str], probabilities: np.ndarray, suffix: str) -> Row:
    return {
        f"p_{name}{suffix}": float(p)
        for name, p in zip(classes, probabilities, strict=True)
    }
