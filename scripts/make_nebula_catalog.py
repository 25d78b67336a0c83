"""Write the catalogue on which the picture view of ``nebula`` is trained.

    python scripts/make_nebula_catalog.py nebulae.csv
    python scripts/train_nebula.py nebula.model --picture nebulae.csv

The DSS2 cutouts are found in ``$ASTROSIFT_TEST_DATA/nebulae/dss2-ngc``.
"""

import argparse
import os
from pathlib import Path

import pandas as pd


def nebula_catalog() -> pd.DataFrame:
    folder = Path(os.environ["ASTROSIFT_TEST_DATA"], "nebulae", "dss2-ngc").resolve()
    rows = pd.read_csv(folder / "labels.csv").query("off_target == 0")
    return rows[["name", "ra", "dec", "group"]].assign(
        path=[folder / file for file in rows["file"]],
        label=rows["label"].eq("pn").map({True: "PN", False: "mimic"}),
        kind=rows["label"],
        morphology=rows["hash_morph"].where(rows["label"] == "pn"),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the CSV file to write")
    nebula_catalog().to_csv(parser.parse_args().output, index=False, mode="x")
