"""The user's own images."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import astropy.units as u

from astrosift import (
    Calibration,
    ImageResource,
    NoDataError,
    Source,
    SourceError,
    Survey,
)

from . import _decoding, _names
from ._coverage import about_target, check_not_blank, without_margins, without_padding
from ._decoding import Images, from_memory, with_usual_names


@dataclass(frozen=True, kw_only=True)
class ImageFile(Survey):
    """Images in the user's FITS, TIFF, PNG or JPEG files, or in memory.

    Bands are named by their headers, or else by their files, and are aligned north up
    and east left. In memory, an image is an `~astrosift.ImageResource`,
    `~astropy.nddata.CCDData`, an HDU, a list of HDUs, an array, or a dictionary of
    bands.

    Parameters
    ----------
    bands : list of lists of str, optional
        Sets of bands, of which the first that is complete is used. By default, every
        band is.
    pictures : bool, optional
        Whether a picture, whose bands are unknown, may stand in for ``bands``.
    assumed_field : float or `~astropy.units.Quantity`, optional
        The width to assume for an image without sky coordinates, in arcseconds if a
        number. Of an oblong image, it is the shorter side. A source's column
        ``pixel_scale`` (in arcseconds) takes its place.
    assumed_pixels : int, optional
        Assume that width only for a picture with this many pixels on each side.

    Examples
    --------
    >>> import numpy as np
    >>> ImageFile(assumed_field=60).fetch(Source("PN", data={"r": np.eye(30)}))
    <ImageResource r: 30 x 30 pixels of 2 arcsec>
    """

    columns = ("pixel_scale",)

    bands: Sequence[Sequence[str]] = ()
    pictures: bool = False
    assumed_field: float | u.Quantity | None = None
    assumed_pixels: int | None = None

    def __post_init__(self) -> None:
        if any(isinstance(wanted, str) for wanted in self.bands):
            raise ValueError('bands must be a list of lists, such as [["Ha", "r"]].')

    def serves(self, source: Source) -> bool:
        return source.has_data

    def group_files(self, paths: Sequence[Path]) -> list[Source]:
        return _names.group_files(paths)

    def fetch(self, source: Source) -> ImageResource:
        image = ImageResource.combine(self._parts(source)).north_up()
        image = without_margins(image) if source.data is None else image
        image = about_target(image, source, image.survey or "local")
        if image.pixel_scale is not None:
            return image
        note = "the image has no WCS, so the target is taken to be at its centre"
        given = source.number("pixel_scale")
        scale = given * u.arcsec if given > 0 else None
        if scale is None and self._assumes_field(image):
            field = u.Quantity(self.assumed_field, u.arcsec)
            note += f" and the field to be {field.to_value(u.arcmin):.3g} arcmin wide"
            scale = field / min(image.shape)
        return image.replace(pixel_scale=scale).with_note(note)

    def _parts(self, source: Source) -> Images:
        """Return the bands to use, each on its own grid."""
        if source.data is not None:
            return self._choose([_from_memory(source.data)], source)
        if not (files := _names.files_of(source)):
            raise NoDataError("there are no image files", cause="no_image")
        if self.bands:  # their names say what they show, for HashPictures to read
            files = [path for path in files if not _names.is_hash_picture(path)]
        if not files:
            raise NoDataError("only HASH pictures were given", cause="missing_band")
        families = self.once((__name__, *files), lambda: _read_families(files))
        return self._choose(families, source)

    def _assumes_field(self, image: ImageResource) -> bool:
        side = self.assumed_pixels
        suits = side is None or (image.is_picture and image.shape == (side, side))
        return suits and self.assumed_field is not None

    def _choose(self, families: list[Images], source: Source) -> Images:
        """Return the bands to use, one an image, from like-named files if possible."""
        images = [image for family in families for image in family]
        pictures = [image for image in images if image.is_picture]
        present = _bands_by_wavelength(images)
        for wanted in self.bands:
            for candidates in *families, images:
                if chosen := _take(candidates, wanted, source):
                    return chosen
        if present and not self.bands:
            return _take(images, present, source)
        if pictures and (self.pictures or not self.bands):
            if len(pictures) > 1:
                reason = f"there are {len(pictures)} pictures; give one"
                raise SourceError(reason, cause="several_images")
            note = "the picture's bands are unknown, and are assumed to suit"
            return [pictures[0].with_note(note)] if self.bands else pictures
        needed = " or ".join("+".join(wanted) for wanted in self.bands)
        reason = f"needs bands {needed} (given {', '.join(present) or 'a picture'})"
        raise NoDataError(reason, cause="missing_band")


def read_image(*paths: str | PathLike, north_up: bool = True) -> ImageResource:
    """Read one source's image files, or its folder, as `ImageFile` does.

    Parameters
    ----------
    *paths : path-like
        A file for each band, one file that holds them all, or a folder.
    north_up : bool, optional
        If false, read a whole field: it keeps its own grid, and needs no target.

    Examples
    --------
    >>> import tempfile
    >>> from astrosift.datasets import make_nebula_image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     make_nebula_image(bands=["r", "Ha"]).to_hdulist().writeto(f"{folder}/pn.fits")
    ...     read_image(folder)
    <ImageResource r, Ha: 128 x 128 pixels of 0.938 arcsec>
    """
    source = Source("image", files=tuple(map(Path, paths)))
    if north_up:
        return ImageFile().fetch(source)
    image = ImageResource.combine(ImageFile()._parts(source), north_up=False)
    check_not_blank(image, is_own=True)
    return image


def read_file(path: Path, max_pixels: int = _decoding.MAX_PIXELS) -> Images:
    """Return the images in a file, with the usual names for their bands."""
    beside = (path.with_name(f"{name}.wcs") for name in (path.name, _names.stem(path)))
    try:
        solution = b""
        if solved := next(filter(Path.is_file, beside), None):
            with solved.open("rb") as stream:
                solution = stream.read(_decoding.MAX_HEADER_BYTES)
        with path.open("rb") as stream:
            images = _decoding.decode(stream, max_pixels, solution)
    except OSError as error:
        reason = f"cannot read {error.filename}: {error.strerror}"
        raise SourceError(reason, cause="unreadable") from error
    except SourceError as error:
        reason = f"cannot read {path.name}: {error}"
        raise SourceError(reason, cause=error.cause) from error
    alone = len({band for image in images for band in image.bands}) == 1
    named_band = _names.split_band(path)[1] if alone else None
    named = (with_usual_names(image, named_band) for image in images)
    # Zeros over most of an image are the sky of a simulation.
    return [
        without_padding(image, 0.5).replace(provenance=(path.name,)) for image in named
    ]


def _read_families(files: list[Path]) -> list[Images]:
    """Read files, keeping together those whose names differ only in the band."""
    families: dict[Any, list] = defaultdict(list)
    allowed = _decoding.MAX_PIXELS
    for path in dict.fromkeys(files):
        images = read_file(path, allowed)
        allowed -= sum(band.size for image in images for band in image.bands.values())
        name, band = _names.split_band(path)
        families[path.parent, name] += [(image, band) for image in images]
    return [
        [_as_band(*one) if len(family) > 1 else one[0] for one in family]
        for family in families.values()
    ]


def _as_band(image: ImageResource, band: str | None) -> ImageResource:
    """Take a picture for the band that its file's name gives."""
    if not (image.is_picture and band):
        return image
    grey = sum(image.bands.values()) / len(image.bands)
    meaning = Calibration(linear=False)
    return image.replace(bands={band: grey}, calibration={band: meaning})


