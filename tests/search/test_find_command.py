import tracemalloc

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from PIL import Image
from search.fields import disc, star_field

import astrosift
from astrosift import AstrosiftError, Found, ImageResource, Recipe, Source
from astrosift._cli.main import main
from astrosift.plugins.searches import NebulaSearch
from astrosift.plugins.steps.images import MeasureNebula

SHAPE = 300, 300
WCS = ImageResource.sky_grid(SkyCoord(300, -20, unit="deg"), 1 * u.arcsec, SHAPE)


def recipe(measurement):
    view = {"surveys": ["image-file"], "measurements": [measurement]}
    plugins = {"search": "nebulae", "crossmatch": "known-nebulae"}
    return Recipe.from_dict({"name": "search", "views": {"own": view}, **plugins})


RECIPE = recipe("measure-nebula")
UNMEASURED = recipe({"use": "crop", "pixels": 8})  # far quicker


def sky(*heights):
    nebulae = zip(heights, [(150, 70), (60, 220)], strict=False)
    return star_field(2, 300, 150) + sum(h * disc(SHAPE, *at, 30) for h, at in nebulae)


def write(path, pixels, columns=slice(None), **cards):
    header = WCS[:, columns].to_header() + fits.Header(cards)
    fits.writeto(path, np.float32(pixels[:, columns]), header)
    return path


def test_from_two_bands_to_a_catalogue_and_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noise = np.random.default_rng(0).normal(size=SHAPE)
    write("field_Ha.fits", sky(5, 20))
    write("field_r.fits", 3 * sky() + noise)
    place = WCS.pixel_to_world(150, 70)
    Table({"name": ["Old 1"], "ra": [place.ra.deg], "dec": [place.dec.deg]}).write(
        "old.csv"
    )
    command = "find nebula field_Ha.fits field_r.fits --known old.csv -o c.ecsv --report c.html"
    assert main([*command.split(), "--workers", "1", "--offline"]) == 0

    found = Table.read("c.ecsv")
    np.testing.assert_allclose(
        [found["x"], found["y"]], [[60, 150], [220, 70]], atol=1.5
    )
    assert found["name"][1].startswith("J200000.0-2001") or found["name"][1].startswith(
        "J195959.9-2001"
    )
    assert found["known"].tolist() == ["partly checked", "known"]
    np.testing.assert_allclose(found["diameter"], 32, rtol=0.15)
    assert (found["ha_excess"] > 0.8).all()
    assert "searched Ha to a mean pixel value" in found.meta["search"]
    assert all(column.description for column in found.itercols())
    page = (tmp_path / "c.html").read_text("utf-8")
    assert "data:image/" in page and "could not be drawn (" not in page

    again = astrosift.measure("nebula", catalog="c.ecsv", workers=1)
    np.testing.assert_allclose(again["diameter"], found["diameter"], rtol=0.01)
    assert again["name"].tolist() == found["name"].tolist()


def test_a_nebula_in_an_overlap_is_listed_once(tmp_path):
    west = write(tmp_path / "west.fits", sky(5, 20), slice(200))
    east = write(tmp_path / "east.fits", sky(5, 20), slice(100, 300))
    assert len(astrosift.find(UNMEASURED, east)) == 1
    assert len(astrosift.find(UNMEASURED, [west, east])) == 2


def test_files_of_one_sky_in_other_filters_are_one_field(tmp_path):
    filters = {"a": "Halpha", "b": "r", "c": "Halpha"}
    paths = [
        write(tmp_path / f"n{k}1.fits", sky(), FILTER=v) for k, v in filters.items()
    ]
    groups = NebulaSearch().group_files(paths)
    assert [field.files for field in groups] == [tuple(paths[:2]), (paths[2],)]


def test_a_picture_gives_its_own_pixels_and_says_how_to_get_positions(tmp_path):
    grey = 255 * (np.arcsinh((sky(8) - 95) / 10) / 4).clip(0, 1)
    Image.fromarray(np.uint8(grey)).save(path := tmp_path / "night.png")
    found = astrosift.find(UNMEASURED, path)
    np.testing.assert_allclose([found["x"], found["y"]], [[150], [70]], atol=1.5)
    assert found["known"].tolist() == ["not checked"]
    assert "astrometry.net" in found.meta["search"]

    WCS.to_fits().writeto(beside := tmp_path / "night.wcs")
    (row,) = astrosift.find(UNMEASURED, [path, beside])
    place = SkyCoord(row["ra"], row["dec"], unit="deg")
    assert place.separation(WCS.pixel_to_world(150, 70)) < 2 * u.arcsec


