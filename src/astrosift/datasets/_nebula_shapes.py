"""What planetary nebulae and their mimics look like, before any telescope sees them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Light:
    """Maps of surface brightness, whose sum peaks near 1, and a central star's share."""

    hydrogen: Any = 0.0
    oxygen: Any = 0.0
    starlight: Any = 0.0
    point: float = 0.0


def draw_light(
    kind: str, x: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> Light:
    """Draw an object at a random angle. ``x`` and ``y`` are in units of its radius."""
    if kind not in SHAPES:
        raise ValueError(
            f"There is no kind '{kind}'. Choose from: {', '.join(SHAPES)}."
        )
    angle = rng.uniform(0, 2 * np.pi)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    return SHAPES[kind](x * cos + y * sin, y * cos - x * sin, rng)


def _shell(
    x: np.ndarray,
    y: np.ndarray,
    rng: np.random.Generator,
    *,
    axis_ratio: tuple[float, float],
    cavity: tuple[float, float],
) -> Light:
    squashed = y / rng.uniform(*axis_ratio)
    radius = np.hypot(x, squashed) * _clumps(x, y, rng, rng.uniform(0, 0.06))
    depth = _chord(radius, 1) - _chord(radius, rng.uniform(*cavity))
    waist = 1 + rng.uniform(0, 1.5) * squashed**2 / (radius**2 + 0.1)
    gas = depth * waist
    if rng.random() < 0.4:
        outer = rng.uniform(1.2, 2.5)
        gas += 10 ** rng.uniform(-2.5, -0.7) * _chord(np.hypot(x, y) / outer, 1)
    return _ionise(gas, radius, x, y, rng)


def _lobes(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Light:
    width, middle = rng.uniform(0.25, 0.5), rng.uniform(0.35, 0.55)
    lobe = np.hypot((abs(x) - middle) / (1.05 - middle), y / width)
    walls = _chord(lobe, 1) - _chord(lobe, rng.uniform(0, 0.8))
    torus = np.exp(-((x / rng.uniform(0.1, 0.3)) ** 2) - (y / width) ** 4)
    gas = torus + 10 ** rng.uniform(-1.5, 0) * walls * np.exp(-abs(x))
    return _ionise(gas, np.hypot(x, y), x, y, rng)


def _ionise(
    gas: np.ndarray,
    radius: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    rng: np.random.Generator,
) -> Light:
    """Make [O III] shine nearer the central star than H-alpha and [N II]."""
    gas = gas * _clumps(x, y, rng, rng.uniform(0.05, 0.4))
    gas = gas / max(float(gas.max()), 1e-6)
    inner = np.exp(-rng.uniform(0, 2) * radius**2)
    return Light(
        hydrogen=gas * (1 - 0.6 * inner),
        oxygen=gas * inner * 10 ** rng.uniform(-0.4, 0.7),
        point=10 ** rng.uniform(-3.5, -1.3),
    )


def _galaxy(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Light:
    y = y / rng.uniform(0.2, 1)
    radius = np.hypot(x, y) + 0.02
    phase = 2 * np.arctan2(y, x) + rng.uniform(3, 8) * np.log(radius)
    disc = np.exp(-3 * radius) * (1 + rng.uniform(0, 0.7) * np.cos(phase))
    bulge = 3 * np.exp(-7 * np.sqrt(radius))
    share = rng.random()
    return Light(hydrogen=0.05 * share * disc, starlight=share * disc + bulge)


def _hii_region(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Light:
    radius = np.hypot(x - rng.normal(0, 0.3), y / rng.uniform(0.5, 1))
    gas = np.exp(-2.5 * radius) * _clumps(x, y, rng, rng.uniform(0.7, 1.3))
    gas = gas / max(float(gas.max()), 1e-6)
    return Light(hydrogen=gas, oxygen=0.2 * gas, starlight=0.05 * gas, point=0.01)


def _chord(radius: np.ndarray, sphere: float) -> np.ndarray:
    """Return half the path through a sphere, at this distance from its centre."""
    return np.sqrt(np.maximum(sphere**2 - radius**2, 0))


def _clumps(
    x: np.ndarray, y: np.ndarray, rng: np.random.Generator, strength: float
) -> np.ndarray:
    """Return a log-normal pattern that is the same on any grid of pixels."""
    waves = rng.normal(size=(8, 3)) * np.geomspace(2, 12, 8)[:, None]
    total = sum(np.sin(a * x + b * y + 3 * c) for a, b, c in waves.tolist())
    return np.exp(strength * total / 2)


SHAPES: dict[str, Callable[..., Light]] = {
    "round": partial(_shell, axis_ratio=(0.93, 1), cavity=(0, 0.7)),
    "ring": partial(_shell, axis_ratio=(0.75, 1), cavity=(0.6, 0.9)),
    "elliptical": partial(_shell, axis_ratio=(0.55, 0.85), cavity=(0, 0.7)),
    "bipolar": _lobes,
    "galaxy": _galaxy,
    "hii": _hii_region,
    "star": lambda x, y, rng: Light(point=1.0),
}
