import re
import shutil
import subprocess
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from astropy.table import MaskedColumn, Table
from astropy.time import Time

import astrosift
from astrosift import AstrosiftError, Source
from astrosift._input.tables import write_table
from astrosift.datasets import SimulatedGiant, make_nebula_image

STORED = Path(__file__).parent / "stored"
AWKWARD = [r"\input{x} & 50% $_#~^", "[α Tau] é 星", "*two\nlines--"]


@pytest.fixture(scope="module")
def giants():
    stars = [
        Source(
            state,
            data=SimulatedGiant(state, numax=numax).spectrum(seed=1),
            meta={"teff": 4750, "feh": 0},
        )
        for state, numax in (("RGB", 120), ("HeB", 35))
    ]
    return astrosift.measure("red-giant", [*stars, "gone.txt"], workers=1, offline=True)


@pytest.fixture
def typed():
    table = Table({"name": AWKWARD, "status": ["ok"] * 3, "label": ["A"] * 3})
    table["status"].description = "Outcome"
    table["mass"] = MaskedColumn([1.23456, 1234.56, 0], mask=[0, 0, 1], unit=u.solMass)
    table["mass_err"] = MaskedColumn([0.0567, 234, 0], mask=[0, 0, 1], unit=u.solMass)
    table["flux"], table["flux_err"] = [1.2341e-13] * 3, [2.3e-15] * 3
    table["my id"] = [2051098710667044608, 2, 3]
    table["mass"].description = "Mass from νmax & Δν"
    return table


@pytest.mark.parametrize("suffix", [".ecsv", ".csv", ".fits", ".vot", ".parquet"])
def test_a_machine_readable_table_is_read_back(giants, suffix, tmp_path):
    write_table(giants.copy(), results := tmp_path / f"results{suffix}")
    credit = astrosift.export(results, tmp_path / "table.mrt")
    table = Table.read(tmp_path / "table.mrt", format="ascii.mrt")
    assert table["name"].tolist() == table["label"].tolist() == ["RGB", "HeB"]
    for name in "numax", "dnu", "period_spacing", "mass", "radius", "age":
        assert table[name].unit == giants[name].unit
        error = giants[f"{name}_err"][:2]
        assert np.all(abs(table[name] - giants[name][:2]) < error / 10)
    assert "maximum" in table["numax"].description and "age_err_upper" in table.colnames
    assert table["p_HeB"].tolist() == giants["p_HeB"][:2].round(3).tolist()
    assert all(name in credit for name in ("Kallinger", "Choi", "Vrard", "Hon"))
    assert "Gaia" not in credit and "MAST" not in credit
    assert (tmp_path / "table.mrt.references.txt").read_text("utf-8") == credit + "\n"


def test_the_probability_is_found_among_rearranged_columns(giants, tmp_path):
    chosen = giants["name", "status", "reason", "label", "p_RGB", "p_HeB"]
    astrosift.export(chosen, tmp_path / "a.tex")
    assert "Class & P(HeB)" in (tmp_path / "a.tex").read_text()


def test_only_what_a_run_used_is_cited(tmp_path):
    spectrum = SimulatedGiant("RGB", numax=120).spectrum(seed=1)
    credit = astrosift.export(
        astrosift.classify("red-giant", spectrum), tmp_path / "a.tex"
    )
    assert "Elsworth" in credit and "Choi" not in credit and "Vrard" not in credit


def test_values_are_rounded_to_their_errors(typed, tmp_path):
    columns = ["name", "mass", "mass_err", "flux", "my id"]
    for name in "a.tex", "a.mrt":
        astrosift.export(typed, tmp_path / name, columns=columns)
    latex = (tmp_path / "a.tex").read_text()
    assert r"$1.235 \pm 0.057$" in latex and r"$1230 \pm 230$" in latex
    assert r"$(1.234 \pm 0.023) \times 10^{-13}$" in latex
    assert r"\input" not in latex
    table = Table.read(tmp_path / "a.mrt", format="ascii.mrt")
    assert table["mass"].tolist() == [1.235, 1230, None]
    assert table["flux_err"][0] == pytest.approx(2.3e-15, abs=0)
    assert table["my_id"][0] == 2051098710667044608
    assert table["name"][1].startswith("[alpha Tau] e ")
    assert table["mass"].description.endswith("Mass from numax & Deltanu")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("document", ["table", "paper"])
