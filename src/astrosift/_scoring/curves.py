"""The plots that every evaluation has."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix, roc_curve

from .metrics import RELIABILITY_BINS, Predictions


def draw_curves(figure: Figure, answered: Predictions) -> None:
    """Draw the confusion matrix and the ROC and reliability curves, a subfigure each."""
    if not len(answered.truth):
        return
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
            share, mean = calibration_curve(
                is_true, p, n_bins=RELIABILITY_BINS, strategy="uniform"
            )
            bins = np.searchsorted(np.linspace(0, 1, RELIABILITY_BINS + 1)[1:-1], p)
            sizes = np.unique(bins, return_counts=True)[1]
            reliability.scatter(mean, share, _dot_area(sizes, len(p)))
            counts_behind += sizes.tolist()
            roc.legend(loc="lower right", frameon=False)
    confusion.set(title="Confusion matrix", xlabel="Class given", ylabel="True class")
    roc.set(title="ROC", xlabel="False positive rate", ylabel="True positive rate")
    reliability.set(
        title="Reliability", xlabel="Probability given", ylabel="Share that are true"
    )
    if counts_behind:
        for count in sorted({min(counts_behind), max(counts_behind)}):
            area = _dot_area(count, len(answered.truth))
            reliability.scatter([], [], area, color="0.5", label=f"{count:,}")
        reliability.legend(title="Objects in a dot", loc="best", framealpha=0.5)
    for ax in roc, reliability:
        ax.plot([0, 1], [0, 1], ":", color="0.6", zorder=0)
    for part, ax in zip(parts, (confusion, roc, reliability), strict=True):
        part.set_label(ax.get_title())


def _dot_area(count: np.ndarray | int, total: int) -> np.ndarray:
    return 8 + 120 * np.sqrt(count / total)
