"""The ready-made recipes and trained models."""

from pathlib import Path

from astrosift import hookimpl


def _files(pattern: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob(pattern))}


@hookimpl
def astrosift_recipes() -> dict[str, Path]:
    """Offer the recipes in this folder."""
    return _files("*.toml")


@hookimpl
def astrosift_models() -> dict[str, Path]:
    """Offer the models in this folder."""
    return _files("*.model")
