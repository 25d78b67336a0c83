import os
import subprocess
import sys
from pathlib import Path

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from astrosift.datasets import SimulatedGiant

SCRIPT = Path(__file__).parents[2] / "scripts" / "make_giant_catalog.py"
STEP = 0.00787


class TestSimulatedGiant:
    def test_the_spectrum_is_that_of_the_light_curve(self):
        star = SimulatedGiant("RGB", numax=0.08 * u.mHz)
        curve, spectrum = (
            observe(duration=0.5 * u.yr, seed=3)
            for observe in (star.light_curve, star.spectrum)
        )
        variance = (spectrum.power.sum() * spectrum.frequency[0]).to_value(u.one)
        assert variance == pytest.approx(curve.flux.value.var(), rel=1e-3)

    @pytest.mark.parametrize(
        ("state", "numax"), [("RGB", 20), ("RGB", 150), ("HeB", 35)]
    )
    def test_it_is_measured_as_it_was_made(self, measure, state, numax):
        star = SimulatedGiant(state, numax=numax)
        found = measure(star.spectrum(seed=0)).meta
        assert found["numax"].value == pytest.approx(numax, rel=0.04)
        assert found["dnu"].value == pytest.approx(star.dnu.value, rel=0.01)
        assert found["epsilon_central"].value == pytest.approx(star.epsilon, abs=0.08)

    def test_an_unknown_state_is_refused(self):
        with pytest.raises(ValueError, match="'RGB' or 'HeB'"):
            SimulatedGiant("AGB")


class TestCatalogScript:
    @pytest.fixture
    def run(self, tmp_path):
        """Run the script on a stand-in for the real data: one excerpt with one peak."""
        frequency = 25 + STEP * np.arange(3000)
        background = 5000 / (1 + (frequency / 33) ** 4) + 20
        power = background * (1 + 30 * (np.abs(frequency - 36) < 0.2))
        folder = tmp_path / "red-giants"
        (folder / "spectra").mkdir(parents=True)
        excerpt = {"kic": 7, "first_frequency": 25.0, "frequency_step": STEP}
        pd.DataFrame([excerpt | {"power": power, "background": background}]).to_parquet(
            folder / "spectra/part-0.parquet"
        )
        (folder / "stars.csv").write_text(
            "kic,numax,dnu,numax_syd,dnu_syd,consensus,state,split\n"
            "7,36,4,35.5,,RC,HeB,test\n"
        )
        (folder / "apokasc2.csv").write_text("kic,teff,feh,mass\n7,4800,-0.1,1.2\n")

        def run(*options):
            output = tmp_path / "out"
            environment = os.environ | {"ASTROSIFT_TEST_DATA": str(tmp_path)}
            subprocess.run(
                [sys.executable, SCRIPT, output, *options], check=True, env=environment
            )
            (row,) = pd.read_csv(output / "catalog.csv").to_dict("records")
            return row, Table.read(output / row["path"])

        return run

    def test_each_end_gains_noise_at_the_level_of_the_background(self, run):
        row, spectrum = run()
        assert (row["name"], row["numax"], row["dnu"]) == ("KIC 7", 35.5, 4)
        frequency = spectrum["frequency"].value
        ratio = spectrum["power"] / (5000 / (1 + (frequency / 33) ** 4) + 20)
        for added in frequency < 24.999, frequency > 25 + STEP * 2999.5:
            assert 4 <= np.ptp(frequency[added]) <= 8
            assert ratio[added].mean() == pytest.approx(1, abs=0.15)
            assert ratio[added].std() == pytest.approx(1, abs=0.2)

    def test_a_light_curve_has_the_peak_and_no_given_values(self, run):
        row, curve = run("--days", "82")
        assert not {"numax", "dnu"} & row.keys()
        assert np.ptp(curve["time"]) == pytest.approx(82, abs=0.05)
        cadence = np.diff(curve["time"].quantity).mean()
        frequency = np.fft.rfftfreq(len(curve), cadence).to_value(u.uHz)
        power = np.abs(np.fft.rfft(curve["flux"])) ** 2 * (frequency > 25)
        assert frequency[power.argmax()] == pytest.approx(36, abs=0.3)


def test_a_tess_like_sector_has_gaps_and_more_noise(real_data, tmp_path):
    def curve(name, *options):
        command = [SCRIPT, tmp_path / name, "--limit", "1", "--days", "27", *options]
        environment = os.environ | {"ASTROSIFT_TEST_DATA": str(real_data)}
        subprocess.run([sys.executable, *command], check=True, env=environment)
        return Table.read(next((tmp_path / name / "data").iterdir()))

    kepler, tess = curve("kepler"), curve("tess", "--tess")
    assert np.diff(kepler["time"]).max() < 0.03 < 0.5 < np.diff(tess["time"]).max()
    assert np.diff(tess["flux"]).std() > np.diff(kepler["flux"]).std()
