"""A model's card."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._recipe.recipe import Recipe
from .._running.outcome import Limits
from .._scoring.format import beside_published, card_figures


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
    assumed = "even odds" if recipe.build_vote().at_even_odds else "these shares"
    facts = [
        f"Trained on {counts}.",
        f"Its probabilities assume {assumed}; --prior sets the share of {recipe.classes[-1]}.",
    ]
    if left_out := training["left_out"]:
        rows = ", ".join(f"{count} {why}" for why, count in left_out.items())
        facts.append(f"Rows left out: {rows}.")
    if failed := training.get("failed_views"):
        views = ", ".join(f"{view} for {count}" for view, count in failed.items())
        facts.append(f"Views that failed, of objects that trained the others: {views}.")
    built: dict[str, list[str]] = {}
    for name in (one for one in recipe.heads if one not in training["withheld"]):
        if description := recipe.build_classifier(name).description:
            built.setdefault(description, []).append(name)
    facts += [f"Built on {one}: {', '.join(names)}." for one, names in built.items()]
    facts += [
        f"The view {view} takes only the bands {', '.join(bands)}."
        for view, bands in training.get("bands", {}).items()
    ]
    facts += [
        f"Valid for {name} from {low:.4g} to {high:.4g}."
        for name, (low, high) in limits.items()
    ]
    facts += [
        f"No {name} is given: {why}." for name, why in training["withheld"].items()
    ]
    tested, is_holdout = training.get("tested", {}), bool(recipe.training.holdout)
    measured = card_figures(figures, tested, is_holdout=is_holdout)
    sections = [
        f"{recipe.name}: {recipe.description}".rstrip(": "),
        recipe.card.strip(),
        "\n".join(facts),
        f"Measured by {training['method']}:\n{measured}",
    ]
    if recipe.published:
        comparison = beside_published(figures, recipe.published)
        sections.append(f"Beside the paper:\n{comparison}")
    return "\n\n".join(filter(None, sections))