@pytest.mark.parametrize("suffix", [".ecsv", ".fits"])
def test_an_empty_field_gives_an_empty_table(tmp_path, suffix):
    output, report = tmp_path / f"c{suffix}", tmp_path / "c.html"
    astrosift.find(
        "nebula", write(tmp_path / "f.fits", sky()), output=output, report=report
    )
    found = Table.read(output)
    assert len(found) == 0
    assert {"name", "x", "y", "snr", "known"} <= set(found.colnames)
    assert "data:image/" in report.read_text("utf-8")


def test_a_run_carries_on_with_the_field_that_failed(tmp_path, monkeypatch):
    fields = [write(tmp_path / "good.fits", sky(5)), tmp_path / "late.fits"]
    first = astrosift.find(RECIPE, fields, output=tmp_path / "c.ecsv")
    assert first["status"].tolist() == ["ok", "failed"]
    assert "late.fits" in first["reason"][1]

    write(fields[1], sky(0, 20))
    searched, search = [], NebulaSearch.search
    monkeypatch.setattr(
        NebulaSearch,
        "search",
        lambda self, one: searched.append(one.name) or search(self, one),
    )
    second = astrosift.find(RECIPE, fields, output=tmp_path / "c.ecsv")
    assert second["field"].tolist() == ["late.fits", "good.fits"]
    assert searched == ["late.fits"]


def test_fields_are_searched_on_a_cluster(tmp_path):
    from distributed import Client, LocalCluster

    field = write(tmp_path / "f.fits", sky(5))
    options = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        found = astrosift.find(RECIPE, field, scheduler=client)
    assert found["x"].tolist() == pytest.approx([150], abs=1.5)
    assert found["diameter"].tolist() == pytest.approx([32], rel=0.15)


def test_a_model_without_a_search_says_so():
    with pytest.raises(AstrosiftError, match="no search"):
        astrosift.find("red-giant", "field.fits")


def test_the_demo_field_shows_its_three_nebulae_and_not_its_galaxy():
    search = NebulaSearch()
    found = search.search(search.simulate(np.random.default_rng(0))).candidates
    places = sorted((one.meta["x"], one.meta["y"]) for one in found)
    np.testing.assert_allclose(places, [(130, 370), (300, 120), (380, 330)], atol=12)


def test_two_fields_may_share_a_files_name(tmp_path):
    for folder, columns in ("a", slice(0, 260)), ("b", slice(40, 300)):
        (tmp_path / folder).mkdir()
        write(tmp_path / folder / "stack.fits", sky(20), columns)
    assert (
        len(astrosift.find(UNMEASURED, [tmp_path / "a", tmp_path / "b"], workers=1))
        == 1
    )


def test_names_that_make_one_file_name_keep_their_own_cutouts(tmp_path):
    fields = [Source("猫", data=sky(20)), Source("犬", data=2 * sky(20))]
    found = astrosift.find(RECIPE, fields, output=tmp_path / "c.ecsv")
    assert len(set(found["path"])) == 2
    assert max(found["flux_plane1"]) == pytest.approx(2 * min(found["flux_plane1"]))


def test_the_known_objects_are_never_overwritten(tmp_path):
    (known := tmp_path / "known.csv").write_text(text := "name,ra,dec\na,1,2\n")
    field = write(tmp_path / "a.fits", sky())
    with pytest.raises(AstrosiftError, match="one of the inputs"):
        astrosift.find(RECIPE, field, known=known, output=known, overwrite=True)
    with pytest.raises(AstrosiftError, match="one of the inputs"):
        astrosift.measure(RECIPE, field, known=known, tables={"a": known})
    assert known.read_text() == text


def test_cutouts_do_not_pile_up_in_memory(monkeypatch):
    megabyte = np.random.default_rng(0).normal(size=(500, 500))
    cutout, held = ImageResource({"r": megabyte}), []

    def search(self, field):
        held.append(tracemalloc.get_traced_memory()[0])
        return Found([Source(field.name, data=cutout, meta={"snr": 1})])

    def measure(self, image):
        held.append(tracemalloc.get_traced_memory()[0])
        return image

    monkeypatch.setattr(NebulaSearch, "search", search)
    monkeypatch.setattr(MeasureNebula, "apply", measure)
    fields = [Source(f"field {n}", data=cutout) for n in range(12)]
    astrosift.find(RECIPE, fields[:1], workers=1)  # imports take memory too
    tracemalloc.start()
    try:
        found = astrosift.find(RECIPE, fields, workers=1)
    finally:
        tracemalloc.stop()
    assert len(found) == 12 and "path" not in found.colnames
    assert len(held) == 26 and max(held) < 10e6
