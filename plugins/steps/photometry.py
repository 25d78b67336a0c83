"""Steps that report catalogue magnitudes, and what is read from their differences."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import astropy.units as u

from astrosift import ArrayResource, Findings, Step

__all__ = ["AkrasRules", "Colours", "Magnitudes"]

BANDS = {
    **{"phot_g_mean_mag": "G", "phot_bp_mean_mag": "BP", "phot_rp_mean_mag": "RP"},
    **{"j_m": "J", "h_m": "H", "k_m": "Ks"},
    **{"w1mpro": "W1", "w2mpro": "W2", "w3mpro": "W3", "w4mpro": "W4"},
}
COLOURS = [
    *[("BP", "RP"), ("BP", "G"), ("G", "RP"), ("G", "W1"), ("J", "H"), ("H", "Ks")],
    *[("H", "W2"), ("Ks", "W3")],
    *[("W1", "W2"), ("W2", "W3"), ("W3", "W4"), ("W1", "W4")],
]
# Each rule's colour, the least value of it, and the J − H that it must stay below.
AKRAS_RULES = {
    ("W1", "W4"): (7.87, 1.10),
    ("H", "W2"): (2.24, 0.50),
    ("Ks", "W3"): (6.42, 1.31),
}


@dataclass(frozen=True)
class Magnitudes(Step):
    """Report a Gaia, 2MASS or AllWISE row's magnitudes, as ``mag_G``, ``mag_J``...

    Examples
    --------
    >>> Magnitudes()(ArrayResource({"j_m": 12.5, "h_m": float("nan")})).measured
    {'mag_J': <Quantity 12.5 mag>}
    """

    takes = ArrayResource
    reports: ClassVar = {"mag_*": "mag"}
    descriptions: ClassVar = {"mag_*": "Catalogue magnitude in the band {}"}

    def apply(self, resource: ArrayResource) -> ArrayResource:
        values = resource.data
        found = {band: values[name] for name, band in BANDS.items() if name in values}
        return resource.with_meta(**_in_mag("mag", found))


@dataclass(frozen=True)
class Colours(Step):
    """Report the colours of the `Magnitudes` of every view, as ``colour_J_H``...

    They are not corrected for reddening.

    Examples
    --------
    >>> Colours()(Findings(meta={"mag_J": 13 * u.mag, "mag_H": 12.5 * u.mag})).measured
    {'colour_J_H': <Quantity 0.5 mag>}
    """

    takes = Findings
    reports: ClassVar = {"colour_*": "mag"}
    descriptions: ClassVar = {"colour_*": "Colour {}, not corrected for reddening"}

    def apply(self, resource: Findings) -> Findings:
        meta = resource.meta
        found = {f"{blue}_{red}": _colour(meta, blue, red) for blue, red in COLOURS}
        return resource.with_meta(**_in_mag("colour", found))


@dataclass(frozen=True)
class AkrasRules(Step):
    """Apply the infrared colour rules for compact planetary nebulae to `Magnitudes`.

    Akras, Guzman-Ramirez & Gonçalves (2019, MNRAS 488, 3238) give three: W1 − W4 ≥ 7.87
    with J − H < 1.10; H − W2 ≥ 2.24 with J − H < 0.50; and Ks − W3 ≥ 6.42 with
    J − H < 1.31. The column ``akras_rules`` is ``met`` if any holds, ``not met`` if all
    three fail, and empty if a missing magnitude leaves that open.

    Examples
    --------
    >>> magnitudes = {"mag_J": 14, "mag_H": 13.8, "mag_W2": 11}
    >>> AkrasRules()(Findings(meta=magnitudes)).measured
    {'akras_rules': 'met'}
    """

    takes = Findings
    reports: ClassVar = {"akras_rules": str}
    descriptions: ClassVar = {
        "akras_rules": "Meets a colour rule of Akras et al. (2019)"
    }

    def apply(self, resource: Findings) -> Findings:
        meta = resource.meta
        if "mag_H" not in meta:
            return resource  # no rule can hold, and the second cannot fail
        j_h = _colour(meta, "J", "H")
        tests = [(_colour(meta, *pair), *ends) for pair, ends in AKRAS_RULES.items()]
        if any(colour >= least and j_h < most for colour, least, most in tests):
            return resource.with_meta(akras_rules="met")
        if all(colour < least or j_h >= most for colour, least, most in tests):
            return resource.with_meta(akras_rules="not met")
        return resource


def _colour(meta: Mapping[str, Any], blue: str, red: str) -> float:
    first, second = meta.get(f"mag_{blue}"), meta.get(f"mag_{red}")
    if first is None or second is None:
        return math.nan
    difference = getattr(first, "value", first) - getattr(second, "value", second)
    return round(float(difference), 4)


def _in_mag(kind: str, values: Mapping[str, float]) -> dict[str, u.Quantity]:
    return {
        f"{kind}_{name}": u.Quantity(round(value, 4), u.mag)
        for name, value in values.items()
        if math.isfinite(value)
    }
