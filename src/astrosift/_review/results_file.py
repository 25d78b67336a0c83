"""A file of results under review: its sources, its model and their pictures."""

import dataclasses
import datetime
import threading
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import votable

from .._base.exceptions import AstrosiftError
from .._input.catalog import Catalog
from .._model.analysis import Analysis
from .._model.model import Model
from .._registry.registry import registry
from .._report.listing import Listing
from .._report.pictures import Panel, add_attention, sketching
from .._running.source_run import Order
from .decisions import NUMBERS, Cells, Decision, absolute_paths, identify

SAME_ANSWER = 0.02  # in probability; machines differ by far less


class ResultsFile:
    """What `classify` wrote, and the model that it names or that the user gives.

    Attributes
    ----------
    model : Model or None
        `None` if it cannot be had, in which case ``notice`` says how to get pictures.
    identities : list
        What each row is known by in a file of decisions.
    drawing : `threading.Lock`
        Held while a source is drawn, since neither networks nor plots suit threads.
    """

    def __init__(self, path: Path, model: str | Path | Model | None) -> None:
        self.path = path
        self._catalog = Catalog(path)
        self.listing = Listing(self._catalog.table)
        if not len(self._catalog):
            raise AstrosiftError(f"{path} has no rows to review.")
        self.about = self.listing.table.meta = self._read_about()
        self.model, self.notice = self._find_model(model)
        prior = float(self.about["prior"]) if "prior" in self.about else None
        self._analysis = self.model and Analysis(self.model, prior=prior)
        uses = self._analysis.pipeline.uses if self._analysis else {}
        self._given = {name: self._read_given(name) for name in (*NUMBERS, *uses)}
        self._cells = self._given | {
            name: self.listing.texts(name)
            for name in ("name", "path", "group", "split")
        }
        self._labels = self.listing.texts("label")
        self.identities = [
            identify(self._source_cells(row), path.parent)
            for row in range(len(self._catalog))
        ]
        self.drawing = threading.Lock()

    def decision_row(self, row: int, decision: Decision) -> Cells:
        """Return a row for the catalogue of decisions."""
        now = datetime.datetime.now(datetime.UTC)
        source = self._source_cells(row)
        source["path"] = absolute_paths(source["path"], self.path.parent)
        return {name: cell for name, cell in source.items() if cell} | {
            "name": source["name"],
            **decision._asdict(),
            self.model.recipe.label_column if self.model else "label": decision.label,
            "model_label": self._labels[row],
            "model": self.about.get("model", ""),
            "decided": now.strftime("%Y-%m-%dT%H:%M:%SZ"),
            # With none, it would be refused beside rows that have one.
            "split": source["split"] or "train",
        }

    def draw(self, row: int) -> list[Panel]:
        """Return a row's panels, unless they would not show what was classified."""
        if not self._analysis or not self.listing.drawable[row]:
            return []
        source, cells = self._catalog[row], self.listing.row(row)
        if self.about["simulated"] and not source.files:
            return _no_pictures("the simulated data were not kept")
        given = {name: self._given[name][row] for name in self._analysis.pipeline.uses}
        meta = {name: cell for name, cell in source.meta.items() if name not in given}
        meta |= {name: float(cell) for name, cell in given.items() if cell}
        order = Order(dataclasses.replace(source, meta=meta), extra=cells)
        with self.drawing:
            (sketch,) = sketching(self._analysis)([order])
            (again,) = self._analysis.rows([sketch.outcome])
            if again["status"] != cells["status"] and "reason" in again:
                return _no_pictures(again["reason"])
            if any(
                abs(again.get(f"p_{name}", -1) - cells.get(f"p_{name}", -1))
                > SAME_ANSWER
                for name in self.listing.classes
            ):
                return _no_pictures(
                    "this model and these data no longer give the answer in the results"
                )
            return add_attention(self.model, sketch)

    def _source_cells(self, row: int) -> Cells:
        return {name: cells[row] for name, cells in self._cells.items()}

    def _read_given(self, name: str) -> list[str]:
        """Return a column as the catalogue had it, before any step measured it anew."""
        given = f"{name}_given"
        values = self.listing.numbers(
            given if given in self.listing.table.colnames else name
        )
        return [str(value) if np.isfinite(value) else "" for value in values]

    def _read_about(self) -> dict[str, Any]:
        meta = dict(self.listing.table.meta)
        if self.path.suffix.lower() in (".vot", ".votable", ".xml"):
            table = votable.parse_single_table(self.path, verify="ignore")
            meta = {param.name: param.value for param in table.params}
        about = {str(key).lower(): str(value) for key, value in meta.items()}
        return about | {"simulated": about.get("simulated", "").lower() == "true"}

    def _find_model(self, given: str | Path | Model | None) -> tuple[Model | None, str]:
        name, checksum = self.about.get("model"), self.about.get("checksum")
        advice = "For pictures, give the model that made these results with --model."
        if given is not None:
            model = Model.load(given)
            is_other = checksum and checksum != model.checksum
            if is_other or model.recipe.classes != self.listing.classes:
                raise AstrosiftError(
                    f"{given} is not the model that made {self.path.name}. Give that "
                    "one, or leave out --model to review without pictures."
                )
            return model, ""
        # A results file may come from anyone, so it can name a model but not a path.
        if name not in registry().names("model"):
            return None, advice
        try:
            model = Model.load(name)
        except AstrosiftError as error:
            return None, f"{error} {advice}"
        if checksum != model.checksum:
            return None, f"The installed '{name}' is another version. {advice}"
        return model, ""


def _no_pictures(reason: str) -> list[Panel]:
    return [{"caption": "", "problem": f"No pictures: {reason}."}]
