"""Choose the best files of each quarter, campaign or sector, and fall back on others."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from astrosift import LightCurveResource, SourceError

from . import _mast
from ._mast import Row
from ._star import Mission, Star, absence

LIGHT_CURVE = re.compile(r"_([ls]?|cbv-|ens-)lc\.fits$")  # not TESS's 20 s "fast-lc"
VERSION = re.compile(r"_v(\d+(?:\.\d+)?)(?=_)")
MOST_OUTAGES = 3  # in a row; after that the remaining files are not asked for


def mission_parts(star: Star, mission: Mission) -> list[LightCurveResource]:
    """Return a light curve for each of a mission's visits that has a usable file."""
    observations = star.observations(mission)
    products = _mast.list_products(observations) if observations else []
    downloads = _Downloads()
    parts = [
        part
        for choices in _choices(observations, products, mission)
        for part in next(filter(None, map(downloads.of, choices)), [])
    ]
    if not parts:
        raise next(iter(downloads.faults.values()), absence(mission.name))
    if downloads.faults:
        (name, fault), *others = downloads.faults.items()
        more = f" and {len(others)} more" if others else ""
        parts[0] = parts[0].with_note(f"left out {name}{more}: {fault}")
    return parts


class _Downloads:
    """Fetches files, and keeps the faults of those that it could not."""

    def __init__(self) -> None:
        self.faults: dict[str, SourceError] = {}
        self._outages: list[SourceError] = []

    def of(self, products: Sequence[Row]) -> list[LightCurveResource]:
        curves = []
        for product in products:
            try:
                if len(self._outages) >= MOST_OUTAGES:
                    raise self._outages[-1]
                curves.append(_mast.download(product))
                self._outages.clear()
            except SourceError as fault:
                self.faults[product["productFilename"]] = fault
                self._outages += [fault] * (fault.cause == "archive_down")
        return [curve for curve in curves if curve.usable.any()]


def _choices(
    observations: Sequence[Row], products: Sequence[Row], mission: Mission
) -> list[list[list[Row]]]:
    """Return, for each visit, its sets of files with the best set first.

    The best is the first pipeline's at its slowest cadence: the smallest that serves.
    """
    owners = {str(row["obsid"]): row for row in observations}
    visits: dict[int, dict[Any, dict[str, Row]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    for product in sorted(products, key=_version):
        name = product["productFilename"]
        keys = product.get("obsID"), product.get("parent_obsid")
        owner = next((owners[str(key)] for key in keys if str(key) in owners), None)
        if owner and LIGHT_CURVE.search(name):
            pipeline = mission.pipelines.index(owner["provenance_name"])
            rank = pipeline, -(owner.get("t_exptime") or 0), "ens-lc" in name
            # A later delivery of a file takes the earlier one's place.
            visits[_visit(name, owner, mission)][rank][VERSION.sub("", name)] = product
    return [
        [[files[name] for name in sorted(files)] for _, files in sorted(sets.items())]
        for _, sets in sorted(visits.items())
    ]


def _visit(filename: str, observation: Row, mission: Mission) -> int:
    pattern = r"-c(\d{2,3})_" if mission.name == "K2" else r"[-_]s(\d{4})[-_]"
    found = re.search(pattern, filename)
    number = int(found[1] if found else observation.get("sequence_number") or 0)
    # Campaigns 9, 10 and 11 come in halves, numbered 91, 92, 101 and so on.
    return number // 10 if mission.name == "K2" and number > 90 else number


def _version(product: Row) -> float:
    found = VERSION.search(product["productFilename"])
    return float(found[1]) if found else 0
