"""Steps that measure a giant's period spacing, mass, radius and age."""

import lazy_loader

from astrosift import Column, hookimpl

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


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
