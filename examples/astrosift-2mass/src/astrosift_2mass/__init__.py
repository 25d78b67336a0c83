"""2MASS images for astrosift."""

from pathlib import Path

from astrosift import hookimpl


@hookimpl
def astrosift_surveys() -> dict[str, str]:
    """Offer the survey. Given as text, it is imported only when it is used."""
    return {"2mass": "astrosift_2mass.survey:TwoMASS"}


@hookimpl
def astrosift_recipes() -> dict[str, Path]:
    """Offer the recipe."""
    return {"near-infrared": Path(__file__).with_name("near-infrared.toml")}
