"""Count the pictures from other telescopes that each check of ``nebula`` refuses.

Needs ASTROSIFT_TEST_DATA. Nothing is fitted on these pictures.
"""

import pandas as pd

from astrosift import Model, Source, SourceError, stack_arrays
from astrosift.plugins.steps.pictures import (
    FindTarget,
    Plates,
    RemoveMarks,
    RequireDSS2,
    Rings,
)
from astrosift.plugins.surveys.images import ImageFile

from ._nebula_data import DATA

FOLDERS = {"ps1-true-pne": "Pan-STARRS and WISE", "stellarium-dso": "Many telescopes"}
CLASSIFIER = Model.load("nebula").heads["picture"].classifier


def refusals(path):
    """Return whether a picture is refused with and without ``require-dss2``."""
    refused = {"with require-dss2": True, "without": True}
    try:
        image = ImageFile(assumed_field=540).fetch(Source(path.name, files=path))
        picture = Plates()(RemoveMarks()(image))
        if not CLASSIFIER.screen(
            stack_arrays([Rings()(FindTarget()(picture)).arrays()])
        )[0]:
            refused["without"] = False
            RequireDSS2()(picture)
            refused["with require-dss2"] = False
    except SourceError:
        pass
    return refused


def tables():
    rows = [["Pictures from", "Number", "No class", "No class without require-dss2"]]
    for folder, title in FOLDERS.items():
        table = pd.DataFrame(map(refusals, (DATA / folder).rglob("*.[jp][pn]g")))
        rows.append([title, len(table), *table.sum()])
    return {"nebula-foreign": rows}
