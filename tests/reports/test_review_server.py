import csv
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import astropy.units as u
import pytest
import requests
import toy
from astropy.coordinates import SkyCoord
from astropy.table import Table
from astropy.time import Time
from hypothesis import example, given
from hypothesis import strategies as st

import astrosift
from astrosift import AstrosiftError
from astrosift._review.decisions import Decision, DecisionsFile, Entry
from astrosift._review.results_file import ResultsFile

OWN = {"status": "P", "source_id": 4089517157442187008, "Note": "007"}


@pytest.fixture
def web():
    with requests.Session() as session:
        session.trust_env = False
        yield session


@pytest.fixture
def decide(web):
    def put(url, row, label, note="", seen=("", ""), **options):
        change = {"label": label, "note": note, "seen": seen}
        return web.put(f"{url}decisions/{row}", json=change, **options)

    return put


def rows_in(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("suffix", [".ecsv", ".csv", ".fits", ".vot", ".parquet"])
def test_every_format_gives_pictures_and_the_same_sources(
    suffix, results_of, model, serve, web, decide, tmp_path
):
    coord = SkyCoord(12.3456789012 * u.deg, -4.5 * u.deg)
    fields = {
        "coord": coord,
        "size": 20 * u.arcsec,
        "meta": {"numax": 46.1, "group": "7"} | OWN,
    }
    results = results_of({"+30 3639": 2}, suffix, **fields)
    before, server = results.read_bytes(), serve(results, model)
    assert (model.checksum in web.get(server.url).text) == (suffix != ".csv")
    assert "attention" in web.get(f"{server.url}pictures/0").json()["panels"][0]
    assert decide(server.url, 0, "other", "=1+1").ok

    (source,) = astrosift.Catalog(tmp_path / "decisions.csv")
    assert (source.name, source.label, source.size) == (
        "+30 3639",
        "other",
        fields["size"],
    )
    assert source.coord.separation(coord) < 1e-6 * u.arcsec
    assert source.files == (tmp_path / "my data" / "0.txt",)
    assert source.meta["note"] == "=1+1"
    (row,) = rows_in(tmp_path / "decisions.csv")
    expected = {"model_label": "sought", "numax": "46.1", "group": "7", "status": "P"}
    expected |= {"source_id": str(OWN["source_id"]), "Note_given": "007"}
    assert expected.items() <= row.items() and "brightness" not in row
    assert (row["name"], row["note"], row["dec"]) == ("'+30 3639", "'=1+1", "-4.5")
    assert results.read_bytes() == before


@pytest.mark.parametrize("label_column", ["label", "shape"])
def test_decisions_teach_a_model(
    label_column, results_of, model, serve, decide, tmp_path
):
    values = {f"#star {row}": (row % 2 - 0.5) * (4 + row / 10) for row in range(13)}
    results = results_of(values, ".parquet")
    recipe = model.recipe.with_settings({"label_column": label_column})
    relabelled = replace(model, recipe=recipe)
    vars(relabelled)["checksum"] = model.checksum
    server = serve(results, relabelled)
    for row in range(12):  # the opposite of what the model says
        assert decide(server.url, row, ["sought", "other"][row % 2]).ok
    assert decide(server.url, 12, "", "cannot tell").ok

    taught = astrosift.train(recipe, catalog=tmp_path / "decisions.csv", workers=1)
    assert taught.training["classes"] == {"other": 6, "sought": 6}
    assert astrosift.classify(taught, 3.0)["label"][0] == "other"


def test_decisions_count_beside_a_catalogue_with_splits(
    results_of, serve, decide, tmp_path
):
    decide(serve(results_of()).url, 1, "other")
    earlier = [replace(one, meta={"split": "train"}) for one in toy.sources(20)]
    catalog = [*earlier, *astrosift.Catalog(tmp_path / "decisions.csv")]
    taught = astrosift.train(toy.recipe(), catalog=catalog, workers=1)
    assert taught.training["classes"] == {"other": 11, "sought": 10}


def test_a_reviewed_test_object_stays_in_the_test_split(results_of):
    reviewed = ResultsFile(results_of(meta={"split": "test"}), None)
    assert reviewed.source_cells(0)["split"] == "test"


@pytest.mark.parametrize("is_measured", [False, True])
def test_first_releases_results_pass_on_given_values(tmp_path, is_measured):
    table = Table.read(Path(__file__).parents[1] / "core/stored/format1/results.ecsv")
    table["numax"] = [50.0, 51.0, 52.0]
    if is_measured:
        given = [46.1, float("nan"), 46.1]
        table.add_column(given, table.index_column("survey"), "numax_given")
    table.write(tmp_path / "results.ecsv")
    cells = [*map(ResultsFile(tmp_path / "results.ecsv", None).source_cells, [0, 1])]
    assert not {"name_given", "label_given"} & cells[0].keys()
    expected = ["46.1", None] if is_measured else ["50.0", "51.0"]
    assert [one.get("numax") for one in cells] == expected


def test_any_kind_of_own_column_is_listed(model, sources_of, tmp_path):
    (source,) = sources_of({"a": 1})
    catalog = Table({"path": [str(source.files[0])], "vector": [[1, 2]], "p_x": [True]})
    catalog["seen"] = Time(["2024-05-01"])
    files = {"output": tmp_path / "r.ecsv", "report": tmp_path / "r.html"}
    astrosift.measure(model, catalog=catalog, **files)
    reviewed = ResultsFile(files["output"], model)
    assert reviewed.draw(0)[0]["src"]
    expected = {"vector": "[1 2]", "p_x": "True", "seen": "2024-05-01 00:00:00.000"}
    assert expected.items() <= reviewed.source_cells(0).items()


@given(
    st.lists(
        st.text(st.characters(categories="LNPS") | st.just(" "), min_size=1).filter(
            lambda text: text == text.strip()
        ),
        min_size=2,
        max_size=2,
    )
)
@example(["# a, b", "'=1+1"])
@example([":", "RAD"])
@example(["-5", '"x";y'])
def test_names_and_notes_come_back_unchanged(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("decisions") / "decisions.csv"
    decided = {"note": texts[1], "label": "PN"}
    DecisionsFile(path).record(Entry({"name": texts[0]}, decided), Decision())
    identity = " ".join(texts[0].split()), ""
    for store in path.with_suffix(".csv.history"), path:  # either will do alone
        store.unlink()
        assert DecisionsFile(path).read() == {identity: Decision("PN", texts[1])}


def test_two_reviews_keep_each_others_decisions(results_of, serve, tmp_path):
    results = results_of({f"star {row}": 1 for row in range(40)})
    urls = [serve(results).url, serve(results).url]

    def put(row):
        change = {"label": "other", "note": "", "seen": ["", ""]}
        with requests.Session() as web:
            web.trust_env = False
            web.put(f"{urls[row % 2]}decisions/{row}", json=change).raise_for_status()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(put, range(40)))
    assert len({row["name"] for row in rows_in(tmp_path / "decisions.csv")}) == 40


def test_sources_of_one_name_are_decided_apart(
    model, sources_of, serve, decide, tmp_path
):
    twins = [replace(one, name="star.txt") for one in sources_of({"a": 1, "b": 2})]
    astrosift.classify(model, twins, output=tmp_path / "r.ecsv")
    reply = decide(serve(tmp_path / "r.ecsv").url, 1, "other")
    assert reply.json()["decisions"] == {"1": ["other", ""]}


def test_file_saved_by_a_spreadsheet_resumes(results_of, serve, decide, tmp_path):
    coord = SkyCoord(12.3456789012 * u.deg, -4.5 * u.deg)
    (tmp_path / "decisions.csv").write_text(
        "\ufeffName;Label;Model Label;Path;RA;Dec;seen by\r\n\r\n"
        "bright;other;sought;my data/0.txt;12,345679;-4,5;Ann\r\n"
        "from another run;other;other;;;;Bo\r\n",
        encoding="utf-8",
    )
    url = serve(results_of(coord=coord)).url
    reply = decide(url, 0, "other", "two\nlines", seen=("other", ""))
    assert reply.json() == {"decisions": {"0": ["other", "two lines"]}, "notices": []}
    rows = rows_in(tmp_path / "decisions.csv")
    assert {row["name"]: row["seen by"] for row in rows} == {
        "bright": "Ann",
        "from another run": "Bo",
    }


def test_decision_is_flushed_before_it_replaces_the_file(tmp_path, monkeypatch):
    path, existed = tmp_path / "decisions.csv", []
    monkeypatch.setattr(os, "fsync", lambda descriptor: existed.append(path.exists()))
    DecisionsFile(path).record(Entry({"name": "a"}, {"label": "PN"}), Decision())
    assert existed == [False, False, True][: 3 if os.name == "posix" else 2]


def test_only_the_page_itself_is_answered(results_of, serve, web, decide, tmp_path):
    server = serve(results_of())
    address = urlsplit(server.url)
    origin = f"http://{address.netloc}"
    assert server.http.socket.getsockname()[0] == "127.0.0.1"
    strangers = [
        (f"{origin}/", {}),
        (f"{origin}/é{address.path[2:]}", {}),
        (server.url, {"Host": f"rebound.example:{address.port}"}),
        (server.url, {"Origin": "http://127.0.0.1:1"}),
        (server.url, {"Origin": "null"}),
    ]
    for url, headers in strangers:
        for reply in (
            web.get(url, headers=headers),
            web.get(f"{url}pictures/0", headers=headers),
            decide(url, 0, "other", headers=headers),
        ):
            assert reply.status_code in (400, 403)
            assert "bright" not in reply.text
            assert address.path not in reply.text
    assert not (tmp_path / "decisions.csv").exists()
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert decide(server.url, 0, "other", headers=tunnel).ok


def test_launch_address_works_once(results_of, serve, web):
    server = serve(results_of())
    assert web.get(server.launch_url).url == server.url
    assert web.get(server.launch_url).status_code == 403


@pytest.mark.parametrize(
    ("row", "label", "note"),
    [
        (0, "comet", ""),
        (0, None, ""),
        (0, "other", "x" * 2001),
        (1, "other", ""),
        (2, "", "x"),
    ],
    ids=["class", "type", "long note", "no data", "row"],
)
def test_wrong_decisions_are_refused(
    results_of, serve, decide, tmp_path, row, label, note
):
    reply = decide(serve(results_of({"a": 1, "b": "absent"})).url, row, label, note)
    assert reply.status_code in (400, 404)
    assert not (tmp_path / "decisions.csv").exists()


def test_registered_model_draws_only_if_it_is_the_same(
    results_of, model, voting_model, tmp_path
):
    results = results_of()
    table = Table.read(results)
    table.meta["model"] = "toy-installed"
    table.write(results, overwrite=True)
    astrosift.register("toy-installed", kind="model")(tmp_path / "toy.model")
    model.save(tmp_path / "toy.model")
    assert ResultsFile(results, None).draw(0)
    voting_model.save(tmp_path / "toy.model", overwrite=True)
    reviewed = ResultsFile(results, None)
    assert not reviewed.draw(0)
    assert "another version" in reviewed.notice
    with pytest.raises(AstrosiftError, match="is not the model that made"):
        ResultsFile(results, voting_model)


def test_results_made_offline_are_drawn_from_the_same_evidence(
    archive, sources_of, tmp_path
):
    remote = toy.VIEW | {"surveys": ["toy-archive"]}
    archive.route("toy.example", "1.0")
    model = astrosift.train(
        toy.recipe({"views.remote": remote}), catalog=toy.sources(20), workers=1
    )
    path, asked = tmp_path / "r.ecsv", len(archive.requests)
    astrosift.classify(model, sources_of({"a": 2}), output=path, offline=True)
    assert ResultsFile(path, model).draw(0)[0]["src"]
    assert len(archive.requests) == asked


def test_changed_data_are_not_shown_as_the_classified(results_of, model, tmp_path):
    reviewed = ResultsFile(results_of(), model)
    (tmp_path / "my data" / "0.txt").write_text("-3")
    (tmp_path / "my data" / "1.txt").unlink()
    assert "no longer give the answer" in reviewed.draw(0)[0]["problem"]
    assert "there is no file" in reviewed.draw(1)[0]["problem"]


def test_wrong_files_are_refused_and_left_alone(results_of, tmp_path, serve):
    results, catalog = (
        results_of(suffix=".csv"),
        toy.write_catalog(tmp_path / "toys", 4),
    )
    before = results.read_bytes(), catalog.read_bytes()
    busy = urlsplit(serve(results).url).port
    for path, options, message in [
        (results, {"output": results}, "holds the results"),
        (results, {"output": catalog}, "not a file of decisions"),
        (results, {"output": tmp_path / "d.fits"}, r"must end in \.csv"),
        (results, {"port": busy}, "Choose another with --port"),
        (results, {"port": 70000}, "Choose another with --port"),
        (catalog, {}, "not one that classify or measure wrote"),
        (tmp_path / "gone.ecsv", {}, "There is no file"),
    ]:
        with pytest.raises(AstrosiftError, match=message):
            astrosift.review(path, browser=False, **options)
    assert (results.read_bytes(), catalog.read_bytes()) == before


@pytest.mark.skipif(os.name != "posix", reason="sends Ctrl-C as a signal")
def test_command_serves_until_interrupted(results_of, decide, tmp_path):
    command = [
        sys.executable,
        "-m",
        "astrosift",
        "review",
        results_of(),
        "--no-browser",
    ]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert decide(url, 0, "other").ok
        finally:
            process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert process.returncode == 0
    assert "with --model" in said
    assert said.endswith("Ctrl-C ends the review.\n")
    assert rows_in(tmp_path / "results.decisions.csv")[0]["name"] == "bright"
