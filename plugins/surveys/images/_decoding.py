"""FITS, PNG and JPEG bytes as images, within a limit on their size."""

import bz2
import gzip
import io
import math
import threading
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits
from PIL import Image, ImageOps

from astrosift import ImageResource, SourceError

from ._memory import from_hdus, named_colours

MAX_PIXELS = 50_000_000
"""For one source, over all its bands and files."""
MAX_BYTES = 256 * 2**20
"""For one file, once unzipped."""
MAX_HDUS = 100
MAX_HEADER_BYTES = 2 * 2**20
BLOCK = 2880

_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open}
_WARNING_FILTERS = threading.RLock()


class UnreadableError(ValueError):
    """Bytes that give no image, with the ``cause`` for the results."""

    def __init__(self, reason: str, cause: str) -> None:
        super().__init__(reason)
        self.cause = cause


def decode(stream: BinaryIO, max_pixels: int = MAX_PIXELS) -> list[ImageResource]:
    """Return the images in a file, each on its own grid, or raise `ValueError`."""
    magic = stream.read(2)
    stream.seek(0)
    with _as_value_error():
        if magic in _DECOMPRESSORS:
            stream = _DECOMPRESSORS[magic](stream)
        content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UnreadableError(
                f"it is over the limit of {MAX_BYTES // 2**20} MiB", "too_large"
            )
        if content.startswith(b"SIMPLE"):
            return _decode_fits(content, max_pixels)
        if content.startswith((b"\x89PNG", b"\xff\xd8")):
            return [_decode_picture(content, max_pixels)]
    raise ValueError("it is not FITS, PNG or JPEG" if magic else "it is empty")


def count_pixels(images: list[ImageResource]) -> int:
    """Return how much of `MAX_PIXELS` the images use."""
    return sum(band.size for image in images for band in image.bands.values())


def check_pixels(count: int, allowed: int = MAX_PIXELS) -> None:
    """Raise `ValueError` if there are too many pixels."""
    if count > allowed:
        raise UnreadableError(
            f"it takes the source over the limit of {MAX_PIXELS:,} pixels in all "
            "bands; cut out the target first",
            "too_large",
        )


@contextmanager
def _as_value_error() -> Iterator[None]:
    """Silence the decoders, and give their many kinds of complaint one type."""
    complaints = OSError, EOFError, zlib.error, SyntaxError, fits.VerifyError
    bad_headers = KeyError, TypeError, IndexError, AttributeError
    with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
        try:
            yield
        except SourceError as error:
            raise UnreadableError(str(error), error.cause) from error
        except Image.DecompressionBombError:
            check_pixels(MAX_PIXELS + 1)
        except (*complaints, *bad_headers) as error:
            raise ValueError(f"it is damaged or truncated ({error})") from error


def _decode_fits(content: bytes, max_pixels: int) -> list[ImageResource]:
    _check_headers(content)
    with fits.open(io.BytesIO(content)) as hdus:
        pixels = 0
        for hdu in hdus:
            if hdu.is_image and hdu.shape:
                pixels += math.prod(hdu.shape)
                check_pixels(pixels, max_pixels)
        last = hdus[-1].fileinfo()
        # Only the padding after the last pixel may be absent.
        if last["datLoc"] + last["datSpan"] - BLOCK >= len(content):
            raise ValueError("it is truncated")
        return from_hdus(hdus)


def _check_headers(content: bytes) -> None:
    """Refuse headers that astropy would take minutes to parse, or silently drop."""
    blocks = range(0, len(content), BLOCK)
    starts = [at for at in blocks if not at or content.startswith(b"XTENSION", at)]
    if len(starts) > MAX_HDUS:
        raise UnreadableError(
            f"it is over the limit of {MAX_HDUS} extensions", "too_large"
        )
    lengths = [content.find(b"END".ljust(80), at) - at for at in starts]
    if min(lengths) < 0:
        raise ValueError("it is truncated")
    if sum(lengths) > MAX_HEADER_BYTES:
        raise UnreadableError("its headers are over the limit of 2 MiB", "too_large")


def _decode_picture(content: bytes, max_pixels: int) -> ImageResource:
    with Image.open(io.BytesIO(content), formats=["PNG", "JPEG"]) as picture:
        grey = Image.getmodebase(picture.mode) == "L"
        check_pixels(picture.width * picture.height * (1 if grey else 3), max_pixels)
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith("I"):
            planes = np.asarray(picture)[None] / np.float32(65535)
        else:
            values = np.asarray(picture.convert("LA" if grey else "RGBA"))
            planes = np.moveaxis(values, -1, 0) / np.float32(255)
    return ImageResource(named_colours(planes[:, ::-1]))
