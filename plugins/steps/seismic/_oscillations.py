"""One hump of power in a spectrum, and the pattern of modes in it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from astrosift import SpectrumResource

from ._envelope import Envelope, typical_background
from ._given import given_value
from ._pattern import Pattern, match_pattern
from ._relations import DAY

CLEAR_HUMP = 15.0  # a significance that noise does not reach


@dataclass(frozen=True, eq=False, repr=False)
class Oscillations:
    """A hump that may be a giant's oscillations. Frequencies are in µHz.

    Attributes
    ----------
    spectrum : `~astrosift.SpectrumResource`
        The spectrum, with its background.
    envelope : Envelope
        The fit of the hump and the background.
    restored_for : float or None
        If the spectrum came divided, the νmax of the typical background by which it
        was multiplied for the fit.
    """

    spectrum: SpectrumResource
    envelope: Envelope
    restored_for: float | None

    @property
    def days(self) -> float:
        """The effective length of the series."""
        return float(self.spectrum.meta["duration"].value)

    @property
    def resolution(self) -> float:
        """The spacing of independent bins."""
        first, second = self.spectrum.frequency.value[:2]
        return float(max(1 / (self.days * DAY), second - first))

    def background(self, frequency: np.ndarray) -> np.ndarray:
        """Return the background, in the spectrum's units."""
        fitted = self.envelope.background(frequency)
        if self.restored_for is None:
            return fitted
        return fitted / typical_background(frequency, self.restored_for)

    def hump(self, frequency: np.ndarray) -> np.ndarray:
        """Return the envelope over the background."""
        return self.envelope.hump(frequency) / self.envelope.background(frequency)

    @cached_property
    def ratio(self) -> np.ndarray:
        """The whole spectrum's power over the background."""
        return self.spectrum.power.value / self.background(
            self.spectrum.frequency.value
        )

    @cached_property
    def modes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Frequency, power over background and `hump`, where the modes lie."""
        frequency, envelope = self.spectrum.frequency.value, self.envelope
        ends = envelope.numax + 3.2 * envelope.width * np.array([-1, 1])
        near = slice(*np.searchsorted(frequency, ends))
        return frequency[near], self.ratio[near], self.hump(frequency[near])

    @property
    def is_resolved(self) -> bool:
        """Whether the hump spans enough bins to show any pattern."""
        return self.modes[0].size >= 12

    @cached_property
    def pattern(self) -> Pattern:
        """The best match of a giant's pattern of modes."""
        given = given_value(self.spectrum, "dnu")
        return match_pattern(*self.modes, self.envelope.numax, self.days, given)

    @property
    def support(self) -> float:
        """The evidence of hump and pattern together; a tall hump earns no more."""
        evidence = self.pattern.evidence if self.is_resolved else 0
        return min(self.envelope.significance, CLEAR_HUMP) + evidence

    def __repr__(self) -> str:
        return f"<Oscillations around {self.envelope.numax:.4g} µHz>"
