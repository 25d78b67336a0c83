"""The catalogue of the HASH planetary nebula database."""

import io

import astropy.units as u
import numpy as np
import pandas as pd
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn, Table

from astrosift import Archive, AstrosiftError

VIZIER = Archive("VizieR", "https://vizier.cds.unistra.fr", max_connections=1)
NO_SIZE = 99999

SPELLINGS = {
    "idPNMain": ("hash", "idpnmain"),
    "name": ("name",),
    "ra": ("draj2000", "ra", "raj2000"),
    "dec": ("ddecj2000", "dec", "dej2000"),
    "size": ("size", "majdiam"),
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
    """
    query = {"-source": "V/163/pnmain", "-out.all": "", "-out.max": "unlimited"}
    return VIZIER.get("/viz-bin/asu-tsv", query, parse=_parse)


def resolved_hash_catalog() -> Table:
    """Return the objects in `hash_catalog` that pass `select_sample`."""
    return select_sample(hash_catalog())


@u.quantity_input
def select_sample(
    table: Table,
    *,
    min_size: u.Quantity[u.arcsec] = 2 * u.arcsec,
    min_latitude: u.Quantity[u.deg] = 2 * u.deg,
) -> Table:
    """Keep the objects that are resolved and away from the crowded Galactic plane.

    The defaults are the cuts of Awang Iskandar et al. (2020).

    Parameters
    ----------
    table : `~astropy.table.Table`
        With ``ra``, ``dec`` and ``size``, or HASH's ``DRAJ2000``, ``DDECJ2000`` and
        ``MajDiam``. Columns without units are in degrees and arcseconds.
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
    coord = SkyCoord(_values(table, "ra", u.deg), _values(table, "dec", u.deg))
    keep = abs(coord.galactic.b) >= min_latitude
    if min_size > 0:
        size = _values(table, "size", u.arcsec)
        keep &= (size >= min_size) & (size < NO_SIZE * u.arcsec)
    return table[keep]


def _values(table: Table, role: str, unit: u.UnitBase) -> u.Quantity:
    columns = {name.lower(): name for name in table.colnames}
    for spelling in SPELLINGS[role]:
        if spelling in columns:
            column = MaskedColumn(table[columns[spelling]], dtype=float)
            return u.Quantity(column.filled(np.nan), column.unit or unit)
    raise AstrosiftError(f"The table has no {role} column.")


def _parse(body: bytes) -> Table:
    lines = body.decode(errors="replace").splitlines()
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
