"""The catalogue of the HASH planetary nebula database."""

import io
from pathlib import Path

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.table import Table

from astrosift import Archive, AstrosiftError, Catalog

VIZIER = Archive(
    "VizieR",
    "https://vizier.cds.unistra.fr",
    max_connections=1,
    mirrors=("https://vizier.cfa.harvard.edu",),
)
NO_SIZE = 99999

SPELLINGS = {
    "idPNMain": ("hash",),
    "name": ("name",),
    "ra": ("raj2000",),
    "dec": ("dej2000",),
    "size": ("majdiam",),
    "label": ("pnstat",),
    "mainClass": ("mainclass", "morph", "mclass"),
    "domain": ("domain",),
}


def hash_catalog() -> Table:
    """Return VizieR's open copy of HASH (V/163), through the cache.

    As in Awang Iskandar et al. (2020), planetary nebulae of the Magellanic Clouds are
    left out.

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
    return VIZIER.get("/viz-bin/asu-tsv", query, parse=_parse)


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
    sources = Catalog(catalog)
    ra, dec, size = np.full((3, len(sources)), np.nan)
    for row, source in enumerate(sources):
        if source.coord is None:
            reason = getattr(source, "reason", "it has no position")
            raise AstrosiftError(f"Cannot apply the cuts to {source.name}: {reason}.")
        ra[row], dec[row] = source.coord.ra.deg, source.coord.dec.deg
        size[row] = 0 if source.size is None else source.size.to_value(u.arcsec)
    if min_size > 0 and not size.any():
        raise AstrosiftError(
            "The catalogue has no sizes; add them, or set min_size to 0."
        )
    latitude = SkyCoord(ra, dec, unit="deg").galactic.b
    return sources.table[
        (abs(latitude) >= min_latitude) & (size * u.arcsec >= min_size)
    ]


def _parse(body: bytes) -> Table:
    import pandas as pd

    lines = body.decode().splitlines()
    for line in lines:
        if line.startswith("#INFO\tError="):
            raise ValueError(line.partition("=")[2].strip())
    # Names, units, a row of dashes, and then the objects.
    lines = [line for line in lines if line.strip("\r\n ") and not line.startswith("#")]
    if len(lines) < 4 or not lines[2].startswith("-"):
        raise ValueError("it is not a table")
    text = io.StringIO("\n".join([lines[0], *lines[3:]]))
    rows = pd.read_csv(text, sep="\t", dtype=str, keep_default_na=False, quoting=3)
    usual = {spelt: name for name, forms in SPELLINGS.items() for spelt in forms}
    rows = rows.map(str.strip).rename(
        columns=lambda name: usual.get(name.lower(), name)
    )
    if "domain" in rows:
        magellanic = rows["domain"].isin(["LMC", "SMC"])
        rows = rows[~(magellanic & rows["label"].isin(["T", "L", "P"]))]
    # Rows are told apart by name, which some objects lack and a few share.
    unclear = (rows["name"] == "") | rows["name"].duplicated(keep=False)
    names = rows["name"].mask(unclear, rows["name"] + " HASH " + rows["idPNMain"])
    table = Table({name: rows[name].to_numpy(str) for name in rows})
    table["name"] = names.str.strip().to_numpy(str)
    for name, unit in ("ra", u.deg), ("dec", u.deg), ("size", u.arcsec):
        values = pd.to_numeric(rows[name].replace("", None)).to_numpy(float)
        table[name] = np.ma.masked_where(~(values < NO_SIZE), values)
        table[name].unit = unit
    return table
