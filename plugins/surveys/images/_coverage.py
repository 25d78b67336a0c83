"""Whether an image shows its target."""

import numpy as np
from scipy import ndimage

from astrosift import ImageResource, NoDataError, OutOfRangeError, Source


def about_target(image: ImageResource, source: Source, survey: str) -> ImageResource:
    """Record the target and the survey, or raise if the target is not in the image."""
    known = {"coord": source.coord, "size": source.size}
    target = {k: getattr(image, k) if v is None else v for k, v in known.items()}
    image = image.replace(survey=survey, **target)
    blank = [name for name, band in image.bands.items() if is_blank(band)]
    # A picture in one colour has empty channels.
    if len(blank) == len(image.bands) or (blank and not image.is_picture):
        where = "" if len(blank) == len(image.bands) else f" in {', '.join(blank)}"
        # An archive's blank means that it has nothing. A user's is no picture of the sky.
        given = source.has_data and image.coverage.any()
        error = OutOfRangeError if given else NoDataError
        raise error(
            f"the {survey} image is blank or constant{where}", cause="blank_image"
        )
    x, y = np.clip(np.round(image.centre), 0, np.array(image.shape[::-1]) - 1)
    if image.coverage[int(y), int(x)]:
        return image
    if reaching_edge(~image.coverage)[int(y), int(x)]:
        raise NoDataError(
            f"the {survey} image has no data at the target", cause="off_image"
        )
    return image.with_note(f"the target's centre is saturated or masked in {survey}")


def is_blank(band: np.ndarray) -> bool:
    """Return whether no two measured pixels differ."""
    return not np.fmin.reduce(band, axis=None) < np.fmax.reduce(band, axis=None)


def reaching_edge(region: np.ndarray) -> np.ndarray:
    """Return the parts of a region that touch the edge of the image."""
    labels, _ = ndimage.label(region)
    edge = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    return np.isin(labels, edge[edge > 0])


def mark_padding(band: np.ndarray, max_share: float = 1) -> np.ndarray:
    """Mark as missing the zeros with which archives and mosaics fill what they lack."""
    if not (zeros := band == 0).any():
        return band
    padding = reaching_edge(ndimage.binary_opening(zeros, np.ones((2, 2))))
    # Where photons are few, as in the ultraviolet, zeros are everywhere and are real.
    scattered = (zeros & ~padding).sum() > 0.01 * (~padding).sum()
    if scattered or padding.mean() > max_share:
        return band
    return np.where(padding, np.nan, band)
