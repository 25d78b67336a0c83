"""Planetary nebula or mimic, from the Gaia source at its position."""

from dataclasses import dataclass

import numpy as np

from astrosift import NoDataError, SourceError

from ._tiered import Features, TieredClassifier, column

# Vega zero points, and the excess of an isolated star by colour (Riello et al. 2021).
ZERO_POINTS = {"G": 25.6874, "BP": 25.3385, "RP": 24.7479}
BLUE_EXCESS = 0.032277, 0.033772, 1.154360
MIDDLE_EXCESS = -0.005879, 0.049255, 0.011464, 1.162004
RED_EXCESS = 0.140537, 1.057572

MAGNITUDE_STEPS = 13, 15, 16, 17, 18, 19, 20
CROWDED_EXCESS = 0.1
CROWDED_WEIGHT, PLANE_WEIGHT = 2.0, 3.0
FAINT, REDDENED = 18, 1.2  # in G and in BP − RP
DONORS = 20

EXCESS = "log BP/RP excess factor"
PHOTOMETRY = "G", "BP − G", "G − RP", "BP − RP", EXCESS, "extra light"
DISTANCE = (*PHOTOMETRY, "parallax", "motion")
ASTROMETRY = (*DISTANCE, "ruwe")
EVERYTHING = (*ASTROMETRY, "scatter", "excess noise")


@dataclass(kw_only=True, eq=False, repr=False)
class GaiaClassifier(TieredClassifier):
    """Judge a Gaia row: a nebula adds light to BP and RP, and shifts the colours.

    It uses G, BP and RP. As far as the row has them, it adds the parallax and proper
    motion, then the RUWE, then the scatter of the G flux and the astrometric excess
    noise. It never sees the position. Mimics are weighted to be as faint as the nebulae,
    and those that look like stars in the Galactic plane (crowded, or faint and red)
    count more.

    Parameters
    ----------
    stranger : float, optional
        The chance that the source is an unrelated star in front of a true nebula. The
        odds are never multiplied by less than this.
    random_state : int, optional
        Its seed.

    Examples
    --------
    >>> from astrosift import Model
    >>> Model.load("nebula").heads["gaia"].classifier.stranger
    0.15
    """

    stranger: float = 0.15
    random_state: int | None = None

    tiers = PHOTOMETRY, DISTANCE, ASTROMETRY, EVERYTHING
    diagram = "BP − RP", EXCESS
    penalty = 0.1
    amounts = ("log motion",)
    unit_question = (
        "is its parallax in mas, and its proper motion in mas/yr? A heading can state "
        "another unit, as in 'pm (arcsec/yr)'"
    )
    needs = "G, BP and RP, from the survey 'gaia'"
    adjustable = ("stranger",)

    def features(self, X: np.ndarray) -> Features:
        g, bp, rp = (column(X, f"phot_{band.lower()}_mean_mag") for band in ZERO_POINTS)
        in_g, in_bp, in_rp = (
            10 ** (-0.4 * (magnitude - zero))
            for magnitude, zero in zip((g, bp, rp), ZERO_POINTS.values(), strict=True)
        )
        excess, colour = (in_bp + in_rp) / in_g, bp - rp
        of_a_star = np.select(
            [colour < 0.5, colour < 4],
            [np.polyval(BLUE_EXCESS, colour), np.polyval(MIDDLE_EXCESS, colour)],
            np.polyval(RED_EXCESS, colour),
        )
        total, parts = column(X, "pm"), (column(X, "pmra"), column(X, "pmdec"))
        motion = np.where(np.isnan(total), np.hypot(*parts), total)
        signal = column(X, "phot_g_mean_flux_over_error")
        scatter = np.sqrt(column(X, "phot_g_n_obs")) / signal
        return {
            "G": g,
            "BP − G": bp - g,
            "G − RP": g - rp,
            "BP − RP": colour,
            EXCESS: np.log10(excess),
            "extra light": np.arcsinh((excess - of_a_star) / CROWDED_EXCESS * 2),
            "parallax": np.arcsinh(column(X, "parallax") / 0.3),
            "motion": np.log(motion + 0.1),
            "log motion": np.log10(motion.clip(1e-9)),
            "ruwe": np.log(column(X, "ruwe")),
            # Photon noise, which grows towards faint sources, is roughly taken out.
            "scatter": np.log(scatter) - 0.4 * (g - 14).clip(0),
            "excess noise": np.arcsinh(column(X, "astrometric_excess_noise") / 0.2),
        }

    def objections(self, features: Features) -> list[SourceError | None]:
        has_colours = np.isfinite(features[EXCESS])
        lack = NoDataError("its Gaia source has no colours", cause="no_colours")
        return [None if one else lack for one in has_colours]

    def training_features(self, features: Features, is_sought: np.ndarray) -> Features:
        """Fill in what a list left out, from equally bright objects of the same class.

        Every Gaia source with a parallax has these values, so a gap in them is the
        list's. Dropping such rows would hide whole kinds of mimic from the fuller tiers.
        """
        rng = np.random.default_rng(self.random_state)
        g, filled = features["G"], dict(features)
        for name in "ruwe", "scatter", "excess noise":
            values = filled[name] = features[name].copy()
            for members in is_sought, ~is_sought:
                donors = np.flatnonzero(members & np.isfinite(values) & np.isfinite(g))
                gaps = np.flatnonzero(members & np.isnan(values))
                if donors.size > DONORS:
                    donors = donors[np.argsort(g[donors], kind="stable")]
                    near = np.searchsorted(g[donors], g[gaps])
                    near += rng.integers(-DONORS, DONORS, gaps.size)
                    values[gaps] = values[donors[near.clip(0, donors.size - 1)]]
        return filled

    def weights(self, features: Features, is_sought: np.ndarray) -> np.ndarray:
        step = np.digitize(features["G"], MAGNITUDE_STEPS)
        is_crowded = features["extra light"] > np.arcsinh(2)
        is_in_plane = (features["G"] > FAINT) & (features["BP − RP"] > REDDENED)
        weights = np.where(is_crowded & ~is_sought, CROWDED_WEIGHT, 1.0)
        sought, mimics = (
            np.bincount(step[members], weights[members], len(MAGNITUDE_STEPS) + 1) + 1
            for members in (is_sought, ~is_sought)
        )
        matched = (sought / mimics)[step] * np.where(is_in_plane, PLANE_WEIGHT, 1)
        return weights * np.where(is_sought, 1, matched)

    def log_odds(self, X: np.ndarray) -> np.ndarray:
        # A stranger looks the same whether or not a nebula lies behind it.
        return np.log(self.stranger + (1 - self.stranger) * np.exp(super().log_odds(X)))
