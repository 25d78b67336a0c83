"""How many of red-giant's answers on the test split change with the given νmax and Δν.

A refusal counts as an answer. Needs ASTROSIFT_TEST_DATA.
"""

import numpy as np
from astropy.table import Table

import astrosift

from ._giant_data import giant_catalog

ERRORS = [(0.05, 0.01), (0.05, -0.01), (-0.05, 0.01), (-0.05, -0.01)]


def answers(stars):
    results = astrosift.classify("red-giant", catalog=stars, offline=True)
    return np.asarray(np.ma.filled(results["label"], ""))


def tables():
    with giant_catalog("--split", "test") as catalog:
        stars = Table.read(catalog)
        stars["path"] = [str(catalog.parent / path) for path in stars["path"]]
        variants = {"none given": stars["name", "path"]}
        for numax, dnu in ERRORS:
            variant = stars.copy()
            variant["numax"] *= 1 + numax
            variant["dnu"] *= 1 + dnu
            variants[f"numax {numax:+.0%}, dnu {dnu:+.0%}"] = variant

        usual = answers(stars)
        rows = [
            (name, np.sum(answers(variant) != usual), len(stars))
            for name, variant in variants.items()
        ]
    Table(rows=rows, names=["values", "answers changed", "of"]).pprint_all()
    return {}
