"""A file of results under review: its sources, its model and their pictures."""

import datetime
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .._base.column_names import GIVEN, column_key
from .._base.config import conf
from .._base.exceptions import OFFLINE, AstrosiftError
from .._data.source_cells import with_decimal_point
from .._input.catalog import Catalog
from .._input.earlier_results import WHERE
from .._model.analysis import Analysis
from .._model.model import Model
from .._recipe.recipe import Recipe
from .._registry.registry import registry
from .._report.listing import Listing
from .._report.panels import Panel
from .._report.pictures import Sketcher, draw, explained
from .._running.source_run import Order, SourceRun
from .decisions import Decision, Identity, absolute_paths, filled, identify
from .sheet import STANDARD, Cells

SAME_ANSWER = 0.02  # in probability; machines differ by far less


class ResultsFile:
    """What `classify` or `measure` wrote, and the model or recipe behind it.

    Attributes
    ----------
    analysis : Analysis or None
        `None` if it cannot be had, in which case ``notice`` says how to get pictures.
    classes : list of str
        The labels to choose from. With none, a review only takes notes.
    identities : list
        What each row is known by in a file of decisions.
    paths : list of str
        Each row's files, as they can be found from any folder.
    drawing : `threading.Lock`
        Held while a source is drawn, since neither networks nor plots suit threads.
    """

    def __init__(self, path: Path, subject: Model | Recipe | None) -> None:
        self.path = path
        self._catalog = Catalog(path)
        self.about = self._catalog.table.meta = self._read_about()
        self.listing = Listing(self._catalog.table)
        if not len(self._catalog):
            raise AstrosiftError(f"{path} has no rows to review.")
        subject, self.notice = self._find(subject)
        self.analysis: Analysis | None = None
        self._sketcher: Sketcher | None = None
        self.classes, self._label_column = self.listing.classes, "label"
        if subject:
            is_measured = "command" in self.about or not self.classes  # measure or find
            prior = float(self.about["prior"]) if "prior" in self.about else None
            self.analysis = Analysis(subject, measuring=is_measured, prior=prior)
            self._sketcher, recipe = Sketcher(self.analysis), self.analysis.recipe
            self.classes, self._label_column = recipe.classes, recipe.label_column
        given = self._given_columns()
        if unmarked := self._unmarked_columns(given.values()):
            self._catalog = Catalog(path, columns=unmarked)
        self._cells = self._source_columns(given | unmarked)
        self.paths = self._cells["path"]
        self._labels, self._notes = map(self.listing.texts, ("label", "notes"))
        self.identities = [
            identify(self.source_cells(row), path.parent)
            for row in range(len(self.paths))
        ]
        self._named: dict[str, list[int]] = {}
        for row, (name, *_) in enumerate(self.identities):
            self._named.setdefault(_as_typed(name), []).append(row)
        self.drawing = threading.Lock()

    def source_cells(self, row: int) -> Cells:
        """Return what a catalogue of decisions says of a source, the decision apart."""
        cells = {name: cells[row] for name, cells in self._cells.items() if cells[row]}
        # With no split, it would be refused beside rows that have one.
        return {"name": "", "split": "train"} | cells

    def decision_cells(self, row: int, decision: Decision) -> Cells:
        """Return what a catalogue of decisions says of one."""
        now = datetime.datetime.now(datetime.UTC)
        return decision._asdict() | {
            self._label_column: decision.label,
            "model_label": self._labels[row],
            "model": self.about.get("model", ""),
            "decided": now.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        }

    def complete(self, typed: Cells, identity: Identity) -> Cells:
        """Return the cells that make a typed row what the review would have written."""
        label, (name, *where) = typed.get("label", ""), identity
        alike = [one for one in self.classes if _as_typed(one) == _as_typed(label)]
        spelled = filled({"label": alike[0] if len(alike) == 1 else label})
        rows = [
            row
            for row in self._named.get(_as_typed(name), [])
            if {*where} <= {"", *self.identities[row]}
        ]
        if typed.get("decided") or len({self.identities[row] for row in rows}) != 1:
            return spelled
        source = self.source_cells(rows[0])
        cells = source | self.decision_cells(rows[0], Decision(**spelled))
        return cells | filled(typed) | spelled | {"name": source["name"]}

    def draw(self, row: int) -> list[Panel]:
        """Return a row's panels, unless they would not show what was classified."""
        analysis, listing = self.analysis, self.listing
        if not analysis or not self._sketcher or not listing.drawable[row]:
            return []
        source = self._catalog[row]
        if self.about["simulated"] and not source.files:
            return _no_pictures("the simulated data were not kept")
        # What an offline run went without would change the answer, if fetched now.
        was_offline = OFFLINE in self._notes[row] + self.about.get("notes", "")
        with self.drawing, conf.set_temp("offline", conf.offline or was_offline):
            run = SourceRun(analysis.pipeline, Order(source))
            outcome = run.outcome()
            (again,) = analysis.rows([outcome])
            if again["status"] not in (listing.statuses[row], "ok"):
                return _no_pictures(again["reason"])
            stored = zip(listing.classes, listing.probabilities[row], strict=True)
            had_class = np.isfinite(listing.probabilities[row]).any()
            moves = (abs(again.get(f"p_{name}", p) - p) for name, p in stored)
            if had_class != ("label" in again) or any(x > SAME_ANSWER for x in moves):
                return _no_pictures(
                    "this model and these data no longer give the answer in the results"
                )
            return draw(explained(self._sketcher(run), analysis.model, outcome), again)

    def _given_columns(self) -> dict[str, str]:
        """Return the columns that hold the user's values, with the names that they had."""
        headings, given = self.listing.table.colnames, {}
        taken = {heading.lower() for heading in headings}
        for heading in headings:
            name = heading.removesuffix(GIVEN)
            if name != heading and name.lower() in taken:
                given[heading] = name
            elif heading not in self.listing.ours:
                given[heading] = heading
        return given

    def _unmarked_columns(self, given: Iterable[str]) -> dict[str, str]:
        """Return where the first release kept given values that no step measured."""
        ours = self.listing.ours
        used = self.analysis.pipeline.uses if self.analysis else {}
        declared = {*registry().columns, *used} - {*STANDARD, *given}
        return {} if "cause" in ours else {x: x for x in ours if x in declared}

    def _source_columns(self, given: dict[str, str]) -> dict[str, list[str]]:
        columns = {name: self.listing.texts(name) for name in ("name", *WHERE)}
        folder = self.path.parent
        columns["path"] = [absolute_paths(paths, folder) for paths in columns["path"]]
        for name in "ra", "dec", "size":
            columns[name] = list(map(with_decimal_point, columns[name]))
        taken = {*STANDARD, column_key(self._label_column)}
        for column, name in given.items():
            heading = name + GIVEN if column_key(name) in taken else name
            columns[heading] = self.listing.texts(column)
        return columns

    def _read_about(self) -> dict[str, Any]:
        meta = self._catalog.table.meta
        about = {str(key).lower(): str(value) for key, value in meta.items()}
        return about | {"simulated": about.get("simulated", "").lower() == "true"}

    def _find(self, given: Model | Recipe | None) -> tuple[Model | Recipe | None, str]:
        kind = "model" if self.listing.classes else "recipe"
        name, checksum = self.about.get(kind), self.about.get("checksum")
        advice = f"For pictures, give the {kind} that made these results with --model."
        if isinstance(given, Model) and kind == "recipe":
            given = given.recipe_for()
        if given is not None:
            is_same = isinstance(given, Model) and (
                checksum in (None, given.checksum)
                and given.recipe.classes == self.listing.classes
            )
            if kind == "model" and not is_same:
                raise AstrosiftError(
                    f"That is not the model that made {self.path.name}. Give that one, "
                    "with any --set that the run had, or leave out --model to review "
                    "without pictures."
                )
            return given, ""
        # A results file may come from anyone, so it can name a model but not a path.
        if name not in registry().names(kind):
            return None, advice
        try:
            found = Model.load(name) if kind == "model" else Recipe.read(name)
        except AstrosiftError as error:
            return None, f"{error} {advice}"
        if isinstance(found, Model) and checksum != found.checksum:
            return None, (
                f"The installed '{name}' is another version, or the run changed it with "
                f"--set. {advice}"
            )
        return found, ""


def _as_typed(text: str) -> str:
    return "".join(text.split()).casefold()


def _no_pictures(reason: str) -> list[Panel]:
    return [{"caption": "", "problem": f"No pictures: {reason}."}]
