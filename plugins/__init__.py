"""The built-in plugins. They use only the API that any other plugin has."""

from astrosift import hookimpl


@hookimpl
def astrosift_votes() -> dict[str, str]:
    """Offer the rules by which views combine."""
    names = "Mean", "Majority", "Evidence"
    return {name.lower(): f"{__name__}.votes:{name}" for name in names}
