"""Asking VizieR for the nearest row to each of many positions."""

import io
import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np

from astrosift import Archive, SourceError, conf

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord

VIZIER = Archive("VizieR", "https://vizier.cds.unistra.fr", max_connections=1)
POSITIONS_PER_REQUEST = 500

Row = dict[str, Any]


@dataclass(frozen=True)
class Match:
    """Which tables to search, how far from each position, and for which columns."""

    tables: tuple[str, ...]
    radius_arcsec: float
    columns: tuple[str, ...]

    def nearest(self, coords: Sequence["SkyCoord"]) -> list[Row | SourceError]:
        """Return each position's nearest row, which is empty if there is none.

        Each position has its own entry in the cache, so that another list, or one
        source alone, can use it. The first that is missing brings those after it.
        """
        places = list(map(_degrees, coords))
        replies: dict[int, Row] = {}
        outage: list[SourceError] = []

        def row_at(index: int) -> Row | SourceError:
            def request() -> bytes:
                if outage:  # do not wait for it again with every source
                    raise outage[0]
                if index not in replies:
                    batch = places[index : index + POSITIONS_PER_REQUEST]
                    replies.update(enumerate(self._ask(batch), index))
                return json.dumps(replies[index]).encode()

            ra, dec = places[index]
            key = self.tables, self.radius_arcsec, self.columns, f"{ra:.6f} {dec:.6f}"
            try:
                return VIZIER.call(key, request, parse=json.loads)
            except SourceError as error:
                outage.append(error)
                return error.with_traceback(None)

        return list(map(row_at, range(len(places))))

    def _ask(self, places: Sequence[tuple[float, float]]) -> list[Row]:
        import requests
        from astropy.coordinates import SkyCoord
        from astroquery.vizier import VizierClass

        client = VizierClass(columns=["_r", *self.columns], row_limit=-1)
        script = client.query_region_async(
            SkyCoord(*np.transpose(places), unit="deg"),
            radius=self.radius_arcsec * u.arcsec,
            catalog=list(self.tables),
            get_query_payload=True,
        )
        url = VIZIER.url("/viz-bin/votable")
        response = requests.post(url, data=script, timeout=conf.timeout)
        response.raise_for_status()
        return self._read(response.content, len(places))

    def _read(self, reply: bytes, count: int) -> list[Row]:
        from astropy.io import votable

        with warnings.catch_warnings(action="ignore"):  # of VizieR's own units
            document = votable.parse(io.BytesIO(reply), verify="ignore")
            parts = [
                one.to_table(use_names_over_ids=True) for one in document.iter_tables()
            ]
        # A fault arrives as a valid document without rows, which must not mean "no match".
        for info in document.iter_info():
            is_fault = info.name == "QUERY_STATUS" and info.value != "OK"
            if is_fault or info.name == "Error":
                raise ValueError(info.value)

        rows: list[Row] = [{} for _ in range(count)]
        for table in filter(len, parts):
            table.sort("_r")
            for found in table:
                row = rows[int(found["_q"]) - 1]  # which counts the positions from 1
                if not row or found["_r"] < row["_r"]:
                    row.update(
                        {name: _plain(found[name]) for name in ("_r", *self.columns)}
                    )
        return rows


def _degrees(coord: "SkyCoord") -> tuple[float, float]:
    # Several times as fast as asking a SkyCoord for its ra and dec.
    place = coord.icrs.frame.represent_as("unitspherical")
    return place.lon.deg, place.lat.deg


def _plain(cell: Any) -> Any:
    return None if np.ma.is_masked(cell) else np.asarray(cell).item()
