"""The summary and figures of a model whose views were trained apart."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from .._recipe.recipe import Recipe
from .._scoring.metrics import MODEL


def training(summaries: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """Return one summary, given that of the model from which each voting view comes."""
    parts = {
        view: summary.get("parts", {}).get(view, summary)
        for view, summary in summaries.items()
    }
    distinct = list({id(part): part for part in parts.values()}.values())

    measured: dict[str, list[str]] = {}
    for view, part in parts.items():
        measured.setdefault(part["method"], []).append(view)

    def total(key: str) -> dict[str, int]:
        return dict(sum((Counter(part[key]) for part in distinct), Counter()))

    return distinct[-1] | {
        "classes": total("classes"),
        "left_out": total("left_out"),
        "withheld": {
            k: why for part in distinct for k, why in part["withheld"].items()
        },
        "method": "; ".join(
            f"{method} (for {', '.join(views)})" for method, views in measured.items()
        ),
        "parts": parts,
    }


def figures(
    head: str, recipe: Recipe, trained: Iterable[str], rows: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Return the rows of a model's figures that describe one of its trained heads."""
    is_only_view = recipe.views.keys() & trained == {head}
    scopes = (MODEL, head) if is_only_view else (head,)
    return [row | {"scope": head} for row in rows if row["scope"] in scopes]
