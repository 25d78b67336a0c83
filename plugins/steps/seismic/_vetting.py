"""Refuse humps of power that are not a red giant's oscillations.

Each check returns its objection, or nothing. The bounds lie outside the spread of the
Kepler giants in the training split, at lengths from 27 days to four years.
"""

import numpy as np

from astrosift import OutOfRangeError

from ._frequency_unit import ADVICE, may_be_per_day
from ._hints import HEAVIEST
from ._oscillations import CLEAR_PATTERN, Oscillations
from ._pattern import match_pattern
from ._variability import few_peaks, harmonics, no_granulation, wrong_amplitude

KEPLER_NYQUIST = 283.2
HOTTEST = 6200  # K; a hotter star has no convection deep enough to oscillate as a giant


def objection(found: Oscillations) -> OutOfRangeError | None:
    """Return why a hump is not one giant's oscillations, unless it is."""
    checks = (
        ("unresolved", _unresolved),
        ("no_granulation", no_granulation),
        ("coherent_peaks", few_peaks),
        ("amplitude", wrong_amplitude),
        ("harmonics", harmonics),
        ("blend", _blended),
        ("not_this_star", _on_a_tail),
        ("frequency_unit", _wrong_unit),
        ("above_nyquist", _reflected),
        ("not_this_star", _too_heavy),
        ("not_this_star", _not_a_giant),
        ("not_giant_like", _misshapen),
        ("weak_hump", _weak),
        ("no_pattern", _patternless),
    )
    for cause, check in checks:
        if fault := check(found):
            reason = f"the power around {found.envelope.numax:.3g} µHz {fault}"
            return OutOfRangeError(reason, cause=cause)
    return None


def _unresolved(found: Oscillations) -> str | None:
    if found.is_resolved and found.elements >= 10:
        return None
    return f"cannot be resolved in {found.days:.0f} d; more data are needed"


def _wrong_unit(found: Oscillations) -> str | None:
    if may_be_per_day(found):
        return f"lacks the spacing of modes that a giant has there: {ADVICE}"
    return None


def _reflected(found: Oscillations) -> str | None:
    """Try the pattern in mirror order, as modes above the Nyquist frequency show it."""
    top = found.spectrum.frequency.value[-1]
    nyquist = top if top > 275 else KEPLER_NYQUIST
    if found.spectrum.nyquist is not None:
        nyquist = found.spectrum.nyquist.value
    numax = found.envelope.numax
    if numax < 0.55 * nyquist:
        return None
    frequency, ratio, hump = (array[::-1] for array in found.modes)
    mirrored = match_pattern(
        2 * nyquist - frequency, ratio, hump, 2 * nyquist - numax, found.days
    )
    margin = 4 if numax > 0.8 * nyquist else 0
    direct = found.pattern.evidence
    if (
        direct > max(mirrored.evidence, 0) + margin
        or max(direct, mirrored.evidence) < 0
    ):
        return None
    return (
        f"may be reflected from {2 * nyquist - numax:.3g} µHz, above the Nyquist "
        "frequency; a faster cadence is needed"
    )


def _blended(found: Oscillations) -> str | None:
    if found.blend is None:
        return None
    return (
        "seems to come from two stars, with νmax near {:.3g} and {:.3g} µHz; a smaller "
        "aperture may separate them".format(*sorted(found.blend))
    )


def _too_heavy(found: Oscillations) -> str | None:
    hints = found.hints
    if (mass := hints.mass(found.envelope.numax)) is None or mass <= HEAVIEST:
        return None
    whose = "in the file's header" if hints.radius_from_header else "given"
    return (
        f"would imply {mass:,.1f} solar masses for the radius {whose}, {hints.radius:.3g} "
        "solar radii: it is the instrument's or another star's, or that radius is wrong"
    )


def _not_a_giant(found: Oscillations) -> str | None:
    """Let only a clear pattern outweigh a radius or temperature that is not a giant's."""
    hints, mass = found.hints, found.hints.mass(found.envelope.numax)
    if found.pattern.evidence > CLEAR_PATTERN:
        return None
    if mass is not None and mass < 0.15:
        return f"cannot be the oscillations of a star of {hints.radius:.3g} solar radii"
    if hints.teff is not None and hints.teff > HOTTEST:
        return f"cannot be the oscillations of a star as hot as {hints.teff:.0f} K"
    return None


def _patternless(found: Oscillations) -> str | None:
    """Ask for the pattern as far as these data could show it."""
    pattern = found.pattern
    if pattern.evidence < np.interp(pattern.expected, [8, 30], [-1.3, 3.3]):
        return "lacks the regular pattern of a red giant's modes"
    return None


def _on_a_tail(found: Oscillations) -> str | None:
    """Look below the hump for far more power than a giant's granulation has."""
    if found.pattern.evidence > CLEAR_PATTERN:
        return None
    fit = found.likeness.envelope
    power = found.fitted_power(fit.numax / 12, fit.numax / 4)
    peak = fit.background(np.array(fit.numax)) + fit.height
    if power.size > 3 and np.median(power) / np.log(2) > 12 * peak:
        return (
            "is a bump on the tail of much stronger variations, as when the instrument "
            "disturbs a luminous giant"
        )
    return None


def _misshapen(found: Oscillations) -> str | None:
    """Ask for a giant's shape of hump and granulation, less so if the pattern is clear."""
    evidence = max(found.pattern.evidence, 0)
    if evidence > CLEAR_PATTERN:
        is_misshapen = found.envelope.misfit > 3 + evidence / 4
    else:
        is_misshapen = found.likeness.envelope.misfit > 1.8 + evidence / 5
    if is_misshapen:
        return "does not have the shape of a giant's hump and granulation"
    return None


def _weak(found: Oscillations) -> str | None:
    """Ask for more evidence where no radius says that the star is such a giant."""
    needed = 3.0
    if found.hints.radius_agrees(found.envelope.numax):
        needed = 1.5
    elif found.hints.teff is not None:  # and so too cool for a classical pulsator
        needed = 2.0
    if found.odds < needed:
        return "is too weak to be sure that it is a giant's; more data are needed"
    return None
