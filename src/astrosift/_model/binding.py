"""Holding a model to what it learned from, when it is run, changed or joined."""

import inspect
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from .._base.exceptions import AstrosiftError
from .._recipe.recipe import Recipe
from .._recipe.stage import Stage
from .._registry.registry import registry
from .._running.outcome import Limits
from .._scoring.metrics import MODEL
from .._stages.steps import Augmentation


def step_versions(recipe: Recipe) -> dict[str, int]:
    """Return the installed version of each of a recipe's steps."""
    return {
        stage.use: _version(stage.use)
        for view in recipe.views.values()
        for stage in (*view.steps, *view.measurements)
    }


def upgraded(
    recipe: Recipe, versions: Mapping[str, int], file: str, *, measuring: bool
) -> Recipe:
    """Return a saved recipe as today's steps must be set to repeat it.

    Refuses if a step on which the classifiers depend cannot. Unless ``measuring``, the
    steps that only `measure` runs are left alone, and so are not imported.
    """
    needed = {one.use for view in recipe.fed_views for one in recipe.views[view].steps}
    always = (view for view in recipe.views.values() if view.always_measure)
    used = needed | {
        one.use for view in always for one in view.steps + view.measurements
    }

    def upgrade(kind: str, stage: Stage) -> Stage:
        if kind != "step" or stage.use not in registry().names("step"):
            return stage
        if not measuring and stage.use not in used:
            return stage
        step, saved = registry().get("step", stage.use), versions.get(stage.use, 1)
        if saved == (installed := _version(stage.use)):
            return stage
        parameters = (
            step.upgrade(saved, stage.parameters) if saved < installed else None
        )
        if parameters is not None:
            return Stage(use=stage.use, **parameters)
        if stage.use not in needed or issubclass(step, Augmentation):
            return stage
        remedy = (
            "Upgrade the package that provides it, or train"
            if saved > installed
            else "Train"
        )
        raise AstrosiftError(
            f"The model learned from version {saved} of the step '{stage.use}', and "
            f"would misread version {installed}, which is installed. {remedy} the model "
            f"again: astrosift train {file} --catalog CATALOG -o NEW.model"
        )

    return recipe.with_stages(upgrade)


def learned_from(recipe: Recipe, head: str) -> object:
    """Return all of a recipe that one head's weights depend on."""
    recipe = recipe.resolved()
    spec = recipe.heads[head]
    steps = {
        view: [stage.key for stage in recipe.views[view].steps]
        for view in spec.inputs or [head]
    }
    assert spec.classifier
    free = registry().get("classifier", spec.classifier.use).adjustable
    fixed = {k: one for k, one in spec.classifier.model_dump().items() if k not in free}
    return recipe.target_of(head).classes, fixed, steps


def changed_limits(limits: Limits, old: Recipe, new: Recipe) -> Limits:
    """Return the limits of a model whose recipe changes.

    A bound that both recipes leave out stays as training found it.
    """
    changed = {}
    for name, bounds in new.limits.items():
        before = old.limits.get(name)
        if bounds != before and (
            bounds.min is bounds.max is None
            or (before and before.min is not None and bounds.min is None)
            or (before and before.max is not None and bounds.max is None)
        ):
            raise AstrosiftError(
                f"Give the limits of {name} as numbers; taking them from the training "
                "data needs the model to be trained again."
            )
        if name in limits or bounds != before:
            found = limits.get(name, (-math.inf, math.inf))
            changed[name] = bounds.or_else(*found)
    return changed


def _version(name: str) -> int:
    step = registry().get("step", name)
    is_parameter = "version" in inspect.signature(step).parameters
    return 1 if is_parameter else getattr(step, "version", 1)


def joined_training(summaries: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Return one summary, given that of the model from which each voting view comes."""
    parts = {
        view: summary.get("parts", {}).get(view, summary)
        for view, summary in summaries.items()
    }
    distinct = list({id(part): part for part in parts.values()}.values())

    measured: dict[str, list[str]] = {}
    for view, part in parts.items():
        measured.setdefault(part["method"], []).append(view)

    def total(key: str) -> dict[str, int]:
        return dict(sum((Counter(part[key]) for part in distinct), Counter()))

    return distinct[-1] | {
        "classes": total("classes"),
        "left_out": total("left_out"),
        "withheld": {
            k: why for part in distinct for k, why in part["withheld"].items()
        },
        "bands": {
            view: seen
            for part in distinct
            for view, seen in part.get("bands", {}).items()
        },
        "method": "; ".join(
            f"{method} (for {', '.join(views)})" for method, views in measured.items()
        ),
        "parts": parts,
    }


def joined_figures(
    head: str, recipe: Recipe, trained: Iterable[str], rows: Iterable[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """Return the rows of a model's figures that describe one of its trained heads."""
    is_only_view = recipe.views.keys() & trained == {head}
    scopes = (MODEL, head) if is_only_view else (head,)
    return [{**row, "scope": head} for row in rows if row["scope"] in scopes]
