import pytest
import toy

import astrosift
from astrosift._cli.main import main


@pytest.fixture(scope="session")
def model():
    return astrosift.train(toy.recipe(), catalog=toy.sources(), workers=1)


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "toy.model"
    model.save(path)
    return path


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run the command line in an empty folder; return its status and all it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(list(map(str, arguments)))
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def fetched(tmp_path, monkeypatch):
    """A function that returns the names of the toy files read since it was last called."""
    log = tmp_path / "fetched.log"
    monkeypatch.setenv("TOY_LOG", str(log))

    log.touch()
    with log.open() as file:
        yield lambda: file.read().splitlines()
