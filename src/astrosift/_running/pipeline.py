"""A recipe's surveys and steps, built and ready to run."""

from collections.abc import Iterable, Sequence
from typing import Any

from .._base.exceptions import AstrosiftError
from .._data.resource import Findings
from .._recipe.order import check_order
from .._recipe.recipe import STANDARD_COLUMNS, Recipe
from .._recipe.stage import Stage
from .._registry.registry import registry
from .._stages.steps import Augmentation, Step
from .._stages.survey import Survey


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
            self._check_order(name)

        steps = self.steps.values()
        self.uses: dict[str, Any] = {k: v for one in steps for k, v in one.uses.items()}
        self.reports: dict[str, Any] = {
            name: unit for step in steps for name, unit in step.reports.items()
        }
        if taken := sorted(self.reports.keys() & STANDARD_COLUMNS):
            raise AstrosiftError(
                f"A step reports {', '.join(taken)}, which the results table has "
                "already; give it another name."
            )
        self.strict_columns = self._strict_columns()
        self.survey_columns = {
            name: "survey" if len(self.views) == 1 else f"survey_{name}"
            for name in self.views
        }

    @property
    def columns(self) -> set[str]:
        """The catalogue columns that its stages read."""
        read = {name for survey in self.surveys.values() for name in survey.columns}
        return read | self.uses.keys()

    @property
    def after_class(self) -> list[tuple[str, Step]]:
        """The measurements that wait for the class, with their names."""
        stages = {one.key: one for view in self.measurements.values() for one in view}
        return [
            pair for pair in self.named(stages.values()) if pair[1].takes is Findings
        ]

    def is_augmented(self, view: str) -> bool:
        """Return whether training makes copies of a view."""
        steps = self.named(self.views[view].steps)
        return any(isinstance(step, Augmentation) for _, step in steps)

    def named(self, stages: Iterable[Stage]) -> Sequence[tuple[str, Step]]:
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

    def _check_order(self, name: str) -> None:
        view = self.views[name]
        steps = self.named(view.steps)
        if name not in self.fixed_views or self.measurements[name]:
            surveys = [self.surveys[stage.key] for stage in view.surveys]
            check_order(name, surveys, steps, self.named(self.measurements[name]))
