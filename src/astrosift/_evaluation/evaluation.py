"""A model's figures on objects that it has not seen."""

import functools
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from astropy.table import Table

from .._model.model import Model
from .._scoring.format import format_metrics
from .._scoring.metrics import MODEL, Predictions, score_scopes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_LISTED = 20


@dataclass(eq=False, repr=False)
class Evaluation:
    """What `evaluate` found. Print it for the tables.

    Attributes
    ----------
    model : Model
        What was evaluated.
    results : `~astropy.table.Table`
        The table that `classify` gives, with the catalogue's other columns, its class
        in ``true_label``, and in ``counted`` whether the row enters the figures.
    left_out : dict
        How many rows were not counted, by reason.

    Examples
    --------
    See `evaluate`, which makes one.
    """

    model: Model
    results: Table
    left_out: dict[str, int]
    _groups: np.ndarray
    _undecided: np.ndarray
    _output_truths: dict[str, np.ndarray]

    @functools.cached_property
    def metrics(self) -> Table:
        """Each ``metric``'s ``value``, 95% interval (``low``, ``high``) and ``n``.

        Its ``scope`` is ``"model"``, or one view, or the vote ``"without ties"``. The
        figures are on the rows that were answered, whose share is ``answered``.
        """
        recipe, counted = self.model.recipe, np.asarray(self.results["counted"])
        views = {
            view: self._predictions(f"_{view}")[counted]
            for view in recipe.views
            if f"p_{recipe.classes[0]}_{view}" in self.results.colnames
        }
        tied = (
            np.asarray(self.results["tied"])[counted]
            if "tied" in self.results.colnames
            else None
        )
        rows = score_scopes(self._predictions()[counted], views, tied)
        names = ["scope", "metric", "value", "low", "high", "n"]
        return Table(
            rows=[[row[name] for name in names] for row in rows] or None, names=names
        )

    def __getitem__(self, metric: str) -> float:
        """Return one of the whole model's figures, such as ``"accuracy"``."""
        values = {
            row["metric"]: row["value"] for row in self.metrics if row["scope"] == MODEL
        }
        return float(values[metric])

    @property
    def confusion(self) -> Table:
        """Counts of the class given (columns) for each true class (rows)."""
        counted = self.results[self.results["counted"]]
        return self._tally(
            "true_label", counted["true_label"], counted, self.model.recipe.classes
        )

    @property
    def unlabelled(self) -> Table:
        """Counts of the class given to each kind of unlabelled row, such as Likely."""
        kinds = sorted(set(self._undecided) - {""})
        return self._tally("catalog_label", self._undecided, self.results, kinds)

    @property
    def disputed(self) -> Table:
        """The counted rows that were given another class, most confident first."""
        rows = self.results
        rows = rows[
            rows["counted"]
            & (rows["status"] == "ok")
            & (rows["label"] != rows["true_label"])
        ]
        return rows[
            np.argsort([-row[f"p_{row['label']}"] for row in rows], kind="stable")
        ]

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """Draw the confusion matrix and the ROC and reliability curves."""
        from .._scoring.curves import draw_curves

        if figure is None:
            import matplotlib.pyplot as plt

            figure = plt.figure(figsize=(11, 3.6), layout="constrained")
        predictions = self._predictions()
        draw_curves(
            figure,
            predictions[np.asarray(self.results["counted"]) & predictions.answered],
        )
        return figure

    def _predictions(self, suffix: str = "") -> Predictions:
        classes, results = self.model.recipe.classes, self.results

        def indices(column: str) -> np.ndarray:
            return np.argmax(np.asarray(results[column])[:, None] == classes, axis=1)

        columns = [
            np.ma.filled(results[f"p_{name}{suffix}"].data, np.nan) for name in classes
        ]
        winner = None if suffix else indices("label")
        return Predictions(
            classes,
            indices("true_label"),
            np.column_stack(columns),
            self._groups,
            winner,
        )

    def _tally(self, title: str, kind_of: Any, rows: Table, kinds: list[str]) -> Table:
        counts = Counter(zip(kind_of, rows["label"], strict=True))
        labels = {name: name for name in self.model.recipe.classes} | {"unanswered": ""}
        columns = {
            name: [counts[kind, label] for kind in kinds]
            for name, label in labels.items()
        }
        return Table({title: kinds, **columns})

    def _output_lines(self) -> list[str]:
        lines = []
        for name, truth in self._output_truths.items():
            given = np.asarray(self.results[name])
            rows = np.asarray(self.results["counted"]) & (truth != "") & (given != "")
            if count := rows.sum():
                majority = max(Counter(truth[rows]).values()) / count
                accuracy = np.mean(given[rows] == truth[rows])
                lines.append(
                    f"{name}: accuracy {accuracy:.3f} on {count} objects "
                    f"(majority class {majority:.3f})"
                )
        return lines

    def __repr__(self) -> str:
        counted = np.sum(self.results["counted"])
        return f"<Evaluation of {self.model.recipe.name} on {counted} objects>"

    def __str__(self) -> str:
        def shown(table: Table) -> str:
            return "\n".join(
                f"  {line}" for line in table.pformat(max_lines=-1, max_width=-1)
            )

        recipe, disputed = self.model.recipe, self.disputed
        left_out = ", ".join(f"{count} {why}" for why, count in self.left_out.items())
        counted = np.sum(self.results["counted"])
        sections = [
            f"{recipe.name} on {counted} rows, of objects that it has not seen."
            + (f" Not counted: {left_out}." if left_out else ""),
            format_metrics(self.metrics),
            f"Confusion matrix\n{shown(self.confusion)}",
            *self._output_lines(),
        ]
        if len(self.unlabelled):
            sections.append(f"Rows of unknown class\n{shown(self.unlabelled)}")
        if len(disputed):
            listed = disputed[
                ["name", "true_label", "label", *(f"p_{c}" for c in recipe.classes)]
            ]
            first = (
                f", the {MAX_LISTED} most confident"
                if len(disputed) > MAX_LISTED
                else ""
            )
            sections.append(
                f"Disputed ({len(disputed)}{first})\n{shown(listed[:MAX_LISTED])}"
            )
        return "\n\n".join(sections)
