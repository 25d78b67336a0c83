"""Saying what training will download, and checking that it can, before it starts."""

import itertools
import logging
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from .._base.config import conf
from .._base.exceptions import AstrosiftError, SourceError
from .._data.source import Source
from .._recipe.recipe import Recipe
from .._stages.survey import Survey

log = logging.getLogger(__name__)

ESTIMATED_FROM = 300  # sources
# A guess, for archives that take 1 to 3 s to answer and allow four connections.
REQUESTS_PER_SECOND = 1.5


def check_downloads(recipe: Recipe, sources: Sequence[Source]) -> None:
    """State the cost of what is not in the cache, check the disk and ask each survey."""
    views = [recipe.views[name].surveys for name in recipe.fed_views]
    stages = {stage.key: stage for view in views for stage in view}
    surveys = {key: stage.build("survey") for key, stage in stages.items()}
    some = np.random.default_rng(0).permutation(len(sources))[:ESTIMATED_FROM]
    costs: dict[tuple[str, int], tuple[float, float]] = {}
    asked: dict[str, Source] = {}
    for row, view in itertools.product(some, views):
        source, is_first = sources[row], True
        for key in (stage.key for stage in view if surveys[stage.key].serves(source)):
            # The surveys after the first cost nothing if all goes well, but are asked.
            matters = is_first or key not in asked
            if matters and any(cost := surveys[key].cost(source)):
                asked.setdefault(key, source)
                if is_first:
                    costs[key, row], is_first = cost, False
            if source.has_data:
                break
    if not costs:
        return

    cache = Path(conf.cache_dir).expanduser().absolute()
    requests, size = np.sum(list(costs.values()), axis=0) * len(sources) / len(some)
    log.info(
        "The %d objects need about %s requests and %s in %s, and perhaps %s. "
        "--sample N makes a first try on N of them.",
        len(sources),
        f"{float(f'{np.ceil(requests):.2g}'):,.0f}",
        _amount(size),
        cache,
        _duration(requests / REQUESTS_PER_SECOND),
    )
    existing = next(one for one in (cache, *cache.parents) if one.exists())
    if size > (free := shutil.disk_usage(existing).free):
        raise AstrosiftError(
            f"The downloads need about {_amount(size)}, but {cache} has only "
            f"{_amount(free)} free. Set ASTROSIFT_CACHE to a larger disk, or use --sample."
        )

    with conf.set_temp("attempts", 2), ThreadPoolExecutor(len(asked)) as pool:
        replies = pool.map(_fault, [surveys[key] for key in asked], asked.values())
        faults = [
            f"{stages[key].use}: {why}"
            for key, why in zip(asked, replies, strict=True)
            if why
        ]
    # A run that is resumed may lack only what one broken archive has.
    if len(faults) == len(asked) and 2 * len(costs) > len(some) * len(views):
        raise AstrosiftError(
            f"No survey answers ({'; '.join(faults)}). Try again later, or use "
            "--offline to train on what is in the cache."
        )
    for fault in faults:
        log.warning("Going on, though objects may lack a view from %s", fault)


def _fault(survey: Survey, source: Source) -> str:
    """Return why a survey does not answer. What it does send stays in the cache."""
    try:
        survey.fetch(source)
    except SourceError as error:
        return str(error) if error.status == "failed" else ""
    return ""


def _amount(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{np.ceil(size / 1e6):.0f} MB"


def _duration(seconds: float) -> str:
    if seconds < 2 * 3600:
        return f"{np.ceil(seconds / 60):.0f} min"
    return f"{seconds / 3600:.0f} hours"
