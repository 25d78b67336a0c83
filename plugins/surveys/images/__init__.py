"""Image surveys and local images."""

from typing import Any

import lazy_loader

from astrosift import Column, hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@hookimpl
def astrosift_headers() -> dict[str, str]:
    """Offer what the headers of particular surveys imply."""
    return {
        name.replace("_", "-"): f"{__name__}._conventions:{name}"
        for name in (
            "blanks",
            "colour_camera",
            "coordinates",
            "instrument",
            "panstarrs",
            "spellings",
            "zero_points",
        )
    }


@hookimpl
def astrosift_converters() -> dict[str, Any]:
    """Let image steps take CCDData, HDUs and arrays."""
    return {"image": _convert}


@hookimpl
def astrosift_columns() -> dict[str, Column]:
    """Declare the scale of an image, and how HASH writes sizes and classes."""
    return {
        "size": Column(spellings=("MajDiam",), missing=(99999, 99999.9)),
        "label": Column(spellings=("PNstat",)),
        "pixel_scale": Column(
            "the width of a pixel in arcsec, for an image without a WCS",
            unit="arcsec",
            possible=(0, 3600),
            missing=(0, *Column.NINES),
            spellings=("pixscale", "arcsec_per_px", "arcsec_per_pixel"),
        ),
    }


def _convert(data: Any, kind: type) -> Any:
    from astrosift import ImageResource

    if not issubclass(ImageResource, kind):
        return None
    from ._decoding import from_memory

    return ImageResource.combine(images) if (images := from_memory(data)) else None