def _from_memory(data: Any) -> Images:
    if not (images := from_memory(data)):
        raise SourceError(
            f"a {type(data).__name__} is not an image; give an ImageResource, CCDData, "
            "FITS HDUs or an array",
            cause="not_an_image",
        )
    return list(map(_decoding.bottom_up, images))


def _bands_by_wavelength(images: Images) -> list[str]:
    names = list(dict.fromkeys(b for x in images if not x.is_picture for b in x.bands))
    if names == ["plane1", "plane2", "plane3"]:  # a colour cube starts with red
        return names[::-1]
    order = {band: place for place, band in enumerate(_names.BANDS)}
    return sorted(names, key=lambda name: order.get(name, len(order)))


def _take(images: Images, wanted: Sequence[str], source: Source) -> Images:
    """Return each band as an image of its own, or nothing if one is absent."""
    measured = [image for image in images if not image.is_picture]
    matches = {band: [image for image in measured if band in image] for band in wanted}
    if not all(matches.values()):
        return []
    for band, found in matches.items():
        if len(found) > 1 and source.coord is not None:  # such as a camera's chips
            found[:] = [one for one in found if _shows(one, source.coord)] or found
        if len(found) > 1:
            origins = ", ".join(name for image in found for name in image.provenance)
            reason = f"several images are of band {band} ({origins}); give one"
            raise SourceError(reason, cause="several_images")
    return [found[0].select(band) for band, found in matches.items()]


def _shows(image: ImageResource, coord: Any) -> bool:
    try:
        return bool(image.replace(coord=coord).centre)
    except NoDataError:
        return False
