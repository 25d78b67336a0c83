"""Telling whether a command was given a model or a recipe."""

import zipfile
from pathlib import Path

from .._base.exceptions import AstrosiftError
from .._model.model import Model
from .._recipe.recipe import Recipe
from .._registry.registry import registry

Subject = str | Path | Model | Recipe


def model_or_recipe(subject: Subject) -> Model | Recipe:
    """Return what a name or a file holds. A name that both have means the model."""
    if isinstance(subject, Model | Recipe):
        return subject
    if subject in registry().names("recipe") and subject not in registry().names(
        "model"
    ):
        return Recipe.read(subject)
    try:
        path = registry().locate("model", subject)
    except AstrosiftError as error:
        recipes = ", ".join(registry().names("recipe"))
        raise AstrosiftError(f"{error} The recipes are {recipes}.") from None
    return Model.load(subject) if _is_model(path) else Recipe.read(path)


def recipe_of(subject: Subject) -> Recipe:
    """Return a recipe, which may be the one inside a model."""
    if isinstance(subject, str | Path) and subject not in registry().names("recipe"):
        path = Path(subject).expanduser()
        subject = Model.load(path) if path.is_file() and _is_model(path) else subject
    if not isinstance(subject, Model):
        return Recipe.read(subject)
    try:
        return subject.recipe_for()
    except AstrosiftError:  # its steps have changed, which is a reason to retrain
        return subject.recipe


def _is_model(path: Path) -> bool:
    return path.suffix == ".model" or zipfile.is_zipfile(path)
