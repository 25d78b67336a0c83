"""Taking the stars out of a whole field, wings and all, before it is searched.

docs/models/nebula.rst gives the method. The thresholds were set with
``python -m benchmarks nebula_search``, on other seeds than it reports.
"""

from typing import NamedTuple

import numpy as np
from astropy.stats import mad_std
from scipy import ndimage

from ._pixels import values_at, widest_disk

STAR_SNR = 2.8  # fainter stars are left in, and count as noise
WIDEST_STAR = 1.15  # its half-light ring, over the FWHM
NEAR_WHITE = 0.7  # of the range from the sky to the brightest pixel
FULL_WHITE = 0.9  # of that range; M27 reaches 0.85 in one grey picture
# Powers of the radius. Scattered light falls as the square (King 1971, PASP 83, 199).
WING_SLOPE, HALO_SLOPE = 3, 2
CORE_SLOPE = 6  # for a faint star, whose wings are lost in the noise
TRUSTED = 5  # σ of subtracted starlight, at which a pixel has half of its weight
FAINT = 10  # σ, below which a peak's own width is too uncertain to use
USUAL_STAR = 0.7  # its half-light ring over the FWHM, once smoothed
SPIKES = 5  # how far they may reach, in radii of the saturated core
NARROW = 2  # σ by which something no wider than a star may stand out

# Five rings further out is three times as far.
RADII = np.append(0, 0.6 * 3 ** (np.arange(29) / 5)).astype(np.float32)
_SPOKES = np.complex64(np.exp(1j * np.pi * np.arange(1, 32, 2) / 16))  # between spikes
_CHUNK = 2**20  # pixels handled at once


class Starless(NamedTuple):
    """A plane without its stars and its sky."""

    light: np.ndarray
    starlight: np.ndarray
    """What was taken away."""
    weight: np.ndarray
    """How far each pixel can be trusted, from 0 to 1."""
    floor: float
    """The least noise to believe, however many pixels are averaged."""

    def halved(self) -> "Starless":
        light, starlight, weight = (binned(plane, 2) for plane in self[:3])
        return Starless(light, starlight, weight, self.floor)


