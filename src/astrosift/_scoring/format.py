"""Metrics as text."""

from collections.abc import Iterable, Mapping
from typing import Any

from .metrics import MODEL

COMPARED = ["answered", "accuracy", "precision", "recall", "f1", "mcc", "auc"]


def format_metrics(rows: Iterable[Mapping[str, Any]]) -> str:
    """Lay out the model's metrics with their intervals, then those of its parts."""
    scopes: dict[str, dict[str, Any]] = {}
    for row in rows:
        scopes.setdefault(row["scope"], {})[row["metric"]] = row
    if not scopes:
        return "  no object of known class was answered"
    # A model that was joined from parts has no figures of its own.
    detailed = [MODEL] if MODEL in scopes else list(scopes)
    blocks = [_with_intervals(scope, scopes[scope]) for scope in detailed]
    if len(scopes) > len(detailed):
        blocks.append(_side_by_side(scopes))
    lines = "\n\n".join(blocks).splitlines()
    return "\n".join(f"  {line}".rstrip() for line in lines)


def _with_intervals(scope: str, metrics: Mapping[str, Mapping[str, Any]]) -> str:
    title = "" if scope == MODEL else f"{scope}: "
    lines = [f"{title}{metrics['accuracy']['n']} answered objects; 95% intervals"]
    for name, row in metrics.items():
        interval = f"{row['low']:.4f} to {row['high']:.4f}"
        if row["low"] == row["high"]:  # as plain resampling gives for a perfect sample
            interval = "no interval was measured"
        lines.append(f"{name:<18} {row['value']:.4f}  ({interval})")
    return "\n".join(lines)


def _side_by_side(scopes: Mapping[str, Mapping[str, Mapping[str, Any]]]) -> str:
    width = max(map(len, scopes))
    lines = [f"{'':<{width}} {'n':>6}" + "".join(f"{name:>10}" for name in COMPARED)]
    for scope, found in scopes.items():
        cells = (
            f"{found[name]['value']:.3f}" if name in found else "" for name in COMPARED
        )
        start = f"{scope:<{width}} {found['accuracy']['n']:>6}"
        lines.append(start + "".join(f"{cell:>10}" for cell in cells))
    return "\n".join(lines)
