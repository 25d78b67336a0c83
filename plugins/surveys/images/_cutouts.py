"""Surveys that cut an image out about a position, and those that hips2fits serves."""

from __future__ import annotations

import io
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import astropy.units as u
import numpy as np
from scipy import ndimage

from astrosift import (
    ImageResource,
    KnownAnswer,
    NoDataError,
    Source,
    SourceError,
    Survey,
    conf,
)

from ._cds import HIPS2FITS, resolve_name
from ._coverage import about_target, check_seams, without_padding
from ._decoding import decode
from ._local import ImageFile

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord

Cost = tuple[float, float]  # requests and bytes

FIELD_IN_DIAMETERS = 3
HIPS_PATH = "/hips-image-services/hips2fits"
DEFAULT_MAX_PIXELS = 600
MAX_PIXELS = 3000
RING = "NGC 6720", 283.3962, 33.0291
BUG = "NGC 6302", 258.4354, -37.1031


@dataclass(frozen=True, kw_only=True)
class CutoutSurvey(Survey):
    """Base class for an archive that cuts an image out about a position.

    It resolves names, chooses the field and checks that the target is covered. A
    subclass sets `name` and implements `download`.

    Parameters
    ----------
    field : float or `~astropy.units.Quantity`, optional
        A fixed width, in arcseconds if a number. By default it is three times the
        source's diameter, between `min_field` and `max_field`.
    with_files : bool, optional
        Whether to serve sources that have files of their own too. One without a
        position is taken to lie in the middle of its image, if that has a WCS.

    Examples
    --------
    A real ``download`` asks an `~astrosift.Archive`. This one simulates its image:

    >>> from astropy.coordinates import SkyCoord
    >>> from astrosift import Source
    >>> from astrosift.datasets import make_nebula_image
    >>> class Simulated(CutoutSurvey):
    ...     name = "simulated"
    ...
    ...     def download(self, coord, field):
    ...         return make_nebula_image("ring", bands=["r"], coord=coord, field=field)
    >>> Simulated().fetch(Source("a", coord=SkyCoord(283.4, 33.0, unit="deg")))
    <ImageResource r: 128 x 128 pixels of 0.938 arcsec>
    """

    field: float | u.Quantity | None = None
    with_files: bool = False

    name: ClassVar[str]
    """What results call the survey."""
    min_field: ClassVar[u.Quantity] = 2 * u.arcmin
    """The narrowest field. Sources of unknown size get it too, so that the field does
    not reveal whether a catalogue gave a size."""
    max_field: ClassVar[u.Quantity] = 1 * u.deg
    """The widest field."""
    min_coverage: ClassVar[float] = 0.5
    """The share of the field that must have data."""
    known_object: ClassVar[tuple[str, float, float] | None] = None
    """The name, ra and dec of a bright, extended object, for `~astrosift.check`."""
    _beyond: ClassVar[tuple[float, float] | None] = None
    """The ra and dec of a place that the archive itself must say that it lacks."""

    def __post_init__(self) -> None:
        field = self.min_field if self.field is None else self.field
        if not 0 < u.Quantity(field, u.arcsec) <= self.max_field:
            raise ValueError(f"field must be above 0 and at most {self.max_field}.")

    def covers(self, coord: SkyCoord) -> bool:
        """Return whether an ICRS position may lie in the survey, to save asking."""
        return True

    @abstractmethod
    def download(self, coord: SkyCoord, field: u.Quantity) -> ImageResource:
        """Return a square image of this width about an ICRS position."""

    def serves(self, source: Source) -> bool:
        return not source.has_data or self.with_files

    def fetch(self, source: Source) -> ImageResource:
        coord = _position(source).icrs
        if not self.covers(coord):
            raise NoDataError(f"outside the area of {self.name}", cause="not_covered")
        image = self.download(coord, self._field(source.size))
        target = Source(source.name, coord=coord, size=source.size)
        image = about_target(image.replace(instrument=self.name), target, self.name)
        if (share := image.coverage.mean()) < self.min_coverage:
            reason = f"{self.name} covers only {share:.0%} of the field"
            raise NoDataError(reason, cause="partly_covered")
        return image

    def cost(self, source: Source) -> Cost:
        coord = None if source.coord is None else source.coord.icrs
        is_asked = not source.has_data if coord is None else self.covers(coord)
        field = self._field(source.size)
        return self.download_cost(coord, field) if is_asked else (0, 0)

    def download_cost(self, coord: SkyCoord | None, field: u.Quantity) -> Cost:
        """Return the requests and bytes that `download` would take, here or anywhere."""
        return 1, 0

    def known_answers(self) -> Iterable[KnownAnswer]:
        if self.known_object is None:
            return []
        name, *place = self.known_object

        def ask(place: Iterable[float], size: u.Quantity | None = None) -> Any:
            return _nebula_in(self.fetch(Source(name, coord=tuple(place), size=size)))

        expected: dict[str, Any] = {"S/N": (3, np.inf), "arcsec off": (0, 30)}
        if self._bands:
            expected["bands"] = " ".join(self._bands)
        if "Ha" in self._bands:
            expected["Ha over continuum"] = 1, np.inf
        about = f"{name} in {', '.join(self._bands)}" if self._bands else name
        answers = [KnownAnswer(about, partial(ask, place, 80 * u.arcsec), expected)]
        if self._beyond:
            about = "nothing at {} {:+}".format(*self._beyond)
            absence = {"cause": "not_covered"}
            answers.append(KnownAnswer(about, partial(ask, self._beyond), absence))
        return answers

    @property
    def _bands(self) -> tuple[str, ...]:
        """The bands that it gives, if they are known beforehand."""
        return ()

    def _field(self, size: u.Quantity | None) -> u.Quantity:
        if self.field is not None:
            return u.Quantity(self.field, u.arcsec)
        if size is None or not np.isfinite(size):
            return self.min_field.to(u.arcsec)
        field = FIELD_IN_DIAMETERS * size.to(u.arcsec)
        return np.clip(field, self.min_field, self.max_field)


