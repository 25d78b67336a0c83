"""A simulated oscillating red giant. Plain frequencies are in µHz."""

import astropy.units as u
import numpy as np
from astropy.units import cds

from .._data.series import LightCurveResource, SpectrumResource

KEPLER_CADENCE = 1765.46 * u.s
KEPLER_DURATION = 1470 * u.day
KEPLER_START = 2454953.5 * u.day

# For each degree: its offset from the radial mode in units of dnu, and its visibility.
DEGREES = {0: (0.0, 1.0), 1: (0.52, 1.5), 2: (-0.13, 0.6), 3: (0.23, 0.06)}
# With more gravity modes than this to an order, a dipole mode looks like a single peak.
DENSEST_RESOLVED = 60

Seed = int | np.random.Generator | None


class SimulatedGiant:
    """A red giant whose oscillations follow the scaling relations of its state.

    Its radial modes lie on the universal pattern, its dipole modes are mixed, and its
    granulation follows Kallinger et al. (2014).

    Parameters
    ----------
    state : {"RGB", "HeB"}
        On the red giant branch, or burning helium. An HeB star with ``numax`` above
        about 55 µHz belongs to the secondary clump.
    numax : `~astropy.units.Quantity` or float, optional
        The frequency of maximum power, in µHz if plain. RGB stars lie between about 4
        and 250 µHz (default 80), HeB stars between 25 and 110 µHz (default 35).
    dnu : `~astropy.units.Quantity` or float, optional
        The large separation. By default, typical for the state and ``numax``.
    white_noise : float, optional
        The instrument's noise, in ppm²/µHz. The default suits Kepler at magnitude 12.
    period_spacing : `~astropy.units.Quantity` or float, optional
        The asymptotic period spacing of the dipole gravity modes, in seconds if plain.
        By default, typical for the state and ``dnu``.
    coupling : float, optional
        How strongly these couple to the pressure modes. By default, typical.
    splitting : `~astropy.units.Quantity` or float, optional
        How far the core's rotation moves the outer peaks of a dipole gravity mode, in
        µHz if plain. By default the star does not rotate.
    inclination : `~astropy.units.Quantity` or float, optional
        The angle between the rotation axis and the line of sight, in degrees if plain.
    dipole_visibility : float, optional
        The dipole modes' power, relative to that of a normal giant. The results' column
        of this name is relative to the radial modes, so 1 here is about 1.5 there.

    Attributes
    ----------
    epsilon : float
        The phase of the radial modes nearest ``numax``.
    dnu02 : `~astropy.units.Quantity`
        The small separation between quadrupole and radial modes.

    Examples
    --------
    >>> star = SimulatedGiant("HeB", numax=35)
    >>> star.dnu.round(2)
    <Quantity 4.13 uHz>
    >>> star.light_curve(duration=82, seed=1)
    <LightCurveResource 4013 points over 82.0 d>
    """

    def __init__(
        self,
        state: str,
        *,
        numax: u.Quantity | float | None = None,
        dnu: u.Quantity | float | None = None,
        white_noise: float = 15.0,
        period_spacing: u.Quantity | float | None = None,
        coupling: float | None = None,
        splitting: u.Quantity | float = 0.0,
        inclination: u.Quantity | float = 60.0,
        dipole_visibility: float = 1.0,
    ) -> None:
        if state not in ("RGB", "HeB"):
            raise ValueError(f"The state must be 'RGB' or 'HeB', not {state!r}.")
        burning = state == "HeB"
        self.state = state
        self.white_noise = white_noise
        usual_numax = 35 if burning else 80
        self.numax = u.Quantity(usual_numax if numax is None else numax, u.uHz)

        # Helium-burning stars of higher numax are more massive, which lowers dnu.
        peak = self.numax.value
        ratio = np.interp(peak, [28, 42, 55], [3.25, 3.72, 3.95]) if burning else 3.62
        self.dnu = u.Quantity(peak**0.75 / ratio if dnu is None else dnu, u.uHz)

        spacing = self.dnu.value
        self.epsilon = 0.61 + 0.62 * np.log10(spacing)
        if burning:
            self.epsilon -= np.interp(spacing, [4, 7], [0.2, 0.13])
            self.period_spacing = np.interp(spacing, [4.6, 8], [310, 220]) * u.s
            self.coupling = np.interp(spacing, [4.6, 8], [0.32, 0.23])
            self._linewidth = np.interp(spacing, [4, 8], [0.17, 0.3])
        else:
            self.period_spacing = (53 + 2.3 * spacing) * u.s
            self.coupling = np.interp(spacing, [3, 12], [0.05, 0.15])
            self._linewidth = np.interp(spacing, [1, 6], [0.05, 0.11])
        if period_spacing is not None:
            self.period_spacing = u.Quantity(period_spacing, u.s)
        if coupling is not None:
            self.coupling = np.float64(coupling)
        self.dnu02 = -DEGREES[2][0] * self.dnu
        self.splitting = u.Quantity(splitting, u.uHz)
        self.inclination = u.Quantity(inclination, u.deg)
        self.dipole_visibility = dipole_visibility

    def __repr__(self) -> str:
        return (
            f"SimulatedGiant({self.state!r}, numax={self.numax.value:.4g}, "
            f"dnu={self.dnu.value:.4g})"
        )

    def spectrum(
        self,
        *,
        duration: u.Quantity | float = KEPLER_DURATION,
        cadence: u.Quantity | float = KEPLER_CADENCE,
        seed: Seed = None,
    ) -> SpectrumResource:
        """Observe the star and return its power density, background included.

        The parameters are those of `light_curve`.
        """
        curve = self.light_curve(duration=duration, cadence=cadence, seed=seed)
        size = curve.flux.size
        frequency = np.fft.rfftfreq(size, u.Quantity(cadence, u.s))[1:] << u.uHz
        amplitude = np.fft.rfft(curve.flux.value * 1e6, norm="forward")[1:] * cds.ppm
        power = 2 * np.abs(amplitude) ** 2 / frequency[0]
        return SpectrumResource(frequency, power, parseval=True, **curve.context)

    def light_curve(
        self,
        *,
        duration: u.Quantity | float = KEPLER_DURATION,
        cadence: u.Quantity | float = KEPLER_CADENCE,
        seed: Seed = None,
    ) -> LightCurveResource:
        """Observe the star and return its relative flux, without gaps.

        Parameters
        ----------
        duration : `~astropy.units.Quantity` or float, optional
            How long to observe, in days if plain. The default is Kepler's four years.
        cadence : `~astropy.units.Quantity` or float, optional
            The exposure, in seconds if plain. The default is Kepler's long cadence.
        seed : int or `numpy.random.Generator`, optional
            The same seed gives the same data.
        """
        rng = np.random.default_rng(seed)
        exposure = u.Quantity(cadence, u.s)
        size = int((u.Quantity(duration, u.day) / exposure).to_value(u.one))
        # Cutting from a longer series keeps the light curve from being periodic.
        frequency = np.fft.rfftfreq(2 * size, exposure.to_value(1 / u.uHz))[1:]
        variance = self._mean_density(frequency) * frequency[0]
        amplitude = np.sqrt(variance) / 2 * ([1, 1j] @ rng.normal(size=(2, size)))
        ppm = np.fft.irfft(np.append(0, amplitude), norm="forward")[:size]
        return LightCurveResource(
            KEPLER_START + np.arange(size) * exposure,
            1 + 1e-6 * ppm,
            notes=("Simulated data.",),
            provenance=(repr(self),),
        )

    def _mean_density(self, frequency: np.ndarray) -> np.ndarray:
        """Return the expected power density on a grid that ends at Nyquist."""
        numax = self.numax.value
        knees = np.array([[0.317 * numax**0.970], [0.948 * numax**0.992]])
        heights = 2 * np.sqrt(2) / np.pi * (3382 * numax**-0.609) ** 2 / knees
        granulation = (heights / (1 + (frequency / knees) ** 4)).sum(axis=0)
        at_numax = (heights / (1 + (numax / knees) ** 4)).sum()
        excess = (2.8 if self.state == "HeB" else 3.5) * at_numax
        star = granulation + excess * self._mode_density(frequency)
        return np.sinc(frequency / (2 * frequency[-1])) ** 2 * star + self.white_noise

    def _mode_density(self, frequency: np.ndarray) -> np.ndarray:
        """Return the modes' power on a regular grid. Smoothed, it would peak at 1."""
        numax, dnu = self.numax.value, self.dnu.value
        width = (0.3 if self.state == "HeB" else 0.25) * numax**0.88
        step = frequency[1] - frequency[0]
        edges = np.append(frequency, frequency[-1] + step) - step / 2
        central, reach = numax / dnu - self.epsilon, 3.5 * width / dnu
        orders = np.arange(max(1, round(central - reach)), central + reach)
        curvature = 0.015 * dnu**-0.32 / 2 * (orders - central) ** 2
        total_visibility = sum(visibility for _, visibility in DEGREES.values())

        density = np.zeros(frequency.size)
        for radial in (orders + self.epsilon + curvature) * dnu:
            for degree, (offset, visibility) in DEGREES.items():
                nominal = radial + offset * dnu
                centres, acoustic, shares = (
                    self._dipoles(nominal) if degree == 1 else np.c_[[nominal, 1, 1]]
                )
                envelope = np.exp(-0.5 * ((nominal - numax) / width) ** 2)
                power = envelope * dnu * visibility / total_visibility
                low, high = np.searchsorted(frequency, [nominal - dnu, nominal + dnu])
                # Integrating each Lorentzian over the bins keeps unresolved modes' power.
                distance = edges[low : high + 1, None] - centres
                angle = np.arctan(2 * distance / (self._linewidth * acoustic))
                density[low:high] += power * np.diff(angle @ shares / np.pi) / step
        return density

    def _dipoles(self, nominal: float) -> np.ndarray:
        """Return the mixed modes about one pressure mode, split by rotation.

        The rows hold each peak's frequency, the share of it that is acoustic, and its
        share of a normal giant's dipole power in that order.
        """
        dnu, spacing = self.dnu.value, self.period_spacing.to_value(1 / u.uHz)
        if dnu / (nominal**2 * spacing) >= DENSEST_RESOLVED:
            return np.c_[[nominal, 1, self.dipole_visibility]]
        grid = nominal + dnu * np.linspace(-0.499, 0.499, 2000)
        tangent = np.tan(np.pi * (grid - nominal) / dnu)
        pressure = np.arctan(tangent / self.coupling) / np.pi
        splitting = self.splitting.value
        central = np.cos(self.inclination.to_value(u.rad)) ** 2 if splitting else 1.0
        outer = (1 - central) / 2
        peaks = []
        for shift, weight in (0, central), (-splitting, outer), (splitting, outer):
            if weight:
                phase = pressure - 1 / ((grid - shift) * spacing)
                whole = np.arange(np.ceil(phase[0]), phase[-1])
                centres = np.interp(whole, phase, grid)
                slopes = np.gradient(pressure) / np.gradient(phase)
                acoustic = np.interp(centres, grid, slopes)
                shares = weight * acoustic * self.dipole_visibility
                peaks.append([centres, acoustic, shares])
        return np.hstack(peaks)
