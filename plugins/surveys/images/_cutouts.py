"""What the surveys that serve cutouts share."""

import io
from abc import abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import ClassVar

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord

from astrosift import ImageResource, NoDataError, Source, SourceError, Survey

from ._coverage import about_target, mark_padding
from ._decoding import decode
from ._sesame import resolve_name

FIELD_IN_DIAMETERS = 3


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
        Whether to serve sources that have files of their own too.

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
        return not source.has_data or (self.with_files and source.coord is not None)

    def fetch(self, source: Source) -> ImageResource:
        coord = resolve_name(source.name) if source.coord is None else source.coord.icrs
        if not self.covers(coord):
            raise NoDataError(f"outside the area of {self.name}", cause="not_covered")
        image = self.download(coord, self._field(source.size))
        target = Source(source.name, coord=coord, size=source.size)
        image = about_target(image.replace(instrument=self.name), target, self.name)
        if (share := image.coverage.mean()) < self.min_coverage:
            raise NoDataError(
                f"{self.name} covers only {share:.0%} of the field",
                cause="partly_covered",
            )
        return image

    def _field(self, size: u.Quantity | None) -> u.Quantity:
        if self.field is not None:
            return u.Quantity(self.field, u.arcsec)
        if size is None or not np.isfinite(size):
            return self.min_field.to(u.arcsec)
        field = FIELD_IN_DIAMETERS * size.to(u.arcsec)
        return np.clip(field, self.min_field, self.max_field)


def parse_cutout(body: bytes) -> ImageResource:
    """Return the image in an archive's FITS reply, or raise `ValueError`."""
    try:
        image = decode(io.BytesIO(body))[0]
    except SourceError as error:  # so that it is asked for again
        raise ValueError(error) from error
    if image.wcs is None:
        raise ValueError("it has no sky coordinates")
    if image.is_picture:
        return image
    return image.with_data(map(mark_padding, image.bands.values()))


def as_plates(image: ImageResource) -> ImageResource:
    """Mark every band as a photograph's, whose values are not in proportion to flux."""
    scales = {band: image.calibration_of(band) for band in image.bands}
    return image.replace(
        calibration={band: replace(one, linear=False) for band, one in scales.items()}
    )


def download_bands(
    download: Callable[[str], ImageResource], bands: Iterable[str]
) -> ImageResource:
    """Download bands side by side, as far as the archive allows, and join them."""

    def named(band: str) -> ImageResource:
        image = download(band)
        if image.is_picture:
            return image
        return image.rename(band)

    with ThreadPoolExecutor() as pool:
        return ImageResource.combine(pool.map(named, bands))
