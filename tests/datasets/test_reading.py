import os
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from support.fakes import head
from support.scans import peak_memory, phantom, refusal, write_dicom
from tumordet.core.errors import InputError
from tumordet.datasets.reading import find_inputs, read_scan

PNG = cv2.imencode(".png", head()[0])[1].tobytes()


def fill(folder, names, content=PNG):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def test_a_folder_is_read_in_natural_order_without_its_litter(tmp_path):
    scans = ["2.png", "10.PNG", "=1+1.png", "a/x.png", "B/x.png"]
    fill(tmp_path, [*scans, "._2.png", "__MACOSX/a/x.png", ".DS_Store", "Thumbs.db", ".git/x.png"])
    fill(tmp_path, ["notes.txt", "labels.csv", "cvind.mat", "LICENSE"], b"text")
    found = list(find_inputs([tmp_path]))
    assert [one.name for one in found] == scans
    assert [one.read().source for one in found] == [str(tmp_path / name) for name in scans]
    assert found[-1].files == (tmp_path / "B/x.png",)


def test_sources_are_as_the_user_typed_them(tmp_path, monkeypatch):
    fill(tmp_path, ["in/x.png"])
    write_dicom(tmp_path / "series", phantom()[0])
    monkeypatch.chdir(tmp_path / "series")
    assert [(one.source, one.name) for one in find_inputs(["../in/x.png", "../in/", ".", "3.dcm"])] == [
        (str(Path("../in/x.png")), "x.png"),
        (str(Path("../in/x.png")), "x.png"),
        (".", "series"),
        ("3.dcm", "3.dcm"),
    ]


def test_bad_files_are_inputs_that_raise_and_the_rest_are_read(tmp_path):
    fill(tmp_path, ["a.png", "b.dcm", "c.nii.gz", "d.mat", "e.zip"], b"")
    fill(tmp_path, ["f.jpg", "g.dcm", "h.nii", "i.mat", "j.mgz", "k.npy"], b"<html>Not found</html>" * 20)
    fill(tmp_path, ["z.png"])
    *bad, good = find_inputs([tmp_path])
    assert len(good.read()) == 1
    causes = []
    for one in bad:
        with pytest.raises(InputError) as raised:
            one.read()
        assert raised.value.source == one.source == str(tmp_path / one.name)
        causes.append(str(raised.value.cause))
    assert causes[:5] == ["the file is empty"] * 5
    kinds = ["not a PNG", "not a DICOM", "not a NIfTI", "not a MATLAB", "not in a format", "not a NumPy"]
    assert all(kind in cause for kind, cause in zip(kinds, causes[5:], strict=True))


def test_paths_that_hold_no_scan_or_several(tmp_path):
    fill(tmp_path, ["text/notes.txt"], b"text")
    fill(tmp_path, ["two/a.png", "two/b.png"])
    assert refusal(tmp_path / "gone.png") == f"{tmp_path / 'gone.png'}: No such file or directory"
    assert "too long" in refusal(tmp_path / ("x" * 300))
    assert refusal(tmp_path / "text").startswith(f"{tmp_path / 'text'}: holds no scans")
    assert "not in a format that is read" in refusal(tmp_path / "text/notes.txt")
    assert "more than one scan (a.png, b.png)" in refusal(tmp_path / "two")


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_links_are_followed_but_circles_and_pipes_do_not_hang(tmp_path):
    fill(tmp_path, ["elsewhere/x.png"])
    folder = tmp_path / "in"
    folder.mkdir()
    for name, target in (("circle", "."), ("linked", "../elsewhere"), ("broken.png", "gone"), ("self.png", "self.png")):
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe.png")
    broken, *others = find_inputs([folder])
    assert [one.name for one in others] == ["self.png", "linked/x.png"]
    with pytest.raises(InputError, match="No such file"):
        broken.read()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_can_be_written_out(tmp_path):
    fill(tmp_path, [os.fsdecode(b"t\xeate.png")])
    assert read_scan(tmp_path).source == str(tmp_path / "t\\xeate.png")


def test_memory_does_not_grow_with_the_pictures_read(tmp_path):
    fill(tmp_path, [f"{folder}/{name}.png" for folder in range(20) for name in range(20)])
    read_scan(tmp_path / "0/0.png")

    def peak(folder):
        return peak_memory(lambda: sum(len(one.read()) for one in find_inputs([folder])))

    assert peak(tmp_path) < peak(tmp_path / "0") + 380 * 250


def test_a_picture_needs_no_medical_library(tmp_path):
    fill(tmp_path, ["x.png"])
    code = (
        "import sys; from tumordet.datasets.reading import read_scan; read_scan(sys.argv[1]);"
        "print({'pydicom', 'nibabel', 'h5py', 'scipy', 'tifffile'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).strip() == "set()"
