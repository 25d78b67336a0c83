"""Report the size of the hump of oscillation power, and what lies beneath it."""

from dataclasses import dataclass
from typing import ClassVar

from astrosift import SpectrumResource, Step
from astrosift.seismology.hump import HUMP_UNITS, measure_hump

from ._fitted import fitted


@dataclass(frozen=True, kw_only=True)
class MeasureHump(Step):
    """Report the oscillations' amplitude and width, and the noise beneath them.

    It applies `~astrosift.seismology.measure_hump`.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("RGB", white_noise=20).spectrum(seed=1)
    >>> round(MeasureHump()(spectrum).meta["white_noise"].value, -1)
    np.float64(20.0)
    """

    takes = SpectrumResource
    reports: ClassVar = {
        f"{name}{suffix}": unit
        for name, unit in HUMP_UNITS.items()
        for suffix in ("", "_err")
    }
    descriptions: ClassVar = {
        "amplitude": "Peak amplitude of a radial mode at maximum power",
        "hump_width": "Full width at half maximum of the oscillation power",
        "granulation": "Power density of the granulation at maximum oscillation power",
        "white_noise": "Power density of the white noise",
        "snr": "Height of the oscillation power over the background",
    }

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        resource, found = fitted(resource, "numax")
        hump = measure_hump(found)
        values = {name: getattr(hump, name) for name in self.reports}
        return resource.replace(notes=resource.notes + hump.notes).with_meta(
            **{name: value for name, value in values.items() if value is not None}
        )
