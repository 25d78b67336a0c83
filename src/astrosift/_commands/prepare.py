"""Writing out what the classifiers would see."""

import math
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from astropy.table import Table

from .._base.exceptions import OFFLINE, STATUSES, AstrosiftError, NoDataError
from .._base.files import atomic_path, safe_filename
from .._base.version import __version__
from .._model.analysis import Row, status_row
from .._model.results import STANDARD, Layout, Results, measured_layout
from .._recipe.recipe import Recipe
from .._report.pictures import is_a_few_numbers
from .._running.journal import code_key, open_journal
from .._running.outcome import Stop
from .._running.pipeline import Pipeline
from .._running.runner import Runner
from .._running.source_run import SourceRun, Trail
from .._running.workers import Done, Job
from .analysing import as_done, sources_for
from .subjects import recipe_of

CONTACT_SHEET = "contact-sheet.png"
# Few sources have data for every view, so these causes are no news.
ROUTINE = NoDataError.cause, "missing_band", "no_counterpart", "no_position", OFFLINE
MOST_NAMED = 2  # views in a note
PANEL_INCHES = 3.4
LINE_INCHES = 0.18


def prepare(
    recipe: str | Path | Recipe,
    inputs: Any = (),
    *,
    output: str | Path,
    catalog: Any = None,
    columns: Mapping[str, str] | None = None,
    values: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    offline: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    **declared: Any,
) -> Table:
    """Write every view of each source as FITS and PNG, with a contact sheet.

    Parameters
    ----------
    recipe : str, path-like or Recipe
        A registered name, such as ``"awang2020"``, or a recipe file.
    inputs, catalog, columns, values, overwrite, offline, workers, scheduler, **declared
        As for `classify`.
    output : path-like
        The folder in which each source gets a folder of its own.

    Returns
    -------
    `~astropy.table.Table`
        For each source, its ``status``, its ``folder``, the ``views`` that were
        written, and in ``notes`` briefly why any other was not. Each view's whole
        reason is in ``reason_<view>``.

    Examples
    --------
    >>> import tempfile
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("RGB", numax=90).spectrum(seed=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     print(prepare("red-giant", spectrum, output=folder)["status"][0])
    ok
    """
    recipe, root = recipe_of(recipe), Path(output).expanduser().absolute()
    views = [name for name, view in recipe.views.items() if view.surveys]
    pipeline = Pipeline(recipe, views)
    sources = sources_for(
        pipeline,
        inputs,
        catalog,
        columns,
        values,
        declared,
        offline=offline,
        output_folder=root,
    )
    if root.is_file():
        raise AstrosiftError(f"{root} is a file; give a folder to write into.")
    folders = list(_unique(safe_filename(source.name) for source in sources))
    sources.protect(path for one in folders for path in _files(root / one, views))
    job = Job("Preparing", code_key(pipeline), pipeline, _write_views)

    with open_journal(
        root / ".partial", sources, sources.origin, recipe.model_dump()
    ) as journal:
        for folder in folders:
            is_ours = journal.claim(folder) in journal
            if (root / folder).exists() and not (overwrite or is_ours):
                raise AstrosiftError(
                    f"{root / folder} exists; use --overwrite to replace it."
                )
        journal.update({journal.claim(folder): b"" for folder in folders})
        finished = Runner(offline, workers, scheduler).run(
            job,
            sources,
            journal,
            max_chunk=4,
            is_intact=_is_intact,
            extras=[root / folder for folder in folders],
        )
        results = Results(_layout(pipeline), says_once=False)
        for source, row in finished:
            results.add(source, row)
    table = results.table()
    table.meta.update(recipe=recipe.name, version=__version__)
    return table


def _layout(pipeline: Pipeline) -> Layout:
    return {
        **{name: STANDARD[name] for name in ("name", "status")},
        "views": (str, "Views that were written"),
        "folder": (str, "Folder that holds them"),
        **{name: STANDARD[name] for name in ("reason", "cause", "notes")},
        **measured_layout(pipeline),
        **{
            f"reason_{view}": (str, f"Why the view {view} was not written")
            for view in pipeline.views
        },
    }


