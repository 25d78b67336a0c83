"""Choosing and checking the rows to learn from, before any long work."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from .._base.exceptions import AstrosiftError
from .._data.source import Source
from .._input.catalog import UnreadableRow
from .._input.labels import split_of, true_classes
from .._input.names import object_key
from .._model.seen import SAME_PLACE, direction
from .._recipe.recipe import Recipe

log = logging.getLogger(__name__)

SMALL_CLASS = 200  # objects; with fewer, more examples are worth more than balance


@dataclass
class TrainingSet:
    """Labelled sources, with the index of each one's class and group.

    The label of each of the ``sources`` is its class; ``as_listed`` has the catalogue's.
    """

    sources: list[Source]
    as_listed: list[Source]
    truth: np.ndarray
    groups: np.ndarray
    left_out: Counter[str]


def choose_training_set(
    recipe: Recipe, catalog: Sequence[Source], sample: int | None = None
) -> TrainingSet:
    """Return the rows to learn from, or say what is wrong with the catalogue."""
    if not recipe.classes or not recipe.voters:
        raise AstrosiftError(
            f"To be trained, the recipe '{recipe.name}' needs classes, and a view with "
            "a classifier and a weight."
        )
    sources = _training_split(recipe, list(catalog))
    classes = true_classes(recipe, sources)
    labelled = [(one, name) for one, name in zip(sources, classes, strict=True) if name]
    if not labelled:
        raise AstrosiftError(
            f"No row has a class in the column '{recipe.label_column}'. If the labels are in "
            f"another column, map it with --column {recipe.label_column}=COLUMN."
        )
    _check_readable([source for source, _ in labelled])
    distinct = _without_repeats(labelled)
    if repeats := len(labelled) - len(distinct):
        log.info("%d rows repeat an earlier one, and are used once.", repeats)
    left_out = Counter(unlabelled=classes.count(None), repeated=repeats)
    truth = np.array([recipe.classes.index(name) for _, name in distinct])
    groups = find_groups([source for source, _ in distinct])
    check_enough(recipe, truth, groups)

    counts = np.bincount(truth)
    balanced = _balanced(counts) if recipe.training.balance else counts
    sampled = balanced if sample is None else _sampled(balanced, sample)
    left_out["for balance"] = int(sum(counts - balanced))
    left_out["beyond the sample"] = int(sum(balanced - sampled))
    # A sample is the start of the whole draw, so none of its downloads is wasted.
    order = np.random.default_rng(recipe.training.seed).permutation(len(truth))
    drawn = [order[truth[order] == index][:size] for index, size in enumerate(sampled)]
    rows = np.sort(np.concatenate(drawn))
    check_enough(recipe, truth[rows], groups[rows], " in the sample")
    kept = [distinct[row] for row in rows]
    sources = [dataclasses.replace(source, label=name) for source, name in kept]
    as_listed = [source for source, _ in kept]
    return TrainingSet(sources, as_listed, truth[rows], groups[rows], +left_out)


def _training_split(recipe: Recipe, sources: list[Source]) -> list[Source]:
    """Return the rows whose split is ``train``, or all if none has a split."""
    if not (splits := set(map(split_of, sources)) - {""}):
        return sources
    if "train" not in splits:
        raise AstrosiftError(f"No row's split is 'train'; they are {sorted(splits)}.")
    unsplit = [source for source in sources if not split_of(source)]
    if undecided := sum(map(bool, true_classes(recipe, unsplit))):
        raise AstrosiftError(
            f"{undecided} labelled rows have no split, while others have one. "
            "Give each 'train' or 'test', or remove the column."
        )
    return [source for source in sources if split_of(source) == "train"]


def _balanced(counts: np.ndarray) -> np.ndarray:
    """Return equal counts of the classes, unless a small set would lose over a third."""
    is_wasteful = 3 * counts.min() * len(counts) < 2 * counts.sum()
    return counts.clip(max=max(counts.min(), SMALL_CLASS * is_wasteful))


def _sampled(counts: np.ndarray, total: int) -> np.ndarray:
    """Return counts in the same proportions, which add up to no more than ``total``."""
    if not (isinstance(total, int | np.integer) and total > 0):
        raise AstrosiftError("The sample must be a whole number of objects, above 0.")
    ends = np.rint(counts.cumsum() * min(total / counts.sum(), 1))
    return np.diff(ends, prepend=0).astype(int)


def check_enough(
    recipe: Recipe, truth: np.ndarray, groups: np.ndarray, which: str = ""
) -> None:
    """Refuse to train if a class has too few separate objects to be fitted and tested."""
    needed = 5 if recipe.training.holdout else max(recipe.training.folds, 3)
    counts = [len(set(groups[truth == index])) for index in range(len(recipe.classes))]
    if min(counts) < needed:
        found = ", ".join(map("{} {}".format, counts, recipe.classes))
        raise AstrosiftError(
            f"Training needs at least {needed} separate objects of each "
            f"class, but there are {found}{which}."
        )


def find_groups(sources: Sequence[Source]) -> np.ndarray:
    """Return numbers, equal for rows that share a group, name, file or position."""
    sets, first = DisjointSet(range(len(sources))), dict[object, int]()
    for row, source in enumerate(sources):
        group = [("group", str(source.meta["group"]))] if "group" in source.meta else []
        for trait in object_key(source.name), *map(Path.resolve, source.files), *group:
            sets.merge(row, first.setdefault(trait, row))
    directions = np.reshape(list(map(direction, sources)), (-1, 3))
    placed = np.flatnonzero(np.isfinite(directions[:, 0]))
    for one, other in KDTree(directions[placed]).query_pairs(SAME_PLACE):
        sets.merge(int(placed[one]), int(placed[other]))
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(sets[row], len(numbers)) for row in sets])


def _check_readable(sources: Sequence[Source]) -> None:
    unreadable = [one for one in sources if isinstance(one, UnreadableRow)]
    faults = [f"{one.name}: {one.reason}" for one in unreadable] + [
        f"{source.name}: there is no file {path}"
        for source in sources
        for path in source.files
        if not path.is_file()
    ]
    if faults:
        more = [f"and {len(faults) - 5} more"] if len(faults) > 5 else []
        shown = "; ".join(faults[:5] + more)
        raise AstrosiftError(f"Correct or remove these rows. {shown}.")


def _without_repeats(labelled: list[tuple[Source, str]]) -> list[tuple[Source, str]]:
    """Keep one row for each set of data, and refuse one object in two classes."""
    kept: dict[object, tuple[Source, str]] = {}
    named: dict[object, tuple[Source, str]] = {}
    for row in labelled:
        source, label = row
        name, files = object_key(source.name), tuple(map(Path.resolve, source.files))
        place = None if source.coord is None else direction(source).round(6).tobytes()
        data = id(row) if source.data is not None else (files or name, place)
        alike = kept.setdefault(data, row), named.setdefault((name, place), row)
        for other, other_label in alike:
            if other_label != label:
                raise AstrosiftError(
                    f"One object is listed twice: '{other.name}' as {other_label} and "
                    f"'{source.name}' as {label}. Remove one or, if they are "
                    "different objects, give them different names in a column 'name'."
                )
    return list(kept.values())
