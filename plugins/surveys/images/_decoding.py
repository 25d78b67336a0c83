"""Images from FITS, TIFF, PNG and JPEG files of limited size, and from objects."""

import bz2
import gzip
import io
import math
import mmap
import struct
import threading
import warnings
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits
from PIL import ExifTags, Image, ImageOps

from astrosift import ImageResource, SourceError

from . import _names

MAX_PIXELS = 200_000_000
"""For one source, over all its bands and files: a full-frame camera's three colours."""
MAX_BYTES = 1536 * 2**20
"""For one file, once unzipped: that many pixels in double precision."""
MAX_HDUS = 100
MAX_HEADER_BYTES = 2 * 2**20
BLOCK = 2880

_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open}
_WARNING_FILTERS = threading.RLock()

Images = list[ImageResource]

# Filter wheels write H for Hα, and SHS plates name the glass, which is R's.
_MISTAKEN_FOR = {"Ha": "H", "Hb": "H", "SR": "r"}


def decode(
    stream: BinaryIO, max_pixels: int = MAX_PIXELS, solution: bytes = b""
) -> Images:
    """Return the images in a file, each on its own grid, or raise `SourceError`.

    ``solution`` is a ``.wcs`` file, for an image that has no sky coordinates of its own.
    """
    with _as_source_error():
        stream = _unzipped(stream)
        start = stream.read(32)
        stream.seek(0)
        if start.startswith(b"SIMPLE"):
            images = _decode_fits(stream, max_pixels)
            return [bottom_up(_solved(image, solution)) for image in images]
        if start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
            image = _decode_tiff(stream, max_pixels)
        elif start.startswith((b"\x89PNG", b"\xff\xd8")):
            image = _decode_picture(stream, max_pixels, as_stored=bool(solution))
        else:
            reason = "it is not FITS, TIFF, PNG or JPEG" if start else "it is empty"
            raise SourceError(reason, cause="unreadable")
        if b"PLTSOLVD" in solution:
            raise SourceError(
                "the .wcs file beside it is not astrometry.net's, and may count the rows "
                "from either end; save the solved image as FITS",
                cause="bad_wcs",
            )
        return [_solved(image, solution).flipped()]


def bottom_up(image: ImageResource) -> ImageResource:
    """Honour ``ROWORDER``, unless a WCS already says which way the rows run."""
    order = str((image.cards or {}).get("ROWORDER")).upper()
    if image.wcs or not image.cards or order != "TOP-DOWN":
        return image
    cards = image.cards.copy()
    cards["ROWORDER"] = "BOTTOM-UP"
    return image.flipped().replace(cards=cards)


def _check_pixels(count: int, allowed: int) -> None:
    if count > allowed:
        raise SourceError(
            f"it takes the source over the limit of {MAX_PIXELS:,} pixels in all "
            "bands; cut out the target first",
            cause="too_large",
        )


@contextmanager
def _as_source_error() -> Iterator[None]:
    """Silence the decoders, and give their many kinds of complaint one type."""
    complaints = OSError, EOFError, zlib.error, SyntaxError, RuntimeError, struct.error
    bad_headers = ValueError, LookupError, TypeError, AttributeError, ArithmeticError
    with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
        try:
            yield
        except Image.DecompressionBombError:
            _check_pixels(MAX_PIXELS + 1, MAX_PIXELS)
        except (*complaints, *bad_headers, fits.VerifyError) as error:
            reason = f"it is damaged or truncated ({error})"
            raise SourceError(reason, cause="unreadable") from error


def _unzipped(stream: BinaryIO) -> BinaryIO:
    unzip = _DECOMPRESSORS.get(stream.read(2))
    stream.seek(0)
    if unzip:
        zipped, stream = unzip(stream), io.BytesIO()
        while stream.tell() <= MAX_BYTES and stream.write(zipped.read(2**20)):
            pass
    if stream.seek(0, io.SEEK_END) > MAX_BYTES:
        reason = f"it is over the limit of {MAX_BYTES // 2**20:,} MiB"
        raise SourceError(reason, cause="too_large")
    stream.seek(0)
    return stream


