import dataclasses
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from importlib import import_module

import pytest
import toy
from astropy.table import Table
from distributed import Client, LocalCluster

import astrosift
from astrosift import ArrayResource, AstrosiftError, Source, classify
from astrosift._running import outputs
from astrosift._running.journal import code_key, open_journal
from astrosift._running.pipeline import Pipeline


def rows(table):
    return table.as_array().tolist()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def catalog(tmp_path):
    return toy.write_catalog(tmp_path / "data", 100, prefix="new", seed=3)


@pytest.fixture(scope="module")
def slow_model():
    quick = astrosift.train(toy.recipe(), catalog=toy.sources(), workers=1)
    recipe = toy.recipe({"views.main.surveys.0": {"use": "toy-file", "delay": 0.03}})
    return dataclasses.replace(quick, recipe=recipe)


@pytest.fixture
def cluster(fetched):
    options = {"n_workers": 2, "threads_per_worker": 2, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as local, Client(local) as client:
        yield client


def test_only_what_failed_or_changed_is_done_again(
    model, catalog, tmp_path, fetched, caplog
):
    output = tmp_path / "out.ecsv"
    (catalog.parent / "7.txt").write_text("broken")
    first = classify(model, catalog=catalog, output=output, workers=1)
    assert first["status"][7] == "failed" and len(fetched()) == 100

    (catalog.parent / "7.txt").write_text("1")
    edited = catalog.parent / "8.txt"
    before = edited.stat()
    edited.write_text("3".ljust(before.st_size))
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    with caplog.at_level("INFO"):
        classify(model, catalog=catalog, output=output, workers=1)
    assert fetched() == ["new 7", "new 8"] and "Reused 98 of 100" in caplog.text
    assert Table.read(output)["brightness"][7:9].tolist() == [1, 3]
    with pytest.raises(AstrosiftError, match="--overwrite"):
        classify(model, catalog=catalog, output=output, workers=1)


def test_another_model_reuses_nothing(model, catalog, tmp_path, fetched):
    (catalog.parent / "7.txt").write_text("broken")
    other = astrosift.train(toy.recipe(), catalog=toy.sources(seed=9), workers=1)
    classify(model, catalog=catalog, output=tmp_path / "out.ecsv", workers=1)
    fetched()
    options = {"catalog": catalog, "output": tmp_path / "out.ecsv", "workers": 1}
    with pytest.raises(AstrosiftError, match="--overwrite"):
        classify(other, **options)
    classify(other, overwrite=True, **options)
    assert len(fetched()) == 100


@pytest.mark.parametrize("command", [astrosift.train, astrosift.prepare])
def test_a_failed_row_does_not_let_another_recipe_overwrite(command, catalog, tmp_path):
    (catalog.parent / "7.txt").write_text("broken")
    catalog.write_text("\n".join(catalog.read_text().splitlines()[:13]))
    options = {"catalog": catalog, "output": tmp_path / "out", "workers": 1}
    command(toy.recipe(), **options)
    with pytest.raises(AstrosiftError, match="--overwrite"):
        command(toy.recipe({"training.seed": 5}), **options)
    command(toy.recipe(), **options)


@pytest.mark.parametrize("command", [classify, astrosift.evaluate, astrosift.train])
def test_the_catalogue_is_never_overwritten(command, model, catalog):
    first = model.recipe if command is astrosift.train else model
    with pytest.raises(AstrosiftError, match="one of the inputs"):
        command(first, catalog=catalog, output=catalog, overwrite=True)


def test_prepare_never_overwrites_an_input(model, tmp_path):
    (path := tmp_path / "star" / "main.png").parent.mkdir()
    path.write_text("1")
    with pytest.raises(AstrosiftError, match="one of the inputs"):
        astrosift.prepare(
            model.recipe, Source("star", files=path), output=tmp_path, overwrite=True
        )
    assert path.read_text() == "1"


def test_like_named_files_of_another_night_are_another_run(model, tmp_path):
    for night in "1", "2":
        (tmp_path / night).mkdir()
        (tmp_path / night / "a.txt").write_text(night)
        (tmp_path / night / "b.txt").write_text("broken")
    classify(model, tmp_path / "1", output=tmp_path / "out.csv")
    with pytest.raises(AstrosiftError, match="--overwrite"):
        classify(model, tmp_path / "2", output=tmp_path / "out.csv")

    options = {"output": tmp_path / "views", "overwrite": True}
    views = []
    for night in "1", "2", "1":
        astrosift.prepare(model.recipe, tmp_path / night, **options)
        views.append((tmp_path / "views/a.txt/main.fits").read_bytes())
    assert views[0] == views[2] != views[1]


def test_a_step_cannot_report_over_a_standard_column():
    @astrosift.register("toy-size")
    class Size(toy.Measure):
        reports = {"size": "arcmin"}  # noqa: RUF012

    with pytest.raises(AstrosiftError, match="A step reports size"):
        astrosift.train(
            toy.recipe({"views.main.steps": ["toy-size"]}), catalog=toy.sources()
        )


def test_outputs_inside_an_input_folder_are_not_inputs(model, tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    (folder / "a.txt").write_text("1")
    (folder / "b.txt").write_text("broken")
    for _ in range(2):
        prepared = astrosift.prepare(model.recipe, folder, output=folder / "views")
        assert list(prepared["name"]) == ["a.txt", "b.txt"]
    with pytest.raises(AstrosiftError, match="one of the inputs"):
        astrosift.prepare(model.recipe, folder, output=folder)
    shutil.rmtree(folder / "views")
    for _ in range(2):
        results = classify(model, folder, output=folder / "out.ecsv")
        assert list(results["name"]) == ["a.txt", "b.txt"]


def test_a_change_anywhere_in_a_plugin_makes_its_work_stale(tmp_path, monkeypatch):
    (package := tmp_path / "toy_package").mkdir()
    (package / "helper.py").write_text("LIMIT = 1")
    (package / "__init__.py").write_text("class Classifier: pass")
    monkeypatch.syspath_prepend(tmp_path)
    stages = Pipeline(toy.recipe(), []), [import_module("toy_package").Classifier()]
    before = code_key(*stages)
    assert code_key(*stages) == before
    (package / "helper.py").write_text("LIMIT = 10")
    assert code_key(*stages) != before


def test_data_that_cannot_be_sent_to_a_worker(model):
    class Unsendable(float):
        def __reduce__(self):
            raise TypeError("it holds an open file")

    data = [Unsendable(row) for row in range(8)]
    assert set(classify(model, data)["status"]) == {"ok"}
    with pytest.raises(AstrosiftError, match="workers=1"):
        classify(model, data, workers=2)


def test_a_step_that_reports_nonsense_fails_only_that_row(model):
    @astrosift.register("toy-nonsense")
    class Nonsense(astrosift.Step):
        reports = {"odd": ""}  # noqa: RUF012

        def apply(self, resource):
            return resource.with_meta(odd=[1, 2] if resource.data["x"][0] > 0 else 1)

    recipe = toy.recipe({"views.main.steps": ["toy-nonsense"]})
    results = classify(dataclasses.replace(model, recipe=recipe), [1.0, -1.0])
    assert list(results["status"]) == ["failed", "ok"]


def test_an_unfinished_run_replaces_only_its_own_output(model, tmp_path):
    output = tmp_path / "out.csv"
    classify(model, "gone.txt", output=output)
    with pytest.raises(AstrosiftError, match="--overwrite"):
        classify(model, "another.txt", output=output)
    output.write_text(output.read_text() + "my own notes")
    with pytest.raises(AstrosiftError, match="--overwrite"):
        classify(model, "gone.txt", output=output)


def test_a_full_disk_loses_no_work(model, catalog, tmp_path, fetched, monkeypatch):
    def fill(table, path):
        path.write_text("name,sta")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(outputs, "write_table", fill)
        classify(model, catalog=catalog, output=tmp_path / "out.csv", workers=1)
    assert not list(tmp_path.glob("*.csv")) and fetched()
    classify(model, catalog=catalog, output=tmp_path / "out.csv", workers=1)
    assert len(Table.read(tmp_path / "out.csv")) == 100 and not fetched()


def test_two_runs_cannot_write_one_output(model, tmp_path):
    with open_journal(tmp_path / "out.csv.partial", []):
        with pytest.raises(AstrosiftError, match="Another run"):
            classify(model, 1.0, output=tmp_path / "out.csv")
        assert (tmp_path / "out.csv.partial" / "journal.sqlite").exists()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_command_carries_on(
    model, slow_model, catalog, tmp_path, fetched, stop
):
    last = catalog.parent / "99.txt"
    last.write_text("stuck")  # so that the run cannot end before it is stopped
    slow_model.save(tmp_path / "slow.model")
    arguments = f"classify slow.model --catalog {catalog} -o out.ecsv --workers 2"
    command = [sys.executable, "-m", "astrosift", *arguments.split()]
    options = {"cwd": tmp_path, "env": toy.install(tmp_path / "site"), "text": True}
    run = subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A shell's background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    )
    seen = []
    wait_for(lambda: seen.extend(fetched()) or len(seen) >= 99)
    # A terminal interrupts the workers too; kill -9 leaves them to notice.
    (os.killpg if stop == signal.SIGINT else os.kill)(run.pid, stop)
    message = run.communicate(timeout=60)[1]  # returns only once the workers are gone
    assert "Traceback" not in message and not (tmp_path / "out.ecsv").exists()

    last.write_text("1")
    again = subprocess.run(command, capture_output=True, check=True, **options)
    assert "Reused" in again.stderr
    unbroken = classify(model, catalog=catalog, workers=1)
    names = ["name", "label", "p_sought"]
    assert rows(Table.read(tmp_path / "out.ecsv")[names]) == rows(unbroken[names])


def test_a_step_from_a_script_runs_on_workers():
    @astrosift.register("toy-process")
    class NoteProcess(astrosift.Step):
        reports = {"process": ""}  # noqa: RUF012

        def apply(self, resource):
            return ArrayResource(resource.data, meta={"process": os.getpid()})

    recipe = toy.recipe({"views.main.steps": ["toy-process"]})
    model = astrosift.train(recipe, catalog=toy.sources(), workers=2)
    results = classify(model, toy.sources(), workers=2)
    assert set(results["status"]) == {"ok"} and os.getpid() not in results["process"]


def test_a_cluster_survives_a_lost_worker_and_shares_the_archive_limit(
    model, slow_model, catalog, fetched, cluster, archive
):
    victim, seen = next(iter(cluster.run(os.getpid).values())), []

    def kill_in_mid_run():
        wait_for(lambda: seen.extend(fetched()) or len(seen) > 20)
        os.kill(victim, signal.SIGKILL)

    killer = threading.Thread(target=kill_in_mid_run)
    killer.start()
    results = classify(slow_model, catalog=catalog, scheduler=cluster)
    killer.join()
    assert rows(results) == rows(classify(model, catalog=catalog, workers=1))
    assert victim not in cluster.run(os.getpid).values()

    open_now, most = [], []

    def answer(request):
        open_now.append(request)
        time.sleep(0.05)
        most.append(len(open_now))
        open_now.remove(request)
        return "1"

    archive.route("toy.example/", answer)
    targets = [Source(f"target {row}") for row in range(32)]
    results = classify(model, targets, scheduler=cluster.scheduler.address)
    assert set(results["status"]) == {"ok"} and max(most) <= toy.ARCHIVE.max_connections
    assert not list(
        toy.ARCHIVE._folder.glob(".connection*")
    )  # no lock on a shared disk


def test_offline_rows_are_kept_until_their_data_could_be_had(
    archive, catalog, tmp_path, fetched
):
    @astrosift.register("toy-remote")
    class Remote(toy.ToyArchive):
        def serves(self, source):
            return True

    archive.route("toy.example/", "1")
    remote = {"surveys": ["toy-remote"], "steps": ["toy-measure"]}
    recipe = toy.recipe({"views.remote": remote})
    catalog.write_text("\n".join(catalog.read_text().splitlines()[:6]))
    (catalog.parent / "0.txt").write_text("broken")  # so that the record is kept

    def done_again(offline):
        options = {"output": tmp_path / "out.ecsv", "offline": offline, "workers": 1}
        astrosift.measure(recipe, catalog=catalog, **options)
        return len(fetched())

    assert [done_again(offline=True), done_again(offline=True)] == [5, 1]
    Remote().fetch(Source("new 3"))
    assert [done_again(offline=True), done_again(offline=True)] == [5, 1]
    assert [done_again(offline=False), done_again(offline=False)] == [4, 1]


def test_catalogue_rows_and_files_keep_their_order_in_one_run():
    @astrosift.register("toy-rows")
    class Rows(astrosift.Survey):
        asks_in_bulk = True

        def serves(self, source):
            return not source.has_data

        def fetch(self, source):
            return ArrayResource({"x": [float(source.name), 1]})

    recipe = toy.recipe({"views.main.surveys": ["toy-file", "toy-rows"]})
    sources = [Source(str(x), data=None if x % 90 else x) for x in range(1000)]
    results = astrosift.measure(recipe, sources)
    assert results["brightness"].tolist() == list(range(1000))
