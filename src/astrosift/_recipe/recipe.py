"""Recipes: what to fetch, how to prepare it and what learns from it."""

import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import pydantic
import tomli_w
from pydantic import Field

from .._base.exceptions import AstrosiftError
from .._registry.registry import registry
from .._stages.vote import Vote
from .sections import Bounds, Output, Target, Training, View
from .stage import Stage

STANDARD_COLUMNS = (
    *("name", "status", "label", "reason", "cause", "notes"),
    *("path", "ra", "dec", "size", "group", "split"),
)

# These names become columns and files.
Identifier = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]

_STAGE_LISTS = {"surveys": "survey", "steps": "step", "measurements": "step"}


class Recipe(Target):
    """Views of a source, their classifiers and how they combine.

    Get one from `Recipe.read` or `Recipe.from_dict`. Its attributes are the settings
    that :doc:`/recipes` describes.

    Examples
    --------
    >>> recipe = Recipe.read("hon2017").with_settings({"training.folds": 3})
    >>> recipe.classes, recipe.training.folds
    (['RGB', 'HeB'], 3)
    """

    name: str
    description: str = ""
    card: str = ""
    unlabelled: list[str] = Field(default_factory=list)
    other_labels: str | None = None
    vote: str = "mean"
    limits: dict[str, Bounds] = Field(default_factory=dict)
    search: Stage | None = None
    crossmatch: Stage | None = None
    published: dict[str, dict[str, float]] = Field(default_factory=dict)
    source_plot: str | None = None
    sample_plots: list[str] = Field(default_factory=list)
    evaluation_plots: list[str] = Field(default_factory=list)
    training: Training = Training()
    views: dict[Identifier, View] = Field(min_length=1)
    outputs: dict[Identifier, Output] = Field(default_factory=dict)

    @pydantic.model_validator(mode="after")
    def _check_references(self) -> Self:
        if shared := set(self.views) & set(self.outputs):
            raise ValueError(f"{sorted(shared)} name both a view and an output")
        if taken := set(self.outputs) & set(STANDARD_COLUMNS):
            raise ValueError(f"an output cannot be called {sorted(taken)}")
        fetching = {name for name, view in self.views.items() if view.surveys}
        for name, head in self.heads.items():
            if unknown := set(head.inputs) - fetching:
                raise ValueError(
                    f"{name} takes {sorted(unknown)}: no views with surveys"
                )
            if unknown := set(head.requires or ()) - set(head.inputs):
                raise ValueError(f"{name} requires {sorted(unknown)}: not its inputs")
        if self.build_vote().at_even_odds and len(self.classes) != 2:
            raise ValueError(f"the vote '{self.vote}' needs two classes")
        named = {output.when for output in self.outputs.values() if output.when}
        named |= {self.other_labels} if self.other_labels else set()
        if isinstance(self.training.copies, dict):
            named |= set(self.training.copies)
        if unknown := named - set(self.classes):
            raise ValueError(f"{sorted(unknown)} are not in classes")
        return self

    @classmethod
    def read(cls, recipe: "str | Path | Recipe") -> "Recipe":
        """Return the recipe with this registered name, or in this TOML file."""
        if isinstance(recipe, Recipe):
            return recipe
        path = registry().locate("recipe", recipe)
        try:
            content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise AstrosiftError(f"{path} is not TOML in UTF-8: {error}") from error
        return cls.from_dict({"name": path.stem} | content)

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> "Recipe":
        """Return the recipe that a TOML file with this content would give."""
        try:
            return cls.model_validate(content)
        except pydantic.ValidationError as error:
            faults = "; ".join(
                ".".join(map(str, fault["loc"] or ["recipe"])) + ": " + fault["msg"]
                for fault in error.errors()
            )
            name = content.get("name", "")
            raise AstrosiftError(
                f"The recipe '{name}' is not valid. {faults}"
            ) from None

    def to_toml(self) -> str:
        """Return the recipe as the text of a TOML file."""
        return tomli_w.dumps(_without_none(self.to_dict()), multiline_strings=True)

    def to_dict(self) -> dict[str, Any]:
        """Return the content that `from_dict` takes."""
        return self.model_dump(mode="json", exclude_none=True)

    def with_stages(self, change: Callable[[str, Stage], Stage]) -> Self:
        """Return a copy in which ``change(kind, stage)`` replaces each stage."""

        def changed(part: Any) -> Any:
            lists = {
                field: [change(kind, stage) for stage in getattr(part, field)]
                for field, kind in _STAGE_LISTS.items()
                if hasattr(part, field)
            }
            classifier = part.classifier and change("classifier", part.classifier)
            return part.model_copy(update=lists | {"classifier": classifier})

        return self.model_copy(
            update={
                field: {
                    name: changed(one) for name, one in getattr(self, field).items()
                }
                for field in ("views", "outputs")
            }
        )

    def resolved(self) -> Self:
        """Return a copy with every default parameter and seed written out."""

        def resolve(kind: str, stage: Stage) -> Stage:
            full = stage.resolved(kind)
            if kind == "classifier" and "random_state" in full.parameters:
                seeded = {"random_state": self.training.seed} | stage.model_dump()
                return Stage.model_validate(seeded).resolved(kind)
            return full

        return self.with_stages(resolve)

    def with_settings(self, settings: Mapping[str, Any]) -> "Recipe":
        """Return a copy with the values at these dotted paths replaced.

        A number in a path counts into a list, from zero, and `None` removes a value.
        The path ``classifier.NAME`` sets a parameter of every classifier that takes it.
        """
        content = self.to_dict()
        settings = {
            one: value for path, value in settings.items() for one in self._paths(path)
        }
        for path, value in settings.items():
            *parents, last = [
                int(key) if key.isdigit() else key for key in path.split(".")
            ]
            table: Any = content
            try:
                for key in parents:
                    table = (
                        table[key]
                        if isinstance(key, int)
                        else table.setdefault(key, {})
                    )
                table[last] = value
                if value is None:
                    del table[last]
            except (AttributeError, LookupError, TypeError):
                raise AstrosiftError(f"The recipe has no setting {path}.") from None
        return self.from_dict(content)

    def _paths(self, path: str) -> list[str]:
        """Return the settings that a path stands for."""
        if not path.startswith("classifier."):
            return [path]
        paths = [
            f"{'views' if name in self.views else 'outputs'}.{name}.{path}"
            for name in self.heads
            if path.split(".")[1] in self.build_classifier(name).get_params()
        ]
        if not paths:
            raise AstrosiftError(f"The recipe has no setting {path}.")
        return paths

    def spellings(self) -> dict[str, str | None]:
        """Return the class that each known label means; `None` for the unlabelled."""
        return super().spellings() | dict.fromkeys(self.unlabelled)

    def class_of(self, label: str) -> str | None:
        """Return the class that a label means, or raise `KeyError` if it is unknown."""
        try:
            return super().class_of(label)
        except KeyError:
            if label and self.other_labels:
                return self.other_labels
            raise

    def target_of(self, head: str) -> Target:
        """Return the classes that a view or an extra output learns."""
        return self.outputs.get(head, self)

    def build_classifier(self, head: str) -> Any:
        """Construct the unfitted classifier of a view or an extra output, seeded."""
        stage = self.heads[head].classifier
        assert stage is not None
        classifier = stage.build("classifier")
        if "random_state" in classifier.get_params().keys() - stage.model_dump():
            classifier.set_params(random_state=self.training.seed)
        return classifier

    def build_vote(self) -> Vote:
        """Construct the rule by which the views combine."""
        kind = registry().get("vote", self.vote)

        def checked(view: str, name: str, value: Any) -> Any:
            if name not in kind.view_settings:
                raise ValueError(f"there is no setting views.{view}.{name}")
            try:
                return pydantic.TypeAdapter(kind.view_settings[name]).validate_python(
                    value
                )
            except pydantic.ValidationError as error:
                raise ValueError(
                    f"views.{view}.{name}: {error.errors()[0]['msg']}"
                ) from None

        settings = {
            view: {k: checked(view, k, v) for k, v in (one.model_extra or {}).items()}
            for view, one in self.views.items()
        }
        return kind(self.classes, self.voters, settings)

    @property
    def heads(self) -> dict[str, View | Output]:
        """The views and outputs that have a classifier."""
        views = {name: view for name, view in self.views.items() if view.classifier}
        return {**views, **self.outputs}

    @property
    def voters(self) -> dict[str, float]:
        """The weight of each view that takes part in the vote."""
        return {
            name: view.weight
            for name, view in self.views.items()
            if view.classifier and view.weight
        }

    @property
    def fed_views(self) -> list[str]:
        """The views whose arrays some classifier takes."""
        fed = {v for name, one in self.heads.items() for v in one.inputs or [name]}
        return [name for name in self.views if name in fed]

    @property
    def label_columns(self) -> set[str]:
        """The catalogue columns that it learns from."""
        return {target.label_column for target in (self, *self.outputs.values())}

    def __repr__(self) -> str:
        return (
            f"<Recipe {self.name}: {', '.join(self.views)} → {', '.join(self.classes)}>"
        )

    def __str__(self) -> str:
        return self.to_toml()


def _without_none(content: Any) -> Any:
    """Drop what TOML cannot spell, which leaves those parameters at their defaults."""
    if isinstance(content, dict):
        return {k: _without_none(v) for k, v in content.items() if v is not None}
    return list(map(_without_none, content)) if isinstance(content, list) else content