def _unique(names: Iterator[str]) -> Iterator[str]:
    """Yield names that differ even where letter case does not count."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name.lower()] += 1
        yield name if seen[name.lower()] == 1 else f"{name}~{seen[name.lower()]}"


def _files(folder: Path, views: Iterable[str]) -> list[Path]:
    return [folder / f"{view}.{kind}" for view in views for kind in ("fits", "png")]


def _times_written(folder: Path, views: Iterable[str]) -> list[int]:
    return [path.stat().st_mtime_ns for path in _files(folder, views) if path.exists()]


def _is_intact(row: Row) -> bool:
    """Return whether a row's files are still those that were written for it."""
    return row["written"] == _times_written(Path(row["folder"]), row["views"].split())


def _write_views(run: SourceRun) -> Done:
    trails, outcome, folder = run.trails(), run.outcome(), run.extra
    with run.computing:
        for view, trail in trails.items():
            fits_file, png_file = _files(folder, [view])
            if trail.error:
                # An earlier run's view must not pass for this one's.
                fits_file.unlink(missing_ok=True)
                png_file.unlink(missing_ok=True)
                continue
            with atomic_path(fits_file) as temporary:
                trail.resources[-1].to_hdulist().writeto(temporary)
            with atomic_path(png_file) as temporary:
                trail.resources[-1].write_png(temporary)
        if outcome.arrays or folder.exists():
            with atomic_path(folder / CONTACT_SHEET) as temporary:
                _write_contact_sheet(run.source.name, trails, temporary)

    row = status_row(run.pipeline.recipe, outcome) | {
        "views": " ".join(outcome.arrays),
        "folder": str(folder) if outcome.arrays else "",
        "written": _times_written(folder, outcome.arrays),
    }
    row |= {f"reason_{view}": stop.reason for view, stop in outcome.stops.items()}
    lacking = _absences(outcome.stops)
    if row["status"] != "ok":
        gravest = next(stop for stop in lacking if stop.status == row["status"])
        row |= gravest._asdict()
        del lacking[gravest]
    notes = [f"no {_named(views)}: {stop.reason}" for stop, views in lacking.items()]
    row["notes"] = notes + outcome.notes
    return as_done(row)


def _named(views: list[str]) -> str:
    is_few = len(views) <= MOST_NAMED
    return ", ".join(views) if is_few else f"{views[0]} and {len(views) - 1} more"


def _absences(stops: Mapping[str, Stop]) -> dict[Stop, list[str]]:
    """Return the views that are missing for each reason, the most telling reason first.

    That one is given in full. Routine ones after it are cut down to their cause.
    """

    def news(stop: Stop) -> tuple[bool, int, int]:
        return stop.cause in ROUTINE, STATUSES.index(stop.status), -counts[stop]

    counts, brief = Counter(stops.values()), defaultdict[Stop, list[str]](list)
    for stop in sorted(counts, key=news):
        views = [view for view in stops if stops[view] == stop]
        if brief and stop.cause in ROUTINE and stop.cause != NoDataError.cause:
            stop = stop._replace(reason=stop.cause.replace("_", " "))
        brief[stop] += views
    return brief


def _write_contact_sheet(name: str, trails: Mapping[str, Trail], path: Path) -> None:
    """Write a PNG with a panel for each view that was made, and a word on the others."""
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
    for stop, views in _absences(stops).items():
        remarks.append(f"no {', '.join(views)}: {stop.reason}")
    across = min(max(len(made), 1), 4)
    down = math.ceil(len(made) / across)
    width = max(PANEL_INCHES * across, 5)
    text = "\n".join(textwrap.fill(x, int(13 * width), max_lines=3) for x in remarks)
    height = PANEL_INCHES * down + LINE_INCHES * len(text.splitlines()) + 0.6
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(textwrap.shorten(name, int(10 * width)), parse_math=False)
    if text:
        figure.supxlabel(text, x=0.02, ha="left", size=9, c="0.35", parse_math=False)
    for position, (view, trail) in enumerate(made.items(), start=1):
        ax = figure.add_subplot(down, across, position)
        trail.resources[-1].draw(ax)
        ax.set_title(f"{view} ({trail.survey})" if trail.survey else view, fontsize=10)
    # savefig would resample each image twice; and noise hardly compresses.
    FigureCanvasAgg(figure).print_png(path, pil_kwargs={"compress_level": 1})
