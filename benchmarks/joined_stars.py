"""How often a light curve without a name is refused as two stars, rightly and wrongly.

Needs ASTROSIFT_TEST_DATA. Each curve is given as two bare columns. Those of one star are
every real light curve, whole and in pieces, and Kepler giants of which a part is
spoiled. Those of two join pieces of Kepler giants.
"""

import os
from itertools import combinations
from pathlib import Path

import numpy as np
from astropy.table import Table
from scipy.ndimage import gaussian_filter1d

from astrosift import LightCurveResource, SourceError
from astrosift.plugins.surveys.timeseries import read_series

DATA = Path(os.environ["ASTROSIFT_TEST_DATA"])
IN_PARTS = (
    "light-curves/kepler-giants/mast/*",
    "light-curves/tess-giants/*/*141280255*",
    "light-curves/tess-giants/*/*461599427*",
)
WHOLE = (
    "archives/kepler/k*/*",
    "archives/kepler/*/*_[Ll][Cc].*",
    "light-curves/k2-giants/*",
    "light-curves/kepler-giants/[kt]*/*",
    "light-curves/[nt]*-giants/*/*",
)
NUMAX = {  # µHz, as published
    "1296068": 59.6,
    "1995859": 46.1,
    "3544063": 34.4,
    "3662283": 8.9,
    "4908025": 7.6,
    "8816353": 6.6,
    "9145861": 133.0,
    "9332840": 40.0,
    "9872162": 7.4,
    "11618103": 106.9,
}
rng = np.random.default_rng(1)


def real_curves():
    groups = [sorted(DATA.glob(pattern)) for pattern in IN_PARTS]
    groups += [[path] for pattern in WHOLE for path in sorted(DATA.glob(pattern))]
    for paths in groups:
        if isinstance(curve := read_series(*paths), LightCurveResource):
            yield paths[0].name, np.c_[curve.time.value, curve.flux.value][curve.usable]


def piece(curve, days):
    size = int(days / np.median(np.diff(curve[:, 0])))
    start = rng.integers(max(len(curve) - size, 1))
    return curve[start : start + size]


def joined(first, second):
    return np.r_[first, second + np.array([first[-1, 0] - second[0, 0] + 1, 0])]


def noise(flux, smoothing):
    values = gaussian_filter1d(rng.normal(size=flux.size), smoothing)
    return 5 * flux.std() * values / values.std()


SPOILERS = {
    "noisy": lambda flux: flux + noise(flux, 0.1),
    "drifting": lambda flux: flux + noise(flux, 10),
    "filtered": lambda flux: flux - gaussian_filter1d(flux - flux.mean(), 5),
    "with a variable neighbour": lambda flux: (
        flux + 5 * flux.std() * np.sin(0.3 * np.arange(flux.size))
    ),
}


def spoiled(curve, spoil, share):
    start = int((1 - share) * len(curve))
    return np.c_[curve[:, 0], np.r_[curve[:start, 1], spoil(curve[start:, 1])]]


def is_refused(curve):
    try:
        read_series(Table(curve, names=["time", "flux"]))
    except SourceError as error:
        return error.cause == "several_stars"
    return False


def tables():
    curves = dict(real_curves())
    singles = [*curves.values()] + [
        piece(curve, days)
        for curve in curves.values()
        for days in (54, 90, 180, 365, 730) * 2
        if np.ptp(curve[:, 0]) > 1.2 * days
    ]
    singles = [curve for curve in singles if np.ptp(curve[:, 0]) > 30]
    print(f"One star, over 30 d: {sum(map(is_refused, singles))} of {len(singles)}")
    giants = [
        (numax, next(curve for name, curve in curves.items() if number in name))
        for number, numax in NUMAX.items()
    ]
    for name, spoil in SPOILERS.items():
        refused = [
            is_refused(spoiled(piece(curve, days), spoil, share))
            for _, curve in giants
            for days, share in ((54, 1 / 2), (189, 1 / 7), (189, 3 / 7), (730, 1 / 2))
        ]
        print(f"One star, in part {name}: {sum(refused)} of {len(refused)}")
    rows = [["Days of each star", "νmax differs by over 1.5 times", "νmax is closer"]]
    for days in 27, 90, 365:
        found = {True: [], False: []}
        for (numax, one), (other_numax, other) in combinations(giants, 2):
            differ = max(numax, other_numax) > 1.5 * min(numax, other_numax)
            found[differ].append(
                is_refused(joined(piece(one, days), piece(other, days)))
            )
        rows.append([days, *(f"{sum(one)} of {len(one)}" for one in found.values())])
    return {"joined-stars": rows}
