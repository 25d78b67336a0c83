"""Train the views of `nebula`, each on its own catalogue, and join them.

usage: python scripts/train_nebula.py MODEL [--picture FILE] [--gaia FILE] [--infrared FILE]

A view whose catalogue is not given keeps what it learned in the installed model.
"""

import argparse

import astrosift

# The views and outputs that each part needs.
PARTS = {
    "picture": ["dss2", "picture", "kind", "morphology"],
    "gaia": ["gaia"],
    "infrared": ["msx", "twomass", "infrared"],
}


def train_part(recipe, part, catalog):
    settings = {
        f"{table}.{name}": None
        for table in ("views", "outputs")
        for name in getattr(recipe, table)
        if name not in PARTS[part]
    }
    if part != "picture":  # there are enough rows without repeats
        settings |= {"training.folds": 5, "training.repeats": 1}
    return astrosift.train(
        recipe.with_settings(settings), catalog=catalog, offline=part != "picture"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("model")
    for part in PARTS:
        parser.add_argument(f"--{part}", metavar="FILE")
    options = vars(parser.parse_args())
    recipe = astrosift.Recipe.read("nebula")
    parts = [train_part(recipe, part, options[part]) for part in PARTS if options[part]]
    kept = [astrosift.Model.load("nebula")] if len(parts) < len(PARTS) else []
    astrosift.Model.join(recipe, kept + parts).save(options["model"], overwrite=True)
