"""Choosing which sources a report has pictures of, while their results stream by."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .panels import Panel

# Of the answered sources, and again of the others: megabytes that any mail server takes.
MAX_PICTURED = 100
MAX_CHARTED = 200  # a finder chart alone is small and quick


@dataclass(eq=False)
class _Place:
    """A source's place in each of two orders, lowest first; `None` if it has none."""

    orders: tuple[float | None, float | None]
    row: int
    panels: Sequence["Panel"]


class Gallery:
    """The sources that deserve pictures, of those that were offered so far.

    Answered sources are taken in turn from the best ranked and the most uncertain. The
    others have room of their own, which each cause shares alike. More of the best
    ranked keep their finder chart alone.

    Parameters
    ----------
    classes : sequence of str
        The model's classes; none for a recipe.
    disputes : bool, optional
        Take all the disputed first, the most confident before the others.
    """

    def __init__(self, classes: Sequence[str], *, disputes: bool = False) -> None:
        self._classes, self._disputes = classes, disputes
        self._kept: dict[bool, list[_Place]] = {True: [], False: []}
        self._charted: list[_Place] = []
        self._causes: Counter[str] = Counter()

    def has_room(self, result: Mapping[str, Any]) -> bool:
        """Return whether a source with this result would be kept."""
        place, kept = self._with(result, 0, ())
        return place in kept

    def offer(
        self, result: Mapping[str, Any], row: int = 0, panels: Sequence["Panel"] = ()
    ) -> bool:
        """Keep a source if it deserves it, and return whether it does."""
        place, kept = self._with(result, row, panels)
        self._kept[self._is_answered(result)] = kept
        self._causes[result.get("cause", "")] += 1
        if sky := [panel for panel in panels if panel.get("sky")]:
            chart = next((one for one in sky if "finder" in one), sky[0])
            shown = {key: chart[key] for key in ("caption", "src", "size", "sky")}
            self.offer_chart(result, row, [shown])
        return place in kept

    def offer_chart(
        self, result: Mapping[str, Any], row: int = 0, panels: Sequence["Panel"] = ()
    ) -> bool:
        """Keep a source's finder chart if it deserves it, and return whether it does."""
        if not self._is_answered(result):
            return False
        place = _Place(self._orders(result), row, panels)
        self._charted = _ordered([*self._charted, place], 0)[:MAX_CHARTED]
        return place in self._charted

    @property
    def pictures(self) -> dict[int, Sequence["Panel"]]:
        """The panels of each row that is kept."""
        places = itertools.chain(self._charted, *self._kept.values())
        return {one.row: one.panels for one in places}

    def _is_answered(self, result: Mapping[str, Any]) -> bool:
        """Return whether a source has a class or, where none can have, is ok."""
        return result["status"] == "ok" and not result.get("cause")

    def _with(
        self, result: Mapping[str, Any], row: int, panels: Sequence["Panel"]
    ) -> tuple[_Place, list[_Place]]:
        place = _Place(self._orders(result), row, panels)
        rivals = [*self._kept[self._is_answered(result)], place]
        first, second = _ordered(rivals, 0), _ordered(rivals, 1)
        groups = (
            (first, second) if self._disputes else itertools.zip_longest(first, second)
        )
        turns = itertools.chain(*groups)
        chosen = set([*filter(None, dict.fromkeys(turns))][:MAX_PICTURED])
        return place, [one for one in rivals if one in chosen]

    def _orders(self, result: Mapping[str, Any]) -> tuple[float | None, float | None]:
        if not self._is_answered(result):
            return self._causes[result.get("cause", "")], None
        if not self._classes:
            return 0, None
        probabilities = [result[f"p_{name}"] for name in self._classes]
        second, best = sorted(probabilities)[-2:]
        if not self._disputes:
            return -probabilities[-1], best - second
        is_disputed = result.get("true_label", result["label"]) != result["label"]
        return second - best if is_disputed else None, best - second


def _ordered(places: list[_Place], order: int) -> list[_Place]:
    values = {one: one.orders[order] for one in places}
    known = {one: value for one, value in values.items() if value is not None}
    return sorted(known, key=known.__getitem__)
