"""Undo the division of a spectrum by its running median, as lightkurve's flatten does.

The median rises with the oscillations, so dividing by it takes most of the hump away.
What remains, narrow peaks on a flat floor, makes a clump star look like an RGB star.
"""

from dataclasses import replace

import numpy as np

from ._oscillations import Oscillations
from ._relations import typical_width

TYPICAL_HUMP = 3.0  # over the background, for a Kepler giant
MIN_DAYS = 150  # in a shorter series, a weak hump can leave the medians level too


def is_flattened(found: Oscillations) -> bool:
    """Return whether the survey says so, or the medians vary less than noise makes them."""
    numax = found.envelope.numax
    if found.restored_for is None or found.hump(np.array(numax)) > TYPICAL_HUMP:
        return False
    if found.spectrum.meta.get("flattened"):
        return True
    edges = numax * np.exp(np.linspace(-0.9, 0.9, 19))
    starts = np.searchsorted(found.spectrum.frequency.value, edges)
    parts = np.split(found.spectrum.power.value, starts)[1:-1]
    parts = [part for part in parts if part.size > 5]
    if found.days < MIN_DAYS or len(parts) < 5:
        return False
    levels = np.log([np.median(part) for part in parts])
    variance = 1 / (np.log(2) ** 2 * np.array([part.size for part in parts])) + 0.02**2
    return bool(np.mean((levels - np.median(levels)) ** 2 / variance) < 0.8)


def restore_hump(found: Oscillations) -> Oscillations:
    """Raise the hump to a typical one. Its significance stays what the data showed."""
    envelope, spectrum = found.envelope, found.spectrum
    height = TYPICAL_HUMP * envelope.background(np.array(envelope.numax))
    parameters = envelope.parameters.copy()
    parameters[[6, 8]] = np.log([height, 0.92 * typical_width(envelope.numax)])
    raised = replace(found, envelope=replace(envelope, parameters=parameters))
    frequency = spectrum.frequency.value
    gain = (1 + raised.hump(frequency)) / (1 + found.hump(frequency))
    spectrum = spectrum.replace(power=spectrum.power * gain).with_note(
        "the spectrum was flattened by a running median, so a typical hump was put back; "
        "the raw spectrum is safer"
    )
    return replace(raised, spectrum=spectrum)
