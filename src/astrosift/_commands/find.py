"""Searching whole fields, then measuring and classifying what was found."""

import base64
import functools
import io
import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import astropy.units as u
import numpy as np
from astropy.coordinates import angular_separation
from astropy.io import fits
from astropy.table import Table

from .._base.exceptions import AstrosiftError, SourceError
from .._base.files import safe_filename
from .._data.source import Source
from .._input.catalog import UnreadableRow
from .._input.sources import Sources, collect_sources
from .._model.analysis import Analysis
from .._model.own_columns import add_own_columns, column_of
from .._report.gallery import Gallery
from .._running.journal import Journal, code_key, digest
from .._running.outputs import OutputFiles
from .._running.pipeline import Pipeline
from .._running.runner import Runner
from .._running.source_run import SourceRun, attempt
from .._running.workers import Done, Job
from .._stages.search import Search
from .analysing import analyse_sources, identity
from .known import matcher
from .subjects import Subject, model_or_recipe

log = logging.getLogger(__name__)

INCHES = 9, 7  # of a field's picture
MAX_FIELDS_SHOWN = 30  # in a report; each takes some 200 kB

Record = dict[str, Any]  # a field or a candidate, as the journal holds it


def find(
    model: Subject,
    inputs: Any,
    *,
    known: Any = None,
    prior: float | None = None,
    output: str | Path | None = None,
    report: str | Path | None = None,
    overwrite: bool = False,
    offline: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
) -> Table:
    """Search whole images for candidates, and measure, match and classify each.

    Parameters
    ----------
    model : str, path-like, Model or Recipe
        One that names a search, such as ``"nebula"``.
    inputs : object or list
        Image files, folders or images in memory. Several files of one field are its
        bands. A candidate in the overlap of two fields is listed once.
    output : path-like, optional
        A file for the table. Each candidate's cutout goes into a folder beside it,
        so that the table is a catalogue for `classify` and `review`.
    known, prior, report, overwrite, offline, workers, scheduler
        As for `classify`.

    Returns
    -------
    `~astropy.table.Table`
        A row for each candidate, best first, then one for each field that could not
        be searched. ``meta["search"]`` says how faint the search went.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> len(find("nebula", make_nebula_image(bands=["Ha", "r"], seed=1), offline=True))
    1
    """
    files = OutputFiles(output, report, overwrite=overwrite)
    analysis = Analysis(model_or_recipe(model), measuring=True, prior=prior)
    recipe, runner = analysis.recipe, Runner(offline, workers, scheduler)
    if recipe.search is None:
        raise AstrosiftError(f"'{recipe.name}' has no search; use classify or measure.")
    search = recipe.search.build("search")
    add_match = matcher(recipe, known, files, offline=offline)
    folder = files.table and files.table.with_name(f"{files.table.stem}-cutouts")
    fields = collect_sources(inputs, surveys=[search], output_folder=folder)
    classes = recipe.classes if analysis.model else []
    gallery, nothing = Gallery(classes) if files.report else None, Pipeline(recipe, [])
    key = digest(recipe.search.key, code_key(nothing, [search]), bool(report))
    work = functools.partial(_search, search, bool(report))

    with (
        files.journal(fields, "find", identity(analysis)) as journal,
        TemporaryDirectory(prefix="astrosift-") as scratch,
    ):
        job = Job("Searching", key, nothing, work)
        done = runner.run(job, fields, journal, max_chunk=1)
        searched = [_shelved(one, n, journal) for n, (_, one) in enumerate(done)]
        candidates = _distinct(searched)
        stopped = [field for field in searched if "reason" in field]
        # A cluster cannot read this machine's temporary files, so it is sent the pixels.
        kept_in = folder or (Path(scratch) if scheduler is None else None)
        sources = [_source(one, kept_in, journal, overwrite) for one in candidates]
        sources += [UnreadableRow(one["name"], reason=one["reason"]) for one in stopped]

        was_unfinished = journal.unfinished
        results = analyse_sources(
            analysis, Sources(sources, []), runner, journal, gallery
        )
        if not folder:
            results.columns.pop("path", None)
        for column in "status", "cause":
            results[column] = results[column].astype("U32")
            results[column][len(candidates) :] = [field[column] for field in stopped]
        journal.unfinished = was_unfinished or "failed" in results["status"]
        _add_search_columns(results, candidates, search)
        add_match(results)
        add_own_columns(results, Sources([], []))  # records that all are ours
        remarks = [text for field in searched for text in field["remarks"]]
        results.meta |= {"command": "find", "search": "; ".join(remarks)}
        for remark in remarks:
            log.info("%s.", remark)

        files.write_table(journal, results)
        if files.report and gallery:
            from .._report.pages import write_results_report

            panels = [one for field in searched for one in field["panels"]]
            write = functools.partial(write_results_report, results, analysis, gallery)
            journal.publish(
                files.report, lambda to: write(to, panels[:MAX_FIELDS_SHOWN])
            )
    return results


