"""Images from the objects of numpy and astropy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from astropy.nddata import Cutout2D, NDData

from astrosift import ImageResource, SourceError

from . import _names

Images = list[ImageResource]

# Filter wheels write H for Hα, and SHS plates name the glass, which is R's.
_MISTAKEN_FOR = {"Ha": "H", "Hb": "H", "SR": "r"}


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
        raise SourceError(
            "the values of a picture must lie between 0 and 1", cause="bad_image"
        )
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
