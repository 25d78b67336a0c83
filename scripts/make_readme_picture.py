"""Draw the README's picture: simulated sources, with the shipped models' answers."""

from pathlib import Path

import astropy.units as u
import matplotlib.pyplot as plt

import astrosift
from astrosift.datasets import SimulatedGiant, make_nebula_picture
from astrosift.plugins.steps.seismic import RemoveBackground


def main():
    figure, axes = plt.subplots(
        1, 4, figsize=(11, 2.5), width_ratios=[1, 1, 1.7, 1.7], layout="constrained"
    )
    for ax, kind, size in zip(axes[:2], ["ring", "galaxy"], [90, 160], strict=True):
        picture = make_nebula_picture(kind, size=size * u.arcsec, brightness=3, seed=0)
        (row,) = astrosift.classify("nebula", picture)
        ax.imshow(picture.cutout(125).data.transpose(1, 2, 0).clip(0, 1))
        ax.set(xticks=[], yticks=[], xlabel=f"Simulated {kind}")
        ax.set_title(f"p(PN) = {row['p_PN']:.2f}")
    for ax, state in zip(axes[2:], ["RGB", "HeB"], strict=True):
        spectrum = SimulatedGiant(state, numax=35).spectrum(seed=1)
        (row,) = astrosift.classify("red-giant", spectrum)
        flat = RemoveBackground()(spectrum)
        ax.plot(flat.frequency.value, flat.power.value, linewidth=0.6)
        ax.set(xlim=(22, 48), yticks=[], xlabel=f"Simulated {state} star (µHz)")
        ax.set_title(f"p(HeB) = {row['p_HeB']:.2f}")
    figure.savefig(Path(__file__).parents[1] / "docs/answers.png", dpi=100)


if __name__ == "__main__":
    main()
