"""Turning what a user asks for into sources."""

import dataclasses
import itertools
import logging
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from astropy.table import Table

from .._base.config import conf
from .._base.exceptions import AstrosiftError
from .._base.files import files_in
from .._data.source import Source
from .._data.source_cells import Row
from .._registry.registry import registry
from .._stages.survey import Survey
from .catalog import Catalog, UnreadableRow
from .columns import POSITION_COLUMNS, STANDARD, check_names, usual_name
from .earlier_results import answer_columns
from .positions import find_position

log = logging.getLogger(__name__)

_FILE_LIKE = re.compile(r"^(\.{0,2}/|~)|/$|\.[A-Za-z]{2}[A-Za-z0-9]{0,5}$")


class Sources(Sequence[Source]):
    """A run's inputs, then the rows of its `Catalog`, if it has one.

    Attributes
    ----------
    what_was_read : list of str
        Lines on which heading of the catalogue was taken for what, and what it lacks.
    """

    def __init__(
        self,
        inputs: Sequence[Source],
        catalog: Any = (),
        for_all: Mapping[str, Any] | None = None,
        what_was_read: Sequence[str] = (),
    ) -> None:
        self.inputs, self.catalog, self._for_all = inputs, catalog, for_all
        self.what_was_read = list(what_was_read)
        self._listing = getattr(catalog, "path", None)

    def __len__(self) -> int:
        return len(self.inputs) + len(self.catalog)

    def __getitem__(self, index: Any) -> Any:
        row = index - len(self.inputs)
        source = self.inputs[index] if row < 0 else self.catalog[row]
        if self._for_all:
            return dataclasses.replace(source, meta=source.meta | self._for_all)
        return source

    @property
    def about(self) -> dict[str, str]:
        """What the metadata of the results say of the sources."""
        text = " ".join(self.what_was_read)
        return {"columns_read": text} if text else {}

    @property
    def names(self) -> list[str]:
        """Text that tells the sources apart, more quickly than making each would."""
        listed = self.catalog.names() if self.catalog else []
        return [one.name for one in (self.inputs if listed else self)] + listed

    @property
    def origin(self) -> list[object]:
        """The files that were asked for. A row's path may be corrected in its catalogue."""
        if self._listing:
            return [self._listing, *(source.files for source in self.inputs)]
        return [None, *self._files()]

    def protect(self, outputs: Iterable[Path]) -> None:
        """Refuse outputs of which any is the catalogue or one of the sources' files."""
        if not (existing := {_inode(path): path for path in outputs if path.exists()}):
            return
        for file in itertools.chain([self._listing], *self._files()):
            if file and file.exists() and (output := existing.get(_inode(file))):
                raise AstrosiftError(f"{output} is one of the inputs; write elsewhere.")

    def refuse_predictions(self) -> None:
        """Refuse a table of results whose only labels are a model's own."""
        are_results = self.catalog and answer_columns(self.catalog.table)
        if are_results and not any(source.label for source in self):
            raise AstrosiftError(
                "This catalogue holds results, so its labels are a model's own answers. "
                "Give the decisions from 'astrosift review', or add a column true_label."
            )

    def _files(self) -> list[Sequence[Path]]:
        # A catalogue gives them more quickly than it makes whole sources.
        listed = self.catalog.files() if self.catalog else []
        return [source.files for source in self.inputs] + listed


def collect_sources(
    inputs: Any = (),
    *,
    catalog: Any = None,
    columns: Mapping[str, str] | None = None,
    surveys: Sequence[Survey] = (),
    known: Collection[str] = (),
    given: Mapping[str, Any] | None = None,
    offline: bool = False,
    output_folder: Path | None = None,
) -> Sources:
    """Return the sources to work on.

    ``known`` names the columns that the recipe reads, and ``given`` holds one source's
    catalogue values.
    """
    check_names(columns or {}, known)
    if columns and catalog is None:
        raise AstrosiftError(
            "--column names a heading of a catalogue, but there is no --catalog. To say "
            "something about a file or a source, use --value."
        )
    listed = _from_inputs(inputs, surveys, output_folder)
    if isinstance(catalog, list | tuple | None):
        listed, catalog = [*listed, *(catalog or ())], ()
    elif not isinstance(catalog, Catalog):
        with conf.set_temp("offline", offline or conf.offline):
            catalog = Catalog(catalog, columns=columns)
    if not (count := len(listed) + len(catalog)):
        raise AstrosiftError(
            "There is nothing to work on: give files, targets or a catalogue with rows."
        )
    lines = _what_was_read(catalog, surveys, known) if catalog else []
    for line in lines:
        log.info("%s", line)

    given = {name: value for name, value in (given or {}).items() if value is not None}
    if given and count == 1:
        return Sources([_with_values([*listed, *catalog][0], given)], (), None, lines)
    shared = {name for name, one in registry().columns.items() if one.for_all}
    if personal := [name for name in given if name not in shared]:
        raise AstrosiftError(
            f"Values for {' and '.join(personal)} describe one source, but there are "
            f"{count}; put them in a catalogue."
        )
    return Sources(listed, catalog, given, lines)


