"""The search for nebulae, and its pictures."""

import functools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Row
from astropy.wcs import WCS

from astrosift import Found, ImageResource, Resource, Search, Source, imaging
from astrosift.datasets import make_nebula_field
from astrosift.plugins.steps.images import NebulaMeasurements
from astrosift.plugins.surveys.images import ImageFile, read_image

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CUTOUT_DIAMETERS = 3  # room for the sky and for a faint halo
CUTOUT_PIXELS = 192, 2048  # enough for some field stars; a larger one is binned
MAX_NAMED = 20  # on the picture of a field
MARK = "#00e5ff"
NO_WCS = (
    "it has no WCS, so positions are in pixels; solve it with astrometry.net, and put "
    "the .wcs file beside it under the same name"
)


@dataclass(frozen=True, kw_only=True)
class NebulaSearch(Search):
    """Search images with `~astrosift.imaging.find_nebulae`, and cut out each candidate.

    Parameters
    ----------
    threshold : float, optional
        The least signal-to-noise ratio of a candidate.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> field = Source("field", data=make_nebula_image(bands=["Ha"], seed=1))
    >>> len(NebulaSearch().search(field).candidates)
    1
    """

    threshold: float = 6.0

    descriptions: ClassVar = {
        "x": "Column of the centre in the field's file, from 0",
        "y": "Row of the centre in the field's file, from 0",
        "snr": "Signal-to-noise ratio of the detection",
        "found_in": "Band in which it stands out most",
        "size_pixels": "Rough diameter from the search, in the field's pixels",
    }

    def __post_init__(self) -> None:
        if not self.threshold >= 3:
            raise ValueError("threshold must be at least 3.")

    def group_files(self, paths: Sequence[Path]) -> list[Source]:
        """Join files by their names, or if they show one sky through other filters."""
        fields: list[tuple[Source, list[Any]]] = []
        for source in ImageFile().group_files(paths):
            own = list(map(_pointing, source.files))
            for place, (field, pointings) in enumerate(fields):
                if all(_are_bands(one, other) for one in own for other in pointings):
                    joined = Source(field.name, files=[*field.files, *source.files])
                    fields[place] = joined, pointings + own
                    break
            else:
                fields.append((source, own))
        return [field for field, _ in fields]

    def simulate(self, rng: np.random.Generator) -> Source:
        return Source("simulated field", data=make_nebula_field(seed=rng))

    def search(self, field: Source) -> Found:
        if [path.suffix.lower() for path in field.files] == [".wcs"]:
            return Found([])  # it is read with its picture
        image = (
            read_image(*field.files, north_up=False)
            if field.data is None
            else ImageResource.from_object(field.data)
        )
        found = imaging.find_nebulae(image, threshold=self.threshold)
        candidates = [_candidate(image, field.name, row) for row in found]
        remarks = [f"searched {depth}" for depth in found.meta["depth"]]
        remarks += [*image.notes, *found.meta["notes"], *[NO_WCS] * (image.wcs is None)]
        plot = functools.partial(_plot_field, image, candidates)
        return Found(candidates, remarks, plot)


def _pointing(path: Path) -> tuple[str, SkyCoord, u.Quantity] | None:
    """Return a FITS file's filter, middle and width, from its header alone."""
    # Reading it will say what is wrong.
    with suppress(Exception), fits.open(path) as hdus:
        header = next(hdu.header for hdu in hdus if hdu.header.get("NAXIS") == 2)
        x, y = header["NAXIS1"], header["NAXIS2"]
        middle, edge = WCS(header, fix=False).pixel_to_world([x / 2, 0], y / 2)
        name = header.get("FILTER") or hdus[0].header["FILTER"]
        return name, middle, 2 * middle.separation(edge)
    return None


def _are_bands(one: Any, other: Any) -> bool:
    if not (one and other) or one[0] == other[0]:
        return False
    return one[1].separation(other[1]) < min(one[2], other[2]) / 5


