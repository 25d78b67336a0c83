"""A recipe's surveys and steps, built and ready to run."""

import functools
import inspect
import types
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from .._base.exceptions import AstrosiftError
from .._data.resource import Findings, Resource
from .._recipe.recipe import STANDARD_COLUMNS, Recipe
from .._recipe.stage import Stage
from .._registry.registry import registry
from .._stages.steps import Augmentation, Step
from .._stages.survey import Survey

Named = Sequence[tuple[str, Step]]

# A stage may report these. They count for a source that came without a position.
POSITION = {"ra": "deg", "dec": "deg", "position_err": "arcsec"}


class Pipeline:
    """The stages of some of a recipe's views.

    It holds the stages themselves, so a worker needs no registry to run it.

    Parameters
    ----------
    recipe : Recipe
        Where the views are described.
    views : iterable of str
        Which to run.
    measuring : bool, optional
        Run every measurement, and not only those of views that ``always_measure``.
    trained : bool, optional
        Whether a model has learned from these steps, and so needs them as they are.
        Otherwise a step that can never run is an error.
    """

    def __init__(
        self,
        recipe: Recipe,
        views: Iterable[str],
        *,
        measuring: bool = False,
        trained: bool = False,
    ) -> None:
        self.recipe = recipe
        self.views = {name: recipe.views[name] for name in views}
        self.measurements = {
            name: view.measurements if measuring or view.always_measure else []
            for name, view in self.views.items()
        }
        self.fixed_views = set(recipe.fed_views if trained else ())
        self.surveys: dict[str, Survey] = {}
        self.steps: dict[str, Step] = {}
        for name, view in self.views.items():
            self.surveys |= {stage.key: stage.build("survey") for stage in view.surveys}
            stages = [*view.steps, *self.measurements[name]]
            self.steps |= {stage.key: stage.build("step") for stage in stages}
            if name not in self.fixed_views or self.measurements[name]:
                _check_order(
                    name,
                    [self.surveys[stage.key] for stage in view.surveys],
                    self.named(view.steps),
                    self.named(self.measurements[name]),
                )

        steps = self.steps.values()
        reporters: list[Survey | Step] = [*self.surveys.values(), *steps]
        self.uses: dict[str, Any] = {k: v for one in steps for k, v in one.uses.items()}
        self.reports: dict[str, Any] = {
            name: unit for one in reporters for name, unit in one.reports.items()
        }
        self.reports |= {k: unit for k, unit in POSITION.items() if k in self.reports}
        self.descriptions = {
            name: text for one in reporters for name, text in one.descriptions.items()
        }
        if taken := sorted((self.reports.keys() & STANDARD_COLUMNS) - POSITION.keys()):
            raise AstrosiftError(
                f"A step reports {', '.join(taken)}, which the results table has "
                "already; give it another name."
            )
        self.strict_columns = self._strict_columns()
        self.survey_columns = {
            name: "survey" if len(self.views) == 1 else f"survey_{name}"
            for name in self.views
        }

    @functools.cached_property
    def columns(self) -> set[str]:
        """The catalogue columns that its stages read."""
        read = {name for survey in self.surveys.values() for name in survey.columns}
        return read | self.uses.keys()

    @functools.cached_property
    def after_class(self) -> Named:
        """The measurements that wait for the class, with their names."""
        stages = {one.key: one for view in self.measurements.values() for one in view}
        return [
            pair for pair in self.named(stages.values()) if pair[1].takes is Findings
        ]

    def is_augmented(self, view: str) -> bool:
        """Return whether training makes copies of a view."""
        steps = self.named(self.views[view].steps)
        return any(isinstance(step, Augmentation) for _, step in steps)

    def named(self, stages: Iterable[Stage]) -> Named:
        """Return the step of each stage, with its name."""
        return [(stage.use, self.steps[stage.key]) for stage in stages]

    def _strict_columns(self) -> set[str]:
        """Return the columns in which a value that cannot be read fails its row.

        A measurement's may not cost the class. Nor may one that a plugin merely
        recognises by its heading, since the user may mean something else by it.
        """
        declared = registry().columns
        return {
            name
            for view in self.views.values()
            for _, step in self.named(view.steps)
            for name in step.uses
            if name not in declared or declared[name].option
        }


def _check_order(
    view: str, surveys: Sequence[Survey], steps: Named, measurements: Named
) -> None:
    """Refuse a view in which a step can never run, going by what each stage returns."""
    kinds = {kind for survey in surveys for kind in _returned(survey.fetch)}
    ever = set(kinds)
    for name, step in steps:
        if step.takes is Findings:
            raise AstrosiftError(
                f"The step '{name}' needs the class, so it belongs in the "
                f"measurements of the view '{view}'."
            )
        _check_fed(view, name, step, kinds)
        if not isinstance(step, Augmentation):
            passing = {kind for kind in kinds if not issubclass(kind, step.takes)}
            kinds = passing | _returned(step.apply)
            ever |= kinds
    for name, step in measurements:
        if step.takes is not Findings:
            _check_fed(view, name, step, ever)


def _check_fed(view: str, name: str, step: Step, kinds: set[type]) -> None:
    if not any(
        issubclass(one, step.takes) or issubclass(step.takes, one) for one in kinds
    ):
        found = " or ".join(sorted(kind.__name__ for kind in kinds))
        raise AstrosiftError(
            f"The step '{name}' can never run in the view '{view}': it takes "
            f"{step.takes.__name__}, but gets {found}. Move it or remove it."
        )


def _returned(method: Callable[..., object]) -> set[type]:
    """Return the kinds of resource that a method is annotated to give; else any."""
    hints: Mapping[str, object] = {}
    with suppress(NameError):  # of a type that is imported only for type checkers
        hints = typing.get_type_hints(method)
    hint = hints.get("return")
    kinds = typing.get_args(hint) if isinstance(hint, types.UnionType) else (hint,)
    known = [one for one in kinds if inspect.isclass(one) and issubclass(one, Resource)]
    return set(known) if len(known) == len(kinds) else {Resource}
