"""The range of measured values in which a model holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._running.status import Stop

Limits = Mapping[str, tuple[float, float]]


def beyond_limits(limits: Limits, measured: Mapping[str, Any]) -> Stop | None:
    """Return why measurements lie outside a valid range, or `None` if they do not."""
    for name, (low, high) in limits.items():
        if (value := measured.get(name, np.nan)) < low or value > high:
            reason = f"{name} {value:.4g} is outside the model's range, {low:.4g} to {high:.4g}"
            return Stop("out_of_range", "beyond_limits", reason)
    return None