def _solved(image: ImageResource, solution: bytes) -> ImageResource:
    """Add astrometry.net's solution, which counts rows in the order that they are stored."""
    if image.wcs or not solution:
        return image
    text = solution.decode("ascii", "replace").replace("\r", "")
    header = fits.Header.fromstring(text, sep="\n" * ("\n" in text))
    height, width = image.shape
    solved = header.get("IMAGEW", width), header.get("IMAGEH", height)
    wcs = ImageResource.from_hdus(fits.ImageHDU(np.zeros((1, 1)), header)).wcs
    if wcs is None or solved != (width, height):
        fault = "is for {} x {} pixels".format(*solved) if wcs else "has no WCS"
        reason = f"the .wcs file beside it {fault}; solve this image again"
        raise SourceError(reason, cause="bad_wcs")
    return image.replace(wcs=wcs)


def _decode_fits(stream: BinaryIO, max_pixels: int) -> Images:
    length = _check_headers(stream)
    with fits.open(stream, memmap=False) as hdus:
        pixels = 0
        for hdu in hdus:
            if hdu.is_image and hdu.shape:
                pixels += math.prod(hdu.shape)
                _check_pixels(pixels, max_pixels)
        last = hdus[-1].fileinfo()
        # Only the padding after the last pixel may be absent.
        if last["datLoc"] + last["datSpan"] - BLOCK >= length:
            raise EOFError("pixels are missing")
        return from_hdus(hdus)


def _check_headers(stream: BinaryIO) -> int:
    """Refuse headers that astropy would take minutes to parse, or silently drop.

    Return the file's length.
    """
    if isinstance(stream, io.BytesIO):
        content: Any = stream.getvalue()
    else:
        content = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    blocks = range(0, len(content), BLOCK)
    starts = [at for at in blocks if not at or content[at : at + 8] == b"XTENSION"]
    if len(starts) > MAX_HDUS:
        reason = f"it is over the limit of {MAX_HDUS} extensions"
        raise SourceError(reason, cause="too_large")
    lengths = [content.find(b"END".ljust(80), at) - at for at in starts]
    if min(lengths) < 0:
        raise EOFError("a header has no end")
    if sum(lengths) > MAX_HEADER_BYTES:
        raise SourceError("its headers are over the limit of 2 MiB", cause="too_large")
    return len(content)


def _decode_tiff(stream: BinaryIO, max_pixels: int) -> ImageResource:
    """Read one page of bytes as a picture, and anything deeper as measurements."""
    import tifffile
    from astropy.nddata import NDData

    with tifffile.TiffFile(stream) as tiff:
        series, page = tiff.series[0], tiff.series[0].keyframe
        if page.bitspersample <= 8 and len(series) == 1:
            return _decode_picture(stream, max_pixels, as_stored=True)
        _check_pixels(series.size, max_pixels)
        planes, mask = series.asarray(), None
        camera = str(page.tags.valueof("Model", ""))
    if "S" in series.axes:
        planes = np.moveaxis(planes, series.axes.index("S"), 0)
    if any(page.extrasamples):  # alpha
        planes, mask = planes[:-1], np.broadcast_to(planes[-1] == 0, planes[:-1].shape)
    data = NDData(planes, mask=mask, meta={"CAMERA": camera})
    image = ImageResource.from_ccddata(data)
    return image.with_note("a TIFF's values are taken to be proportional to the light")


def _decode_picture(
    stream: BinaryIO, max_pixels: int, as_stored: bool
) -> ImageResource:
    stream.seek(0)
    start = stream.read(25)
    with Image.open(stream, formats=["PNG", "JPEG", "TIFF"]) as picture:
        mode = "L" if Image.getmodebase(picture.mode) == "L" else "RGB"
        _check_pixels(picture.width * picture.height * len(mode), max_pixels)
        camera = str(picture.getexif().get(ExifTags.Base.Model, "")).strip("\0 ")
        if picture.format == "PNG" and start[24] == 16:  # Pillow keeps 8 bits of colour
            import imagecodecs

            stream.seek(0)
            values = imagecodecs.png_decode(stream.read())
        else:
            if not as_stored:
                ImageOps.exif_transpose(picture, in_place=True)
            mode += "A" if picture.has_transparency_data else ""
            values = np.asarray(picture.convert(mode))
    planes = np.moveaxis(np.atleast_3d(values), -1, 0)
    colours = named_colours(planes, np.iinfo(planes.dtype).max)
    return ImageResource(colours, instrument=camera)


