"""What the image classifiers of file format 1 saved, as today's would save it."""

import numpy as np

from .._common import Arrays, Familiar, Scaling


def transfer_state(state: Arrays) -> Arrays:
    """Format 1 scaled no feature, and learned no range of pictures."""
    if "images" in state:
        return state
    unscaled = Scaling(state["mean"], np.zeros(1), np.ones(1), np.arange(0))
    return {**state, **unscaled.state(), "images": np.arange(0)}


def ring_state(state: Arrays) -> Arrays:
    """Format 1 read no other arrays and learned no range.

    Its regression read only the first of the features.
    """
    if "appearance_limit" in state:
        return state
    unread = state["kernel0"].shape[1] - len(state["kernel"])
    return {
        **state,
        **Scaling.of(np.zeros(0), np.ones(0)).state(),
        **Familiar.anything(len(state["appearance_mean"])).state("appearance"),
        "kernel": np.pad(state["kernel"], [(0, unread), (0, 0)]),
    }
