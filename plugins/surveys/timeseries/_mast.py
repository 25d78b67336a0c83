"""Requests to the MAST portal (https://mast.stsci.edu/api/v0/)."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from astropy.coordinates import SkyCoord

from astrosift import Archive, NoDataError

from ._series import Series
from ._tables import read_fits

MAST = Archive("MAST", "https://mast.stsci.edu")
SEARCH_DAYS = 7  # TESS keeps adding sectors

Row = dict[str, Any]


def find_observations(
    criteria: Mapping[str, Sequence[str]], cone: tuple[SkyCoord, float] | None = None
) -> list[Row]:
    """Return the observations that match, within a radius in arcsec if one is given."""
    filters = [{"paramName": key, "values": values} for key, values in criteria.items()]
    parameters = {"columns": "*", "filters": filters}
    if cone is None:
        return _invoke("Mast.Caom.Filtered", parameters, "data")
    centre, radius = cone[0].icrs, cone[1] / 3600
    position = {"position": f"{centre.ra.deg:.6f}, {centre.dec.deg:.6f}, {radius:.6f}"}
    return _invoke("Mast.Caom.Filtered.Position", parameters | position, "data")


def list_products(observations: Sequence[Row]) -> list[Row]:
    """Return the files that belong to some observations."""
    identifiers = ",".join(sorted({str(row["obsid"]) for row in observations}))
    return _invoke("Mast.Caom.Products", {"obsid": identifiers}, "data")


def download(product: Row) -> Series:
    """Return the light curve in a product."""
    query = {"uri": product["dataURI"]}
    return MAST.get("/api/v0.1/Download/file", query, parse=read_download)


def read_download(body: bytes) -> Series:
    """Read a FITS reply. Any fault is a `ValueError`, so that it is tried again."""
    try:
        return read_fits(body)
    except Exception as error:
        raise ValueError("it is not a whole FITS light curve") from error


def resolve_name(name: str) -> SkyCoord:
    """Return the position that MAST's name resolver gives."""
    parameters = {"input": name, "format": "json"}
    if not (found := _invoke("Mast.Name.Lookup", parameters, "resolvedCoordinate")):
        raise NoDataError(
            f"MAST does not know the name {name!r}; give a KIC, EPIC or TIC number, "
            "coordinates or a file"
        )
    return SkyCoord(found[0]["ra"], found[0]["decl"], unit="deg")


def _invoke(service: str, parameters: Mapping[str, Any], field: str) -> list[Row]:
    def parse(body: bytes) -> list[Row]:
        reply = json.loads(body)
        # Repeating a request that is still executing is how MAST asks to be polled.
        if (status := reply.get("status")) in ("EXECUTING", "ERROR"):
            raise ValueError(f"its status is {status} {reply.get('msg') or ''}".strip())
        return list(reply[field])

    request = {"service": service, "params": parameters, "format": "json"}
    return MAST.get(
        "/api/v0/invoke",
        form={"request": json.dumps(request)},
        parse=parse,
        max_days=SEARCH_DAYS,
    )
