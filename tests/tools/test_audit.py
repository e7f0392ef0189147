import pytest

from support.labelled import DISC, put, texture
from tumordet.evaluation.audit.checks import audit
from tumordet.evaluation.audit.report import class_counts, totals
from tumordet.tools.audit import command
from tumordet.tools.cli import run

MANIFEST = """path,label,mask,box,patient,fold
a.png,glioma,mask.png,,<b>1,1
b.png,glioma,,5 5 20 20,<b>1,2
copy.jpg,no_tumor,,,2,2
c.png,meningioma,,,,1
gone.png,glioma,,,3,1
d.png,glioma,small_mask.png,,3,1
"""


@pytest.fixture
def data(tmp_path):
    for name, seed in {"a.png": 0, "copy.jpg": 0, "b.png": 1, "c.png": 2, "d.png": 3, "e.png": 4}.items():
        put(tmp_path / "set" / name, texture(seed))
    put(tmp_path / "set/mask.png", DISC)
    put(tmp_path / "set/small_mask.png", DISC[:50])
    return put(tmp_path / "set/manifest.csv", MANIFEST).parent


def audited(data, out):
    with pytest.raises(SystemExit) as stopped:
        run(command, [str(data), "-o", str(out)])
    return stopped.value.code, (out / "audit.html").read_text("utf-8")


def test_counts_and_faults(data):
    found = audit([data])
    assert list(totals(found).values()) == [4, 2, 1, 2, 1, 1, 1, 1]
    assert {label: list(row.values()) for label, row in class_counts(found).items()} == {
        "meningioma": [1, 0, 1, 1, 0, 0, 1],
        "glioma": [2, 1, 0, 2, 1, 1, 0],
        "no_tumor": [1, 1, 0, 1, 0, 0, 1],
    }
    assert [(pair.one.source, pair.other.source) for pair in found.copies] == [("a.png", "copy.jpg")]


def test_the_page_stands_alone_and_keeps_text_as_text(data, tmp_path, capsys):
    status, page = audited(data, tmp_path / "out")
    assert status == 1
    assert "manifest.csv, line 6: gone.png is not in" in capsys.readouterr().err
    assert "small_mask.png" in page
    assert "&lt;b&gt;1" in page
    assert "<b>1," not in page
    assert page.count('src="data:image/jpeg') == page.count("src=") == 3 + 2 + 2


@pytest.mark.parametrize(("name", "expected"), [("healthy", 0), ("pictures", 1)])
def test_a_sound_set_and_one_without_labels(tmp_path, name, expected):
    status, page = audited(put(tmp_path / name / "a.png").parent, tmp_path / "out")
    assert (status, "no labels found" in page) == (expected, bool(expected))


def test_choices_unread_files_and_augmented_copies_are_shown(tmp_path, capsys):
    for seed, name in enumerate(("train/1/a_jpg.rf.01.jpg", "test/1/a_jpg.rf.02.jpg")):
        put(tmp_path / "set" / name, texture(seed))
    put(tmp_path / "set/grades.xlsx", b"PK")
    status, page = audited(put(tmp_path / "mine.yaml", "path: set\nclasses: {1: glioma}"), tmp_path / "out")
    out, err = capsys.readouterr()
    assert (status, "grades.xlsx" in err, "mine.yaml were applied" in out) == (0, True, True)
    assert all(text in page for text in ("grades.xlsx", "mine.yaml were applied", "by name"))
    assert totals(audit([tmp_path / "mine.yaml"]))["Pairs across the given split"] == 1
