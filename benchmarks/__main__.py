"""Run a benchmark, print its tables, and write them where the manual reads them."""

import argparse
import csv
import importlib
import pkgutil
import sys
from pathlib import Path

from astropy.table import Table

HERE = Path(__file__).parent
TABLES = HERE.parent / "docs" / "tables"


def main():
    names = [one.name for one in pkgutil.iter_modules([HERE]) if one.name[0] != "_"]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("name", choices=names)
    parser.add_argument("--no-write", action="store_true", help="only print")
    # What is left over is the benchmark's own.
    options, sys.argv[1:] = parser.parse_known_args()
    sys.path.append(
        str(HERE.parent / "tests")
    )  # their stand-ins for archives and skies
    benchmark = importlib.import_module(f"{__package__}.{options.name}")
    for key, rows in benchmark.tables().items():
        print(f"\n{key}")
        shown = Table(rows=[[str(cell) for cell in row] for row in rows])
        print(*shown.pformat(max_lines=-1, max_width=-1, show_name=False), sep="\n")
        if not options.no_write:
            with (TABLES / f"{key}.csv").open("w", encoding="utf-8") as file:
                csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
