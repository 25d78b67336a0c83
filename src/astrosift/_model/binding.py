"""Holding a model to the preprocessing that it learned from."""

import inspect
from collections.abc import Mapping

from .._base.exceptions import AstrosiftError
from .._recipe.recipe import Recipe
from .._recipe.stage import Stage
from .._registry.registry import registry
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
    return recipe.target_of(head).classes, spec.classifier, steps


def _version(name: str) -> int:
    step = registry().get("step", name)
    is_parameter = "version" in inspect.signature(step).parameters
    return 1 if is_parameter else getattr(step, "version", 1)
