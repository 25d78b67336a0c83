"""All that the core does only for model files of format 1, and of other old releases."""

from typing import Any

Manifest = dict[str, Any]


def migrated(manifest: Manifest) -> Manifest:
    """Return the manifest of any earlier release as this one would write it."""
    # Up to version 0.2.0 every view spelled out the vote's settings, even empty ones.
    for view in manifest["recipe"]["views"].values():
        for setting in "knows", "may_be_outvoted", "only_in_favour_above":
            if not view.get(setting, True):
                del view[setting]
    return _from_format_1(manifest) if manifest["format"] == 1 else manifest


def _from_format_1(manifest: Manifest) -> Manifest:
    """Format 1 had no versions: every step was at its first, with that one's defaults."""
    recipe, counts = manifest["recipe"], manifest["training"]["classes"]
    for part in *recipe["views"].values(), *recipe.get("outputs", {}).values():
        if part.get("inputs"):
            part["requires"] = []  # a refused input did not yet stop a head
    # Ready-made recipes ended each class's spellings with its index, which gave numeric
    # labels a meaning that their users never stated.
    spellings = [recipe.get("labels", {}).get(name, []) for name in recipe["classes"]]
    if all(one[1:][-1:] == [str(index)] for index, one in enumerate(spellings)):
        for one in spellings:
            one.pop()
    for name, head in manifest["heads"].items():
        head["shares"] = list(counts.values()) if name in recipe["views"] else []
    steps = (one["use"] for view in recipe["views"].values() for one in view["steps"])
    return manifest | {"step_versions": dict.fromkeys(steps, 1)}
