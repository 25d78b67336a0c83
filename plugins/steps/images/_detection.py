"""Finding the part of the target that stands clear of the noise."""

from typing import NamedTuple

import numpy as np
from photutils.segmentation import detect_sources
from scipy import ndimage

from ._sky import smooth_sky
from ._stars import mirrored

LEVEL = 0.1
"""The share of its peak at which a nebula ends."""


class Detection(NamedTuple):
    """A smoothed image less its sky, with the target's bright part."""

    light: np.ndarray
    core: np.ndarray
    peak: float
    noise: float

    @property
    def significance(self) -> float:
        return self.peak / self.noise


def detect(
    smooth: np.ndarray,
    known: np.ndarray,
    centre: tuple[float, float],
    reach: float,
    share: float,
) -> Detection | None:
    """Find the part of the target that is clear of the noise, and the sky around it."""
    rows, columns = np.indices(smooth.shape)
    offsets = np.asarray(columns + 1j * rows - complex(*centre))
    near = abs(offsets) <= reach
    # A target that fills much of the image inflates the noise, except near the border.
    for sky in known, known & (abs(offsets) >= np.median(abs(offsets[known]))):
        light = smooth - _sloping_sky(smooth, sky)
        noise = smooth_sky(light[sky])[1]
        if (core := _at_target(light > 3 * noise, near, offsets)).any():
            break
    else:
        return None
    # Clouds that merely touch the target must not set its peak.
    seed = 0.5 * np.minimum(light, mirrored(light, centre))[core].max()
    if (inner := _at_target(light > max(seed, 3 * noise), near, offsets)).any():
        core = inner
    for _ in range(3):
        peak = light[core].max()
        lowest = max(share * peak, min(4 * noise, peak / 2))
        core, level = _grown(light, core, lowest, offsets)
        confusion = level / 4 if level > lowest else 0
        radius = np.sqrt(core.sum() / np.pi)
        beyond = ndimage.distance_transform_edt(~core) - max(0.6 * radius, 2 * reach)
        ring = known & (beyond > 0) & (beyond < max(0.6 * radius, 3 * reach))
        if ring.sum() < 50:
            break
        light = light - smooth_sky(light[ring])[0]
        noise = smooth_sky(light[known & (beyond > 0)])[1]
        if light[core].max() <= 0:
            return None
    return Detection(light, core, float(light[core].max()), max(noise, confusion))


def _grown(
    light: np.ndarray, core: np.ndarray, lowest: float, offsets: np.ndarray
) -> tuple[np.ndarray, float]:
    """Grow a core down to a level, or to where it would run into something else."""
    peak, border = light[core].max(), np.ones(light.shape, bool)
    border[1:-1, 1:-1] = False
    first, middles = None, np.array([0, offsets[core & (light > peak / 2)].mean()])
    for level in np.geomspace(lowest, max(lowest, 0.5 * peak), 4):
        patches, _ = ndimage.label(ndimage.binary_fill_holes(light > level))
        grown = np.isin(patches, patches[core & (light > level)])
        drift = abs(offsets[grown].mean() - middles).min() / np.sqrt(
            grown.sum() / np.pi
        )
        if light[grown].max() < 2 * peak and drift < 0.4 and not grown[border].any():
            return grown, level
        first = first or (grown, level)
    assert first is not None
    return first


def _sloping_sky(smooth: np.ndarray, known: np.ndarray) -> np.ndarray:
    rows, columns = np.ogrid[: smooth.shape[0], : smooth.shape[1]]
    y, x = (axis[:: known.sum() // 5000 + 1] for axis in np.nonzero(known))
    design, values = np.column_stack([np.ones(len(x)), x, y]), smooth[y, x]
    residual = values
    for _ in range(3):
        level, noise = smooth_sky(residual)
        blank = abs(residual - level) <= 2.5 * noise
        terms = np.linalg.lstsq(design[blank], values[blank])[0]
        residual = values - design @ terms
    return terms[0] + terms[1] * columns + terms[2] * rows


def _at_target(bright: np.ndarray, near: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the patches that cover the target, or else a broken ring or two lobes."""
    solid = ndimage.binary_fill_holes(bright)
    if solid.all() or not solid.any():
        return solid
    segments = detect_sources(solid, 0.5, 1)
    for place in abs(offsets) < 1, near:
        if (solid & place).any():
            return np.isin(segments.data, segments.data[solid & place])
    for label in segments.labels[np.argsort(-segments.areas)[:3]]:
        own = offsets[segments.data == label]
        angles = np.sort(np.angle(own))
        if np.diff(angles, append=angles[0] + 2 * np.pi).max() < 2 * np.pi / 3:
            return segments.data == label
        opposite = -own - offsets[0, 0]
        twins = ndimage.map_coordinates(
            segments.data, [opposite.imag, opposite.real], order=0
        )
        if abs(own).min() < 0.6 * np.sqrt(len(own)) and np.mean(twins > 0) > 0.6:
            return np.isin(segments.data, [label, np.bincount(twins)[1:].argmax() + 1])
    return np.zeros_like(solid)
