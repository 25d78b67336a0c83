"""The paper's star removal and mask, written plainly on scipy's median filter."""

import numpy as np
from scipy import ndimage

PASSES = [
    (15, 25, 1.01, 0.3, 7),
    (13, 20, 1.02, 0.7, 5),
    (11, 15, 1.03, 1.0, 3),
    (9, 10, 1.04, 2.5, 1),
]


def disk(radius):
    return np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) <= radius


def disk_median(plane, radius):
    return ndimage.median_filter(plane, footprint=disk(radius))


def remove_stars(plane):
    middle = (np.array(plane.shape) - 1) / 2
    for radius, max_radius, tolerance, percent, hardness in PASSES:
        median, bright = np.percentile(plane, [50, 100 - percent])
        high_pass = plane - disk_median(plane, radius)
        maxima = plane == ndimage.maximum_filter(plane, footprint=disk(radius))
        stars = np.argwhere(maxima & (high_pass > bright - median))
        stars = stars[np.hypot(*(stars - middle).T) > np.sqrt(2) * radius]
        result = plane.copy()
        for y, x in sorted(stars, key=lambda star: -plane[tuple(star)]):
            box = tuple(
                slice(max(v - max_radius - 1, 0), min(v + max_radius + 2, side))
                for v, side in zip((y, x), plane.shape, strict=True)
            )
            rows, columns = np.ogrid[box]
            distance = np.hypot(rows - y, columns - x)
            annuli, edge, level = np.round(distance), 0, float(plane[y, x])
            while edge < max_radius:
                outer = np.median(plane[box][annuli == edge + 1].astype(float))
                if level - outer <= (tolerance - 1) * abs(outer):
                    break
                edge, level = edge + 1, outer
            f = (distance / max_radius) ** hardness
            blended = f * result[box] + (1 - f) * level
            result[box] = np.where(annuli < edge, blended, result[box])
        plane = result
    return plane


def contiguity_mask(planes):
    votes = 0
    for plane in planes:
        smooth = disk_median(plane, 21)
        smooth = smooth - np.median(smooth.astype(float))
        emission = smooth > -np.percentile(smooth, 2.5)
        labels, _ = ndimage.label(emission, np.ones((3, 3)))
        centre = labels[tuple(round((side - 1) / 2) for side in plane.shape)]
        votes = votes + (emission & (labels == centre))
    return votes >= 3
