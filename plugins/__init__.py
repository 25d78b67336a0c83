"""The built-in plugins. They use only the API that any other plugin has."""

from pathlib import Path

from astrosift import hookimpl


@hookimpl
def astrosift_votes() -> dict[str, str]:
    """Offer the rules by which views combine."""
    names = "Mean", "Majority", "Evidence"
    return {name.lower(): f"{__name__}.votes:{name}" for name in names}


@hookimpl
def astrosift_references() -> dict[str, Path]:
    """Offer what a paper shows, and cites, of the built-in plugins."""
    return {"built-in": Path(__file__).with_name("references.toml")}