def from_memory(data: Any) -> Images:
    """Return the images in an object, with the usual names for their bands."""
    if isinstance(data, Mapping):
        parts = {str(name): _images_in(one) for name, one in data.items()}
        if not all(len(one) == 1 == len(one[0].bands) for one in parts.values()):
            return []
        return [one[0].rename(name) for name, one in parts.items()]
    return [with_usual_names(image) for image in _images_in(data)]


def from_hdus(hdus: Any) -> Images:
    """Return the images in HDUs. Three planes of bytes are a colour picture."""
    if "FIELDNUM" in hdus[0].header and hdus[0].size:
        hdus = [hdus[0]]  # SuperCOSMOS adds a map of quality, which is not a band
    images = ImageResource.each_from_hdus(hdus)
    if hdus[0].name == "PRIMARY" and hdus[0].size:
        # After the file's own image, an extension must show that it is another band.
        first, *others = images
        images = [first, *(one for one in others if _is_another_band(one, first))]
        if left := [band for one in others if one not in images for band in one.bands]:
            images[0] = first.with_note(f"not taken for bands: {', '.join(left)}")
    if len(images) > 1:
        return images
    return [_as_picture(images[0], next(filter(_holds_image, hdus)).data.dtype)]


def named_colours(planes: np.ndarray, white: int) -> dict[str, np.ndarray]:
    """Name the planes of a picture. Where an alpha plane is clear, they are missing."""
    names = ["red", "green", "blue"] if len(planes) > 2 else ["grey"]
    colours = np.divide(planes[: len(names)], white, dtype=np.float32, order="C")
    if len(planes) > len(names):
        colours[:, planes[-1] < white / 2] = np.nan
    return dict(zip(names, colours, strict=True))


def with_usual_names(image: ImageResource, named: str | None = None) -> ImageResource:
    """Respell the bands. ``named`` is what the file's name says of its one band."""
    if image.is_picture:
        if not any((band > 1.001).any() for band in image.bands.values()):
            return image
        reason = "the values of a picture must lie between 0 and 1"
        raise SourceError(reason, cause="bad_image")
    if list(image.bands) == [f"plane{number}" for number in range(1, 6)]:
        image = image.with_note("five unnamed planes are taken to be g, r, i, z and y")
        return image.rename(*"grizy")
    names = [_names.band_of_filter(name) or name for name in image.bands]
    if named and names != [named]:
        is_vague = names[0] not in _names.BANDS or _MISTAKEN_FOR.get(named) == names[0]
        names = [named] if is_vague else names
        for said in image.named_bands:
            image = image.with_note(
                f"the header says {said} and the file's name {named}; the band is taken "
                f"to be {names[0]}"
            )
    return image if len(set(names)) < len(names) else image.rename(*names)


def _images_in(data: Any) -> Images:
    from astropy.nddata import Cutout2D, NDData  # slow, and catalogue rows need neither

    if isinstance(data, ImageResource):
        return [data]
    if isinstance(data, Cutout2D):
        data = NDData(data.data, wcs=data.wcs)
    elif isinstance(data, np.ndarray) and data.dtype.kind in "biuf":
        data = NDData(data)
    if isinstance(data, NDData):
        if data.data.ndim < 2 or not data.data.size:
            return []
        return [_as_picture(ImageResource.from_ccddata(data), data.data.dtype)]
    hdus = data if isinstance(data, list | tuple) else [data]
    are_hdus = all(hasattr(hdu, "is_image") for hdu in hdus)
    return from_hdus(hdus) if are_hdus and any(map(_holds_image, hdus)) else []


def _is_another_band(image: ImageResource, first: ImageResource) -> bool:
    own, firsts = ((one.cards or {}).get("FILTER") for one in (image, first))
    names = image.named_bands
    is_known = (
        all(map(_names.band_of_filter, names)) if names else not first.named_bands
    )
    return own not in (None, firsts) or is_known


def _holds_image(hdu: Any) -> bool:
    return bool(hdu.is_image and len(hdu.shape) >= 2 and hdu.size)


def _as_picture(image: ImageResource, dtype: np.dtype) -> ImageResource:
    if dtype == np.uint8 and "plane3" in image and "plane5" not in image:
        return image.replace(bands=named_colours(image.data, 255), unit=None)
    return image
