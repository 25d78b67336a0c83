"""red-giant on semi-synthetic light curves of the test split, with no νmax or Δν given.

Each real spectrum is set into a full background, given random phases and cut to
length. Needs ASTROSIFT_TEST_DATA.
"""

from _giant_data import figure, giant_catalog
from astropy.table import Table

import astrosift

LENGTHS = {"4 years": 1470, "1 year": 365, "82 days": 82, "27 days": 27}
METRICS = ["accuracy", "answered", "log_loss", "calibration_error"]


def main():
    table = Table({"metric": METRICS})
    for name, days in LENGTHS.items():
        with giant_catalog("--split", "test", "--days", days) as catalog:
            evaluation = astrosift.evaluate("red-giant", catalog=catalog)
        table[name] = [figure(evaluation, metric) for metric in METRICS]
    table.pprint_all()


if __name__ == "__main__":
    main()
