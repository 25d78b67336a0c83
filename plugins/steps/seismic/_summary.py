"""One star as a seismologist would check it."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from astrosift import LightCurveResource, Resource, SpectrumResource

from ._oscillations import Oscillations
from ._panels import draw_curve, draw_echelle, draw_epsilon, draw_spectrum


def plot_summary(
    figure: Figure, resources: Sequence[Resource], row: Mapping[str, Any] | None = None
) -> None:
    """Draw the light curve, spectrum, échelle diagram, fold and ε–Δν diagram.

    A star that was refused gets the panels for which it has data.

    Parameters
    ----------
    figure : `~matplotlib.figure.Figure`
        An empty figure.
    resources : sequence of `~astrosift.Resource`
        What the survey and each step returned, in order.
    row : dict, optional
        The star's result, whose ``label`` marks it in the ε–Δν diagram.
    """
    curves = [one for one in resources if isinstance(one, LightCurveResource)]
    spectra = [one for one in resources if isinstance(one, SpectrumResource)]
    meta = {key: value for one in spectra for key, value in one.meta.items()}
    found = spectra[-1].result(Oscillations) if spectra else None
    layout = [["curve"] * 3] if curves else []
    layout += [["spectrum"] * 3] if spectra else []
    layout += [["echelle", "fold", "epsilon"]] if "radial_mode" in meta else []
    if not layout:
        return
    # Fixed margins take less than half the time of a layout engine.
    height = 2.5 * len(layout)
    figure.set_size_inches(9, height)
    figure.set_layout_engine("none")
    margins = {"left": 0.085, "right": 0.985, "top": 1 - 0.15 / height}
    margins |= {"bottom": 0.5 / height, "hspace": 0.35, "wspace": 0.3}
    axes = figure.subplot_mosaic(layout, gridspec_kw=margins)  # type: ignore[arg-type]
    if curves:
        draw_curve(axes["curve"], curves[-1])
    if spectra:
        centre = "νmax" if "radial_mode" in meta else "refused at"
        draw_spectrum(axes["spectrum"], spectra[0], found, centre)
    if found and "radial_mode" in meta:
        draw_echelle(axes["echelle"], axes["fold"], found)
        draw_epsilon(
            axes["epsilon"], meta, str((row or {}).get("label") or "this star")
        )
