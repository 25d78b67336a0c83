"""Surveys served by the CDS hips2fits service."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import astropy.units as u
from astropy.coordinates import SkyCoord

from astrosift import Archive, ImageResource, KnownAnswer, Source, SourceError, conf

from ._coverage import check_seams
from ._cutouts import (
    BUG,
    RING,
    Cost,
    CutoutSurvey,
    as_plates,
    download_bands,
    parse_cutout,
)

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

    @property
    def _bands(self) -> tuple[str, ...]:
        return tuple(self.hips)

    def download(self, coord: SkyCoord, field: u.Quantity) -> ImageResource:
        pixels = self._pixels(field)
        query = {"ra": coord.ra.deg, "dec": coord.dec.deg, "fov": field.to_value(u.deg)}
        query |= {"width": pixels, "height": pixels}
        query |= {"projection": "TAN", "format": "fits"}
        keys = self._keys([(coord.ra.deg, coord.dec.deg)], field)
        keys_by_band = dict(zip(self._maps, keys, strict=True))

        def cutout(band: str) -> ImageResource:
            hips = self._maps[band]
            request = partial(HIPS2FITS.request, PATH, query | {"hips": hips})
            image = HIPS2FITS.call(keys_by_band[band], request, parse=parse_cutout)
            return image.north_up().replace(provenance=(f"{hips} from CDS hips2fits",))

        return download_bands(cutout, self._maps)

    def download_cost(self, coord: SkyCoord | None, field: u.Quantity) -> Cost:
        places = [] if coord is None else [(coord.ra.deg, coord.dec.deg)]
        requests = len(self._maps) - sum(HIPS2FITS.holds(self._keys(places, field)))
        return requests, requests * 4 * self._pixels(field) ** 2

    @property
    def _maps(self) -> Mapping[str, str]:
        return self.hips

    def _pixels(self, field: u.Quantity) -> int:
        native = round(float(field / self.pixel_scale))
        return self.pixels or min(max(native, 8), DEFAULT_MAX_PIXELS)

    def _keys(self, places: Sequence[Any], field: u.Quantity) -> list[tuple]:
        """Return how the cache knows each band's cutout at each (ra, dec)."""
        width, pixels = f"{field:.3f}", self._pixels(field)
        texts = (f"{ra:.7f} {dec:.7f} {width}" for ra, dec in places)
        return [(hips, text, pixels) for text in texts for hips in self._maps.values()]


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
    known_object = RING
    asks_in_bulk = True
    hips: ClassVar = {
        "B": "CDS/P/DSS2/blue",
        "R": "CDS/P/DSS2/red",
        "I": "CDS/P/DSS2/NIR",
    }

    @property
    def _bands(self) -> tuple[str, ...]:
        return ("red", "green", "blue") if self.colour else super()._bands

    def download(self, coord: SkyCoord, field: u.Quantity) -> ImageResource:
        return as_plates(super().download(coord, field))

    def fetch_many(self, sources: Sequence[Source]) -> list[SourceError | None]:
        """Tell at once which pictures an offline run lacks, and leave the others."""
        if not (conf.offline and self.colour and self.field):
            return [None] * len(sources)
        places = [source.degrees for source in sources]
        error = HIPS2FITS.offline_error()
        if not HIPS2FITS.has_cache:
            return [error if place else None for place in places]
        keys = self._keys(list(filter(None, places)), self._field(None))
        held = iter(HIPS2FITS.holds(keys))
        return [error if place and not next(held) else None for place in places]

    def known_answers(self) -> list[KnownAnswer]:
        both = self, replace(self, colour=not self.colour)
        return [known for one in both for known in HipsSurvey.known_answers(one)]

    @property
    def _maps(self) -> Mapping[str, str]:
        return {"colour": "CDS/P/DSS2/color"} if self.colour else self.hips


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
    known_object = RING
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
    known_object = "NGC 6781", 289.6170, 6.5387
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
    known_object = BUG
    hips: ClassVar = {
        "i": "CDS/P/VPHAS/DR4/i",
        "r": "CDS/P/VPHAS/DR4/r",
        "Ha": "CDS/P/VPHAS/DR4/Halpha",
    }
    pixel_scale = 0.21 * u.arcsec

    def covers(self, coord: SkyCoord) -> bool:
        galactic = coord.galactic
        return bool(abs(galactic.b.deg) < 11 and not 42 < galactic.l.deg < 205)
