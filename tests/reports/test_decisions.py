"""The history of decisions and their catalogue agree, whatever is done to either."""

import shutil
from pathlib import Path

import pytest

from astrosift import AstrosiftError
from astrosift._review.decisions import Decision, DecisionsFile, Entry
from astrosift._review.results_file import ResultsFile
from astrosift._review.sheet import Sheet


@pytest.fixture
def path(tmp_path):
    return tmp_path / "decisions.csv"


def decide(path, name, label):
    """Label a source in a review of its own, so that only the files can remember."""
    file = DecisionsFile(path)
    seen, stamp = file.read().get((name, ""), Decision()), f"{name} {label} time"
    decided = {"label": label, "note": "", "decided": stamp}
    file.record(Entry({"name": name}, decided, stamp), seen)


def reopened(path):
    """Return the labels, which the catalogue must hold too, and the notices."""
    file = DecisionsFile(path)
    labels = {name: label for (name, _), (label, _) in file.read().items()}
    rows = Sheet.parse(path.read_text()).rows
    assert {row["name"]: row["label"] for row in rows if row["label"]} == labels
    return labels, " ".join(file.take_notices())


def test_old_copy_undoes_no_change_clearing_or_undoing(path):
    for name in "abc":
        decide(path, name, "PN")
    old = path.read_text()
    decide(path, "a", "mimic")
    decide(path, "b", "")
    DecisionsFile(path).undo({"name": "c"}, "c PN time")
    path.write_text(old)
    labels, notices = reopened(path)
    assert labels == {"a": "mimic"} and "on a, b, c" in notices
    assert reopened(path) == (labels, "")


def test_edits_by_hand_hold_even_back_and_forth(path):
    decide(path, "a", "PN")
    first = path.read_text()
    for label in "mimic", "", "PN":
        path.write_text(first.replace("PN,", f"{label},"))
        assert reopened(path) == ({"a": label} if label else {}, "")


def test_deleted_row_stays_away_until_it_is_pasted_back(path):
    for name in "ab":
        decide(path, name, "PN")
    head, first, second = path.read_text().splitlines(keepends=True)
    path.write_text(head + second)
    labels, notices = reopened(path)
    assert labels == {"b": "PN"} and "still has them" in notices
    path.write_text(head + first + second)
    assert reopened(path) == ({"a": "PN", "b": "PN"}, "")


def test_edit_of_an_old_copy_wins_with_a_warning(path):
    decide(path, "a", "PN")
    old = path.read_text()
    decide(path, "a", "mimic")
    path.write_text(old.replace("PN,", "star,"))
    labels, notices = reopened(path)
    assert labels == {"a": "star"} and "replaces or removes" in notices
    assert '"mimic"' in DecisionsFile(path).history_path.read_text()


def test_second_row_of_a_source_replaces_the_first(path):
    decide(path, "a", "PN")
    head, row = path.read_text().splitlines(keepends=True)
    path.write_text(f"{head}mimic,,a\n{row}")
    assert reopened(path)[0] == {"a": "mimic"}
    assert "# Replaced by another row: PN, a" in path.read_text()


def test_typed_name_of_two_sources_labels_neither(results_of, path):
    results = ResultsFile(results_of({"M 57": 1, "m57": 2, "M 27": 3}), None)
    path.write_text("label,model_label,name\nother,,M57\nOther,,m27\n")
    decided = DecisionsFile(path, results.complete).read()
    assert [*map(decided.get, results.identities)] == [None, None, Decision("other")]


def test_torn_line_of_the_history_costs_no_other(path):
    decide(path, "a", "PN")
    with DecisionsFile(path).history_path.open("a") as file:
        file.write('\n{"source": {"na')
    decide(path, "b", "PN")
    path.unlink()
    assert reopened(path)[0] == {"a": "PN", "b": "PN"}


def test_decision_is_kept_while_a_spreadsheet_locks_the_file(path, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "Permission denied")

    decide(path, "a", "PN")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", locked)
        decide(path, "b", "PN")
        assert "cannot be written" in " ".join(
            (file := DecisionsFile(path)).read() and file.take_notices()
        )
    assert reopened(path)[0] == {"a": "PN", "b": "PN"}


@pytest.mark.parametrize(
    ("edit", "message"),
    [(",note\n", "two columns are called note"), ('\nPN,,"b\n', "end of data")],
)
def test_unreadable_file_is_left_alone(path, edit, message):
    path.write_text(text := f"label,model_label,name,note{edit}")
    with pytest.raises(AstrosiftError, match=message):
        decide(path, "a", "PN")
    assert path.read_text() == text


def test_stored_history_opens_whole(path):
    """The file is as the first release with a history wrote it; never regenerate it."""
    shutil.copy(Path(__file__).parent / "stored/decisions.csv.history", path.parent)
    decided = DecisionsFile(path).read()
    assert {name: decision for (name, *_), decision in decided.items()} == {
        "+30 3639": ("other", "=1+1"),
        "faint": ("other", "é"),
    }