def binned(plane: np.ndarray, factor: int) -> np.ndarray:
    """Return the means of square blocks of pixels, without the incomplete ones."""
    rows, columns = (side // factor * factor for side in plane.shape)
    total = np.zeros((rows // factor, columns // factor), np.float32)
    for row, column in np.ndindex(factor, factor):
        total += plane[row:rows:factor, column:columns:factor]
    return total / factor**2


def sample(plane: np.ndarray) -> np.ndarray:
    """Return enough of a plane's finite pixels for a median or a percentile."""
    step = 1 + int(np.sqrt(plane.size / 2e5))
    pixels = plane[::step, ::step]
    return pixels[np.isfinite(pixels)]


def with_cores(plane: np.ndarray) -> np.ndarray:
    """Fill the gaps that have a bright rim, which are saturated, with the top value."""
    gaps = np.isnan(plane)
    if not gaps.any():
        return plane
    sky, top = np.median(sample(plane)), np.nanmax(plane)
    labels, count = ndimage.label(gaps)
    beside = ndimage.maximum_filter(labels, 3)
    rims = (beside > 0) & ~gaps
    excess = np.bincount(beside[rims], plane[rims] - sky - (top - sky) / 10, count + 1)
    return np.where((excess > 0)[labels], top, plane)


def near_white(plane: np.ndarray, share: float = NEAR_WHITE) -> np.ndarray:
    """Return where a plane is near the top of its range, as saturated stars are."""
    sky = np.median(sample(plane))
    return plane - sky > share * (np.nanmax(plane) - sky)


def without_stars(
    plane: np.ndarray, fwhm: float, white: np.ndarray, *, linear: bool, saturates: bool
) -> Starless:
    """Subtract each star's own radial profile, as far as a star can explain it.

    This needs no model of the point-spread function, so it works on stretched pictures
    and saturated stars.
    """
    covered = np.isfinite(plane)
    share, smooth = (
        ndimage.gaussian_filter(one, 0.3 * fwhm, output=np.float32)
        for one in (covered, np.nan_to_num(plane - np.median(sample(plane))))
    )
    smooth /= share.clip(1e-3)
    width = 2 * round(fwhm) + 1
    jumps = np.where(covered[width:], smooth[width:] - smooth[:-width], np.nan)
    step = 0 if linear else np.nanmax(plane) / 255  # a picture's grey level
    scatter = mad_std(sample(jumps)) / 2**0.5
    # The last terms are for simulations without noise.
    noise = float(max(scatter, step, 1e-6 * smooth.max(), 1e-30))

    ceiling = smooth.max() if saturates else np.inf
    light, starlight = smooth, np.zeros_like(smooth)
    middles, radii = _white_patches(white)
    for is_first in True, False:  # then again, for the companions of those stars
        allowed = ~white if is_first else starlight > TRUSTED * noise
        centres = _peaks(light, width, noise, allowed)
        cores = np.zeros(len(centres))
        if is_first:
            centres, cores = np.append(centres, middles), np.append(cores, radii)
        for part in _chunks(np.arange(len(centres)), RADII.size * _SPOKES.size):
            rings = _rings(light, centres[part])
            profiles = _star_profiles(rings, cores[part], fwhm, noise, ceiling, linear)
            _draw(starlight, centres[part], profiles)
        light = smooth - starlight

    # The rest of a star's white patch is its bleed trail, or a saturated companion.
    spilt = ndimage.binary_propagation(white & (starlight > 0.7 * smooth), mask=white)
    spilt = ndimage.maximum_filter(spilt, width + 2) & (light > 2 * TRUSTED * noise)
    starlight[spilt], light[spilt] = smooth[spilt], 0
    weight = covered / (1 + (starlight / (TRUSTED * noise)) ** 2)
    # What is still no wider than a star is a trail, a spike, a flaw or a blend.
    light = np.minimum(light, ndimage.grey_opening(light, width) + NARROW * noise)
    # A bright star's spikes and ghosts are not round, so they add only to the doubt.
    is_bright = radii > 3 * fwhm
    spikes = 2 * noise * (SPIKES * radii[is_bright, None] > RADII)
    _draw(starlight, middles[is_bright], spikes * (RADII[-1] > RADII))
    light -= _sky(light, weight)
    # A core that is hidden adds no more doubt for being brighter still.
    starlight = starlight.clip(max=100 * noise)
    return Starless(light, starlight, weight, max(noise / 100, step / 2))


def _chunks(items: np.ndarray, pixels_each: int) -> list[np.ndarray]:
    size = 1 + _CHUNK // pixels_each
    return [items[start : start + size] for start in range(0, len(items), size)]


def _peaks(
    smooth: np.ndarray, width: int, noise: float, allowed: np.ndarray
) -> np.ndarray:
    """Return x + iy of the sharp peaks."""
    height = smooth - ndimage.uniform_filter(smooth, 2 * width + 1)
    is_peak = (smooth == ndimage.maximum_filter(smooth, 3)) & allowed
    rows, columns = np.nonzero(is_peak & (height > STAR_SNR * noise))
    padded = np.pad(smooth, 1, "reflect")

    def vertex(down: int, right: int) -> np.ndarray:
        low, mid, high = (
            padded[rows + 1 + k * down, columns + 1 + k * right] for k in (-1, 0, 1)
        )
        return (high - low) / (2 * (2 * mid - low - high)).clip(1e-3 * noise)

    return (columns + vertex(0, 1) + 1j * (rows + vertex(1, 0))).astype(np.complex64)


def _white_patches(white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return x + iy and the radius of each patch."""
    centres, cores = [], []
    labels, _ = ndimage.label(white)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        # The deepest part of a patch, unlike its centroid, ignores a bleed trail.
        box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)
        middle, radius = widest_disk(labels[box] == label)
        centres.append(middle + complex(box[1].start, box[0].start))
        cores.append(radius)
    return np.array(centres, np.complex64), np.array(cores, np.float32)


def _rings(smooth: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the sorted values in rings around each centre: (stars, rings, spokes)."""
    points = centres[:, None, None] + RADII[:, None] * _SPOKES
    is_off = np.minimum(points.real, points.imag) < 0
    is_off |= (points.imag > len(smooth) - 1) | (points.real > smooth.shape[1] - 1)
    points = np.where(is_off, np.roll(points, 8, axis=2), points)  # the opposite spoke
    rows = np.rint(points.imag).astype(np.int32).clip(0, smooth.shape[0] - 1)
    columns = np.rint(points.real).astype(np.int32).clip(0, smooth.shape[1] - 1)
    values = smooth[rows, columns]
    # Beyond these rings, the nearest pixel will do.
    values[:, :10] = values_at(smooth, points[:, :10], mode="nearest")
    return np.sort(values)


def _star_profiles(
    rings: np.ndarray,
    cores: np.ndarray,
    fwhm: float,
    noise: float,
    ceiling: float,
    linear: bool,
) -> np.ndarray:
    """Return the light in each ring that is a star's: none, for a wider peak."""
    levels, stars = rings[..., 7:9].mean(axis=2), np.arange(len(rings))
    # The half-light ring needs no sky: as much is lost inside it as out to thrice it.
    inside, outside = levels[:, :1] - levels[:, :-5], levels[:, :-5] - levels[:, 5:]
    least = np.where(cores, 0.2 * np.ptp(levels, axis=1), noise)[:, None]
    half = ((inside >= outside) & (inside > least)).argmax(axis=1)
    radius, height = RADII[half], levels[:, 0] - levels[stars, half + 5]

    # Saturation or a stretch makes the brightest stars wider.
    is_star = radius <= WIDEST_STAR * fwhm * (1 + (levels[:, 0] / ceiling).clip(0))
    # A saturated star can be of any size, but is round and has wings.
    is_clipped = (inside[stars, (half - 4).clip(0)] < height / 20) | (ceiling < np.inf)
    # A picture clips at one level, whereas a flat field makes a linear ceiling uneven.
    is_clipped &= linear | (levels[:, 0] > FULL_WHITE * ceiling)
    is_round = rings[stars, half + 1, 11] - rings[stars, half + 1, 3] < 0.3 * height
    has_wings = levels[stars, half + 2] - levels[stars, half + 5] > height / 100
    is_star |= is_clipped & is_round & has_wings & (radius < 6 * cores)

    # A faint peak may be a knot or noise on a nebula, of which only a star's part goes.
    is_faint = (height < FAINT * noise) & (radius > USUAL_STAR * fwhm)
    radius[is_faint] = USUAL_STAR * fwhm
    height[is_faint] = 2 * inside[is_faint, RADII.searchsorted(USUAL_STAR * fwhm) - 1]
    slope = np.where((cores > 0) | (not linear), HALO_SLOPE, WING_SLOPE)[:, None]
    slope[is_faint] = CORE_SLOPE
    reach = RADII.clip(0.1) / radius.clip(0.1)[:, None]
    most = abs(np.diff(height[:, None] / 2 * reach**-slope))
    drops = -np.diff(levels)
    is_wing = reach[:, 1:] > np.where(is_faint, 1.1, 1.5)[:, None]
    drops = np.where(is_wing, drops.clip(-most, most), drops)
    drops *= (is_star & (half > 0))[:, None] & (most > noise / 50)
    return np.pad(drops[:, ::-1].cumsum(axis=1)[:, ::-1], [(0, 0), (0, 1)])


def _draw(canvas: np.ndarray, centres: np.ndarray, profiles: np.ndarray) -> None:
    """Add round stars to a canvas, those of one extent together."""
    extents = np.count_nonzero(profiles, axis=1)
    for extent in set(extents) - {0}:
        offsets = np.arange(-int(RADII[extent]), int(RADII[extent]) + 1)
        for stars in _chunks(np.flatnonzero(extents == extent), offsets.size**2):
            at = centres[stars, None, None]
            x = np.rint(at.real).astype(int) + offsets
            y = np.rint(at.imag).astype(int) + offsets[:, None]
            distance = np.sqrt((x - at.real) ** 2 + (y - at.imag) ** 2)
            # One table holds every star's profile, each after the last.
            starts = 2 * RADII[-1] * np.arange(len(stars))[:, None]
            # Wings fall steeply, so their cube root is far straighter between rings.
            table = (starts + RADII).ravel(), np.cbrt(profiles[stars]).ravel()
            light = np.interp(starts[..., None] + distance.clip(0, RADII[-1]), *table)
            rows, columns = y.clip(0, len(canvas) - 1), x.clip(0, canvas.shape[1] - 1)
            is_inside = (rows == y) & (columns == x)
            light = np.asarray(light * light * light * is_inside, np.float32)
            places = rows * canvas.shape[1] + columns
            np.add.at(canvas.reshape(-1), places.ravel(), light.ravel())


def _sky(light: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return a quadratic surface, which takes in gradients and vignetting."""

    def terms(y: np.ndarray, x: np.ndarray) -> list[np.ndarray]:
        return [1 + 0 * x, x, y, x * x, x * y, y * y]

    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in light.shape)
    step = max(1, min(light.shape) // 40)
    share = binned(weight, step)
    rows, columns = used = np.nonzero(share >= share.max() / 10)
    values = binned(weight * light, step)[used] / share[used].clip(1e-9)
    middles = slice(step // 2, None, step)
    design = np.transpose(terms(y[middles][rows], x[middles][columns]))
    rest = values
    for _ in range(10):  # nebulae only add light, so the fit follows the darker half
        is_sky = rest <= np.median(rest)
        fit = np.linalg.lstsq(design[is_sky], values[is_sky])[0]
        rest = values - design @ fit
    parts = zip(fit.tolist(), terms(y[:, None], x), strict=True)
    return np.asarray(sum(factor * term for factor, term in parts))
