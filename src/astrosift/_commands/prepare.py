"""Writing out what the classifiers would see."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from astropy.table import Table

from .._base.exceptions import AstrosiftError
from .._base.files import atomic_path, safe_filename
from .._base.version import __version__
from .._model.analysis import status_row
from .._model.results import STANDARD, Layout, Results, measured_layout
from .._recipe.recipe import Recipe
from .._report.contact_sheet import absences, write_contact_sheet
from .._running.journal import code_key, open_journal
from .._running.pipeline import Pipeline
from .._running.runner import Runner
from .._running.source_run import SourceRun
from .._running.workers import Done, Job
from .analysing import sources_for
from .subjects import recipe_of

CONTACT_SHEET = "contact-sheet.png"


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
    pipeline = Pipeline(
        recipe, [name for name, view in recipe.views.items() if view.surveys]
    )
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
    sources.protect(
        path
        for folder in folders
        for view in pipeline.views
        for path in _view_files(root / folder, view)
    )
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
        for source, content in finished:
            results.add(source, json.loads(content))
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


def _view_files(folder: Path, view: str) -> tuple[Path, Path]:
    return folder / f"{view}.fits", folder / f"{view}.png"


def _times_written(folder: Path, views: Iterable[str]) -> list[int]:
    files = [path for view in views for path in _view_files(folder, view)]
    return [path.stat().st_mtime_ns for path in files if path.exists()]


def _is_intact(content: bytes) -> bool:
    """Return whether a row's files are still those that were written for it."""
    row = json.loads(content)
    return row["written"] == _times_written(Path(row["folder"]), row["views"].split())


def _write_views(run: SourceRun) -> Done:
    trails, outcome, folder = run.trails, run.outcome(), run.extra
    with run.computing:
        for view, trail in trails.items():
            fits_file, png_file = _view_files(folder, view)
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
                write_contact_sheet(run.source.name, trails, temporary)

    row: dict[str, Any] = status_row(run.pipeline.recipe, outcome) | {
        "views": " ".join(outcome.arrays),
        "folder": str(folder) if outcome.arrays else "",
        "written": _times_written(folder, outcome.arrays),
    }
    row |= {f"reason_{view}": stop.reason for view, stop in outcome.stops.items()}
    lacking = absences(outcome.stops)
    if row["status"] != "ok":
        gravest = next(one for one in lacking if one.stop.status == row["status"])
        row |= {"cause": gravest.stop.cause, "reason": gravest.stop.reason}
        lacking.remove(gravest)
    row["notes"] = [*map(str, lacking), *outcome.notes]
    return Done(json.dumps(row).encode(), row["status"] == "failed", row["is_partial"])