def _position(source: Source) -> SkyCoord:
    if source.coord is not None:
        return source.coord
    if not source.has_data:
        return resolve_name(source.name)
    own = ImageFile().fetch(source)
    if own.wcs is None or source.simulated:
        raise NoDataError("no position by which to fetch an image", cause="no_position")
    return own.wcs.pixel_to_world(*own.centre)


def _nebula_in(image: ImageResource) -> dict[str, Any]:
    """Return where the extended light of an image lies, and how it stands out."""
    small, signal = image.filled().resize(100), {}
    for name, band in small.bands.items():
        noise = np.median(abs(band[3:] - band[:-3])) / 0.954 or np.nan
        signal[name] = (ndimage.median_filter(band, 9) - np.median(band)) / noise
    light: Any = signal.get("Ha", np.mean(list(signal.values()), axis=0))
    # The widest patch, since a star may be brighter.
    patches, _ = ndimage.label(light > max(3, np.percentile(light, 99) / 4))
    widest = patches == np.bincount(patches[patches > 0], minlength=1).argmax()
    off = math.dist(ndimage.center_of_mass(widest)[::-1], small.centre)
    values = {
        "bands": " ".join(image.bands),
        "S/N": np.median(light[widest]),
        "arcsec off": off * u.Quantity(small.pixel_scale).to_value(u.arcsec),
    }
    if "Ha" in signal and (continuum := signal.get("r", signal.get("SR"))) is not None:
        values["Ha over continuum"] = light.clip(0).sum() / continuum.clip(0).sum()
    return values


def parse_cutout(body: bytes) -> ImageResource:
    """Return the image in an archive's FITS reply, or raise `ValueError`."""
    try:
        image = decode(io.BytesIO(body))[0]
    except SourceError as error:  # so that it is asked for again
        raise ValueError(error) from error
    if image.wcs is None:
        raise ValueError("it has no sky coordinates")
    return without_padding(image)


def as_plates(image: ImageResource) -> ImageResource:
    """Mark every band as a photograph's, whose values are not in proportion to flux."""
    scales = {band: image.calibration_of(band) for band in image.bands}
    plates = {band: replace(one, linear=False) for band, one in scales.items()}
    return image.replace(calibration=plates)


def download_bands(
    download: Callable[[str], ImageResource], bands: Iterable[str]
) -> ImageResource:
    """Download bands side by side, as far as the archive allows, and join them."""

    def named(band: str) -> ImageResource:
        image = download(band)
        return image if image.is_picture else image.rename(band)

    with ThreadPoolExecutor() as pool:
        return ImageResource.combine(pool.map(named, bands))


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
        ra, dec, pixels = coord.ra.deg, coord.dec.deg, self._pixels(field)
        query = {"ra": ra, "dec": dec, "fov": field.to_value(u.deg)}
        query |= {"width": pixels, "height": pixels}
        query |= {"projection": "TAN", "format": "fits"}
        keys = dict(zip(self._maps, self._keys([(ra, dec)], field), strict=True))

        def cutout(band: str) -> ImageResource:
            hips = self._maps[band]
            request = partial(HIPS2FITS.request, HIPS_PATH, query | {"hips": hips})
            image = HIPS2FITS.call(keys[band], request, parse=parse_cutout)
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
        if not (conf.offline and self.colour and self.field is not None):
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
