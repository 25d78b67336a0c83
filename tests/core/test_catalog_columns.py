import os
import pickle
import subprocess
import sys

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from astropy.time import Time
from hypothesis import given
from hypothesis import strategies as st

from astrosift import AstrosiftError, Catalog, Column, Recipe, Source, registry
from astrosift._base.files import atomic_path, files_in
from astrosift._input.delimited import decode
from astrosift._input.labels import true_classes
from astrosift._input.names import object_key
from astrosift._input.sources import collect_sources
from astrosift._input.tables import WRITTEN, write_table

GAIA_ID = 4294123077230164737


def read(tmp_path, text, **options):
    (tmp_path / "list.csv").write_text(text)
    return Catalog(tmp_path / "list.csv", **options)


@pytest.mark.parametrize("suffix", WRITTEN)
def test_a_text_files_columns_come_through_unchanged(tmp_path, suffix):
    catalog = read(
        tmp_path,
        "KIC,source_id,plate,note,n,Teff,long\n,,,,,K,\n"
        f"12,{GAIA_ID},0071,none,999999,4800.5,{10**25}\n13,,0072,NA,--,,1",
    )
    write_table(Table(catalog.own_columns()), tmp_path / f"out{suffix}")
    back = Catalog(tmp_path / f"out{suffix}").own_columns()
    assert {name: column.tolist() for name, column in back.items()} == {
        "KIC": [12, 13],
        "source_id": [GAIA_ID, None],
        "plate": ["0071", "0072"],
        "note": ["none", "NA"],
        "n": [999999, None],
        "Teff": [4800.5, None],
        "long": [str(10**25), "1"],
    }
    assert suffix == ".csv" or back["Teff"].unit == u.K


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        *(
            (heading, ["1.10", "+12", "12E3"], ["1.10", "+12", "12E3"])
            for heading in [
                "obs_id",
                "ObjID",
                "Plate No.",
                "version",
                "id_old",
                "label",
            ]
        ),
        ("zone", ["+12", "-3", "+4"], ["+12", "-3", "+4"]),
        ("label", ["+1", "-1", "+1"], ["+1", "-1", "+1"]),
        ("knot", ["1.1", "1.9", "1.10"], ["1.1", "1.9", "1.10"]),
        ("gaia", [str(10**17 + 1), "1.0", "2"], [str(10**17 + 1), "1.0", "2"]),
        ("obs_id", ["12", "", "7"], [12, None, 7]),
        ("mass", ["1.10", "+12", "1.5D+02"], [1.1, 12, 150]),
        ("plate_scale", ["1.10", "1.1", "1.10"], [1.1, 1.1, 1.1]),
        ("rv", ["+12", "-3", ""], [12, -3, None]),
    ],
)
def test_identifiers_keep_their_spelling_and_numbers_their_value(
    tmp_path, heading, cells, expected
):
    rows = map("{},{}".format, "abc", cells)
    catalog = read(tmp_path, "\n".join([f"name,{heading}", *rows]))
    assert catalog.own_columns()[heading].tolist() == expected


@pytest.mark.parametrize("suffix", WRITTEN)
def test_any_column_can_be_written(tmp_path, suffix):
    table = Table({"name": ["bell\a", "é"], "spectrum": [[1.0, 2.0], [3.0, 4.0]]})
    table["coord"] = SkyCoord([1, 2], [3, 4], unit="deg")
    table["when"] = Time(["2020-01-01", "2021-01-01"])
    table["seen"] = MaskedColumn([True, False], mask=[False, True])
    table["small"] = MaskedColumn([1, 2], mask=[True, False], dtype=np.int8)
    table["any"] = np.array(["text", None], object)
    table["share"] = [5, 6] * u.percent
    own = Catalog(table).own_columns()
    write_table(Table({"name": table["name"], **own}), tmp_path / f"out{suffix}")
    again = Catalog(tmp_path / f"out{suffix}")
    back = again.table
    assert (again[1].name, again[1].coord.dec.deg) == ("é", 4)
    assert again[0].name.startswith("bell") and "4." in str(back["spectrum"][1])
    assert back["small"].tolist() == [None, 2] and back["any"][0] == "text"
    when = back["when"][1]
    assert (
        Time(*when, format="jd") if np.ndim(when) else Time(when)
    ).ymdhms.year == 2021
    assert again[1].value("seen") is None
    assert suffix == ".csv" or str(back["share"].unit) in ("%", "0.01")


