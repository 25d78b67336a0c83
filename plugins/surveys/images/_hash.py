"""The HASH planetary nebula database: its catalogue, and pictures downloaded from it."""

import io
import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import MaskedColumn, Table

from astrosift import (
    AstrosiftError,
    Catalog,
    ImageResource,
    KnownAnswer,
    NoDataError,
    Source,
    Survey,
)

from . import _names
from ._cds import VIZIER
from ._coverage import about_target, without_margins
from ._local import read_file

log = logging.getLogger(__name__)

# A missing position is written 999.99999, and a missing size 99999.9.
GREATEST = {"ra": ("deg", 360), "dec": ("deg", 90), "size": ("arcsec", 99998)}
MORPHOLOGIES = list("ERBIAS")
STATUSES = """T L P c s X N q test o ooun a b k e r star cir Cl* CGb CV* WD* EmO HII iISM
RNe agb agb? Be* Be? Em* ?Em* G G? HH HH? SNR SR? Sy* Sy? Y*O Y*? ev ev?""".split()  # noqa: SIM905
HEADINGS = {
    "hash": "idPNMain",
    "name": "name",
    "raj2000": "ra",
    "dej2000": "dec",
    "majdiam": "size",
    "pnstat": "label",
    "domain": "domain",
}

PRODUCTS = {
    "optical": {
        "IPHAS": "_iphas3colour",
        "VPHAS+": "_vp(?!.*quot)",
        "SSS": "_sss_irb",
        "SHS": "_threecolour",
    },
    "quotient": {"IPHAS": "_iquot", "VPHAS+": "_vp.*quot", "SHS": "_quot"},
    "wise432": {"WISE": "_wise432"},
}
"""How each survey's picture is named, best survey first."""


def hash_catalog(*, magellanic: bool = False) -> Table:
    """Return VizieR's open copy of HASH (V/163), through the cache.

    Rows without a position are dropped, and an unknown status is blank, with a warning.

    Parameters
    ----------
    magellanic : bool, optional
        Keep the planetary nebulae of the Magellanic Clouds, which Awang Iskandar et al.
        (2020) left out.

    Returns
    -------
    `~astropy.table.Table`
        ``name``, ``ra``, ``dec``, ``size``, ``label`` (HASH's status, whose letter
        case matters), ``idPNMain`` and VizieR's other columns, as text.

    Examples
    --------
    >>> hash_catalog()["name", "label"].pprint()  # doctest: +SKIP
    """
    query = {"-source": "V/163/pnmain", "-out.all": "", "-out.max": "unlimited"}
    table = VIZIER.get("/viz-bin/asu-tsv", query, parse=_parse)
    if lost := (left_out := table["ra"].mask | table["dec"].mask).sum():
        log.warning("HASH has %d objects without a position; they are left out.", lost)
    if odd := table.meta["unknown statuses"]:
        log.warning("HASH's status %s is unknown; those objects have no label.", odd)
    if "domain" in table.colnames and not magellanic:
        is_nebula = np.isin(table["label"], ["T", "L", "P"])
        left_out |= is_nebula & np.isin(table["domain"], ["LMC", "SMC"])
    return table[~left_out]


def known_answers() -> list[KnownAnswer]:
    """Return what V/163 must hold."""

    def ask() -> dict[str, Any]:
        table = hash_catalog()
        dumbbell = table["name", "label", "size"][table["idPNMain"] == "501"]
        return dict(dumbbell[0] if dumbbell else {}) | {
            "true nebulae": (table["label"] == "T").sum(),
            "unknown statuses": table.meta["unknown statuses"] or "none",
            "morphology": "mainClass" in table.colnames,
        }

    expected: dict[str, Any] = {"name": "NGC 6853", "label": "T", "size": (450, 500)}
    expected |= {"true nebulae": (2500, np.inf), "unknown statuses": "none"}
    expected["morphology"] = True
    return [KnownAnswer("V/163, and its object 501", ask, expected)]


def resolved_hash_catalog() -> Table:
    """Return the objects in `hash_catalog` that pass `select_sample`.

    Examples
    --------
    >>> resolved_hash_catalog().write("sample.ecsv")  # doctest: +SKIP
    """
    return select_sample(hash_catalog())


@u.quantity_input
def select_sample(
    catalog: str | Path | Table,
    *,
    min_size: u.Quantity[u.arcsec] = 2 * u.arcsec,
    min_latitude: u.Quantity[u.deg] = 2 * u.deg,
) -> Table:
    """Keep the objects that are resolved and away from the crowded Galactic plane.

    The defaults are the cuts of Awang Iskandar et al. (2020).

    Parameters
    ----------
    catalog : str, path-like or `~astropy.table.Table`
        With positions and sizes, in any form that `~astrosift.Catalog` reads.
    min_size : `~astropy.units.Quantity`, optional
        The least major diameter. Unless it is zero, objects of unknown size go too.
    min_latitude : `~astropy.units.Quantity`, optional
        The least distance from the Galactic plane.

    Examples
    --------
    >>> from astropy.table import Table
    >>> table = Table(
    ...     rows=[("M 57", 283.396, 33.029, 86), ("M 1-26", 266.490, -30.200, 7)],
    ...     names=["name", "ra", "dec", "size"],
    ... )
    >>> select_sample(table)["name"].tolist()
    ['M 57']
    """
    from astropy.coordinates import SkyCoord

    sources = Catalog(catalog)
    ra, dec, size = np.full((3, len(sources)), np.nan)
    for row, source in enumerate(sources):
        if (place := source.degrees) is None:
            reason = getattr(source, "reason", "it has no position")
            raise AstrosiftError(f"Cannot apply the cuts to {source.name}: {reason}.")
        ra[row], dec[row] = place
        size[row] = 0 if source.size is None else source.size.to_value(u.arcsec)
    if min_size > 0 and not size.any():
        raise AstrosiftError(
            "The catalogue has no sizes; add them, or set min_size to 0."
        )
    latitude = SkyCoord(ra, dec, unit="deg").galactic.b
    is_kept = (abs(latitude) >= min_latitude) & (size * u.arcsec >= min_size)
    return sources.table[is_kept]