def _candidate(image: ImageResource, field: str, row: Row) -> Source:
    x, y, snr, diameter = (float(row[k]) for k in ("x", "y", "snr", "size_pixels"))
    own_y = round(image.shape[0] - 1 - y, 1) if image.top_down else y
    values = {"x": x, "y": own_y, "snr": snr, "found_in": str(row["band"])}
    values["size_pixels"] = diameter
    name, coord, size = f"{field.partition('.')[0]} x{x:.0f} y{own_y:.0f}", None, None
    if image.pixel_scale is not None:
        size = float(row["size"]) * u.arcsec
    if image.wcs is not None and image.pixel_scale is not None:
        coord = SkyCoord(row["ra"], row["dec"], unit="deg")
        # Designations are cut short, not rounded.
        ra, dec = coord.to_string("hmsdms", sep="", precision=4).split()
        name = f"J{ra[:8]}{dec[:7]}"
        # The middle of an extended object need not be its star's place.
        pixels = 1 if row["starlike"] else diameter / 10
        values["position_err"] = round(pixels * image.pixel_scale.to_value(u.arcsec), 2)

    # No wider than reaches the far edge.
    room = 2 * max(x, y, image.shape[1] - x, image.shape[0] - y)
    width = int(min(max(CUTOUT_DIAMETERS * diameter, CUTOUT_PIXELS[0]), room)) | 1
    cutout = image.cutout(width, (x, y)).replace(coord=coord, size=size, notes=())
    if width > CUTOUT_PIXELS[1]:
        note = f"measured on pixels {width / CUTOUT_PIXELS[1]:.3g} times the field's"
        cutout = cutout.resize(CUTOUT_PIXELS[1]).with_note(note)
    # Unless it says otherwise, a picture passes for one of DSS2's.
    cutout = cutout.replace(instrument=image.instrument or "an unnamed camera")
    return Source(name, coord=coord, size=size, data=cutout, meta=values)


def _plot_field(image: ImageResource, found: list[Source], figure: "Figure") -> None:
    from matplotlib.patches import Circle

    height, width = image.shape
    colours = image.resize(min(max(image.shape), 1400)).filled().colours()
    ax = figure.add_subplot(xlabel="x", ylabel="y")
    # As the file's own rows run, so that the axes show the table's x and y.
    rows = (height - 0.5, -0.5) if image.top_down else (-0.5, height - 0.5)
    ax.imshow(colours, origin="lower", extent=(-0.5, width - 0.5, *rows))
    for rank, one in enumerate(found):
        x, y = one.meta["x"], one.meta["y"]
        radius = 0.6 * one.meta["size_pixels"] + max(image.shape) / 100
        ax.add_artist(Circle((x, y), radius, fill=False, color=MARK, linewidth=0.8))
        if rank < MAX_NAMED:
            below = y + radius if image.top_down else y - radius
            label = ax.text(x, below, one.name.split(" ", 1)[-1], parse_math=False)
            label.set(color=MARK, size=8, ha="center", va="top", clip_on=True)


def plot_bands(figure: "Figure", resources: Sequence[Resource], row: Mapping) -> None:
    """Draw each band of a source's own image and each line less its continuum.

    The outline is the measured one. A picture or a single band is not drawn again.

    Parameters
    ----------
    figure : `~matplotlib.figure.Figure`
    resources : list of `~astrosift.Resource`
        All that was made of the source.
    row : dict
        Its results.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from astrosift.datasets import make_nebula_image
    >>> plot_bands(figure := Figure(), [make_nebula_image(bands=["Ha", "r"])], {})
    >>> [ax.get_title() for ax in figure.axes]
    ['Ha', 'r', 'Ha − r']
    """
    images = [one for one in resources if isinstance(one, ImageResource)]
    images = [one for one in images if len(one.bands) > 1 and not one.is_picture]
    if not images:
        return
    image, planes = images[-1], dict(images[-1].bands)
    for line in image.bands:
        if continuum := imaging.continuum_of(line, image):
            matched = imaging.match_bands(image.select(line, continuum))
            off = matched.scales[continuum] * matched.image[continuum]
            if matched.star_count:
                planes[f"{line} − {continuum}"] = matched.image[line] - off
    figure.set_figheight(min(figure.get_figwidth() / len(planes), 3) + 0.3)
    axes = figure.subplots(1, len(planes))
    for ax, (title, plane) in zip(axes, planes.items(), strict=True):
        # Stretched for the noise, since most candidates are far fainter than the stars.
        sky, noise = imaging.sky_and_noise(plane)
        shown = np.arcsinh((plane - sky) / noise / 2)
        top = max(np.nanpercentile(shown, 99), 2)
        ax.imshow(shown, origin="lower", cmap="gray", vmin=-0.7, vmax=top)
        ax.set(xticks=[], yticks=[])
        ax.set_title(title, parse_math=False)
        if measured := image.result(NebulaMeasurements):
            ax.fill(*measured.outline, fill=False, color=MARK, linewidth=0.8)
