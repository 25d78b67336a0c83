"""The light curves of Kepler, K2 and TESS at MAST."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from astrosift import LightCurveResource, Source, Survey

from ._products import mission_parts
from ._star import K2_MISSION, KEPLER_MISSION, TESS_MISSION, Mission, Star
from ._stitch import stitch

RADIUS_ARCSEC = 4.0  # one of Kepler's pixels


def joined(
    star: Star, parts: Mapping[Mission, list[LightCurveResource]]
) -> LightCurveResource:
    """Join what the missions have of a star, and note any number that was looked up."""
    names = {one: f"{one.catalog} {star.number(one)}" for one in parts}
    target = next(iter(names.values()))
    curves = [curve for curves in parts.values() for curve in curves]
    surveys = [curves[0].survey or one.name.lower() for one, curves in parts.items()]
    curve = stitch([curve.replace(target=target) for curve in curves]).replace(
        survey="+".join(surveys),
        provenance=tuple(line for curve in curves for line in curve.provenance),
    )
    assert isinstance(curve, LightCurveResource)
    if names.keys() <= star.given.keys():
        return curve
    return curve.with_note(f"the light curve is that of {' and '.join(names.values())}")


@dataclass(frozen=True, kw_only=True)
class _MissionSurvey(Survey):
    """One mission's light curves of a star, from all its visits."""

    mission: ClassVar[Mission]

    radius_arcsec: float = RADIUS_ARCSEC

    def fetch(self, source: Source) -> LightCurveResource:
        star = Star(source, self.radius_arcsec)
        return joined(star, {self.mission: mission_parts(star, self.mission)})


@dataclass(frozen=True, kw_only=True)
class Kepler(_MissionSurvey):
    """Kepler's PDCSAP light curves, for any name of a star or a position.

    Parameters
    ----------
    radius_arcsec : float, optional
        How far from the star's position Kepler's target may lie.

    Examples
    --------
    >>> Kepler().fetch(Source("KIC 1995859"))  # doctest: +SKIP
    """

    mission = KEPLER_MISSION


@dataclass(frozen=True, kw_only=True)
class K2(_MissionSurvey):
    """K2's light curves, for any name of a star or a position.

    Each campaign comes from the first of EVEREST, K2SFF and K2SC that has it, since
    they correct the spacecraft's drift. The mission's own light curve is the last resort.

    Parameters
    ----------
    radius_arcsec : float, optional
        How far from the star's position K2's target may lie.

    Examples
    --------
    >>> K2().fetch(Source("EPIC 201121245"))  # doctest: +SKIP
    """

    mission = K2_MISSION


@dataclass(frozen=True, kw_only=True)
class TESS(_MissionSurvey):
    """TESS light curves, for any name of a star or a position.

    Each sector comes from the first of SPOC, TESS-SPOC, QLP, TASOC, TGLC, eleanor and
    CDIPS that has it.

    Parameters
    ----------
    radius_arcsec : float, optional
        How far from the star's position TESS's target may lie.

    Examples
    --------
    >>> TESS().fetch(Source("TIC 141280255"))  # doctest: +SKIP
    """

    mission = TESS_MISSION
