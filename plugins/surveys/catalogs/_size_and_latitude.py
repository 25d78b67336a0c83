"""What can be said of a source without looking at it."""

from dataclasses import dataclass

import astropy.units as u
import numpy as np

from astrosift import ArrayResource, NoDataError, Source, Survey


@dataclass(frozen=True)
class SizeAndLatitude(Survey):
    """The source's catalogued size and its Galactic latitude, in place of an image.

    A classifier of these alone is the baseline that a model of the pixels must beat.
    What the catalogue lacks is NaN.

    Examples
    --------
    >>> import astropy.units as u
    >>> from astrosift import Source
    >>> row = SizeAndLatitude().fetch(Source("a", size=100 * u.arcsec))
    >>> print(row.data["log_size"], row.data["latitude"])
    2.0 nan
    """

    asks_in_bulk = True

    def serves(self, source: Source) -> bool:
        return True

    def fetch(self, source: Source) -> ArrayResource:
        size, coord = source.size, source.coord
        if size is None and coord is None:
            raise NoDataError("no size or position is given")
        arcsec = np.nan if size is None else max(size.to_value(u.arcsec), 0.1)
        latitude = np.nan if coord is None else coord.galactic.b.deg
        return ArrayResource(
            {"log_size": np.log10(arcsec), "latitude": abs(latitude)},
            provenance=("the catalogue",),
        )
