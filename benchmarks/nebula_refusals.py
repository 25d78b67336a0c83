"""Count the real pictures that the model ``nebula`` refuses. Needs ASTROSIFT_TEST_DATA."""

import os
from pathlib import Path

from astrosift import OutOfRangeError, Source
from astrosift.plugins.models.nebulae import Plates, RequireDSS2
from astrosift.plugins.surveys.images import ImageFile


def is_refused(path):
    try:
        picture = ImageFile(assumed_field=540).fetch(Source(path.name, files=path))
        RequireDSS2()(Plates()(picture))
    except OutOfRangeError:
        return True
    return False


if __name__ == "__main__":
    root = Path(os.environ["ASTROSIFT_TEST_DATA"], "nebulae")
    for folder in "dss2-ngc/pn", "stellarium-dso", "stellarium-dso/pn", "ps1-true-pne":
        refused = [is_refused(path) for path in (root / folder).rglob("*.[jp][pn]g")]
        print(f"{folder:<20} {sum(refused):>5} of {len(refused):>5} refused")
