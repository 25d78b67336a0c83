"""The sections of a recipe, each with the checks that need no other section."""

from typing import Annotated, Literal, Self

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from .stage import Stage

Share = Annotated[float, Field(gt=0, lt=0.5)]


class _Table(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True
    )


class Target(_Table):
    """Classes to learn, and how catalogues spell them."""

    classes: list[str] = []
    labels: dict[str, list[str]] = {}
    label_column: str = "label"

    @pydantic.model_validator(mode="after")
    def _check_classes(self) -> Self:
        if len(self.classes) == 1 or len(set(self.classes)) < len(self.classes):
            raise ValueError("classes must be two or more different names")
        if unknown := set(self.labels) - set(self.classes):
            raise ValueError(
                f"labels names {sorted(unknown)}, which are not in classes"
            )
        return self

    def spellings(self) -> dict[str, str | None]:
        """Return the class that each known label means."""
        return {
            spelling: name
            for name in self.classes
            for spelling in (name, *self.labels.get(name, ()))
        }

    def class_of(self, label: str) -> str | None:
        """Return the class that a label means, or raise `KeyError` if it is unknown."""
        spellings = self.spellings()
        if label in spellings:
            return spellings[label]
        meanings = {
            name for known, name in spellings.items() if known.lower() == label.lower()
        }
        if len(meanings) == 1:
            return meanings.pop()
        raise KeyError(label)


class View(_Table):
    """One way of looking at a source. Any further settings are the vote's."""

    model_config = pydantic.ConfigDict(extra="allow")

    surveys: list[Stage] = []
    steps: list[Stage] = []
    measurements: list[Stage] = []
    always_measure: bool = False
    inputs: list[str] = []
    requires: list[str] | None = None
    classifier: Stage | None = None
    weight: NonNegativeFloat = 1.0

    @pydantic.model_validator(mode="after")
    def _check_origin(self) -> Self:
        if bool(self.surveys) == bool(self.inputs) or (
            self.inputs and (self.steps or self.measurements)
        ):
            raise ValueError("a view needs either surveys and steps, or inputs")
        return self


class Output(Target):
    """A further answer, such as a subclass."""

    classes: list[str] = Field(min_length=2)
    inputs: list[str] = Field(min_length=1)
    requires: list[str] | None = None
    classifier: Stage
    when: str | None = None


class Bounds(_Table):
    """The range of a measured column in which a model is valid."""

    min: float | None = None
    max: float | None = None

    def or_else(self, low: float, high: float) -> tuple[float, float]:
        """Return the bounds, with these in place of any that is left out."""
        return (
            low if self.min is None else self.min,
            high if self.max is None else self.max,
        )


class Training(_Table):
    """How a model is fitted and its figures are measured."""

    folds: int = Field(default=5, ge=2)
    repeats: PositiveInt = 1
    holdout: tuple[Share, Share] | None = None
    calibration: Literal["temperature", "logistic", "none"] = "temperature"
    balance: bool = False
    copies: NonNegativeInt | dict[str, NonNegativeInt] = 0
    seed: NonNegativeInt = 0

    def copies_of(self, name: str) -> int:
        """Return the number of augmented copies to make of a source of one class."""
        return (
            self.copies.get(name, 0) if isinstance(self.copies, dict) else self.copies
        )