def test_latex_compiles_alone_and_in_a_paper(typed, document, tmp_path):
    many = typed[np.arange(90) % 3]
    astrosift.export(many, tmp_path / "table.tex", columns=typed.colnames)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\begin{document}\input{table}The end.\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", document]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert re.search(r"Output written .*\([34] pages", run.stdout), run.stdout


@pytest.mark.parametrize(
    "path",
    sorted(STORED.glob("*/results.[efpv]*")),
    ids=lambda path: "/".join(path.parts[-2:]),
)
def test_stored_results_are_exported(path, tmp_path):
    astrosift.export(path, tmp_path / "a.mrt", all_rows=True)
    names = Table.read(tmp_path / "a.mrt", format="ascii.mrt")["name"]
    assert len(names) == len(Table.read(path))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.csv", {}, "must end in .tex or .mrt"),
        ("a.tex", {"columns": ["weight"]}, "no column 'weight'"),
        ("taken.tex", {}, "--overwrite"),
    ],
)
def test_what_cannot_be_written_is_refused(typed, name, options, message, tmp_path):
    (tmp_path / "taken.tex").write_text("mine")
    with pytest.raises(AstrosiftError, match=message):
        astrosift.export(typed, tmp_path / name, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_command(command, giants):
    giants.write("results.ecsv")
    status, text = command(
        "export", "results.ecsv", "-o", "a.tex", "--columns", "name,logg"
    )
    assert status == 0 and "Pinsonneault" in text
    assert "logg" in Path("a.tex").read_text()


def test_the_terminal_shows_a_few_columns(command):
    SimulatedGiant("RGB", numax=120).spectrum(seed=1).to_hdulist().writeto("star.fits")
    _, text = command("measure", "red-giant", "star.fits", "--value", "teff=4750")
    assert text.split()[:7] == [
        "name",
        "status",
        "label",
        "p_HeB",
        "numax",
        "dnu",
        "period_spacing",
    ]
    assert "numax_err" not in text and "more columns" in text


def test_plugins_are_described(command):
    _, text = command("plugins")
    entries = [
        line.split(maxsplit=3) for line in text.splitlines() if "astrosift 0" in line
    ]
    assert len(entries) > 60 and [one for one in entries if len(one) < 4] == []


@pytest.mark.parametrize("suffix", [".ecsv", ".csv"])
def test_a_users_own_mass_is_not_exported_as_ours(suffix, tmp_path):
    spectrum = SimulatedGiant("RGB", numax=120).spectrum(seed=1)
    star = Source("a", data=spectrum, meta={"mass": 1.9})
    astrosift.classify("red-giant", star, output=(results := tmp_path / f"a{suffix}"))
    astrosift.export(results, tmp_path / "a.mrt")
    names = Table.read(tmp_path / "a.mrt", format="ascii.mrt").colnames
    assert "numax" in names and "mass" not in names


def test_an_empty_column_moves_no_other(typed, tmp_path):
    typed["label"] = ""
    astrosift.export(typed, tmp_path / "a.mrt", columns=["label", "my id"])
    assert Table.read(tmp_path / "a.mrt", format="ascii.mrt")["my_id"][2] == 3


def test_a_nebulas_table_has_every_flux_and_its_unit(backbone, tmp_path):
    image = make_nebula_image(bands=["Ha", "r"], seed=1)
    astrosift.export(astrosift.measure("nebula", image, workers=1), tmp_path / "a.mrt")
    table = Table.read(tmp_path / "a.mrt", format="ascii.mrt")
    assert {"diameter", "flux_Ha", "flux_r", "flux_r_unit"} <= set(table.colnames)
    assert table["flux_r_err"].description.endswith("error of flux_r")


@pytest.mark.parametrize(
    "columns", ["x,field,status", "status"], ids=["find", "classify"]
)
def test_a_csv_file_keeps_its_known_match(columns, tmp_path):
    (results := tmp_path / "a.csv").write_text(
        f"name,{columns},label,p_mimic,p_PN,reason,survey_dss2,position_err,size,"
        "known,known_name,known_type,known_in,known_separation,diameter\n"
        f"a,{columns.replace('status', 'ok')},PN,0.1,0.9,,DSS2,1,9,known,M 57,,HASH,2.5,80"
    )
    astrosift.export(results, tmp_path / "a.mrt")
    table = Table.read(tmp_path / "a.mrt", format="ascii.mrt")
    assert table["known"][0] == "known" and "diameter" not in table.colnames
    assert table["known_name"].description == "Name of the catalogued object"


@pytest.mark.parametrize("is_recorded", [True, False])
def test_columns_are_told_apart_in_a_table_that_was_cut_down(
    giants, is_recorded, tmp_path
):
    table = giants["name", "status", "label", "mass", "mass_err"]
    table["diameter"], table.meta = 1.23456, table.meta if is_recorded else {}
    astrosift.export(table, tmp_path / "a.mrt")
    assert Table.read(tmp_path / "a.mrt", format="ascii.mrt").colnames[-1] == "mass_err"


def test_rearranged_results_of_an_earlier_release_keep_our_columns(giants, tmp_path):
    table = giants[[name for name in giants.colnames if name != "mass"] + ["mass"]]
    del table.meta["our_columns"]
    astrosift.export(table, tmp_path / "a.mrt")
    assert "mass" in Table.read(tmp_path / "a.mrt", format="ascii.mrt").colnames


def test_an_evaluation_is_exported_with_its_probability(model, tmp_path):
    catalog = [Source("new", data=2.0, label="sought")]
    results = astrosift.evaluate(model, catalog=catalog, workers=1).results
    astrosift.export(results, tmp_path / "a.mrt")
    assert "p_sought" in Table.read(tmp_path / "a.mrt", format="ascii.mrt").colnames


@pytest.mark.parametrize("suffix", [".tex", ".mrt"])
def test_any_kind_of_own_column_is_exported(typed, suffix, tmp_path):
    typed["seen"], typed["pair"] = Time(["2024-05-01"] * 3), [[1.5, 2.5]] * 3
    typed["count"], typed["count_err"] = 12, 3.25
    typed["Gmag"] = np.float32(18.1)
    columns = ["seen", "pair", "count", "count_err", "Gmag"]
    astrosift.export(typed, path := tmp_path / f"a{suffix}", columns=columns)
    assert all(x in path.read_text() for x in ("2024-05-01", "[1.5, 2.5]", "3.25"))
    assert re.search(r"18\.1\D", path.read_text())
