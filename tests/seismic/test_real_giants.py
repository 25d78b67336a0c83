import numpy as np
import pandas as pd
import pytest

from astrosift import OutOfRangeError, Source
from astrosift.plugins.surveys.timeseries import SeriesFile

DWARF = (
    "kepler/kepseismic/"
    "hlsp_kepseismic_kepler_phot_kplr008006161-20d_kepler_v1_cor-filt-inp.fits"
)


@pytest.fixture(scope="module")
def read(real_data):
    return lambda name: SeriesFile().fetch(
        Source(name, files=[real_data / "archives" / name])
    )


@pytest.fixture(scope="module")
def stars(real_data, read, measure):
    stars = pd.read_csv(real_data / "archives/kepler/stars.csv", index_col="file")
    stars = stars.dropna(subset="numax_uHz")
    found = [measure(read(f"kepler/{name}")).meta for name in stars.index]
    for name in "numax", "dnu", "duration":
        stars[name] = [meta[name].value for meta in found]
    return stars


@pytest.mark.parametrize(("name", "tolerance"), [("numax", 0.04), ("dnu", 0.015)])
def test_published_values_are_found_blind(stars, name, tolerance):
    published = stars[f"{name}_uHz"]
    allowed = np.maximum(tolerance * published, 2 * stars[f"{name}_err"])
    assert np.mean(abs(stars[name] - published) <= allowed) >= 0.95


@pytest.mark.parametrize(
    "name",
    ["psd/005289571_taco_pds.csv.gz", "bgcorr/2010137.txt.gz", "bgcorr/1726291.txt.gz"],
)
def test_stars_that_mislead_other_estimators(stars, name):
    assert stars.loc[name, "numax"] == pytest.approx(
        stars.loc[name, "numax_uHz"], rel=0.08
    )


def test_pipelines_agree_on_a_star(stars):
    spread = stars.groupby("kic")[["numax", "dnu"]].agg(lambda x: np.ptp(x) / x.mean())
    assert spread["numax"].max() < 0.01
    assert spread["dnu"].max() < 0.003


def test_an_oversampled_spectrum_has_the_length_of_its_light_curve(stars):
    assert stars.loc["syd/11618103_PS.txt.gz", "duration"] == pytest.approx(
        599, rel=0.05
    )


@pytest.mark.parametrize(
    "name", [DWARF, "kepler/kepseismic/kplr001995859_188_COR_filt_inp.fits"]
)
def test_kepseismic_times_are_barycentric_julian_dates(read, name):
    assert read(name).time[0].value == pytest.approx(2454953.540, abs=0.001)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        (DWARF, "no oscillations|weaker than a giant's"),
        (
            "mast/hlsp_tess-data-alerts_tess_phot_00025155310-s01_tess_v1_lc.fits",
            r"every 3.2[89] d",
        ),
        ("mast/kplr010666592-2009131110544_slc.fits", "at least 15 d"),
    ],
)
def test_dwarfs_are_refused(read, measure, name, reason):
    with pytest.raises(OutOfRangeError, match=reason):
        measure(read(name))
