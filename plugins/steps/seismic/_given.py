"""Check the νmax and Δν that a user gives, against each other and against the data."""

import astropy.units as u

from astrosift import OutOfRangeError, SpectrumResource

from ._relations import HIGHEST_NUMAX, LOWEST_NUMAX, typical_dnu

SYMBOLS = {"numax": "νmax", "dnu": "Δν"}
TOLERANCES = {"numax": 0.12, "dnu": 0.04}  # beyond what pipelines disagree by


def given_value(spectrum: SpectrumResource, name: str) -> float | None:
    """Return the user's ``numax`` or ``dnu`` in µHz, if there is one."""
    given = spectrum.given.get(name)
    return None if given is None else float(u.Quantity(given, u.uHz).value)


def check_given(spectrum: SpectrumResource) -> None:
    """Refuse given values that no giant has, or that the spectrum does not cover."""
    numax, dnu = given_value(spectrum, "numax"), given_value(spectrum, "dnu")
    if dnu is not None and not 0.3 < dnu < 30:
        raise OutOfRangeError(f"Δν of {dnu:g} µHz is impossible for a red giant")
    if numax is None:
        return
    check_numax(spectrum, numax)
    if dnu is not None and not 0.65 < dnu / typical_dnu(numax) < 1.5:
        raise OutOfRangeError(
            f"Δν of {dnu:g} µHz is impossible for νmax of {numax:g} µHz, where giants "
            f"have about {typical_dnu(numax):.2g} µHz"
        )


def check_numax(spectrum: SpectrumResource, numax: float) -> None:
    """Refuse a νmax outside the giants' range, or too near an end of the spectrum."""
    if not LOWEST_NUMAX <= numax <= HIGHEST_NUMAX:
        raise OutOfRangeError(
            f"νmax of {numax:.4g} µHz is outside the range of red giants that can be "
            f"measured, {LOWEST_NUMAX:g} to {HIGHEST_NUMAX:g} µHz"
        )
    low, high = spectrum.frequency.value[[0, -1]]
    margin = 0.6 * typical_dnu(numax)
    if not low + margin < numax < high - margin:
        raise OutOfRangeError(
            f"the spectrum runs from {low:.4g} to {high:.4g} µHz and does not cover "
            f"the oscillations around νmax of {numax:.4g} µHz"
        )


def contradiction(name: str, given: float, measured: float, error: float) -> str:
    """Say so if the data contradict a given value; else return an empty string."""
    if abs(given - measured) <= max(TOLERANCES[name] * measured, 3 * error):
        return ""
    return (
        f"the data contradict the given {SYMBOLS[name]} of {given:.4g} µHz: "
        f"they show {measured:.4g} ± {error:.2g} µHz"
    )
