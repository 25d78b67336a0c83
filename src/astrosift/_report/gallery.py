"""Choosing which sources a report has pictures of, while their results stream by."""

import itertools
from bisect import insort
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .panels import Panel

# Of the answered sources, and again of the others: megabytes that any mail server takes.
MAX_PICTURED = 100
MAX_CHARTED = 200  # a finder chart alone is small and quick


@dataclass(eq=False)
class _Place:
    """A source's place in each of two orders, lowest first.

    ``rank`` puts the likeliest of the last class first, and ``lead`` the most doubtful.
    With disputes, both put the surest dispute first, by a negative lead.
    """

    rank: float
    lead: float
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
        place = _Place(*self._orders(result), 0, ())
        return place in _chosen([*self._kept[_is_answered(result)], place])

    def offer(
        self, result: Mapping[str, Any], row: int = 0, panels: Sequence["Panel"] = ()
    ) -> bool:
        """Keep a source if it deserves it, and return whether it does."""
        kept = self._kept[_is_answered(result)]
        place = _Place(*self._orders(result), row, panels)
        kept[:] = _chosen([*kept, place])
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
        place = _Place(*self._orders(result), row, panels)
        if _is_answered(result) and place.rank <= 0:  # so not the undisputed
            insort(self._charted, place, key=attrgetter("rank"))
            del self._charted[MAX_CHARTED:]
        return place in self._charted

    @property
    def pictures(self) -> dict[int, Sequence["Panel"]]:
        """The panels of each row that is kept."""
        places = itertools.chain(self._charted, *self._kept.values())
        return {one.row: one.panels for one in places}

    def _orders(self, result: Mapping[str, Any]) -> tuple[float, float]:
        if not _is_answered(result):
            return (turn := self._causes[result.get("cause", "")]), turn
        if not self._classes:
            return 0, 0
        probabilities = [result[f"p_{name}"] for name in self._classes]
        second, best = sorted(probabilities)[-2:]
        if not self._disputes:
            return -probabilities[-1], best - second
        is_disputed = result.get("true_label", result["label"]) != result["label"]
        return (lead := second - best if is_disputed else best - second), lead


def _is_answered(result: Mapping[str, Any]) -> bool:
    """Return whether a source has a class or, where none can have, is ok."""
    return result["status"] == "ok" and not result.get("cause")


def _chosen(places: list[_Place]) -> list[_Place]:
    """Return those for which there is room, taken from each order in turn."""
    orders = (sorted(places, key=attrgetter(order)) for order in ("rank", "lead"))
    turns = dict.fromkeys(itertools.chain(*zip(*orders, strict=True)))
    chosen = set(itertools.islice(turns, MAX_PICTURED))
    return [one for one in places if one in chosen]
