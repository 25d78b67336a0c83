"""One picture of the views that were made of a source, and a word on the others."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from .._base.exceptions import OFFLINE, NoDataError
from .._running.source_run import Trail
from .._running.status import STATUSES, Stop
from .pictures import is_a_few_numbers

# Few sources have data for every view, so these causes are no news.
ROUTINE = NoDataError.cause, "missing_band", "no_counterpart", "no_position", OFFLINE
MOST_NAMED = 2
PANEL_INCHES = 3.4
LINE_INCHES = 0.18


class Absence(NamedTuple):
    """The views that are missing for one reason."""

    views: list[str]
    stop: Stop

    def __str__(self) -> str:
        first, *rest = self.views
        if len(self.views) > MOST_NAMED:
            return f"no {first} and {len(rest)} more: {self.stop.reason}"
        return f"no {', '.join(self.views)}: {self.stop.reason}"


def absences(stops: Mapping[str, Stop]) -> list[Absence]:
    """Return why views are missing, the most telling reason first.

    That one is given in full. Routine ones after it are cut down to their cause.
    """

    def news(absence: Absence) -> tuple[bool, int, int]:
        status, cause, _ = absence.stop
        return cause in ROUTINE, STATUSES.index(status), -len(absence.views)

    alike: dict[Stop, list[str]] = defaultdict(list)
    for view, stop in stops.items():
        alike[stop].append(view)
    brief: dict[Stop, list[str]] = defaultdict(list)
    for views, stop in sorted(
        (Absence(v, stop) for stop, v in alike.items()), key=news
    ):
        if brief and stop.cause in ROUTINE and stop.cause != NoDataError.cause:
            stop = stop._replace(reason=stop.cause.replace("_", " "))
        brief[stop] += views
    return [Absence(views, stop) for stop, views in brief.items()]


def write_contact_sheet(name: str, trails: Mapping[str, Trail], path: Path) -> None:
    """Write a PNG with a panel for each view that was made."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    made, remarks, stops = {}, [], {}
    for view, trail in trails.items():
        if trail.error:
            stops[view] = Stop.of(trail.error)
        elif is_a_few_numbers(last := trail.resources[-1]):
            values = (f"{key} {one.item():.4g}" for key, one in last.arrays().items())
            remarks.append(f"{view}: {', '.join(values)}")
        else:
            made[view] = trail
    remarks += [
        f"no {', '.join(views)}: {why.reason}" for views, why in absences(stops)
    ]
    across = min(max(len(made), 1), 4)
    down = math.ceil(len(made) / across)
    width = max(PANEL_INCHES * across, 5)
    lines = [
        line
        for remark in remarks
        for line in textwrap.wrap(remark, int(13 * width), max_lines=3)
    ]
    height = PANEL_INCHES * down + LINE_INCHES * len(lines) + 0.6
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(textwrap.shorten(name, int(10 * width)), parse_math=False)
    if lines:
        text = "\n".join(lines)
        figure.supxlabel(text, x=0.02, ha="left", size=9, c="0.35", parse_math=False)
    for position, (view, trail) in enumerate(made.items(), start=1):
        ax = figure.add_subplot(down, across, position)
        trail.resources[-1].draw(ax)
        ax.set_title(f"{view} ({trail.survey})" if trail.survey else view, fontsize=10)
    # savefig would resample each image twice; and noise hardly compresses.
    FigureCanvasAgg(figure).print_png(path, pil_kwargs={"compress_level": 1})