def _parse(body: bytes) -> Table:
    import pandas as pd

    lines = body.decode(errors="replace").split("\n")
    for line in lines:
        if line.startswith("#INFO\tError="):
            raise ValueError(line.partition("=")[2].strip())
    # Names, units, a row of dashes, and then the objects.
    lines = [line for line in lines if line.strip("\r\n ") and not line.startswith("#")]
    if len(lines) < 4 or not lines[2].startswith("-"):
        raise ValueError("it is not a table")
    text = io.StringIO("\n".join([lines[0], *lines[3:]]))
    rows = pd.read_csv(
        text, sep="\t", dtype=str, keep_default_na=False, quoting=3, on_bad_lines="skip"
    )
    rows = rows.fillna("").map(str.strip)
    rows = rows.rename(columns=lambda name: HEADINGS.get(name.lower(), name))
    # CDS's heading for the morphology is not documented, so its values decide.
    for heading in rows.filter(regex="(?i)morph|class"):
        is_shape = rows[heading].isin(MORPHOLOGIES)
        if is_shape.sum() > (rows[heading] != "").sum() / 2:
            rows["mainClass"] = rows.pop(heading).where(is_shape, "")
            break
    odd = sorted(set(rows["label"]) - {"", *STATUSES})
    rows["label"] = rows["label"].mask(rows["label"].isin(odd), "")
    # Rows are told apart by name, which some objects lack and a few share.
    unclear = (rows["name"] == "") | rows["name"].duplicated(keep=False)
    names = rows["name"].mask(unclear, rows["name"] + " HASH " + rows["idPNMain"])
    table = Table({name: rows[name].to_numpy(str) for name in rows})
    table["name"] = names.str.strip().to_numpy(str)
    table.meta["unknown statuses"] = ", ".join(map(repr, odd))
    for name, (unit, most) in GREATEST.items():
        values = pd.to_numeric(rows[name], errors="coerce").to_numpy(float)
        table[name] = MaskedColumn(values, mask=~(abs(values) <= most), unit=unit)
    return table


@dataclass(frozen=True, kw_only=True)
class HashPictures(Survey):
    """The PNG pictures that a user has downloaded from HASH, without their axes.

    Parameters
    ----------
    product : {"optical", "quotient", "wise432"}
        Which picture to read. IPHAS and VPHAS+ are preferred to photographic surveys,
        and the latest of several IPHAS runs to the others.

    Examples
    --------
    >>> from pathlib import Path
    >>> files = [Path("1061_wise432_rgb.png"), Path("15806_wise432_rgb.png")]
    >>> len(HashPictures(product="wise432").group_files(files))
    2
    """

    product: str = "optical"

    def __post_init__(self) -> None:
        if self.product not in PRODUCTS:
            raise ValueError(f"product must be one of {', '.join(PRODUCTS)}.")

    def serves(self, source: Source) -> bool:
        return any(map(_names.is_hash_picture, _names.files_of(source)))

    def group_files(self, paths: Sequence[Path]) -> list[Source]:
        return _names.group_files(paths)

    def fetch(self, source: Source) -> ImageResource:
        pictures = [x for x in _names.files_of(source) if not _names.is_aside(x)]
        for survey, pattern in PRODUCTS[self.product].items():
            named = re.compile(rf"\d+(_r\d+)?{pattern}", re.IGNORECASE)
            if matches := [path for path in pictures if named.match(path.name)]:
                picture = read_file(max(matches, key=lambda path: path.name))[0]
                return about_target(without_margins(picture), source, f"HASH {survey}")
        reason = f"there is no {self.product} picture from HASH"
        raise NoDataError(reason, cause="no_image")


def with_hash_pictures(catalog: str | Path | Table, folder: str | Path) -> Table:
    """Join a HASH catalogue to the files downloaded from HASH, by their numbers.

    Parameters
    ----------
    catalog : str, path-like or `~astropy.table.Table`
        An export with the column ``idPNMain``, or ``"hash"`` for the open copy.
    folder : path-like
        Holds the pictures or FITS files, under HASH's names and at any depth.

    Returns
    -------
    `~astropy.table.Table`
        The rows that have files, with those in a new column ``path``.

    Examples
    --------
    >>> sample = with_hash_pictures("export.csv", "downloads/")  # doctest: +SKIP
    """
    files = defaultdict(list)
    for path in sorted(Path(folder).expanduser().absolute().rglob("*")):
        if (number := _names.hash_number(path)) and not _names.is_aside(path):
            files[number].append(str(path))
    sources = Catalog(catalog, columns={"name": "idPNMain"})
    paths = ["|".join(files[source.name.removesuffix(".0")]) for source in sources]
    if not any(paths):
        raise AstrosiftError(f"{folder} has no files from HASH for these objects.")
    table = sources.table.copy()
    table["path"] = paths
    return table[table["path"] != ""]
