"""Whether an image shows its target."""

import numpy as np
from scipy import ndimage

from astrosift import ImageResource, NoDataError, OutOfRangeError, Source


def about_target(image: ImageResource, source: Source, survey: str) -> ImageResource:
    """Record the target and the survey, or raise if the target is not in the image."""
    known = {"coord": source.coord, "size": source.size}
    target = {k: getattr(image, k) if v is None else v for k, v in known.items()}
    image = image.replace(survey=survey, **target)
    check_not_blank(image, is_own=source.has_data)
    x, y = np.clip(np.round(image.centre), 0, np.array(image.shape[::-1]) - 1)
    if all(np.isfinite(band[int(y), int(x)]) for band in image.bands.values()):
        return image
    gaps, _ = ndimage.label(~image.coverage)
    if gaps[int(y), int(x)] in np.concatenate([*gaps[[0, -1]], *gaps.T[[0, -1]]]):
        raise NoDataError(
            f"the {survey} image has no data at the target", cause="off_image"
        )
    return image.with_note(f"the target's centre is saturated or masked in {survey}")


def check_not_blank(image: ImageResource, *, is_own: bool) -> None:
    """Raise if, in some band, no two measured pixels differ."""
    blank = [
        name
        for name, band in image.bands.items()
        if not np.fmin.reduce(band, axis=None) < np.fmax.reduce(band, axis=None)
    ]
    # A picture in one colour has empty channels.
    if len(blank) == len(image.bands) or (blank and not image.is_picture):
        where = "" if len(blank) == len(image.bands) else f" in {', '.join(blank)}"
        # An archive's blank means that it has nothing. A user's is no picture of the sky.
        error = OutOfRangeError if is_own and image.coverage.any() else NoDataError
        reason = f"the {image.survey or 'local'} image is blank or constant{where}"
        raise error(reason, cause="blank_image")


def mark_padding(band: np.ndarray, max_share: float = 1) -> np.ndarray:
    """Mark as missing the zeros with which archives and mosaics fill what they lack."""
    if not ((zeros := band == 0)[1:] & zeros[:-1]).any():
        return band
    padding = ndimage.binary_opening(zeros, np.ones((2, 2)))
    # Where photons are few, as in the ultraviolet, zeros are everywhere and are real.
    scattered = (zeros & ~padding).sum() > 0.01 * (~padding).sum()
    if scattered or padding.mean() > max_share:
        return band
    return np.where(padding, np.nan, band)
