"""Planetary nebula or mimic, among sources that are bright and red in the infrared."""

from dataclasses import dataclass

import numpy as np

from astrosift import NoDataError, OutOfRangeError, SourceError

from ._tiered import Features, TieredClassifier, column

THREE_BANDS = "log F21/F8", "log F21/F14", "no F8", "no F14"
FOUR_BANDS = (*THREE_BANDS, "log F14/F12", "log F12/F8", "no F12")
WITH_KS = (*FOUR_BANDS, "Ks against F8", "Ks against F21")
WITH_HK = (*WITH_KS, "H − Ks")
WITH_JHK = (*FOUR_BANDS, "J − H", "H − Ks", "Ks against F8", "Ks against F21")

# The magnitudes at which 2MASS reaches 3σ, by the description of VizieR II/246.
J_LIMIT, H_LIMIT = 17.1, 16.4


@dataclass(kw_only=True, eq=False, repr=False)
class InfraredClassifier(TieredClassifier):
    """Judge MSX fluxes at 8 to 21 µm, with J, H and Ks as far as the source has them.

    It learns from no J or H that is too faint for 2MASS to detect. The reddest sources
    arrive without them, and are judged by their other bands.

    Parameters
    ----------
    least_flux : float, optional
        It abstains for a source that is fainter at 21 µm, in Jy.
    least_ratio : float, optional
        It abstains unless the flux at 21 µm is this many times that at 8 µm. Both
        defaults are the limits of the Red MSX Source survey.
    random_state : int, optional
        Its seed.

    Examples
    --------
    >>> from astrosift import Model
    >>> Model.load("nebula").heads["infrared"].classifier.least_flux
    2.7
    """

    least_flux: float = 2.7
    least_ratio: float = 1.85
    random_state: int | None = None

    tiers = THREE_BANDS, FOUR_BANDS, WITH_JHK, WITH_KS, WITH_HK  # saved by their place
    diagram = "log F21/F8", "log F14/F12"
    penalty = 0.5
    amounts = "log F8", "log F21"
    unit_question = (
        "are its MSX fluxes in Jy? A heading can state another unit, as in "
        "'msx21_jy (mJy)'"
    )
    needs = "fluxes from the survey 'msx' that pass least_flux and least_ratio"

    def features(self, X: np.ndarray) -> Features:
        fluxes = {band: column(X, f"msx{band}_jy") for band in (8, 12, 14, 21)}
        # The catalogue writes the limit of a band without a detection as a negative flux.
        log = {band: np.log10(np.abs(flux).clip(0.01)) for band, flux in fluxes.items()}
        j, h, k = (column(X, f"{band}_m") for band in "jhk")
        ratios = (21, 8), (21, 14), (14, 12), (12, 8)
        return {
            **{f"log F{red}/F{blue}": log[red] - log[blue] for red, blue in ratios},
            **{f"no F{band}": 1.0 * (fluxes[band] <= 0) for band in (8, 12, 14)},
            **{f"Ks against F{band}": log[band] + 0.4 * k for band in (8, 21)},
            "J − H": j - h,
            "H − Ks": h - k,
            **{f"log F{band}": log[band] for band in (8, 21)},
            "F21": fluxes[21],
            "J": j,
            "H": h,
        }

    def training_features(self, features: Features, is_sought: np.ndarray) -> Features:
        lacks_h = features["H"].round(3) >= H_LIMIT
        lacks_j = lacks_h | (features["J"].round(3) >= J_LIMIT)
        return {
            **features,
            "J − H": np.where(lacks_j, np.nan, features["J − H"]),
            "H − Ks": np.where(lacks_h, np.nan, features["H − Ks"]),
        }

    def objections(self, features: Features) -> list[SourceError | None]:
        names = "F21", "log F21/F8", "log F21/F14"
        return list(map(self._objection, *(features[name] for name in names)))

    def _objection(self, flux: float, to_8: float, to_14: float) -> SourceError | None:
        if not flux >= self.least_flux:
            why = f"it is below the training sample's {self.least_flux:g} Jy at 21 µm"
            return OutOfRangeError(why, cause="too_faint")
        if np.isnan(to_8 + to_14):
            return NoDataError("it has no MSX flux at 8 or 14 µm", cause="no_colours")
        if 10**to_8 < self.least_ratio:
            why = "it is less red from 8 to 21 µm than the training sample"
            return OutOfRangeError(why, cause="not_red")
        return None
