"""Choosing and checking the rows to learn from, before any long work."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from .._base.exceptions import AstrosiftError
from .._data.source import Source
from .._input.catalog import UnreadableRow
from .._input.labels import split_of, true_classes, written_label
from .._input.names import object_key
from .._model.seen import SAME_PLACE, direction
from .._recipe.recipe import Recipe

log = logging.getLogger(__name__)

SMALL_CLASS = 200  # objects; with fewer, more examples are worth more than balance


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Labelled(Source):
    """A source whose label is its class, with the label as the catalogue wrote it."""

    written: str | None


@dataclass
class TrainingSet:
    """Labelled sources, with the index of each one's class and group."""

    sources: list[Source]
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
    sources, left_out = list(catalog), Counter[str]()
    if splits := set(map(split_of, sources)) - {""}:
        if "train" not in splits:
            raise AstrosiftError(
                f"No row's split is 'train'; they are {sorted(splits)}."
            )
        unsplit = [source for source in sources if not split_of(source)]
        if undecided := sum(map(bool, true_classes(recipe, unsplit))):
            raise AstrosiftError(
                f"{undecided} labelled rows have no split, while others have one. "
                "Give each 'train' or 'test', or remove the column."
            )
        sources = [source for source in sources if split_of(source) == "train"]

    classes = true_classes(recipe, sources)
    left_out["unlabelled"] = classes.count(None)
    labelled = [
        source
        if isinstance(source, UnreadableRow)
        else _Labelled(
            **vars(dataclasses.replace(source, label=name)), written=source.label
        )
        for source, name in zip(sources, classes, strict=True)
        if name
    ]
    if not labelled:
        raise AstrosiftError(
            f"No row has a class in the column '{recipe.label_column}'. If the labels are in "
            f"another column, map it with --column {recipe.label_column}=COLUMN."
        )
    _check_readable(labelled)
    sources = _without_repeats(labelled)
    if repeats := len(labelled) - len(sources):
        log.info("%d rows repeat an earlier one, and are used once.", repeats)
        left_out["repeated"] = repeats
    truth = np.array([recipe.classes.index(str(source.label)) for source in sources])
    groups = find_groups(sources)
    check_enough(recipe, truth, groups)

    counts = np.bincount(truth)
    balanced = _balanced(counts) if recipe.training.balance else counts
    sampled = balanced if sample is None else _sampled(balanced, sample)
    left_out["for balance"] = int(sum(counts - balanced))
    left_out["beyond the sample"] = int(sum(balanced - sampled))
    # A sample is the start of the whole draw, so none of its downloads is wasted.
    order = np.random.default_rng(recipe.training.seed).permutation(len(truth))
    drawn = [
        order[truth[order] == index][:count] for index, count in enumerate(sampled)
    ]
    rows = np.sort(np.concatenate(drawn))
    check_enough(recipe, truth[rows], groups[rows], " in the sample")
    return TrainingSet(
        [sources[row] for row in rows], truth[rows], groups[rows], +left_out
    )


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


def label_for(recipe: Recipe, output: str, source: Source) -> str:
    """Return a training source's label for an extra output, as it was written."""
    assert isinstance(source, _Labelled)
    written = dataclasses.replace(source, label=source.written)
    return written_label(recipe.outputs[output], written)


def objects_needed(recipe: Recipe) -> int:
    """Return the fewest objects of one class that can be both fitted and tested."""
    return 5 if recipe.training.holdout else max(recipe.training.folds, 3)


def check_enough(
    recipe: Recipe, truth: np.ndarray, groups: np.ndarray, which: str = ""
) -> None:
    """Refuse to train if any class has too few separate objects."""
    counts = {
        name: len(set(groups[truth == index]))
        for index, name in enumerate(recipe.classes)
    }
    if min(counts.values()) < objects_needed(recipe):
        found = ", ".join(f"{count} {name}" for name, count in counts.items())
        raise AstrosiftError(
            f"Training needs at least {objects_needed(recipe)} separate objects of each "
            f"class, but there are {found}{which}."
        )


def find_groups(sources: Sequence[Source]) -> np.ndarray:
    """Return numbers, equal for rows that share a group, name, file or position."""
    sets = DisjointSet(range(len(sources)))
    first: dict[object, int] = {}
    directions = np.empty((len(sources), 3))
    for row, source in enumerate(sources):
        directions[row] = direction(source)
        traits: list[object] = [
            object_key(source.name),
            *(path.resolve() for path in source.files),
        ]
        if "group" in source.meta:
            traits.append(("group", str(source.meta["group"])))
        for trait in traits:
            sets.merge(row, first.setdefault(trait, row))
    placed = np.flatnonzero(np.isfinite(directions[:, 0]))
    for one, other in KDTree(directions[placed]).query_pairs(SAME_PLACE):
        sets.merge(int(placed[one]), int(placed[other]))
    numbers: dict[int, int] = {}
    return np.array(
        [numbers.setdefault(sets[row], len(numbers)) for row in range(len(sources))]
    )


def _check_readable(sources: Sequence[Source]) -> None:
    faults = [
        f"{one.name}: {one.reason}" for one in sources if isinstance(one, UnreadableRow)
    ]
    faults += [
        f"{source.name}: there is no file {path}"
        for source in sources
        for path in source.files
        if not path.is_file()
    ]
    if faults:
        more = f"; and {len(faults) - 5} more" if len(faults) > 5 else ""
        raise AstrosiftError(
            f"Correct or remove these rows. {'; '.join(faults[:5])}{more}."
        )


def _without_repeats(sources: Sequence[Source]) -> list[Source]:
    """Keep one row for each set of data, and refuse one object in two classes."""
    kept: dict[object, Source] = {}
    named: dict[object, Source] = {}
    for source in sources:
        name = object_key(source.name)
        place = None if source.coord is None else direction(source).round(6).tobytes()
        files = tuple(path.resolve() for path in source.files)
        data = id(source) if source.data is not None else (files or name, place)
        for other in (
            kept.setdefault(data, source),
            named.setdefault((name, place), source),
        ):
            if other.label != source.label:
                raise AstrosiftError(
                    f"One object is listed twice: '{other.name}' as {other.label} and "
                    f"'{source.name}' as {source.label}. Remove one or, if they are "
                    "different objects, give them different names in a column 'name'."
                )
    return list(kept.values())
