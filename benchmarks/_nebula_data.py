"""The real DSS2 cutouts, and the picture view of the recipe ``nebula`` on its own."""

import os
from pathlib import Path

import pandas as pd
from astropy.table import Table

from astrosift import Recipe
from scripts.make_nebula_catalog import nebula_catalog

DATA = Path(os.environ["ASTROSIFT_TEST_DATA"], "nebulae")


def cutouts():
    """Return the training catalogue, with each object's diameter in arcseconds."""
    sizes = pd.read_csv(DATA / "dss2-ngc/labels.csv")["major_arcmin"].fillna(0)
    return nebula_catalog().astype({"path": str}).assign(arcsec=60 * sizes)


def as_catalog(rows):
    return Table.from_pandas(rows.drop(columns="arcsec"))


def picture_recipe(**training):
    """Return the recipe without its other views and outputs, and for local files only."""
    whole = (
        Recipe.read("nebula").with_settings({"views.dss2.surveys.1": None}).to_dict()
    )
    return Recipe.from_dict(
        {key: whole[key] for key in ("name", "classes", "labels", "vote")}
        | {
            "training": whole["training"] | training,
            "views": {name: whole["views"][name] for name in ("dss2", "picture")},
        }
    )
