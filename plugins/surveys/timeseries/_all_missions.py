"""The best that Kepler, K2 and TESS together have of a star."""

from dataclasses import dataclass

import numpy as np

from astrosift import LightCurveResource, NoDataError, Source, SourceError, Survey

from ._kepseismic import kepseismic_parts
from ._missions import RADIUS_ARCSEC, joined
from ._products import mission_parts
from ._star import K2_MISSION, KEPLER_MISSION, TESS_MISSION, Mission, Star, absence

ENOUGH_DAYS = 300  # of Kepler's data; TESS's noisier sectors then add little


@dataclass(frozen=True, kw_only=True)
class Mast(Survey):
    """A star's best light curve from Kepler, K2 and TESS, for any name or a position.

    Kepler's data come from `Kepseismic`, or else from `Kepler`. Unless they cover 300
    days, those of `K2` and `TESS` are joined to them. If one mission's data cannot be
    fetched, the others' are used, with a note.

    Parameters
    ----------
    radius_arcsec : float, optional
        How far from the star's position a mission's target may lie.

    Examples
    --------
    >>> Mast().fetch(Source("HD 212771")).survey  # doctest: +SKIP
    'k2+tess'
    """

    radius_arcsec: float = RADIUS_ARCSEC

    def fetch(self, source: Source) -> LightCurveResource:
        star = Star(source, self.radius_arcsec)
        parts, errors = {}, {}
        for mission in KEPLER_MISSION, K2_MISSION, TESS_MISSION:
            try:
                parts[mission] = _parts(star, mission)
            except SourceError as error:
                errors[mission.name] = error
            if sum(map(_days, parts.get(KEPLER_MISSION, []))) >= ENOUGH_DAYS:
                break
        faults = {
            k: one for k, one in errors.items() if not isinstance(one, NoDataError)
        }
        if not parts:
            telling = [one for one in errors.values() if one.cause != "not_covered"]
            raise next(
                iter([*faults.values(), *telling]), absence("Kepler, K2 or TESS")
            )
        curve = joined(star, parts)
        if faults:
            fault = next(iter(faults.values()))
            return curve.with_note(
                f"no {' or '.join(faults)} data could be added: {fault}"
            )
        return curve


def _parts(star: Star, mission: Mission) -> list[LightCurveResource]:
    if mission is KEPLER_MISSION:
        try:
            return kepseismic_parts(star)
        except NoDataError:
            pass
    return mission_parts(star, mission)


def _days(curve: LightCurveResource) -> float:
    steps = np.diff(curve.time.value[curve.usable])
    return float(steps[steps < 0.5].sum())
