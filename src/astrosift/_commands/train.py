"""Training a recipe on a catalogue."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._base.config import conf
from .._input.sources import collect_sources
from .._model.model import Model
from .._recipe.recipe import Recipe
from .._running.journal import journal_beside, open_journal
from .._running.pipeline import Pipeline
from .._running.runner import Runner
from .._training.downloads import check_downloads
from .._training.examples import prepare_examples
from .._training.fitting import build_model
from .._training.training_set import choose_training_set
from .subjects import recipe_of


def train(
    recipe: str | Path | Recipe | Model,
    *,
    catalog: Any,
    columns: Mapping[str, str] | None = None,
    sample: int | None = None,
    output: str | Path | None = None,
    overwrite: bool = False,
    offline: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
) -> Model:
    """Fit, calibrate and measure a recipe's classifiers; see :doc:`/training`.

    Parameters
    ----------
    recipe : str, path-like, Recipe or Model
        A registered name, such as ``"hon2017"``, or a recipe file. A model stands for
        the recipe inside it.
    catalog : str, path-like, `~astropy.table.Table` or list of Source
        Labelled sources. If it has a ``split`` column, only ``train`` rows are used.
    sample : int, optional
        Train on only this many of them, drawn at random, for a first try.
    output : path-like, optional
        A file for the model. With it, an interrupted run carries on where it stopped.
    columns, overwrite, offline, workers, scheduler
        As for `classify`.

    Returns
    -------
    Model
        Its `~Model.card` has the figures, and counts any rows that were left out.

    Examples
    --------
    >>> from astropy.table import Table
    >>> from astrosift import Recipe
    >>> view = {"surveys": [{"use": "columns", "names": ["x"]}], "classifier": "sklearn"}
    >>> recipe = Recipe(name="sizes", classes=["small", "large"], views={"main": view})
    >>> known = Table({"name": list("abcdefghij"), "x": [1, 9] * 5})
    >>> known["label"] = ["small", "large"] * 5
    >>> train(recipe, catalog=known, workers=1)
    <Model sizes, trained on 5 small, 5 large>
    """
    recipe = recipe_of(recipe)
    path = None if output is None else Path(output).expanduser()
    known = Pipeline(recipe, recipe.fed_views).columns | recipe.label_columns
    sources = collect_sources(
        catalog=catalog, columns=columns, known=known, offline=offline
    )
    sources.protect([path] if path else [])
    sources.refuse_predictions()
    chosen = choose_training_set(recipe, sources, sample)
    with open_journal(
        journal_beside(path), chosen.sources, sources.origin, recipe.model_dump()
    ) as journal:
        if path:
            journal.check_output(path, overwrite=overwrite)
        if not (offline or conf.offline):
            check_downloads(recipe, chosen.sources)
        runner = Runner(offline, workers, scheduler)
        prepared = prepare_examples(recipe, chosen, runner, journal)
        model = build_model(recipe, chosen, prepared, journal)
        if path:
            journal.publish(path, model.save)
    return model
