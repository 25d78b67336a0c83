import shutil
import threading

import pytest
import toy
from toy_images import Attentive, Paint

import astrosift
from astrosift._review.decisions import DecisionsFile
from astrosift._review.results_file import ResultsFile
from astrosift._review.server import ReviewServer

QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]


def train(names):
    astrosift.register("toy-paint")(Paint)
    astrosift.register("toy-attentive")(Attentive)
    view = {
        "surveys": ["toy-file"],
        "steps": ["toy-measure", "toy-paint"],
        "classifier": "toy-attentive",
    }
    recipe = toy.recipe({"views": dict.fromkeys(names, view), "card": "Made of toys."})
    return astrosift.train(recipe, catalog=toy.sources(), workers=1)


@pytest.fixture(scope="session")
def model():
    return train(["optical"])


@pytest.fixture(scope="session")
def voting_model():
    return train(["optical", "infrared"])


@pytest.fixture
def sources_of(tmp_path):
    """A function that writes toy files, from their contents by name."""

    def write(contents, **fields):
        folder = tmp_path / "my data"
        folder.mkdir(exist_ok=True)
        sources = []
        for row, (name, content) in enumerate(contents.items()):
            path = folder / f"{row}.txt"
            if content is not None:
                path.write_text(str(content))
            sources.append(astrosift.Source(name, files=[path], **fields))
        return sources

    return write


@pytest.fixture
def report(model, tmp_path):
    """A function that classifies sources, and returns the file of the report."""

    def write(sources=(), model=model, workers=1, **options):
        path = tmp_path / "report.html"
        astrosift.classify(model, sources, report=path, workers=workers, **options)
        return path

    return write


@pytest.fixture
def on_disk(tmp_path):
    """A function that returns each decided source's label and note."""

    def read():
        path = tmp_path / "decisions.csv"
        catalog = astrosift.Catalog(path) if path.exists() else []
        return {one.name: (one.label, one.meta.get("note")) for one in catalog}

    return read


@pytest.fixture
def results_of(model, sources_of, tmp_path):
    """A function that classifies toy files, and returns the file of results."""

    def classify(contents=None, suffix=".ecsv", **fields):
        contents = contents or {
            "bright": 3,
            "doubtful": 0.1,
            "faint": -2,
            "unsure": 0.8,
        }
        path = tmp_path / f"results{suffix}"
        astrosift.classify(
            model, sources_of(contents, **fields), output=path, workers=1
        )
        return path

    return classify


@pytest.fixture
def serve(tmp_path):
    """A function that starts a review, and returns its server."""
    servers = []

    def start(results, model=None, port=0):
        reviewed = ResultsFile(results, model)
        decisions = DecisionsFile(tmp_path / "decisions.csv", reviewed.complete)
        server = ReviewServer(reviewed, decisions, port)
        threading.Thread(target=server.http.serve_forever, args=[0.01]).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.http.shutdown()
        server.http.server_close()


@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET_BROWSER)


@pytest.fixture
def page(chromium):
    """A laptop's tab, in which no script may fail."""
    context = chromium.new_context(
        viewport={"width": 1280, "height": 800}, has_touch=True
    )
    context.set_default_timeout(120_000)
    tab, errors = context.new_page(), []
    context.on("weberror", lambda error: errors.append(error.error))
    yield tab
    context.close()
    assert not errors
