"""Choose the best files of each quarter, campaign or sector, and fall back on others."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from astrosift import LightCurveResource, SourceError

from . import _mast
from ._mast import Row
from ._star import Mission, Star, absence

LIGHT_CURVE = re.compile(r"_([ls]?|cbv-|ens-)lc\.fits$")  # not TESS's 20 s "fast-lc"
VERSION = re.compile(r"_v(\d+(?:\.\d+)?)(?=_)")


def mission_parts(star: Star, mission: Mission) -> list[LightCurveResource]:
    """Return a light curve for each of a mission's visits that has a usable file."""
    observations = star.observations(mission)
    products = _mast.list_products(observations) if observations else []
    faults: dict[str, SourceError] = {}

    def usable(files: Sequence[Row]) -> list[LightCurveResource]:
        curves = []
        for product in files:
            try:
                curves.append(_mast.download(product))
            except SourceError as fault:
                faults[product["productFilename"]] = fault
        return [curve for curve in curves if curve.usable.any()]

    parts = [
        part
        for visit in _visits(observations, products, mission)
        for part in next(filter(None, (usable(files) for _, files in visit)), [])
    ]
    if not parts:
        raise next(iter(faults.values()), absence(mission.name))
    if faults:
        (name, fault), *others = faults.items()
        more = f" and {len(others)} more" if others else ""
        parts[0] = parts[0].with_note(f"left out {name}{more}: {fault}")
    return parts


def rival_parts(
    star: Star, mission: Mission, own: str
) -> Iterator[tuple[str, tuple[LightCurveResource, LightCurveResource]]]:
    """Yield each other pipeline's name, with its curve of one visit and ``own``'s."""
    observations = star.observations(mission)
    products = _mast.list_products(observations) if observations else []
    waiting = set(mission.pipelines) - {own}
    for visit in _visits(observations, products, mission):
        files = {pipeline: files[0] for pipeline, files in reversed(visit)}
        for pipeline in sorted(waiting & files.keys()) if own in files else ():
            waiting.remove(pipeline)
            yield (
                pipeline,
                (_mast.download(files[pipeline]), _mast.download(files[own])),
            )


def _visits(
    observations: Sequence[Row], products: Sequence[Row], mission: Mission
) -> list[list[tuple[str, list[Row]]]]:
    """Return, for each visit, its pipelines' sets of files with the best set first.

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
        [
            (mission.pipelines[rank[0]], [files[name] for name in sorted(files)])
            for rank, files in sorted(sets.items())
        ]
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
