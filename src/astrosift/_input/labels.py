"""Reading the true classes in a catalogue."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import chain

import astropy.units as u

from .._base.exceptions import AstrosiftError
from .._data.source import Source
from .._recipe.recipe import Recipe
from .._recipe.sections import Target


def written_label(target: Target, source: Source) -> str:
    """Return a source's label as the catalogue has it; empty if it has none."""
    value = source.value(target.label_column)
    value = value.value if isinstance(value, u.Quantity) else value
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    return "" if value is None else unicodedata.normalize("NFC", str(value).strip())


def known_class(target: Target, label: str) -> str | None:
    """Return the class that a label means, or `None` if it means none of them."""
    try:
        return target.class_of(label)
    except KeyError:
        return None


def true_classes(recipe: Recipe, sources: Iterable[Source]) -> list[str | None]:
    """Return each source's class, or `None` if unlabelled. Refuse unknown labels."""
    listed = [*map(set, recipe.labels.values()), set(recipe.unlabelled)]
    if twice := [one for one, n in Counter(chain(*listed)).items() if n > 1]:
        raise AstrosiftError(f"The recipe gives the label '{twice[0]}' two meanings.")
    classes, unknown = [], Counter[str]()
    for source in sources:
        label = written_label(recipe, source)
        try:
            if _is_number(label) and label not in recipe.spellings():
                raise KeyError(label)  # even if every other label has a class
            classes.append(recipe.class_of(label) if label else None)
        except KeyError:
            unknown[label] += 1
    if numbers := sorted(filter(_is_number, unknown)):
        stated = " ".join(f"--set 'labels.{name}=[\"N\"]'" for name in recipe.classes)
        raise AstrosiftError(
            f"The labels {', '.join(numbers[:8])} are numbers, which mean different "
            f"classes in different catalogues. Say which is which with {stated}, with "
            "each class's number in place of N. List numbers that mean no class with "
            "--set 'unlabelled=[\"N\"]'."
        )
    if unknown:
        found = ", ".join(f"'{x}' ({rows} rows)" for x, rows in unknown.most_common(8))
        raise AstrosiftError(
            f"The recipe '{recipe.name}' does not know the labels {found}. Its classes are "
            f"{', '.join(recipe.classes)}; correct the catalogue, or list other spellings "
            "under 'labels' or 'unlabelled' in the recipe. To put all other labels in one "
            "class, name it as 'other_labels'."
        )
    return classes


def _is_number(label: str) -> bool:
    return bool(re.fullmatch(r"[+-]?\d+(\.\d*)?", label))


def split_of(source: Source) -> str:
    """Return the catalogue's split for a source, in lower case; empty if it has none."""
    split = str(source.meta.get("split", "")).strip().lower()
    return split.removesuffix("ing")
