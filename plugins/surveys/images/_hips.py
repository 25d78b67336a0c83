"""Surveys served by the CDS hips2fits service."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import astropy.units as u
from astropy.coordinates import SkyCoord

from astrosift import Archive, ImageResource, conf

from ._cutouts import CutoutSurvey, as_plates, download_bands, parse_cutout
from ._seams import check_seams

HIPS2FITS = Archive(
    "CDS hips2fits",
    "https://alasky.cds.unistra.fr",
    mirrors=("https://alaskybis.cds.unistra.fr",),
)
PATH = "/hips-image-services/hips2fits"
DEFAULT_MAX_PIXELS = 600
MAX_PIXELS = 3000


@dataclass(frozen=True, kw_only=True)
class HipsSurvey(CutoutSurvey):
    """Base class for a survey that CDS hips2fits serves.

    A subclass sets `name`, `hips` and `pixel_scale`. Names, the field, the cache,
    retries and checks of coverage come with it.

    Parameters
    ----------
    pixels : int, optional
        The image's width. By default pixels are the survey's own, up to 600 across.
    field, with_files
        As for `CutoutSurvey`.

    Examples
    --------
    >>> import astropy.units as u
    >>> class TwoMASS(HipsSurvey):
    ...     name = "2MASS"
    ...     hips = {band: f"CDS/P/2MASS/{band}" for band in "JHK"}
    ...     pixel_scale = 1 * u.arcsec
    >>> TwoMASS(field=300)
    TwoMASS(field=300, with_files=False, pixels=None)
    """

    pixels: int | None = None

    hips: ClassVar[Mapping[str, str]]
    """Each band's full HiPS identifier, from the band shown as blue to the red one."""
    pixel_scale: ClassVar[u.Quantity] = 1 * u.arcsec
    """The width of the survey's own pixels."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pixels is not None and not 8 <= self.pixels <= MAX_PIXELS:
            raise ValueError(f"pixels must be between 8 and {MAX_PIXELS}.")

    def download(self, coord: SkyCoord, field: u.Quantity) -> ImageResource:
        return download_bands(
            lambda band: self._cutout(self.hips[band], coord, field), self.hips
        )

    def _cutout(self, hips: str, coord: SkyCoord, field: u.Quantity) -> ImageResource:
        native = round(float(field / self.pixel_scale))
        pixels = self.pixels or min(max(native, 8), DEFAULT_MAX_PIXELS)

        def request() -> bytes:
            from astroquery.hips2fits import hips2fitsClass

            client = hips2fitsClass()
            client.server, client.timeout = HIPS2FITS.url(PATH), conf.timeout
            response = client.query_async(
                **{"hips": hips, "width": pixels, "height": pixels, "format": "fits"},
                **{"ra": coord.ra, "dec": coord.dec, "fov": field, "coordsys": "icrs"},
                **{"projection": "TAN", "rotation_angle": 0 * u.deg},
                # The client insists on these, which FITS replies ignore.
                **{"min_cut": 0, "max_cut": 100, "stretch": "linear", "cmap": "Greys"},
            )
            response.raise_for_status()
            return response.content

        key = hips, f"{coord.ra.deg:.7f} {coord.dec.deg:.7f} {field:.3f}", pixels
        image = HIPS2FITS.call(key, request, parse=parse_cutout)
        return image.north_up().replace(provenance=(f"{hips} from CDS hips2fits",))


@dataclass(frozen=True, kw_only=True)
class DSS2(HipsSurvey):
    """The second Digitized Sky Survey: photographic B, R and I over the whole sky.

    Parameters
    ----------
    colour : bool, optional
        Fetch the colour picture that CDS made of the plates, in place of the bands.
    field, pixels, with_files
        As for `HipsSurvey`.

    Examples
    --------
    >>> from astrosift import Source
    >>> DSS2(colour=True).fetch(Source("NGC 6720")).plot()  # doctest: +SKIP
    """

    colour: bool = False

    name = "DSS2"
    hips: ClassVar = {
        "B": "CDS/P/DSS2/blue",
        "R": "CDS/P/DSS2/red",
        "I": "CDS/P/DSS2/NIR",
    }

    def download(self, coord: SkyCoord, field: u.Quantity) -> ImageResource:
        if self.colour:
            return self._cutout("CDS/P/DSS2/color", coord, field)
        return as_plates(super().download(coord, field))


class WISE(HipsSurvey):
    """AllWISE at 4.6, 12 and 22 µm (W2, W3 and W4), over the whole sky.

    Parameters
    ----------
    field, pixels, with_files
        As for `HipsSurvey`.

    Examples
    --------
    >>> from astrosift import Source
    >>> WISE().fetch(Source("NGC 6720")).plot()  # doctest: +SKIP
    """

    name = "WISE"
    hips: ClassVar = {band: f"CDS/P/allWISE/{band}" for band in ("W2", "W3", "W4")}
    pixel_scale = 1.375 * u.arcsec
    min_field = 5 * u.arcmin


class _Mosaic(HipsSurvey):
    """A survey whose frames CDS joined without matching their skies."""

    min_coverage = 0.8

    def download(self, coord: SkyCoord, field: u.Quantity) -> ImageResource:
        return check_seams(super().download(coord, field), self.name)


class IPHAS(_Mosaic):
    """IPHAS DR2: i, r and Hα within 5° of the northern Galactic plane.

    Parameters
    ----------
    field, pixels, with_files
        As for `HipsSurvey`.

    Examples
    --------
    >>> from astropy.coordinates import SkyCoord
    >>> IPHAS().covers(SkyCoord(60, 1, unit="deg", frame="galactic"))
    True
    """

    name = "IPHAS"
    hips: ClassVar = {
        "i": "CDS/P/IPHAS/DR2/i",
        "r": "CDS/P/IPHAS/DR2/r",
        "Ha": "CDS/P/IPHAS/DR2/halpha",
    }
    pixel_scale = 0.33 * u.arcsec

    def covers(self, coord: SkyCoord) -> bool:
        galactic = coord.galactic
        return bool(abs(galactic.b.deg) < 6 and 28 < galactic.l.deg < 217)


class VPHAS(_Mosaic):
    """VPHAS+ DR4: i, r and Hα in the southern Galactic plane and the bulge.

    Parameters
    ----------
    field, pixels, with_files
        As for `HipsSurvey`.

    Examples
    --------
    >>> from astropy.coordinates import SkyCoord
    >>> VPHAS().covers(SkyCoord(300, 1, unit="deg", frame="galactic"))
    True
    """

    name = "VPHAS+"
    hips: ClassVar = {
        "i": "CDS/P/VPHAS/DR4/i",
        "r": "CDS/P/VPHAS/DR4/r",
        "Ha": "CDS/P/VPHAS/DR4/Halpha",
    }
    pixel_scale = 0.21 * u.arcsec

    def covers(self, coord: SkyCoord) -> bool:
        galactic = coord.galactic
        return bool(abs(galactic.b.deg) < 11 and not 42 < galactic.l.deg < 205)
