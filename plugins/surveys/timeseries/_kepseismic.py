"""KEPSEISMIC: Kepler's light curves, prepared for asteroseismology."""

from dataclasses import dataclass

from astrosift import Archive, NoDataError, Source, Survey

from ._mast import read_download
from ._missions import identifier
from ._series import Series

ARCHIVE = Archive("KEPSEISMIC", "https://archive.stsci.edu")


@dataclass(frozen=True, kw_only=True)
class Kepseismic(Survey):
    """KEPSEISMIC light curves (doi:10.17909/t9-mrpw-gc07), for a KIC number.

    One file of about 1.3 MB holds all quarters, stitched and with short gaps filled.

    Parameters
    ----------
    filter_days : {20, 55, 80}, optional
        The high-pass filter that the light curve was made with.
    """

    filter_days: int = 20

    def __post_init__(self) -> None:
        if self.filter_days not in (20, 55, 80):
            raise ValueError(f"filter_days is 20, 55 or 80, not {self.filter_days!r}.")

    def serves(self, source: Source) -> bool:
        return not source.has_data and _kic(source) is not None

    def fetch(self, source: Source) -> Series:
        if (kic := _kic(source)) is None:
            raise NoDataError("KEPSEISMIC needs a KIC number")
        days = f"{self.filter_days:.0f}d"
        name = (
            f"hlsp_kepseismic_kepler_phot_kplr{kic}-{days}_kepler_v1_cor-filt-inp.fits"
        )
        path = f"/hlsps/kepseismic/{kic[:4]}00000/{kic[4:]}/{days}-filter/{name}"
        curve = ARCHIVE.get(path, parse=read_download, absent=(404,))
        return curve.replace(provenance=(f"MAST {name}",))


def _kic(source: Source) -> str | None:
    named = identifier(source.name)
    return f"{named[1]:09d}" if named and named[0] == "KIC" else None