def test_positions_and_sizes_that_were_converted_are_kept(tmp_path):
    assert not read(tmp_path, "name,ra,dec,size\na,1,2,3").own_columns()
    own = read(tmp_path, "name,ra,dec,size\na,00:13:01,+72:31:19,-9999").own_columns()
    assert [one[0] for one in own.values()] == ["00:13:01", "+72:31:19", -9999]


def test_results_give_back_only_what_was_given(tmp_path):
    catalog = read(
        tmp_path,
        "name,status,label,p_a,p_b,reason,cause,notes,numax,dnu,diameter,radius,"
        "numax_given,survey,ra,dec,label_given,RAJ2000,DEJ2000,teff\n"
        "x,ok,a,0.9,0.1,,,,50,5,12,9,46.1,file,1,2,b,00 04 00,+02 00 00,4800",
    )
    (source,) = catalog
    assert (source.label, source.size, source.coord.dec.deg) == ("b", None, 2)
    values = map(source.value, ["numax", "dnu", "diameter", "radius", "teff"])
    assert list(values) == [46.1, None, None, None, 4800]
    own = catalog.own_columns()
    assert (own["numax"][0], own["earlier_numax"][0]) == (46.1, 50)


def test_a_bad_row_stays_bad_in_the_results(tmp_path):
    text = "name,status,label,reason,cause,notes,dnu,dnu_given,survey,path\n"
    catalog = read(tmp_path, text + "x,failed,,ra is a time,bad_row,,,,,a.fits")
    assert (catalog[0].reason, catalog[0].files) == (
        "ra is a time",
        (tmp_path / "a.fits",),
    )
    assert "dnu" not in catalog.own_columns()


def test_declared_columns(tmp_path, monkeypatch):
    column = Column(spellings=("Gmag", "G"), match_case=True, missing=(99,))
    monkeypatch.setitem(registry().columns, "gaia_g", column)
    text = "name,gmag,G,Gmag,mine\na,1,2,3,4\nb,1,2,,4\nc,1,2,99,"
    sources = list(read(tmp_path, text))
    assert [one.value("gaia_g") for one in sources] == [3, None, None]
    assert sources[1].has_column("gaia_g")
    for source in sources[1], Source("b", meta={"Gmag": 99}):
        np.testing.assert_equal(source.numbers(["gaia_g", "teff"]), {"gaia_g": np.nan})
    mapped = collect_sources(catalog=tmp_path / "list.csv", columns={"gaia_g": "mine"})
    assert [one.value("gaia_g") for one in mapped] == [4, 4, None]
    assert not read(tmp_path, "name,gmag\na,1")[0].has_column("gaia_g")
    with pytest.raises(AstrosiftError, match="Did you mean 'gaia_g'"):
        collect_sources(catalog=tmp_path / "list.csv", columns={"gaia_gg": "mine"})


def test_a_column_that_ends_like_a_cross_matchs_is_found_by_its_own_name(tmp_path):
    (source,) = read(tmp_path, "name,vel_x,pos1,pos_1\na,1,2,3")
    assert source.has_column("vel_x") and source.value("pos_1") == 3


def test_an_unknown_unit_of_a_column_that_declares_none(monkeypatch):
    monkeypatch.setitem(registry().columns, "depth", Column(missing=(0,)))
    assert Source("a", meta={"depth (smoots)": 2}).value("depth").value == 2


def test_values_as_papers_print_them(tmp_path):
    text = "KIC,numax,Vmax\n1,46.1±0.7,9\n2,4.78(5),9\n3,...,9\n4,?,9"
    values = [one.value("numax") for one in read(tmp_path, text)]
    assert values == [46.1, 4.78, None, None]


def test_a_rows_values_act_as_a_dictionary(tmp_path):
    (source,) = read(tmp_path, "name,Teff (K)\na,4800")
    source.meta.setdefault("split", "train")
    copy = pickle.loads(pickle.dumps(source))
    assert (copy.value("Teff"), copy.meta["split"]) == (4800 * u.K, "train")
    assert (copy.meta | {"Teff (K)": 5})["Teff (K)"] == 5


