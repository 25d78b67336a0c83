import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from loopback import LoopbackArchive

from astrosift import conf
from astrosift.plugins.models.nebulae import BACKBONES

os.environ["MPLBACKEND"] = "agg"
settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--remote-data", action="store_true", help="ask real archives")


def pytest_runtest_setup(item):
    if "remote_data" in item.keywords and not item.config.getoption("--remote-data"):
        pytest.skip("needs --remote-data")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real observations."""
    if not (folder := os.environ.get("ASTROSIFT_TEST_DATA")):
        pytest.skip("needs ASTROSIFT_TEST_DATA")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def backbone():
    """The shipped model's backbone, fetched before a test takes the network away."""
    BACKBONES["mobilenetv2"].read()


@pytest.fixture(autouse=True)
def isolated_downloads(request, tmp_path_factory, monkeypatch):
    """Give each test an empty cache and, unless it asks for an archive, no network."""
    cache = str(tmp_path_factory.mktemp("cache"))
    monkeypatch.setenv("ASTROSIFT_CACHE", cache)
    online = "archive" in request.fixturenames or "remote_data" in request.keywords
    with conf.set_temp("cache_dir", cache), conf.set_temp("offline", not online):
        yield


@pytest.fixture
def archive(monkeypatch):
    """A loopback server that stands in for every archive."""
    with (
        LoopbackArchive() as server,
        conf.set_temp("mirror", server.url),
        conf.set_temp("retry_wait", 0.0),
    ):
        monkeypatch.setenv("ASTROSIFT_MIRROR", server.url)
        yield server
