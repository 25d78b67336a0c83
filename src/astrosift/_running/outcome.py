"""What became of one source in a pipeline."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._recipe.recipe import Recipe
from .status import Stop, gravest

Example = dict[str, np.ndarray]


@dataclass
class Outcome:
    """What a source's views came to, without their bulk.

    Attributes
    ----------
    arrays : dict
        The named arrays of each view that was completed.
    stops : dict
        Why each other view was not.
    given : dict
        The user's values in the columns that the steps use.
    measured, columns : dict
        What surveys and steps report: as they gave it, and as cells of the results.
    notes : list of str
        What they assumed or doubted.
    size : float
        The source's catalogued diameter, in arcseconds.
    bands : dict
        For each view whose data name their bands, those.
    relabel : dict
        For each augmented view, the catalogue columns that no longer hold.
    used : list of str
        The kind and name of each stage that had a part, such as ``"steps resize"``.
    measured_views : list of str
        The views whose measurements gave a number.
    """

    arrays: dict[str, Example] = field(default_factory=dict)
    stops: dict[str, Stop] = field(default_factory=dict)
    given: dict[str, Any] = field(default_factory=dict)
    measured: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    size: float = np.nan
    bands: dict[str, tuple[str, ...]] = field(default_factory=dict)
    relabel: dict[str, Mapping[str, str]] = field(default_factory=dict)
    used: list[str] = field(default_factory=list)
    measured_views: list[str] = field(default_factory=list)

    def example(
        self, recipe: Recipe, head: str, learned: Collection[str] | None = None
    ) -> Example | Stop:
        """Return the named arrays for one head, or why it abstains.

        ``learned`` names the inputs that the head saw in training, if not all.
        """
        spec = recipe.views.get(head) or recipe.outputs[head]
        if not spec.inputs:
            return self.stops.get(head) or self.arrays[head]
        inputs = [view for view in spec.inputs if learned is None or view in learned]
        stops = {view: self.stops[view] for view in inputs if view in self.stops}
        if len(stops) == len(inputs) == 1:
            return stops[inputs[0]]
        if spec.requires is None:
            lacking = [stop for stop in stops.values() if stop.status == "out_of_range"]
        else:
            lacking = [stop for view, stop in stops.items() if view in spec.requires]
        # An outage matters only if the head could otherwise have answered.
        blocking = lacking or [stop for stop in stops.values() if stop.is_fault]
        if blocking or len(stops) == len(inputs):
            return gravest(blocking or stops.values())
        return {
            f"{view}.{key}": array
            for view in inputs
            for key, array in self.arrays.get(view, {}).items()
        }
