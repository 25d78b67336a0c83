"""The light curves of Kepler, K2 and TESS at MAST, by mission or all together."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import astrosift
from astrosift import (
    Archive,
    KnownAnswer,
    LightCurveResource,
    NoDataError,
    Source,
    SourceError,
    Survey,
)

from ._designations import SeriesSurvey
from ._mast import (
    K2_MISSION,
    KEPLER_MISSION,
    TESS_MISSION,
    Mission,
    Star,
    absence,
    mission_parts,
    read_download,
    rival_parts,
)
from ._stitch import SAME_STAR, agreement, stitch

KEPSEISMIC = Archive("KEPSEISMIC", "https://archive.stsci.edu")
RADIUS_ARCSEC = 4.0  # one of Kepler's pixels
ENOUGH_DAYS = 300  # of Kepler's data; TESS's noisier sectors then add little
# Giants with published values: νmax and Δν in µHz, and the class.
KEPLER_GIANT = "KIC 1995859", 46.1, 4.78, "HeB"
TESS_GIANT = "TIC 141280255", 155, 12.46, "RGB"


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
    curve = SeriesSurvey.identified(curve)
    assert isinstance(curve, LightCurveResource)
    if names.keys() <= star.given.keys():
        return curve
    return curve.with_note(f"the light curve is that of {' and '.join(names.values())}")


@dataclass(frozen=True, kw_only=True)
class _MissionSurvey(SeriesSurvey):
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

    def known_answers(self) -> Iterator[KnownAnswer]:
        yield _known_giant(self, *KEPLER_GIANT)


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

    def known_answers(self) -> Iterator[KnownAnswer]:
        yield _known_pipelines("EPIC 201121245", K2_MISSION, own="K2")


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

    def known_answers(self) -> Iterator[KnownAnswer]:
        yield _known_giant(self, *TESS_GIANT)
        yield _known_pipelines(TESS_GIANT[0], TESS_MISSION, own="SPOC")


@dataclass(frozen=True, kw_only=True)
class Kepseismic(SeriesSurvey):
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

    def known_answers(self) -> Iterator[KnownAnswer]:
        yield _known_giant(self, *KEPLER_GIANT, survey="kepseismic")


def kepseismic_parts(star: Star, filter_days: int = 20) -> list[LightCurveResource]:
    """Return KEPSEISMIC's light curve or, if its host fails, the mission's quarters."""
    kic, days = f"{star.number(KEPLER_MISSION):09d}", f"{filter_days:.0f}d"
    name = f"hlsp_kepseismic_kepler_phot_kplr{kic}-{days}_kepler_v1_cor-filt-inp.fits"
    path = f"/hlsps/kepseismic/{kic[:4]}00000/{kic[4:]}/{days}-filter/{name}"
    try:
        curve = KEPSEISMIC.get(path, parse=read_download, absent=(404,))
    except NoDataError:
        raise
    except SourceError as fault:
        first, *others = mission_parts(star, KEPLER_MISSION)
        note = f"Kepler's own light curves were used: {fault}"
        return [first.with_note(note), *others]
    return [curve.replace(survey="kepseismic", provenance=(f"MAST {name}",))]


@dataclass(frozen=True, kw_only=True)
class Mast(SeriesSurvey):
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
        faults = {k: x for k, x in errors.items() if not isinstance(x, NoDataError)}
        telling = [one for one in errors.values() if one.cause != "not_covered"]
        fault = next(iter([*faults.values(), *telling]), absence("Kepler, K2 or TESS"))
        if not parts:
            raise fault
        curve, lost = joined(star, parts), " or ".join(faults)
        note = f"no {lost} data could be added: {fault}"
        return curve.with_note(note) if lost else curve

    def known_answers(self) -> Iterator[KnownAnswer]:
        yield KnownAnswer(
            "HD 212771's missions",
            lambda: {"survey": self.fetch(Source("HD 212771")).survey},
            {"survey": "k2+tess"},
        )


def _parts(star: Star, mission: Mission) -> list[LightCurveResource]:
    if mission is KEPLER_MISSION:
        with suppress(NoDataError):
            return kepseismic_parts(star)
    return mission_parts(star, mission)


def _days(curve: LightCurveResource) -> float:
    steps = np.diff(curve.time.value[curve.usable])
    return float(steps[steps < 0.5].sum())


def _known_giant(
    archive: Survey, name: str, numax: float, dnu: float, label: str, **expected: Any
) -> KnownAnswer:
    def ask() -> dict[str, Any]:
        curve = archive.fetch(Source(name))
        (row,) = astrosift.classify("red-giant", [Source(name, data=curve)], workers=1)
        return dict(row) | {"survey": curve.survey}

    near = {"numax": (0.97 * numax, 1.03 * numax), "dnu": (0.985 * dnu, 1.015 * dnu)}
    return KnownAnswer(name, ask, near | {"label": label} | expected)


def _known_pipelines(name: str, mission: Mission, *, own: str) -> KnownAnswer:
    """Ask whether each pipeline's flux, as we read it, varies with the mission's own."""

    def ask() -> dict[str, Any]:
        pairs = rival_parts(Star(Source(name), RADIUS_ARCSEC), mission, own)
        apart = [one for one in pairs if not agreement(*pairs[one]) >= SAME_STAR]
        return {"compared": len(pairs), "disagreeing": ", ".join(apart) or "none"}

    expected = {"compared": (1, len(mission.pipelines)), "disagreeing": "none"}
    return KnownAnswer(f"{name} from each pipeline", ask, expected)
