"""A model's card."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._scoring.metrics import format_metrics

if TYPE_CHECKING:
    from .model import Model


def model_card(model: Model) -> str:
    """Return a model's data, credit, valid range and measured figures, as text."""
    recipe, training = model.recipe, model.training
    total = sum(training["classes"].values())
    counts = ", ".join(
        f"{count} {name} ({count / total:.1%})"
        for name, count in training["classes"].items()
    )
    facts = [f"Trained on {counts}. Its probabilities assume these shares."]
    if left_out := training["left_out"]:
        rows = ", ".join(f"{count} {why}" for why, count in left_out.items())
        facts.append(f"Rows left out: {rows}.")
    facts += [
        f"Valid for {name} from {low:.4g} to {high:.4g}."
        for name, (low, high) in model.limits.items()
    ]
    facts += [
        f"No {name} is given: {why}." for name, why in training["withheld"].items()
    ]
    sections = [
        f"{recipe.name}: {recipe.description}".rstrip(": "),
        recipe.card.strip(),
        "\n".join(facts),
        f"Measured by {training['method']}:\n{format_metrics(model.metrics)}",
    ]
    return "\n\n".join(filter(None, sections))
