"""The plots that every evaluation has."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix, roc_curve

from .metrics import RELIABILITY_BINS, Predictions


def draw_curves(figure: Figure, answered: Predictions) -> None:
    """Draw the confusion matrix and the ROC and reliability curves, side by side."""
    if not len(answered.truth):
        return
    confusion, roc, reliability = figure.subplots(1, 3)
    indices = range(len(answered.classes))
    counts = confusion_matrix(answered.truth, answered.predicted, labels=indices)
    ConfusionMatrixDisplay(counts, display_labels=answered.classes).plot(
        ax=confusion, cmap="Blues", colorbar=False, values_format="d"
    )
    for index in indices[1:] if len(indices) == 2 else indices:
        is_true, p = answered.truth == index, answered.probabilities[:, index]
        if 0 < is_true.sum() < len(p):
            roc.plot(*roc_curve(is_true, p)[:2], label=answered.classes[index])
            share, mean = calibration_curve(
                is_true, p, n_bins=RELIABILITY_BINS, strategy="uniform"
            )
            # Marker areas show how many objects stand behind each point.
            bins = np.searchsorted(np.linspace(0, 1, RELIABILITY_BINS + 1)[1:-1], p)
            sizes = np.unique(bins, return_counts=True)[1]
            reliability.scatter(mean, share, 8 + 120 * np.sqrt(sizes / len(p)))
            roc.legend(loc="lower right", frameon=False)
    confusion.set(title="Confusion matrix", xlabel="Class given", ylabel="True class")
    roc.set(title="ROC", xlabel="False positive rate", ylabel="True positive rate")
    reliability.set(
        title="Reliability", xlabel="Probability given", ylabel="Share that are true"
    )
    for ax in roc, reliability:
        ax.plot([0, 1], [0, 1], ":", color="0.6", zorder=0)
        ax.set_aspect("equal")