def test_a_value_outranks_the_sources_own():
    star = Source("a", meta={"nu_max": 1})
    (source,) = collect_sources(star, given={"NUMAX": 2, "size": 3 * u.arcmin})
    assert (source.value("numax"), source.size) == (2, 180 * u.arcsec)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (
            "NGC 6720\n# a note\nHelix\nPN G063.1+13.9\n",
            ["NGC 6720", "Helix", "PN G063.1+13.9"],
        ),
        ("Object Name\nNGC 40\nM 57", ["NGC 40", "M 57"]),
        ("name,V,B\n#1 priority,,\n#12,,\n#2 b,9,\n#2 priority,,\n", ["#12", "#2 b"]),
        ("KIC_1,KIC_2\n12,12", ["KIC 12"]),
        ("#|identifier|typ\n-|---|---\n1|M 57|PN", ["M 57"]),
    ],
)
def test_lists_of_names(tmp_path, text, names):
    assert [source.name for source in read(tmp_path, text)] == names


def test_two_tables_are_refused(tmp_path):
    text = "#Table\tone:\nKIC\tnumax\n1\t30\n\n#Table\ttwo:\nKIC\tTeff\n1\t4800"
    with pytest.raises(AstrosiftError, match=r"2 tables \(one, two\)"):
        read(tmp_path, text)


def test_several_tables_in_fits_or_a_workbook_are_refused(tmp_path):
    stars, log = Table({"name": ["a"], "size": [3]}), Table({"step": ["match"]})
    for tables in {"LOG": log, "PN": stars}, {"PN": stars, "MIMICS": stars}:
        hdus = [fits.BinTableHDU(table, name=name) for name, table in tables.items()]
        fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(
            tmp_path / "t.fits", overwrite=True
        )
        with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
            for name, table in tables.items():
                table.to_pandas().to_excel(book, sheet_name=name, index=False)
        for path in tmp_path / "t.fits", tmp_path / "t.xlsx":
            if "LOG" in tables:
                assert Catalog(path)[0].name == "a"
                continue
            with pytest.raises(AstrosiftError, match=r"2 tables \(PN, MIMICS\)"):
                Catalog(path)


def test_a_vizier_export_marks_its_columns_in_comments(tmp_path):
    (source,) = read(
        tmp_path,
        "#Column\tPK\t(A9)\t[0-9. +-] Designation\t[ucd=meta.id;meta.main]\n"
        "#Column\tAo\t(F8.4)\tRight ascension (B1950)\t[ucd=pos.eq.ra;meta.main]\n"
        "#Column\tDo\t(F8.4)\tDeclination (B1950)\t[ucd=pos.eq.dec;meta.main]\n"
        "PK\tAo\tDo\n \tdeg\tdeg\n---\t---\t---\n063+13.1\t282.9314\t32.9566\n",
    )
    assert source.name == "063+13.1"
    assert source.coord.separation(SkyCoord(283.3962, 33.02, unit="deg")).arcsec < 1


@pytest.mark.parametrize(
    "units",
    [
        r"$\mathrm{{}^{\circ}}$ & $\mathrm{{}^{\circ}}$ & $\mathrm{{}^{\prime}}$",
        r"(J2000) & (J2000) & (\arcmin)",
        "[deg] & [deg] & [arcmin]",
    ],
)
def test_a_latex_table_with_a_row_of_units(tmp_path, units):
    (tmp_path / "t.tex").write_text(
        "\\begin{tabular}{lcccc}\n\\hline\nName & RA & Dec & Size & plate \\\\\n"
        f" & {units} & \\\\\n\\hline\n"
        "M 57 & 283.4 & $-$33.5 & 1.5 & 007 \\\\\nb & 1 & 2 & \\nodata & 8 \\\\\n"
        "\\end{tabular}\n"
    )
    first, second = Catalog(tmp_path / "t.tex")
    assert (first.name, first.coord.dec.deg, first.size.value) == ("M 57", -33.5, 90)
    assert (first.value("plate"), second.size) == ("007", None)


@pytest.mark.parametrize("kind", ["latex", "aastex", "html"])
def test_tables_that_astropy_writes_for_print(tmp_path, kind):
    table = Table(
        {"name": ["a", "b"], "plate": ["007", "8"], "size": [1, 2] * u.arcsec}
    )
    path = tmp_path / ("t.html" if kind == "html" else "t.tex")
    table.write(path, format=f"ascii.{kind}")
    found = [(one.value("plate"), one.size.value) for one in Catalog(path)]
    assert found == [("007", 1), ("8", 2)]
    path.write_text(path.read_text() * 2)
    with pytest.raises(AstrosiftError, match="2 tables"):
        Catalog(path)


def test_null_in_gaias_ecsv(tmp_path):
    Table({"name": ["a"], "parallax": [1.5]}).write(tmp_path / "t.ecsv")
    text = (tmp_path / "t.ecsv").read_text().replace("1.5", "null")
    assert read(tmp_path, text)[0].value("parallax") is None


