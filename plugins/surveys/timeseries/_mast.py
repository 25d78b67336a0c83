"""Requests to MAST. astroquery makes the searches, and the cache keeps their rows."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import astropy.units as u

from astrosift import Archive, LightCurveResource, SourceError, conf

from ._fits import read_fits

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord

MAST = Archive("MAST", "https://mast.stsci.edu")
SEARCH_DAYS = 7  # TESS keeps adding sectors
KINDS = ["timeseries", "cube"]  # the Kepler pipeline's products may be listed as cubes

Row = dict[str, Any]


def observations_named(target: str) -> list[Row]:
    """Return every pipeline's observations of a target, by MAST's own name for it."""
    return _search(
        ["named", target],
        lambda client: client.query_criteria_async(
            target_name=target, dataproduct_type=KINDS
        ),
    )


def observations_near(centre: SkyCoord, arcsec: float) -> list[Row]:
    """Return every pipeline's observations whose apertures reach into a circle."""
    return _search(
        ["near", f"{centre.ra.deg:.6f} {centre.dec.deg:.6f}", arcsec],
        lambda client: client.query_criteria_async(
            coordinates=centre, radius=arcsec * u.arcsec, dataproduct_type=KINDS
        ),
    )


def list_products(observations: Sequence[Row]) -> list[Row]:
    """Return the files that belong to some observations."""
    numbers = sorted({str(row["obsid"]) for row in observations})
    return _search(
        ["products", numbers], lambda client: client.get_product_list_async(numbers)
    )


def download(product: Row) -> LightCurveResource:
    """Return the light curve in a product."""
    query = {"uri": product["dataURI"]}
    curve = MAST.get("/api/v0.1/Download/file", query, parse=read_download)
    return curve.replace(provenance=(f"MAST {product['productFilename']}",))


def read_download(body: bytes) -> LightCurveResource:
    """Read a FITS reply. A broken one raises `ValueError`, so that it is tried again."""
    try:
        curve = read_fits(body)
    except Exception as error:
        is_cut = len(body) % 2880 or "truncated" in str(error)
        if is_cut or not isinstance(error, SourceError):
            raise ValueError("it is not a whole FITS file") from error
        raise SourceError(
            f"MAST's file cannot be read: {error}", cause="bad_reply"
        ) from error
    if not isinstance(curve, LightCurveResource):
        raise SourceError("MAST's file is no light curve", cause="bad_reply")
    return curve


def _search(key: list[Any], ask: Callable[[Any], Sequence[Any]]) -> list[Row]:
    def request() -> bytes:
        pages = [response.json() for response in ask(_client())]
        for page in pages:
            if page["status"] != "COMPLETE":
                raise ValueError(
                    f"its status is {page['status']} {page.get('msg') or ''}"
                )
        return json.dumps([row for page in pages for row in page["data"]]).encode()

    return list(MAST.call(key, request, parse=json.loads, max_days=SEARCH_DAYS))


def _client() -> Any:
    """Return astroquery's client, made to keep to our mirror and our timeout."""
    from astroquery import mast

    client = mast.ObservationsClass()
    client._session.headers["User-Agent"] = MAST.user_agent
    send = client._session.request

    def request(method: str, url: str, **options: Any) -> Any:
        address = MAST.url(url.removeprefix(mast.conf.server))
        return send(method, address, **options | {"timeout": conf.timeout})

    client._session.request = request
    return client
