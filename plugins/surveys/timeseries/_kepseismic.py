"""KEPSEISMIC: Kepler's light curves, prepared for asteroseismology."""

from dataclasses import dataclass

from astrosift import (
    Archive,
    LightCurveResource,
    NoDataError,
    Source,
    SourceError,
    Survey,
)

from ._mast import read_download
from ._missions import RADIUS_ARCSEC, joined
from ._products import mission_parts
from ._star import KEPLER_MISSION, Star

ARCHIVE = Archive("KEPSEISMIC", "https://archive.stsci.edu")


@dataclass(frozen=True, kw_only=True)
class Kepseismic(Survey):
    """KEPSEISMIC light curves (doi:10.17909/t9-mrpw-gc07), for any name or a position.

    One file of about 1.3 MB holds all quarters, stitched and with short gaps filled.
    If it cannot be fetched, the mission's own light curves are used, with a note.

    Parameters
    ----------
    filter_days : {20, 55, 80}, optional
        The high-pass filter that the light curve was made with.

    Examples
    --------
    >>> Kepseismic(filter_days=55).fetch(Source("KIC 1995859"))  # doctest: +SKIP
    """

    filter_days: int = 20

    def __post_init__(self) -> None:
        if self.filter_days not in (20, 55, 80):
            raise ValueError(f"filter_days is 20, 55 or 80, not {self.filter_days!r}.")

    def fetch(self, source: Source) -> LightCurveResource:
        star = Star(source, RADIUS_ARCSEC)
        return joined(star, {KEPLER_MISSION: kepseismic_parts(star, self.filter_days)})


def kepseismic_parts(star: Star, filter_days: int = 20) -> list[LightCurveResource]:
    """Return KEPSEISMIC's light curve or, if its host fails, the mission's quarters."""
    kic, days = f"{star.number(KEPLER_MISSION):09d}", f"{filter_days:.0f}d"
    name = f"hlsp_kepseismic_kepler_phot_kplr{kic}-{days}_kepler_v1_cor-filt-inp.fits"
    path = f"/hlsps/kepseismic/{kic[:4]}00000/{kic[4:]}/{days}-filter/{name}"
    try:
        curve = ARCHIVE.get(path, parse=read_download, absent=(404,))
    except NoDataError:
        raise
    except SourceError as fault:
        first, *others = mission_parts(star, KEPLER_MISSION)
        return [
            first.with_note(f"Kepler's own light curves were used: {fault}"),
            *others,
        ]
    return [curve.replace(survey="kepseismic", provenance=(f"MAST {name}",))]
