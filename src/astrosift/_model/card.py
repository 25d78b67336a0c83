"""A model's card."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._recipe.recipe import Recipe
from .._scoring.format import format_metrics
from .limits import Limits


def model_card(
    recipe: Recipe,
    training: Mapping[str, Any],
    limits: Limits,
    figures: Sequence[Mapping[str, Any]],
) -> str:
    """Return a model's data, credit, valid range and measured figures, as text."""
    total = sum(training["classes"].values())
    counts = ", ".join(
        f"{count} {name} ({count / total:.1%})"
        for name, count in training["classes"].items()
    )
    assumed = "even odds" if recipe.vote == "evidence" else "these shares"
    facts = [
        f"Trained on {counts}.",
        f"Its probabilities assume {assumed}; --prior sets the share of {recipe.classes[-1]}.",
    ]
    if left_out := training["left_out"]:
        rows = ", ".join(f"{count} {why}" for why, count in left_out.items())
        facts.append(f"Rows left out: {rows}.")
    facts += [
        f"Valid for {name} from {low:.4g} to {high:.4g}."
        for name, (low, high) in limits.items()
    ]
    facts += [
        f"No {name} is given: {why}." for name, why in training["withheld"].items()
    ]
    sections = [
        f"{recipe.name}: {recipe.description}".rstrip(": "),
        recipe.card.strip(),
        "\n".join(facts),
        f"Measured by {training['method']}:\n{format_metrics(figures)}",
    ]
    return "\n\n".join(filter(None, sections))
