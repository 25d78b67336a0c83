from pathlib import Path

import pytest
import toy
from astropy.io import fits

import astrosift
from astrosift import AstrosiftError, Model, Source


def test_train_classify_and_evaluate(command):
    Path("toy.toml").write_text(toy.recipe().to_toml())
    training, test = (
        toy.write_catalog(Path("a")),
        toy.write_catalog(Path("b"), prefix="test", seed=1),
    )
    one = "--workers", 1
    status, text = command(
        "train",
        "toy.toml",
        "--catalog",
        training,
        "-o",
        "m",
        "--set",
        "training.folds=3",
        *one,
    )
    assert status == 0 and "3-fold cross-validation" in text
    assert command("card", "m") == (0, Model.load("m").card + "\n")

    Path("bright.txt").write_text("4")
    status, text = command("classify", "m", "--numax", 5, "bright.txt")
    assert status == 0 and text.splitlines()[2].split()[:3] == [
        "bright.txt",
        "ok",
        "sought",
    ]
    status, text = command("classify", "m", "bright.txt", "gone.txt")
    assert status == 1 and "there is no file" in text and "sought" in text

    status, text = command(
        "evaluate", "m", "--catalog", test, "-o", "scores.fits", *one
    )
    assert status == 0 and "Confusion matrix" in text and "log_loss" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("classify no-such-model a.txt", "No model is called"),
        ("classify MODEL", "nothing to work on"),
        ("classify MODEL --catalog gone.csv", "There is no file"),
        ("classify MODEL a.txt -o MODEL/x.csv", "Not a directory"),
        ("classify MODEL a.txt --report page.pdf", "must end in .html"),
        ("classify MODEL a.txt --workers 0", "1 or more"),
        ("classify MODEL 1 --prior 1.5", "between 0 and 1"),
    ],
)
def test_a_wrong_command_gets_one_clear_line(command, model_file, arguments, message):
    status, text = command(*arguments.replace("MODEL", str(model_file)).split())
    assert status == 2 and message in text and text.count("\n") == 1


def test_prepare_tells_of_a_row_that_failed(command, model_file):
    status, text = command("prepare", model_file, "gone.txt", "-o", "views")
    assert status == 1 and "Wrote views: 1 failed." in text and "retries" in text


def test_prepare_writes_every_view_inside_its_folder(tmp_path):
    bright = {
        "surveys": ["toy-file"],
        "steps": [{"use": "toy-measure", "above": 0.0, "gain": 2}],
    }
    recipe, out = toy.recipe({"views.bright": bright}), tmp_path / "out"
    sources = [
        Source("../a $x$", data=3),
        Source("A/x", data=-3),
        Source("c", data="absent"),
    ]
    table = astrosift.prepare(recipe, sources, output=out)
    assert table["status"].tolist() == ["ok", "ok", "no_data"]
    assert table["views"].tolist() == ["main bright", "main", ""]
    assert table["notes"][1] == "no bright: too faint for this view"
    assert list(tmp_path.iterdir()) == [out]
    assert sorted(path.name for path in out.iterdir()) == ["A_x~2", "a_x"]
    assert sorted(path.name for path in (out / "A_x~2").iterdir()) == [
        "contact-sheet.png", "main.fits", "main.png"
    ]  # fmt: skip
    assert fits.getdata(out / "a_x" / "bright.fits")[0] == 6

    faint = Source("a x", data=-1)
    with pytest.raises(AstrosiftError, match="--overwrite"):
        astrosift.prepare(recipe, faint, output=out)
    astrosift.prepare(recipe, faint, output=out, overwrite=True)
    assert not (out / "a_x" / "bright.fits").exists()


def test_a_run_with_settings_is_reviewed_with_them(command, model_file, monkeypatch):
    monkeypatch.setattr("socketserver.BaseServer.serve_forever", lambda *_, **__: None)
    Path("a.txt").write_text("2")
    changed = "--set", "views.main.surveys.0.delay=0.001"
    command("classify", model_file, "a.txt", "-o", "out.ecsv", *changed)
    review = "review", "out.ecsv", "--no-browser"
    status, said = command(*review, "--model", model_file)
    assert status == 2 and "--set" in said
    assert "needs --model" in command(*review, *changed)[1]
    status, said = command(*review, "--model", model_file, *changed)
    assert status == 0 and "For pictures" not in said
