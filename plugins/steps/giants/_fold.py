"""The folded spectrum of Hon et al. (2017)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from astrosift import ArrayResource, OutOfRangeError, SpectrumResource, Step

from ._spectrum import between, integrate, numax_and_dnu


@dataclass(frozen=True, kw_only=True)
class FoldSpectrum(Step):
    """Fold the orders around νmax on Δν, append a copy and taper the ends.

    The phase is (ν mod Δν)/Δν from zero frequency, so the radial ridge lies at ε. The
    result is the array ``fold``, of twice ``bins``, whose highest bin is 1 before the
    taper. It needs ``numax`` and ``dnu``, and a spectrum divided by its background.

    Parameters
    ----------
    orders : float, optional
        The width of the folded segment, in units of Δν.
    bins : int, optional
        The number of bins in one Δν.
    taper_power, taper_width : float, optional
        The taper is ``exp(-0.5 * (x / width) ** (2 * power))``, where ``x`` is the
        distance from the centre and ``width`` is in units of Δν.

    Examples
    --------
    >>> from astrosift import SpectrumResource
    >>> frequency = np.arange(30, 50, 0.002)
    >>> radial_modes = np.cos(np.pi * (frequency / 4 - 0.9)) ** 200
    >>> star = SpectrumResource(frequency, radial_modes, meta={"numax": 40, "dnu": 4})
    >>> fold = FoldSpectrum()(star).arrays()["fold"]
    >>> round(fold.argmax().item() / 1000, 2)
    0.9
    """

    takes = SpectrumResource
    uses: ClassVar = {"numax": "uHz", "dnu": "uHz"}

    orders: float = 4
    bins: int = 1000
    taper_power: float = 3
    taper_width: float = 0.65

    def __post_init__(self) -> None:
        if (
            min(self.orders, self.bins) < 1
            or min(self.taper_power, self.taper_width) <= 0
        ):
            raise ValueError(
                "orders and bins must be 1 or more, and the taper positive."
            )

    def apply(self, resource: SpectrumResource) -> ArrayResource:
        numax, dnu = numax_and_dnu(resource)
        low, high = numax + self.orders / 2 * dnu * np.array([-1, 1])
        frequency, power = between(resource, low, high)
        orders = np.arange(np.floor(low / dnu), np.ceil(high / dnu))
        edges = dnu * (orders[:, None] + np.linspace(0, 1, self.bins + 1))
        edges = edges.clip(max(low, frequency[0]), min(high, frequency[-1]))
        fold = integrate(frequency, power, edges).sum(axis=0) / np.diff(edges).sum(
            axis=0
        )
        if not fold.max() > 0:
            raise OutOfRangeError(
                "the power around νmax is zero or NaN", cause="bad_spectrum"
            )

        distance = np.abs(np.arange(-self.bins, self.bins) + 0.5) / self.bins
        taper = np.exp(-0.5 * (distance / self.taper_width) ** (2 * self.taper_power))
        image = np.tile(fold / fold.max(), 2) * taper
        return ArrayResource({"fold": image}, **resource.context)
