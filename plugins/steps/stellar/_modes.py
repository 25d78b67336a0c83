"""Report a giant's modes and the period spacing of its mixed modes."""

from dataclasses import dataclass
from typing import ClassVar

import astropy.units as u

from astrosift import SpectrumResource, Step
from astrosift.seismology.modes import Orders, small_separation
from astrosift.seismology.period_spacing import MixedModes as MixedModes
from astrosift.seismology.period_spacing import measure_period_spacing

from ._fitted import fitted


@dataclass(frozen=True, kw_only=True)
class MeasureSmallSeparation(Step):
    """Measure δν02, the mean distance from a quadrupole mode up to its radial mode.

    Each order counts by how clearly it shows the pair. If the pairs are unresolved, or
    the quadrupole modes are too weak, it raises `~astrosift.OutOfRangeError`.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("RGB", numax=90).spectrum(seed=1)
    >>> print(f"{MeasureSmallSeparation()(spectrum).meta['dnu02']:.0f}")
    1 uHz
    """

    takes = SpectrumResource
    reports: ClassVar = {"dnu02": "uHz", "dnu02_err": "uHz"}

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        resource, found = fitted(resource, "dnu")
        value, error = small_separation(Orders.of(found))
        return resource.with_meta(dnu02=value * u.uHz, dnu02_err=error * u.uHz)


@dataclass(frozen=True, kw_only=True)
class MeasurePeriodSpacing(Step):
    """Measure the period spacing and the coupling of the dipole mixed modes.

    It tries every spacing from 45 to 420 s, with and without rotational splitting, and
    is not told the star's class. The whole fit is in ``result(MixedModes)``.

    Where the data do not settle the spacing it raises `~astrosift.OutOfRangeError`.
    In a table of results, ``spacing_flag`` then says why: ``too_short``,
    ``suppressed``, ``no_pattern`` or ``aliases``.

    Parameters
    ----------
    least_probability : float, optional
        How probable the best spacing must be among its aliases. A higher value gives
        fewer and safer answers.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("HeB", period_spacing=300).spectrum(seed=1)
    >>> MeasurePeriodSpacing()(spectrum).meta["period_spacing"].round(-1)
    <Quantity 300. s>
    """

    takes = SpectrumResource
    reports: ClassVar = {
        "period_spacing": "s",
        "period_spacing_err": "s",
        "coupling": "",
        "coupling_err": "",
        "spacing_flag": str,
    }

    least_probability: float = 0.7

    def __post_init__(self) -> None:
        if not 0 <= self.least_probability <= 1:
            raise ValueError("least_probability must lie between 0 and 1.")

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        resource, found = fitted(resource, "dnu")
        modes = measure_period_spacing(found, least_probability=self.least_probability)
        return resource.with_result(modes).with_meta(
            period_spacing=modes.period_spacing,
            period_spacing_err=modes.period_spacing_err,
            coupling=modes.coupling * u.one,
            coupling_err=modes.coupling_err * u.one,
            spacing_flag="ok",
        )
