"""The rules by which views combine."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, logit

from astrosift import OutOfRangeError, Vote

__all__ = ["Evidence", "Majority", "Mean"]

Answers = Mapping[str, np.ndarray]

_SUREST = 1e-12


class Mean(Vote):
    """The weighted mean of the views' probabilities.

    Examples
    --------
    >>> answers = {"a": np.array([[1.0, 0.0]]), "b": np.array([[0.0, 1.0]])}
    >>> Mean(["mimic", "PN"], {"a": 1, "b": 3}, {}).combine(answers)
    array([[0.25, 0.75]])
    """

    # A recipe keeps the settings of `Evidence` when it tries another vote.
    view_settings: ClassVar = {
        "only_in_favour_above": dict[str, float],
        "knows": list[str],
        "may_be_outvoted": bool,
    }

    def combine(self, answers: Answers) -> np.ndarray:
        weights, views = self._ballots(answers)
        with np.errstate(invalid="ignore"):
            return (weights * views).sum(axis=0) / weights.sum(axis=0)

    def objection(
        self,
        view: str,
        answer: np.ndarray,
        values: Mapping[str, Any],
        units: Mapping[str, Any],
    ) -> OutOfRangeError | None:
        for name, limit in self.settings[view].get("only_in_favour_above", {}).items():
            if values.get(name, np.nan) > limit and answer.argmax() < len(answer) - 1:
                reason = (
                    f"{view} suggests {self.classes[int(answer.argmax())]}, which does not "
                    f"count where the {name} is over {limit:g} {units.get(name, '')}"
                )
                return OutOfRangeError(reason.rstrip(), cause="cannot_rule_out")
        return None

    def _ballots(self, answers: Answers) -> tuple[np.ndarray, np.ndarray]:
        views = np.array([answers[name] for name in self.weights])
        weights = np.reshape(list(self.weights.values()), (-1, 1, 1))
        return weights * np.isfinite(views[..., :1]), np.nan_to_num(views)


class Majority(Mean):
    """The class that most views give, with the `Mean` to settle a tie."""

    can_tie = True

    def decide(
        self, answers: Answers, probabilities: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        weights, views = self._ballots(answers)
        tally = (weights * np.eye(views.shape[-1])[views.argmax(axis=-1)]).sum(axis=0)
        leaders = np.isclose(tally, tally.max(axis=1, keepdims=True))
        tied = (leaders.sum(axis=1) > 1) & tally.any(axis=1)
        return np.where(leaders, probabilities, -1).argmax(axis=1), tied


class Evidence(Mean):
    """The product of the views' odds, in which none rules out a rival it never saw."""

    at_even_odds = True

    def combine(self, answers: Answers) -> np.ndarray:
        evidence = {
            name: weight * logit(answers[name][:, -1].clip(_SUREST, 1 - _SUREST))
            for name, weight in self.weights.items()
        }
        total = np.nansum(list(evidence.values()), axis=0)
        knows = {name: self.settings[name].get("knows", ()) for name in evidence}
        for rival in set().union(*knows.values()):
            informed = [
                odds.clip(0) if self.settings[name].get("may_be_outvoted") else odds
                for name, odds in evidence.items()
                if rival in knows[name] or not knows[name]  # with no list, it knows all
            ]
            against = np.nansum(informed, axis=0)
            total = np.where(against < 0, np.minimum(total, against), total)
        total[np.isnan(list(evidence.values())).all(axis=0)] = np.nan
        return np.column_stack([expit(-total), expit(total)])
