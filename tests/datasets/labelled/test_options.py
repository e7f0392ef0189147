import pytest

from support.labelled import DISC, by_source, faults, put
from support.scans import write_zip


@pytest.fixture
def numbered(tmp_path):
    for name in ("0/a.png", "1/b.png", "2/c.png"):
        put(tmp_path / "set" / name)
    return tmp_path / "set"


@pytest.mark.parametrize(
    "saved",
    [
        b"path: ../set\nclasses: {0: no_tumor, 1: glioma, 2: ignore}",
        "Path: ..\\set\\\r\nClasses:\r\n  '0': no\r\n  1.0: Glioma  # é\r\nignore: ./2/\r\n".encode("utf-16"),
    ],
)
def test_a_file_of_options_stands_for_a_set_elsewhere(numbered, saved):
    assert by_source("label", put(numbered.parent / "mine/a.yml", saved)) == {
        "0/a.png": "no_tumor",
        "1/b.png": "glioma",
    }


def test_options_in_the_folder_apply_also_in_a_zip_and_to_a_manifest(numbered):
    put(numbered / "tumordet.yaml", "classes: {0: no_tumor, 1: glioma}")
    expected = {"0/a.png": "no_tumor", "1/b.png": "glioma"}
    assert by_source("label", write_zip(numbered.parent / "set.zip", numbered)) == expected
    assert by_source("label", put(numbered / "m.csv", "path,label\n0/a.png,0\n1/b.png,1")) == expected


def test_values_of_a_mask_can_be_given_classes(tmp_path):
    for name, value in (("a", 1), ("b", 2)):
        put(tmp_path / f"images/{name}.png")
        put(tmp_path / f"masks/{name}.png", (DISC * value).astype("uint8"))
    put(tmp_path / "tumordet.yaml", "classes: {1: meningioma, 2: glioma}")
    assert by_source("label", tmp_path) == {"images/a.png": "meningioma", "images/b.png": "glioma"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("clases: {0: no}", "clases is not one of its keys"),
        ("classes: {0: no, 7: glioma}", "classes lists '7', which matches nothing"),
        ("classes: {0: no}\nchannel: flair", "channel lists 'flair', which matches nothing"),
        ("classes: {0: no}\nignore: old", "ignore lists 'old', which matches nothing"),
        ("classes: {0: no}\nclasses: {1: yes}", "line 2: classes is given twice"),
        ("classes: {0: }", "cannot be blank"),
        ("channel: [1, 2]", "channel needs one value"),
        ("- channel", "must hold lines of `key: value`"),
        ("", "must hold lines of `key: value`"),
        ("path: ../other", "give this file itself as the data"),
        ("path: gone", "no such file or folder"),
    ],
)
def test_a_choice_that_cannot_apply_is_an_error(numbered, text, cause):
    put(numbered / "tumordet.yaml", text)
    (message,) = faults(numbered)
    assert cause in message
