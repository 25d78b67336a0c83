"""What a model file's manifest says, in this format and in earlier ones."""

from typing import Any

FORMAT_VERSION = 2

Manifest = dict[str, Any]


def migrated(manifest: Manifest) -> Manifest:
    """Return the manifest of any earlier format as the current one would have it."""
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
