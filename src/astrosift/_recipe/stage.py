"""A recipe's mention of one survey, step or classifier."""

import functools
import inspect
import json
from contextlib import suppress
from typing import Any, Self

import astropy.units as u
import pydantic

from .._base.exceptions import AstrosiftError
from .._registry.registry import registry


class Stage(pydantic.BaseModel):
    """A plugin's name and, beside it, its parameters."""

    model_config = pydantic.ConfigDict(extra="allow", frozen=True)
    use: str

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: _plain(one) for name, one in value.items()}
        return {"use": value} if isinstance(value, str) else value

    @pydantic.model_serializer
    def _keeping_none(self) -> dict[str, Any]:
        return {"use": self.use, **self.parameters}

    @property
    def parameters(self) -> dict[str, Any]:
        """Its parameters, as a file holds them."""
        return dict(self.model_extra or {})

    @functools.cached_property
    def key(self) -> str:
        """Text that is equal for stages that do the same."""
        return json.dumps(self.model_dump(), sort_keys=True, default=str)

    def resolved(self, kind: str) -> Self:
        """Return the stage with every default written out."""
        return type(self)(use=self.use, **self._defaults(kind) | self.parameters)

    def build(self, kind: str) -> Any:
        """Construct the survey, step or classifier."""
        defaults = self._defaults(kind)
        # A default is left to the constructor, since a file turns tuples into lists.
        arguments = {
            name: _with_unit(value)
            for name, value in self.parameters.items()
            if name not in defaults or value != defaults[name]
        }
        try:
            return registry().get(kind, self.use)(**arguments)
        except (TypeError, ValueError) as error:
            message = f"The {kind} '{self.use}' does not take those settings: {error}"
            raise AstrosiftError(message) from error

    def _defaults(self, kind: str) -> dict[str, Any]:
        """Return the constructor's defaults, apart from objects that no file can hold."""
        defaults = {}
        signature = inspect.signature(registry().get(kind, self.use))
        for name, parameter in signature.parameters.items():
            with suppress(TypeError, ValueError):
                text = json.dumps(_plain(parameter.default), allow_nan=False)
                defaults[name] = json.loads(text)
        return defaults


def _plain(value: Any) -> Any:
    if isinstance(value, u.Quantity):
        return {"value": value.value.tolist(), "unit": value.unit.to_string()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def _with_unit(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_with_unit, value))
    is_quantity = isinstance(value, dict) and value.keys() == {"value", "unit"}
    return u.Quantity(**value) if is_quantity else value
