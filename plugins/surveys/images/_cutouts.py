"""What the surveys that serve cutouts share."""

import io
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from scipy import ndimage

from astrosift import (
    ImageResource,
    KnownAnswer,
    NoDataError,
    Source,
    SourceError,
    Survey,
)

from ._cds import resolve_name
from ._coverage import about_target, without_padding
from ._decoding import decode
from ._local import ImageFile

Cost = tuple[float, float]  # requests and bytes

FIELD_IN_DIAMETERS = 3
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
        source = Source(name, coord=SkyCoord(*place, unit="deg"), size=80 * u.arcsec)
        expected: dict[str, Any] = {"S/N": (3, np.inf), "arcsec off": (0, 30)}
        if self._bands:
            expected["bands"] = " ".join(self._bands)
        if "Ha" in self._bands:
            expected["Ha over continuum"] = 1, np.inf
        about = f"{name} in {', '.join(self._bands)}" if self._bands else name
        return [KnownAnswer(about, lambda: _nebula_in(self.fetch(source)), expected)]

    def _uncovered(self, ra: float, dec: float) -> KnownAnswer:
        """Expect the archive itself to say that it lacks a position."""
        source = Source(f"{ra} {dec:+}", coord=SkyCoord(ra, dec, unit="deg"))
        ask = lambda: _nebula_in(self.fetch(source))  # noqa: E731
        return KnownAnswer(f"nothing at {source.name}", ask, {"cause": "not_covered"})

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
