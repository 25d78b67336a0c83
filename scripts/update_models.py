"""Give the shipped models their recipes' measurements, surveys and cards.

usage: python -m scripts.update_models [NAME...]

A recipe's card holds what is true for anyone who trains it. The shipped model's also gets
the manual's tables. Nothing is trained, so a change to what the weights depend on is refused.
"""

import csv
import sys
from pathlib import Path

from astropy.table import Table

from astrosift import Model, Recipe, registry

FOLDER = Path(__file__).parents[1] / "docs" / "tables"
CAPTIONS = {
    "nebula": {
        "nebula-pictures": "The picture view, by five-fold cross-validation",
        "nebula-catalogs": "The catalogue views, on their test splits",
        "nebula-brightness": "The same, by brightness",
    },
    "red-giant": {
        "giant-accuracy": "Four-year spectra of 815 Kepler stars that the model never saw",
        "giant-short-series": (
            "Semi-synthetic light curves of those stars. A cell such as 47% (0.94) is the\n"
            "share answered, then the accuracy of those answers"
        ),
        "giant-by-numax": "At 27 days, by νmax",
        "giant-by-mass": "At 27 days, by mass",
    },
}


def as_text(key):
    with (FOLDER / f"{key}.csv").open(encoding="utf-8") as file:
        table = Table(rows=list(csv.reader(file)))
    lines = table.pformat(max_lines=-1, max_width=-1, show_name=False, align="<")
    return "\n".join(f"  {line}".rstrip() for line in lines)


for name in sys.argv[1:] or CAPTIONS:
    recipe = Recipe.read(name)
    tables = (
        f"{caption}:\n\n{as_text(key)}" for key, caption in CAPTIONS[name].items()
    )
    recipe = recipe.with_settings({"card": "\n\n".join([recipe.card.strip(), *tables])})
    path = registry().locate("model", name)
    Model.load(name).with_recipe(recipe).save(path, overwrite=True)
