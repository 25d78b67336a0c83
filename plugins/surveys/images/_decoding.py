"""FITS, TIFF, PNG and JPEG files as images, within a limit on their size."""

import bz2
import gzip
import io
import math
import mmap
import struct
import threading
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits
from astropy.nddata import NDData
from PIL import ExifTags, Image, ImageOps

from astrosift import ImageResource, SourceError

from ._memory import Images, from_hdus, named_colours

MAX_PIXELS = 200_000_000
"""For one source, over all its bands and files: a full-frame camera's three colours."""
MAX_BYTES = 1536 * 2**20
"""For one file, once unzipped: that many pixels in double precision."""
MAX_HDUS = 100
MAX_HEADER_BYTES = 2 * 2**20
BLOCK = 2880

_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open}
_WARNING_FILTERS = threading.RLock()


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
    content = (
        stream.getvalue()
        if isinstance(stream, io.BytesIO)
        else mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    )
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
    image = ImageResource.from_ccddata(
        NDData(planes, mask=mask, meta={"CAMERA": camera})
    )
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
            values = np.asarray(
                picture.convert(mode + "A" * picture.has_transparency_data)
            )
    planes = np.moveaxis(np.atleast_3d(values), -1, 0)
    colours = named_colours(planes, np.iinfo(planes.dtype).max)
    return ImageResource(colours, instrument=camera)
