"""Asking VizieR for the nearest row to each of many positions, and its known answers."""

import io
import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import astropy.units as u
import numpy as np

from astrosift import NoDataError, SourceError, conf

from ..images._cds import VIZIER

PLACES = {
    "NGC 6720": (283.3962, 33.0291),
    "NGC 6803": (292.81837, 10.05611),
    "NGC 7027": (316.75648, 42.23591),
}
GAIA = {
    "phot_g_mean_mag": (15.62, 15.68),
    "phot_bp_mean_mag": (15.56, 15.62),
    "phot_rp_mean_mag": (16.10, 16.16),
    "parallax": (1.25, 1.29),
    "pm": (2.92, 3.02),
    "ruwe": (1.05, 1.09),
    "phot_g_mean_flux_over_error": (1130, 1155),
    "phot_g_n_obs": 387,
    "astrometric_excess_noise": (0.34, 0.38),
}

POSITIONS_PER_REQUEST = 500
# VizieR has sent empty tables by mistake, so a position that must match goes with each
# request.
WITNESSES = dict.fromkeys(["II/246/out", "II/328/allwise", "V/114/msx6_gp"], "NGC 6803")
WITNESSES["I/355/gaiadr3"] = "NGC 6720"
WITNESS_ARCSEC = 3.0

Row = dict[str, Any]
Place = tuple[float, float]


def _msx(*fluxes: float) -> dict[str, Any]:
    bands = zip((8, 12, 14, 21), fluxes, strict=True)
    return {f"msx{n}_jy": tuple(sorted([0.98 * jy, 1.02 * jy])) for n, jy in bands}


# By table: the objects to ask for together, and the values of the last.
KNOWN: dict[str, list[tuple[list[str], dict[str, Any]]]] = {
    "I/355/gaiadr3": [(["NGC 6720"], GAIA), (["NGC 7027", "NGC 6720"], GAIA)],
    "II/246/out": [
        (["NGC 6803"], {"j_m": (11.8, 12.0), "h_m": (11.9, 12.1), "k_m": (11.0, 11.2)})
    ],
    "II/328/allwise": [(["NGC 6803"], {"W1 - W4": (5, 15)})],
    "V/114/msx6_gp": [
        (["NGC 7027"], _msx(144.4, 344.8, 466.2, 968.6)),
        (["NGC 6803"], _msx(0.503, -0.673, 3.57, 6.57)),  # a limit must keep its sign
    ],
}


@dataclass(frozen=True)
class Match:
    """Which tables to search, how far from each position, and for which columns."""

    tables: tuple[str, ...]
    radius_arcsec: float
    columns: tuple[str, ...]

    def nearest(self, places: Sequence[Place]) -> list[Row | SourceError]:
        """Return the nearest row to each (ra, dec), which is empty if there is none.

        Each position has its own entry in the cache, so that another list, or one
        source alone, can use it. The first that is missing brings those after it.
        """
        outage = VIZIER.offline_error() if conf.offline else None
        if outage and not VIZIER.has_cache:
            return [outage] * len(places)
        what = self.tables, self.radius_arcsec, self.columns
        keys = [(*what, f"{ra:.6f} {dec:.6f}") for ra, dec in places]
        replies: dict[int, Row] = {}

        def request(index: int) -> bytes:
            if outage:
                raise outage
            if index not in replies:
                batch = places[index : index + POSITIONS_PER_REQUEST]
                replies.update(enumerate(self._ask(batch), index))
            return json.dumps(replies[index]).encode()

        rows: list[Row | SourceError] = []
        for index, is_cached in enumerate(VIZIER.holds(keys)):
            if outage and not is_cached:  # do not wait for it again with every source
                rows.append(outage)
                continue
            try:
                ask = partial(request, index)
                rows.append(VIZIER.call(keys[index], ask, parse=_row))
            except NoDataError:
                rows.append({})
            except SourceError as error:
                rows.append(outage := error.with_traceback(None))
        return rows

    def _ask(self, places: Sequence[Place]) -> list[Row]:
        from astropy.coordinates import SkyCoord
        from astroquery.vizier import VizierClass

        witnesses = [PLACES[WITNESSES[x]] for x in self.tables if x in WITNESSES]
        client = VizierClass(columns=["_r", *self.columns], row_limit=-1)
        script = client.query_region_async(
            SkyCoord(*np.transpose([*places, *witnesses]), unit="deg"),
            radius=max(self.radius_arcsec, WITNESS_ARCSEC) * u.arcsec,
            catalog=list(self.tables),
            get_query_payload=True,
        )
        reply = VIZIER.request("/viz-bin/votable", form=script)
        rows = self._read(reply, len(places) + len(witnesses))
        if witnesses and not any(rows):
            raise ValueError(f"it lacks what {self.tables[0]} is known to have")
        near = rows[: len(places)]
        return [row if row and row["_r"] <= self.radius_arcsec else {} for row in near]

    def _read(self, reply: bytes, count: int) -> list[Row]:
        from astropy.io import votable

        with warnings.catch_warnings(action="ignore"):  # of VizieR's own units
            document = votable.parse(io.BytesIO(reply), verify="ignore")
            tables = document.iter_tables()
            parts = [one.to_table(use_names_over_ids=True) for one in tables]
        # A fault arrives as a valid document without rows, which must not mean "no match".
        for info in document.iter_info():
            is_fault = info.name == "QUERY_STATUS" and info.value != "OK"
            if is_fault or info.name == "Error":
                raise ValueError(info.value)

        rows: list[Row] = [{} for _ in range(count)]
        for found in chain(*parts):
            row = rows[int(found["_q"]) - 1]  # which counts the positions from 1
            if not row or found["_r"] < row["_r"]:
                row.update({x: _plain(found[x]) for x in ("_r", *self.columns)})
        return rows


def _row(body: bytes) -> Row:
    if not (row := json.loads(body)):  # so that the cache asks again in time
        raise NoDataError("no counterpart")
    return row


def _plain(cell: Any) -> Any:
    return None if np.ma.is_masked(cell) else np.asarray(cell).item()
