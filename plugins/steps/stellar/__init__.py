"""Steps that measure a giant's period spacing, mass, radius and age."""

import lazy_loader

from astrosift import Column, hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@hookimpl
def astrosift_steps() -> dict[str, str]:
    """Offer the measurements that follow ``measure-oscillations``."""
    return {
        "measure-hump": f"{__name__}:MeasureHump",
        "fit-modes": f"{__name__}:FitModes",
        "small-separation": f"{__name__}:MeasureSmallSeparation",
        "period-spacing": f"{__name__}:MeasurePeriodSpacing",
        "check-class": f"{__name__}:CheckClass",
        "scaling-relations": f"{__name__}:ScalingRelations",
    }


@hookimpl
def astrosift_plots() -> dict[str, str]:
    """Offer the diagrams of a whole sample."""
    return {
        "epsilon-dnu": f"{__name__}._diagrams:epsilon_figure",
        "period-spacing": f"{__name__}._diagrams:spacing_figure",
        "sample-epsilon": f"{__name__}._diagrams:epsilon_figure",
        "sample-spacing": f"{__name__}._diagrams:spacing_figure",
        "sample-radius": f"{__name__}._diagrams:radius_figure",
    }


@hookimpl
def astrosift_columns() -> dict[str, Column]:
    """Declare what only masses and ages use."""
    return {
        "alpha": Column(
            "abundance [α/M]",
            unit="",
            spellings=("alpha_m", "alpha_fe"),
            possible=(-1, 1),
        ),
        "f_dnu": Column(
            "factor by which to multiply Δν",
            unit="",
            possible=(0.8, 1.2),
            has_error=True,
        ),
    }
