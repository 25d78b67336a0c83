"""A model's figures on objects that it has not seen."""

import functools
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from astropy.table import Table

from .._model.model import Model
from .._scoring.format import format_metrics
from .._scoring.metrics import MODEL, RELIABILITY_BINS, Predictions, score_scopes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_LISTED = 20
PLOTS = "Confusion matrix", "ROC", "Reliability"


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
        recipe, columns = self.model.recipe, self._counted.columns
        views = {
            view: self._predictions(f"_{view}")
            for view in recipe.views
            if f"p_{recipe.classes[0]}_{view}" in columns
        }
        tied = np.asarray(columns["tied"]) if "tied" in columns else None
        rows = score_scopes(self._predictions(), views, tied)
        names = "scope", "metric", "value", "low", "high", "n"
        return Table(rows=rows or None, names=names)

    def __getitem__(self, metric: str) -> float:
        """Return one of the whole model's figures, such as ``"accuracy"``."""
        return self._figures[metric]

    @property
    def confusion(self) -> Table:
        """Counts of the class given (columns) for each true class (rows)."""
        rows, classes = self._counted, self.model.recipe.classes
        return self._tally("true_label", rows["true_label"], rows, classes)

    @property
    def unlabelled(self) -> Table:
        """Counts of the class given to each kind of unlabelled row, such as Likely."""
        kinds = sorted(set(self._undecided) - {""})
        return self._tally("catalog_label", self._undecided, self.results, kinds)

    @property
    def disputed(self) -> Table:
        """The counted rows that were given another class, most confident first."""
        rows = self._counted
        rows = rows[(rows["status"] == "ok") & (rows["label"] != rows["true_label"])]
        confidence = np.array([row[f"p_{row['label']}"] for row in rows])
        return rows[np.argsort(-confidence, kind="stable")]

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """Draw the confusion matrix and the ROC and reliability curves."""
        if figure is None:
            import matplotlib.pyplot as plt

            figure = plt.figure(figsize=(11, 3.6), layout="constrained")
        predictions = self._predictions()
        if predictions.answered.any():
            _draw_curves(figure, predictions[predictions.answered])
        return figure

    @property
    def _counted(self) -> Table:
        return self.results[self.results["counted"]]

    @property
    def _figures(self) -> dict[str, float]:
        rows = (row for row in self.metrics if row["scope"] == MODEL)
        return {str(row["metric"]): float(row["value"]) for row in rows}

    def _predictions(self, suffix: str = "") -> Predictions:
        """Return the answers for the counted rows, of the model or of one view."""
        classes, rows = self.model.recipe.classes, self._counted
        truth, given = (
            np.argmax(np.asarray(rows[column])[:, None] == classes, axis=1)
            for column in ("true_label", "label")
        )
        p = [np.ma.filled(rows[f"p_{name}{suffix}"].data, np.nan) for name in classes]
        groups = self._groups[self.results["counted"]]
        winner = None if suffix else given
        return Predictions(classes, truth, np.column_stack(p), groups, winner)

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
        count = len(self._counted)
        return f"<Evaluation of {self.model.recipe.name} on {count} objects>"

    def __str__(self) -> str:
        recipe, disputed, count = self.model.recipe, self.disputed, len(self._counted)
        left_out = ", ".join(f"{rows} {why}" for why, rows in self.left_out.items())
        sections = [
            f"{recipe.name} on {count} rows, of objects that it has not seen."
            + (f" Not counted: {left_out}." if left_out else ""),
            format_metrics(self.metrics),
            _titled("Confusion matrix", self.confusion),
            *self._output_lines(),
        ]
        if len(self.unlabelled):
            sections.append(_titled("Rows of unknown class", self.unlabelled))
        if count := len(disputed):
            p = [f"p_{name}" for name in recipe.classes]
            listed = disputed["name", "true_label", "label", *p][:MAX_LISTED]
            first = f", the {MAX_LISTED} most confident" if count > MAX_LISTED else ""
            sections.append(_titled(f"Disputed ({count}{first})", listed))
        return "\n\n".join(sections)


def _titled(title: str, table: Table) -> str:
    return "\n  ".join([title, *table.pformat(max_lines=-1, max_width=-1)])


def _draw_curves(figure: "Figure", answered: Predictions) -> None:
    """Draw the confusion matrix and the ROC and reliability curves, a subfigure each."""
    from sklearn.calibration import calibration_curve
    from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix, roc_curve

    def dot_area(count: Any) -> np.ndarray:
        return 8 + 120 * np.sqrt(count / len(answered.truth))

    parts = figure.subfigures(1, 3, squeeze=False)[0]
    confusion, roc, reliability = (part.add_subplot() for part in parts)
    indices = range(len(answered.classes))
    counts = confusion_matrix(answered.truth, answered.predicted, labels=indices)
    ConfusionMatrixDisplay(counts, display_labels=answered.classes).plot(
        ax=confusion, cmap="Blues", colorbar=False, values_format="d"
    )
    confusion.set_aspect("auto")  # a fixed one pushes labels out of the figure
    counts_behind: list[int] = []
    for index in indices[1:] if len(indices) == 2 else indices:
        is_true, p = answered.truth == index, answered.probabilities[:, index]
        if 0 < is_true.sum() < len(p):
            roc.plot(*roc_curve(is_true, p)[:2], label=answered.classes[index])
            share, mean = calibration_curve(is_true, p, n_bins=RELIABILITY_BINS)
            bins = np.searchsorted(np.linspace(0, 1, RELIABILITY_BINS + 1)[1:-1], p)
            sizes = np.unique(bins, return_counts=True)[1]
            reliability.scatter(mean, share, dot_area(sizes))
            counts_behind += sizes.tolist()
            roc.legend(loc="lower right", frameon=False)
    confusion.set(xlabel="Class given", ylabel="True class")
    roc.set(xlabel="False positive rate", ylabel="True positive rate")
    reliability.set(xlabel="Probability given", ylabel="Share that are true")
    if counts_behind:
        for count in sorted({min(counts_behind), max(counts_behind)}):
            reliability.scatter(
                [], [], dot_area(count), color="0.5", label=f"{count:,}"
            )
        reliability.legend(title="Objects in a dot", loc="best", framealpha=0.5)
    for ax in roc, reliability:
        ax.plot([0, 1], [0, 1], ":", color="0.6", zorder=0)
    for part, title in zip(parts, PLOTS, strict=True):
        part.set_label(title)
        part.axes[0].set_title(title)