def _search(search: Search, draws: bool, run: SourceRun) -> Done:
    """Search one field, on a worker, which may share no disk with the user."""
    field = run.source
    record: Record = {"name": field.name, "candidates": [], "remarks": [], "panels": []}
    with run.computing:
        found = attempt("the search", search.search, field)
        if isinstance(found, SourceError):
            record.update(status=found.status, cause=found.cause, reason=str(found))
            return Done(record, found.status == "failed")
        if draws and found.plot:
            from .._report.panels import draw_panels

            record["panels"] = draw_panels(field.name, found.plot, INCHES, dpi=150)
    for one in found.candidates:
        one.data.to_hdulist().writeto(cutout := io.BytesIO())
        record["candidates"].append(
            {
                "name": one.name,
                "place": one.degrees,
                "size": None if one.size is None else one.size.to_value(u.arcsec),
                "values": one.meta | {"field": field.name},
                "cutout": base64.b64encode(cutout.getvalue()).decode(),
                "simulated": field.simulated,
            }
        )
    record["remarks"] = [f"{field.name}: {text}" for text in found.remarks]
    return Done(record, False)


def _shelved(field: Record, number: int, journal: Journal) -> Record:
    """Return a field's record, with each cutout moved to the journal under a key."""
    for place, one in enumerate(field["candidates"]):
        key = f"cutout {place} of field {number}"
        journal.update({key: base64.b64decode(one["cutout"])})
        one.update(cutout=key, origin=number)
    return field


def _distinct(searched: list[Record]) -> list[Record]:
    """Return the candidates best first, without those that another field shows better."""
    found = (one for field in searched for one in field["candidates"])
    ranked = sorted(found, key=lambda one: -one["values"]["snr"])
    places = np.reshape([one["place"] or (np.nan,) * 2 for one in ranked], (-1, 2))
    ra, dec = np.radians(places.T)
    sizes = np.array([one["size"] or 0 for one in ranked])
    fields = np.array([one["origin"] for one in ranked])  # two may share a name
    is_kept, names, stems = np.ones(len(ranked), bool), set[str](), set[str]()
    for row, one in enumerate(ranked):
        if not is_kept[row]:
            continue
        apart = np.degrees(angular_separation(ra[row], dec[row], ra, dec)) * 3600
        larger, smaller = np.maximum(sizes, sizes[row]), np.minimum(sizes, sizes[row])
        # One that is ten times smaller is seen against the other, and is not the other.
        is_same = (apart < larger / 2 + 2) & (larger <= 10 * smaller)
        is_kept[row + 1 :] &= ~(is_same & (fields != fields[row]))[row + 1 :]
        one["name"] = _unique(one["name"], names)
        # Names that differ can still make the same name of a file.
        one["stem"] = _unique(safe_filename(one["name"]), stems)
    return [one for one, kept in zip(ranked, is_kept, strict=True) if kept]


def _unique(name: str, taken: set[str]) -> str:
    while name.lower() in taken:
        name += "b"
    taken.add(name.lower())
    return name


def _source(
    one: Record, folder: Path | None, journal: Journal, overwrite: bool
) -> Source:
    """Return a candidate as a source, with its cutout in the folder if there is one."""
    cutout, data, files = journal[one["cutout"]], None, []
    if folder is None:
        data = fits.HDUList.fromstring(cutout)
    else:
        files = [path := folder / f"{one['stem']}.fits"]
        # Writing it again would make an unfinished run measure it again.
        if not (path.is_file() and path.read_bytes() == cutout):
            journal.check_output(path, overwrite=overwrite)
            journal.publish(path, lambda temporary: temporary.write_bytes(cutout))
    return Source(
        one["name"],
        coord=one["place"] and tuple(one["place"]),
        size=one["size"] and one["size"] * u.arcsec,
        files=files,
        data=data,
        meta={k: v for k, v in one["values"].items() if k == "position_err"},
        simulated=one["simulated"],
    )


def _add_search_columns(
    results: Table, candidates: list[Record], search: Search
) -> None:
    """Put the position and the search's own values after the name."""
    described = {**search.descriptions, "field": "Field in which it was found"}
    given = (name for one in candidates for name in one["values"])
    leading = {k: results[k] for k in ("ra", "dec") if k in results.colnames}
    for name in dict.fromkeys([*described, *given]):
        cells = {row: one["values"].get(name) for row, one in enumerate(candidates)}
        leading[name] = column_of(cells, len(results))
        leading[name].description = described.get(name, f"The search's {name}")
    results.remove_columns([name for name in leading if name in results.colnames])
    results.add_columns(list(leading.values()), [1] * len(leading), list(leading))
