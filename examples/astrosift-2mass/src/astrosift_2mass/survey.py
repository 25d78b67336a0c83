"""The Two Micron All Sky Survey."""

from typing import ClassVar

import astropy.units as u

from astrosift.plugins.surveys.images import HipsSurvey


class TwoMASS(HipsSurvey):
    """2MASS J, H and Ks, over the whole sky."""

    name = "2MASS"
    hips: ClassVar = {band: f"CDS/P/2MASS/{band}" for band in ("J", "H", "K")}
    pixel_scale = 1 * u.arcsec
    known_object = "M 32", 10.6743, 40.8652
