"""Metrics as text."""

from collections.abc import Iterable, Mapping
from typing import Any

from .metrics import MODEL

COMPARED = ["answered", "accuracy", "precision", "recall", "f1", "mcc", "auc"]
BASELINE = "baseline"
FEWEST_TESTED = 10  # of a class; 9 right of 9 still allows a recall of 2 in 3

Rows = Iterable[Mapping[str, Any]]
Figures = Mapping[str, Mapping[str, Any]]  # the rows of one scope, by metric


def format_metrics(rows: Rows) -> str:
    """Lay out the model's metrics with their intervals, then those of its parts."""
    scopes = _by_scope(rows)
    if not scopes:
        return "  no object of known class was answered"
    # A model that was joined from parts has no figures of its own.
    detailed = [MODEL] if MODEL in scopes else list(scopes)
    blocks = [_with_intervals(scope, scopes[scope]) for scope in detailed]
    if len(scopes) > len(detailed):
        blocks.append(_side_by_side(scopes))
    return _indented("\n\n".join(blocks))


def card_figures(rows: Rows, tested: Mapping[str, int], *, is_holdout: bool) -> str:
    """Return a model's figures or, where they would only mislead, a plain verdict.

    ``tested`` holds how many objects of each class it answered.
    """
    scopes = _by_scope(rows)
    model = scopes.get(MODEL, {})
    poor = _no_better_than_baseline(model, scopes.get(BASELINE, {}))
    accuracy, auc = model.get("accuracy"), model.get("auc")
    if accuracy and min(tested.values(), default=FEWEST_TESTED) < FEWEST_TESTED:
        counts = ", ".join(f"{count} {name}" for name, count in tested.items())
        few = (
            f"There are too few test objects to judge this model: {counts}. It got "
            f"{accuracy['value'] * accuracy['n']:.0f} of {accuracy['n']} right, which allows "
            f"an accuracy from {accuracy['low']:.2f} to {accuracy['high']:.2f}."
        )
        more = "Use more objects, or test on them all: --set training.holdout=none"
        remedy = more if is_holdout else "Label more objects."
        return _indented("\n".join(filter(None, [few, poor, remedy])))
    if not poor and auc and auc["low"] <= 0.5:
        poor = (
            "This model does not clearly beat a guess, whose AUC is 0.5: its own is "
            f"{auc['value']:.2f} ({auc['low']:.2f} to {auc['high']:.2f})."
        )
    if poor:
        return _indented(f"{poor}\n\n{_side_by_side(scopes)}")
    return format_metrics(rows)


def _no_better_than_baseline(model: Figures, baseline: Figures) -> str:
    """Return how a model fails to beat its view ``baseline``, or ``""``."""
    for metric, name in ("accuracy", "accuracy"), ("auc", "AUC"):
        if metric in model.keys() & baseline:
            own, other = model[metric]["value"], baseline[metric]["value"]
            if own <= other:
                return (
                    f"This model does not beat its baseline: its {name} is {own:.2f}, "
                    f"against {other:.2f}."
                )
    return ""


def beside_published(rows: Rows, published: Mapping[str, Mapping[str, float]]) -> str:
    """Lay out a paper's figures, by scope and metric, each beside the model's own."""
    scopes = _by_scope(rows)
    width = max(map(len, published))
    lines = [f"{'':<{width}}  {'':<9}  paper   here   95% interval  objects"]
    for scope, metrics in published.items():
        for metric, theirs in metrics.items():
            ours = "not measured"
            if row := scopes.get(scope, {}).get(metric):
                ours = "{value:5.2f}  {low:5.2f} to {high:4.2f}  {n:>7}".format(**row)
            name = "vote" if scope == MODEL else scope
            lines.append(f"{name:<{width}}  {metric:<9}  {theirs:5.2f}  {ours}")
    return _indented("\n".join(lines))


def _by_scope(rows: Rows) -> dict[str, dict[str, Any]]:
    scopes: dict[str, dict[str, Any]] = {}
    for row in rows:
        scopes.setdefault(row["scope"], {})[row["metric"]] = row
    return scopes


def _indented(text: str) -> str:
    return "\n".join(f"  {line}".rstrip() for line in text.splitlines())


def _with_intervals(scope: str, metrics: Figures) -> str:
    title = "" if scope == MODEL else f"{scope}: "
    lines = [f"{title}{metrics['accuracy']['n']} answered objects; 95% intervals"]
    for name, row in metrics.items():
        interval = f"{row['low']:.4f} to {row['high']:.4f}"
        if row["low"] == row["high"]:  # as plain resampling gives for a perfect sample
            interval = "no interval was measured"
        lines.append(f"{name:<18} {row['value']:.4f}  ({interval})")
    return "\n".join(lines)


def _side_by_side(scopes: Mapping[str, Figures]) -> str:
    width = max(map(len, scopes))
    lines = [f"{'':<{width}} {'n':>6}" + "".join(f"{name:>10}" for name in COMPARED)]
    for scope, found in scopes.items():
        cells = (
            f"{found[name]['value']:.3f}" if name in found else "" for name in COMPARED
        )
        start = f"{scope:<{width}} {found['accuracy']['n']:>6}"
        lines.append(start + "".join(f"{cell:>10}" for cell in cells))
    return "\n".join(lines)
