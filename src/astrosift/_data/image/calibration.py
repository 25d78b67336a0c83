"""What the values of a band mean."""

from dataclasses import dataclass

import astropy.units as u


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """What the values of one band of an image mean.

    Parameters
    ----------
    unit : `~astropy.units.Unit`, optional
        Their unit, for an image whose bands do not share one.
    jansky : float, optional
        The flux, in Jy, of an original pixel whose value is 1.
    pixel_area : float, optional
        How many original pixels one pixel now covers. Resampling averages the values,
        so a sum over pixels must be multiplied by this.
    linear : bool, optional
        Whether they are proportional to the light. On a photographic plate they are
        not.

    Examples
    --------
    >>> import numpy as np
    >>> from astrosift import ImageResource
    >>> image = ImageResource(
    ...     {"r": np.ones((60, 60))}, calibration={"r": Calibration(jansky=2e-6)}
    ... )
    >>> image.resize(30).calibration_of("r")
    Calibration(unit=None, jansky=2e-06, pixel_area=4.0, linear=True)
    """

    unit: u.UnitBase | None = None
    jansky: float | None = None
    pixel_area: float = 1.0
    linear: bool = True
