"""Pan-STARRS1, through the cutout service at STScI."""

from dataclasses import dataclass

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord

from astrosift import Archive, ImageResource, NoDataError

from ._cutouts import RING, Cost, CutoutSurvey, download_bands, parse_cutout

# STScI blocks users who hold more than ten connections.
STSCI = Archive("Pan-STARRS", "https://ps1images.stsci.edu", max_connections=8)
LISTING = "/cgi-bin/ps1filenames.py"
BANDS = "grizy"
PIXEL_SCALE = 0.25 * u.arcsec


@dataclass(frozen=True, kw_only=True)
class PanSTARRS(CutoutSurvey):
    """Pan-STARRS1 stacks in g, r, i, z and y, north of declination −30°.

    Pixels are the survey's own, of 0.25″, in counts per second. A field that crosses
    the edge of a skycell is completed from its neighbours.

    Parameters
    ----------
    field : float or `~astropy.units.Quantity`, optional
        The width, in arcseconds if a number. The default is 600 pixels.
    with_files
        As for `CutoutSurvey`.

    Examples
    --------
    >>> from astrosift import Source
    >>> PanSTARRS().fetch(Source("NGC 6720")).plot()  # doctest: +SKIP
    """

    field: float | u.Quantity | None = 150

    name = "Pan-STARRS"
    known_object = RING
    max_field = 10 * u.arcmin
    min_coverage = 0.25
    _beyond = 100, -60
    _bands = tuple(BANDS)

    def download_cost(self, coord: SkyCoord | None, field: u.Quantity) -> Cost:
        if coord is not None:
            (is_done,) = STSCI.holds([[LISTING, _stacks_query(coord), None]])
            if is_done or coord.dec.deg < -30:
                return int(not is_done), 0
        return 1 + len(BANDS), 4 * len(BANDS) * float(field / PIXEL_SCALE) ** 2

    def download(self, coord: SkyCoord, field: u.Quantity) -> ImageResource:
        pixels = round(float(field / PIXEL_SCALE))
        if not (files := _list_stacks(coord)):
            raise NoDataError("outside the area of Pan-STARRS", cause="not_covered")
        image, used = _cutout(files, coord, pixels), [files]
        assert image.wcs is not None
        top, right = image.shape[0] - 1, image.shape[1] - 1
        # A straight edge cannot cross the field without cutting off a corner.
        for x, y in (0, 0), (right, 0), (0, top), (right, top):
            if image.coverage[y, x]:
                continue
            files = _list_stacks(image.wcs.pixel_to_world(x, y).icrs)
            if files and files not in used:
                used.append(files)
                image = _patched(image, _cutout(files, coord, pixels + 4))
        return image


def _position(coord: SkyCoord) -> dict[str, str]:
    return {"ra": f"{coord.ra.deg:.7f}", "dec": f"{coord.dec.deg:.7f}"}


def _stacks_query(coord: SkyCoord) -> dict[str, str]:
    return _position(coord) | {"filters": BANDS, "type": "stack"}


def _list_stacks(coord: SkyCoord) -> dict[str, str]:
    """Return, by band, the files of the skycell that holds a position."""
    return STSCI.get(LISTING, _stacks_query(coord), parse=_parse_listing)


def _parse_listing(body: bytes) -> dict[str, str]:
    header, *lines = body.decode().strip().splitlines() or [""]
    if not {"filter", "filename"} <= set(columns := header.split()):
        raise ValueError("it is not a list of files")
    rows = [dict(zip(columns, line.split(), strict=True)) for line in lines]
    files = {row["filter"]: row["filename"] for row in reversed(rows)}
    return {band: files[band] for band in BANDS if band in files}


def _cutout(files: dict[str, str], coord: SkyCoord, pixels: int) -> ImageResource:
    def download(band: str) -> ImageResource:
        query = {"size": pixels, "format": "fits", "red": files[band]}
        query = _position(coord) | query
        image = STSCI.get("/cgi-bin/fitscut.cgi", query, parse=parse_cutout)
        return image.replace(provenance=(f"Pan-STARRS {files[band]}",))

    return download_bands(download, files)


def _patched(image: ImageResource, neighbour: ImageResource) -> ImageResource:
    """Fill the gaps in an image from another skycell's."""
    patch = neighbour.reproject(image.wcs, image.shape)
    planes = (
        np.where(np.isnan(band), patch.bands.get(name, np.nan), band)
        for name, band in image.bands.items()
    )
    provenance = image.provenance + neighbour.provenance
    return image.with_data(planes).replace(provenance=provenance)