def _what_was_read(
    catalog: Catalog, surveys: Sequence[Survey], known: Collection[str]
) -> list[str]:
    """Return sentences on the headings that were taken, and on what the recipe lacks."""
    lines, source = catalog.what_was_read(known), catalog[0]
    lines += dict.fromkeys(survey.describe_columns(source) for survey in surveys)
    of_surveys = {name for survey in surveys for name in survey.columns}
    wanted = {x for x in known if not x.endswith("_err")} - of_surveys - {*STANDARD}
    optional = (name for name in registry().columns if name in wanted)
    if lacking := [name for name in optional if not source.has_column(name)]:
        lines.append(f"Optional columns that were not found: {', '.join(lacking)}")
    return [f"{line}." for line in lines if line]


def _with_values(source: Source, values: Mapping[str, Any]) -> Source:
    """Return a source as if its row in a catalogue held these values too."""
    fields = {"name": "name", "path": "files", "size": "size", "label": "label"}
    fields |= dict.fromkeys(POSITION_COLUMNS, "coord")
    standard = {k.lower(): one for k, one in values.items() if k.lower() in fields}
    cells = {
        name: value.reshape(1) if hasattr(value, "reshape") else [value]
        for name, value in ({"name": source.name} | standard).items()
    }
    row = Catalog(Table(cells), columns={name: name for name in cells})[0]
    if isinstance(row, UnreadableRow):
        raise AstrosiftError(f"The values cannot be used: {row.reason}.")
    # A value outranks the source's own in that column, however either is spelled.
    replaced = set(map(usual_name, values))
    meta, notes = (
        {key: one for key, one in cells.items() if usual_name(key) not in replaced}
        for cells in (source.meta, source.cell_notes)
    )
    meta |= {name: one for name, one in values.items() if name.lower() not in fields}
    blank = [x for x in source.blank_columns if usual_name(x) not in replaced]
    return dataclasses.replace(
        source,
        meta=Row(meta) if isinstance(source.meta, Row) else meta,
        blank_columns=blank,
        cell_notes={**notes, **row.cell_notes},
        **{fields[name]: getattr(row, fields[name]) for name in standard},
    )


def _inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _from_inputs(
    inputs: Any, surveys: Sequence[Survey], output: Path | None
) -> list[Source]:
    is_many = type(inputs) in (list, tuple) or isinstance(inputs, Iterator | Catalog)
    items = map(_path_if_meant, inputs if is_many else [inputs])
    sources: list[Source] = []
    for are_files, run in itertools.groupby(items, _is_file):
        if are_files:
            sources += _from_files(list(run), surveys)
            continue
        for item in run:
            if isinstance(item, Path):
                sources += _from_folder(item, surveys, output)
            else:
                sources += _from_item(item, f"source {len(sources) + 1}")
    return sources


def _path_if_meant(item: Any) -> Any:
    """Return an input as a path if it is meant as a file or folder, even a missing one."""
    if isinstance(item, str) and not (_FILE_LIKE.search(item) or os.path.exists(item)):
        return item
    is_path = isinstance(item, str | Path)
    return Path(os.path.expanduser(item)).absolute() if is_path else item


def _is_file(item: Any) -> bool:
    return isinstance(item, Path) and not os.path.isdir(item)


def _from_folder(
    folder: Path, surveys: Sequence[Survey], output: Path | None
) -> list[Source]:
    """Return a folder's sources, apart from what was written to a folder inside it."""
    files = files_in(folder)
    if output and output.resolve().is_relative_to(folder.resolve()):
        inner = folder / output.resolve().relative_to(folder.resolve())
        if inner == folder:
            raise AstrosiftError(f"{folder} is one of the inputs; write elsewhere.")
        files = [path for path in files if not path.is_relative_to(inner)]
    if not files:
        raise AstrosiftError(f"The folder {folder} holds no data files.")
    return _grouped(files, surveys) or _from_files(files, ())


def _from_item(item: Any, unnamed: str) -> list[Source]:
    if isinstance(item, Source):
        return [item]
    if isinstance(item, str):
        if not item.strip():
            raise AstrosiftError("An input is empty; give a file, name or position.")
        return [Source(item.strip(), coord=find_position(item))]
    if hasattr(item, "icrs"):
        return [
            Source(f"{coord.ra.deg:.5f} {coord.dec.deg:+.5f}", coord=coord)
            for coord in item.icrs.reshape(-1)
        ]
    label = getattr(item, "label", None)  # lightkurve keeps the target's name there
    return [Source(label if isinstance(label, str) else unnamed, data=item)]


def _from_files(files: list[Path], surveys: Sequence[Survey]) -> list[Source]:
    """Make each named file a source, unless it is one of several parts of one."""
    groups = _grouped(list(dict.fromkeys(files)), surveys)
    joined = {path: one for one in groups if len(one.files) > 1 for path in one.files}
    sources = (joined.get(path) or Source(path.name, files=[path]) for path in files)
    return list(dict.fromkeys(sources))


def _grouped(files: list[Path], surveys: Sequence[Survey]) -> list[Source]:
    return next(filter(None, (survey.group_files(files) for survey in surveys)), [])
