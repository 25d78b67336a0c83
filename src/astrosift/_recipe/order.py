"""Finding a step that nothing before it can feed."""

import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from .._base.exceptions import AstrosiftError
from .._data.resource import Findings, Resource
from .._stages.steps import Augmentation, Step
from .._stages.survey import Survey

Named = Sequence[tuple[str, Step]]


def check_order(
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
