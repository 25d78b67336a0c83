"""A trained recipe."""

import dataclasses
import functools
import hashlib
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from .._base.exceptions import AstrosiftError
from .._base.files import atomic_path, check_output
from .._data.source import Source
from .._recipe.recipe import Recipe
from .._registry.registry import registry
from .._running.outcome import Limits
from . import binding, file
from .calibration import PlattScaling
from .card import model_card
from .head import Head
from .seen import Seen


class _Frozen(dict[str, Any]):
    """A dictionary that cannot be changed, nor can those inside it."""

    def __init__(self, content: Mapping[str, Any]) -> None:
        super().__init__(
            (key, _Frozen(one) if isinstance(one, dict) else one)
            for key, one in content.items()
        )

    def _refuse(self, *arguments: Any, **keywords: Any) -> Any:
        raise TypeError("A model cannot be changed; Model.with_settings gives a copy.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return _Frozen, (dict(self),)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A recipe with trained weights, calibration, valid range and card.

    Get one from `train` or `Model.load`, and use it with `classify` or `measure`.
    It cannot be changed, so its `checksum` holds; `with_settings` gives a changed copy.

    Attributes
    ----------
    recipe : Recipe
        How it prepares and judges a source, with every parameter written out.
    step_versions : dict
        The `~Step.version` of each step when it was trained.
    limits : dict
        The least and greatest value of each measured column that bounds it.
    training : dict
        A summary of what it learned from, and how its figures were measured.
    held_out : `~astropy.table.Table` or None
        The answers behind `figures`. Only a model that `train` returns has them.

    Examples
    --------
    >>> Model.load("red-giant").recipe.classes
    ['RGB', 'HeB']
    """

    recipe: Recipe
    step_versions: Mapping[str, int]
    heads: Mapping[str, Head]
    calibration: PlattScaling
    limits: Limits
    training: Mapping[str, Any]
    figure_rows: Sequence[Mapping[str, Any]]
    seen: Seen
    held_out: Table | None = field(default=None, kw_only=True)
    origin: str = field(default="OLD.model", kw_only=True)

    def __post_init__(self) -> None:
        for name in "step_versions", "heads", "limits", "training":
            vars(self)[name] = _Frozen(getattr(self, name))
        vars(self)["figure_rows"] = tuple(map(_Frozen, self.figure_rows))

    @classmethod
    def load(cls, model: "str | Path | Model") -> "Model":
        """Return the model with this registered name, or in this file.

        Nothing in the file is run or unpickled.
        """
        if isinstance(model, Model):
            return model
        path = registry().locate("model", model)
        with file.opened(path) as (manifest, arrays, content):
            recipe = Recipe.from_dict(manifest["recipe"])
            loaded = cls(
                recipe,
                manifest["step_versions"],
                {
                    name: Head.load(recipe, name, saved, arrays)
                    for name, saved in manifest["heads"].items()
                },
                PlattScaling(**manifest["calibration"]),
                {name: (low, high) for name, (low, high) in manifest["limits"].items()},
                manifest["training"],
                manifest["figures"],
                Seen(
                    frozenset(manifest["trained_names"]),
                    arrays["trained_directions"],
                    arrays.get("trained_files", np.empty((0, 2), np.int64)),
                ),
                origin=str(model),
            )
        vars(loaded)["_content"] = content
        return loaded

    @classmethod
    def join(cls, recipe: "str | Path | Recipe", parts: Sequence["Model"]) -> "Model":
        """Return one model made of views that were trained apart, on other catalogues.

        Parameters
        ----------
        recipe : str, path-like or Recipe
            The whole recipe. Its ``vote`` must be at even odds, as ``"evidence"`` is.
        parts : list of Model
            Models of that recipe that each have some of its views. If several have
            one view, the last is taken.
        """
        recipe = Recipe.read(recipe)
        recipes = recipe, *(part.recipe for part in parts)
        if not all(one.build_vote().at_even_odds for one in recipes):
            raise AstrosiftError(
                "Only models whose vote is at even odds, like 'evidence', can be joined."
            )
        owners = {name: part for part in parts for name in part.recipe.heads}
        owners = {name: part for name, part in owners.items() if name in recipe.heads}
        if missing := recipe.heads.keys() - owners.keys():
            raise AstrosiftError(
                f"No part was trained for {', '.join(sorted(missing))}."
            )
        for name, part in owners.items():
            part._check_same_training(recipe, name)
        return cls(
            recipe.resolved(),
            binding.step_versions(recipe),
            {
                name: one._head_for(recipe, name)
                for name, one in owners.items()
                if name in one.heads
            },
            PlattScaling(),
            {name: limit for part in parts for name, limit in part.limits.items()},
            binding.joined_training(
                {name: owners[name].training for name in recipe.voters}
            ),
            [
                row
                for name, one in owners.items()
                for row in binding.joined_figures(
                    name, one.recipe, one.heads, one.figure_rows
                )
            ],
            Seen.union([part.seen for part in parts]),
        )

    def with_recipe(self, recipe: "str | Path | Recipe") -> "Model":
        """Return a copy with other measurements, surveys, limits or card.

        The vote, the steps that feed the classifiers, and all but the classifiers'
        `~Classifier.adjustable` parameters must stay as they are.
        """
        recipe = Recipe.read(recipe)
        if (recipe.vote, recipe.voters) != (self.recipe.vote, self.recipe.voters):
            raise AstrosiftError("Another vote needs the model to be trained again.")
        for name in recipe.heads:
            self._check_same_training(recipe, name)
        return dataclasses.replace(
            self,
            recipe=recipe.resolved(),
            step_versions=binding.step_versions(recipe),
            heads={
                name: self._head_for(recipe, name)
                for name in self.heads
                if name in recipe.heads
            },
            limits=binding.changed_limits(self.limits, self.recipe, recipe),
        )

    def with_settings(self, settings: Mapping[str, Any]) -> "Model":
        """Return a copy with settings changed as in `Recipe.with_settings`.

        The same limits hold as for `with_recipe`.
        """
        recipe = self.recipe_for().with_settings(settings)
        if recipe.training != self.recipe.training:
            raise AstrosiftError("Other training needs the model to be trained again.")
        return self.with_recipe(recipe)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model to one file, whole or not at all.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        overwrite : bool, optional
            Whether to replace a file that is already there.
        """
        path = Path(path).expanduser()
        check_output(path, overwrite=overwrite)
        with atomic_path(path) as temporary:
            temporary.write_bytes(self._content)

    @functools.cached_property
    def checksum(self) -> str:
        """The SHA-256 of its file."""
        return hashlib.sha256(self._content).hexdigest()

    @property
    def figures(self) -> Table:
        """Its metrics on held-out objects, laid out as `Evaluation.metrics`."""
        return (
            Table(rows=list(map(dict, self.figure_rows)))
            if self.figure_rows
            else Table()
        )

    @property
    def card(self) -> str:
        """Its data, credit, valid range and measured figures, as text."""
        return model_card(self.recipe, self.training, self.limits, self.figure_rows)

    @property
    def shares(self) -> list[float]:
        """The share of each class that its probabilities assume."""
        counts = list(self.training["classes"].values())
        counts = [1, 1] if self.recipe.build_vote().at_even_odds else counts
        return [count / sum(counts) for count in counts]

    def recipe_for(self, *, measuring: bool = True) -> Recipe:
        """Return its recipe, with the installed steps set to repeat what they did.

        Without ``measuring``, only the steps that `classify` runs are set.
        """
        origin = shlex.quote(self.origin)
        return binding.upgraded(
            self.recipe, self.step_versions, origin, measuring=measuring
        )

    def was_trained_on(self, source: Source) -> bool:
        """Return whether it learned from this object, by name, position or file."""
        return source in self.seen

    def _head_for(self, recipe: Recipe, name: str) -> Head:
        head, classifier = self.heads[name], recipe.heads[name].classifier
        if classifier == self.recipe.heads[name].classifier:
            return head
        return head.adjusted(recipe.build_classifier(name))

    def _check_same_training(self, recipe: Recipe, head: str) -> None:
        own = self.recipe_for()
        if head not in own.heads or (
            binding.learned_from(own, head) != binding.learned_from(recipe, head)
        ):
            raise AstrosiftError(
                f"The classes, the classifier or the steps of '{head}' differ from those "
                "that it was trained with; that needs the model to be trained again."
            )

    @functools.cached_property
    def _content(self) -> bytes:
        arrays = {"trained_directions": self.seen.directions}
        if len(self.seen.files):
            arrays["trained_files"] = self.seen.files
        arrays |= {
            f"{name}/{key}": array
            for name, head in self.heads.items()
            for key, array in head.classifier.get_state().items()
        }
        manifest = {
            "recipe": self.recipe.to_dict(),
            "step_versions": self.step_versions,
            "heads": {name: head.manifest for name, head in self.heads.items()},
            "calibration": vars(self.calibration),
            "limits": self.limits,
            "training": self.training,
            "figures": self.figure_rows,
            "trained_names": sorted(self.seen.names),
        }
        return file.pack(manifest, arrays)

    def __repr__(self) -> str:
        counts = ", ".join(
            f"{n} {name}" for name, n in self.training["classes"].items()
        )
        return f"<Model {self.recipe.name}, trained on {counts}>"