def test_a_workbook_with_a_sheet_of_notes(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Read me": ["Made in May"]}).to_excel(book, sheet_name="notes")
        stars = pd.DataFrame({"name": ["007"], "ra": [1.5], "dec": [2]})
        stars.to_excel(book, sheet_name="stars", startrow=2, startcol=1, index=False)
    (source,) = Catalog(tmp_path / "t.xlsx")
    assert (source.name, source.coord.ra.deg) == ("007", 1.5)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_unicode_is_never_mistaken(text):
    for encoding in "utf-8", "utf-8-sig", "utf-16":
        assert decode(f"name\n{text}".encode(encoding)) == f"name\n{text}"


def test_one_windows_dash_in_a_long_file():
    text = "NGC 40\n" * 30_000 + "Wolf\N{EN DASH}Rayet"
    assert decode(text.encode("cp1252")) == text


def test_numeric_labels_need_a_stated_meaning():
    recipe = Recipe.read("nebula").model_copy(update={"other_labels": "mimic"})
    sources = [Source("a", label="1"), Source("b", label="comet")]
    with pytest.raises(AstrosiftError, match=r"--set 'labels\.PN="):
        true_classes(recipe, sources)
    stated = recipe.model_copy(update={"labels": {"PN": ["1"]}})
    assert true_classes(stated, sources) == ["PN", "mimic"]


def test_names_are_keyed_as_released_models_store_them():
    names = "KIC 1995859", "kplr001995859_llc.fits", "TIC 12", "NGC0040", "Abell 39"
    keys = ["1995859", "1995859", "tic 12", "ngc 40", "abell 39"]
    assert list(map(object_key, names)) == keys


def test_links_in_a_folder(tmp_path):
    (folder := tmp_path / "in").mkdir()
    (other := tmp_path / "other").mkdir()
    (other / "a.txt").touch()
    for name, target in {
        "linked": other,
        "up": tmp_path,
        "lost": folder / "no",
    }.items():
        (folder / name).symlink_to(target)
    assert files_in(folder) == [folder / "linked/a.txt", folder / "lost"]


def test_replacing_keeps_a_link_and_the_permissions(tmp_path):
    (target := tmp_path / "private").touch(0o600)
    (link := tmp_path / "out.csv").symlink_to(target)
    with atomic_path(link) as temporary:
        temporary.write_text("new")
    assert link.is_symlink() and target.read_text() == "new"
    assert target.stat().st_mode & 0o777 == 0o600
    assert len(list(tmp_path.iterdir())) == 2


def test_a_status_of_ones_own_does_not_make_a_table_of_results(tmp_path):
    catalog = read(tmp_path, "name,status,label,p_orb\na,confirmed,PN,2.5")
    assert catalog[0].label == "PN"
    assert list(catalog.own_columns()) == ["status", "label", "p_orb"]


def test_inputs_that_cannot_be_used(tmp_path):
    with pytest.raises(AstrosiftError, match="holds no data files"):
        collect_sources(str(tmp_path))
    with pytest.raises(AstrosiftError, match="An input is empty"):
        collect_sources("")
    with pytest.raises(AstrosiftError, match="values cannot be used"):
        collect_sources("star", given={"ra": 10, "dec": 95})


def test_a_heading_without_a_catalogue_is_an_error():
    with pytest.raises(AstrosiftError, match="no --catalog"):
        collect_sources("star", columns={"size": "width"})


def test_no_length_of_row_overruns_the_votable_writer(tmp_path):
    code = (
        "import pathlib, astropy.table; from astrosift._input.tables import write_table;"
        "table = astropy.table.Table({'a': ['x' * n for n in range(150, 600)]});"
        "write_table(table, pathlib.Path('rows.vot'))"
    )
    guarded = os.environ | {"PYTHONMALLOC": "debug"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=guarded, check=True)
    assert len(Table.read(tmp_path / "rows.vot")) == 450


def test_the_meaning_of_a_number_may_be_stated_without_quotes():
    recipe = Recipe.read("hon2017").with_settings(
        {"labels.RGB": [1], "unlabelled": [0]}
    )
    sources = [Source("a", label="1"), Source("b", label="0")]
    assert true_classes(recipe, sources) == ["RGB", None]
    with pytest.raises(AstrosiftError, match="'1' two meanings"):
        true_classes(recipe.with_settings({"labels.HeB": [1]}), sources)
