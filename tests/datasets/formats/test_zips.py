import errno
import struct
import tempfile
import zipfile

import cv2
import numpy as np
import pytest

from support.fakes import head
from support.scans import phantom, refusal, write_dicom, write_figshare, write_zip
from tumordet.core.errors import InputError
from tumordet.datasets.formats import zips
from tumordet.datasets.reading import find_inputs, read_scan

PNG = cv2.imencode(".png", head()[0])[1].tobytes()
DIRECTORY_ENTRY = b"PK\1\2"


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "deep" / "temporary"
    folder.mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def patch_entry(path, offset, content):
    whole = bytearray(path.read_bytes())
    at = whole.index(DIRECTORY_ENTRY) + offset
    whole[at : at + len(content)] = content
    path.write_bytes(whole)
    return path


def test_members_are_named_inside_their_zip_and_cleaned_up_after_the_last(tmp_path, temporary):
    members = {"x.png": PNG, "bad.png": b"text", "sub\\y.png": PNG, "__MACOSX/._x.png": b"?", "._b.zip": b"?"}
    archive = write_zip(tmp_path / "a.ZIP", members)
    found = list(find_inputs([archive]))
    assert [(one.source, one.name) for one in found] == [
        (str(archive / name), name) for name in ("bad.png", "x.png", "sub/y.png")
    ]
    last = found.pop()
    del found
    assert (last.read().source, last.files) == (str(archive / "sub/y.png"), (archive,))
    del last
    assert not list(temporary.iterdir())


def test_an_error_names_the_member_and_no_temporary_path(tmp_path):
    archive = write_zip(tmp_path / "a.zip", {"sub/bad.png": PNG[:200]})
    assert refusal(archive) == f"{archive / 'sub/bad.png'}: cut off, damaged or not a picture"


def test_figshares_outer_zip(tmp_path):
    mat = write_figshare(tmp_path / "1.mat", *head()).read_bytes()
    inner = write_zip(tmp_path / "inner.zip", {"10.mat": mat, "2.mat": mat}).read_bytes()
    outer = write_zip(tmp_path / "1512427.zip", {"part_1-766.zip": inner, "cvind.mat": mat, "README.txt": b"a"})
    assert [one.read().source for one in find_inputs([outer])] == [
        str(outer / "part_1-766.zip" / name) for name in ("2.mat", "10.mat")
    ]


def test_a_zipped_series_in_a_folder(tmp_path):
    volume = phantom()[0]
    write_dicom(tmp_path / "series", volume)
    (tmp_path / "in").mkdir()
    archive = write_zip(tmp_path / "in/study.zip", tmp_path / "series")
    [found] = find_inputs([tmp_path / "in"])
    assert (found.source, found.name) == (str(archive), "study.zip")
    np.testing.assert_array_equal(found.read().pixels, volume)
    assert next(find_inputs([archive])).name == "study.zip"


def test_nothing_is_written_outside_the_folder(tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    members = {"../up.png": PNG, "..\\..\\back.png": PNG, str(tmp_path / "rooted.png"): PNG, link: str(tmp_path)}
    archive, folder = write_zip(tmp_path / "a.zip", members), tmp_path / "deep/out"
    zips.unpack(archive, folder)
    written = [path for path in tmp_path.rglob("*") if not path.is_dir() and path != archive]
    assert len(written) == 4
    assert all(path.is_relative_to(folder) and not path.is_symlink() for path in written)


def test_the_size_limit_holds_from_the_directory_and_across_inner_zips(tmp_path, temporary, monkeypatch):
    monkeypatch.setattr(zips, "MAX_UNPACKED_BYTES", 10**9)
    claims = patch_entry(write_zip(tmp_path / "a.zip", {"x.png": PNG}), 24, struct.pack("<I", 2 * 10**9))
    assert "over the limit of 1 GB" in refusal(claims)
    monkeypatch.setattr(zips, "MAX_UNPACKED_BYTES", 150_000)
    inner = write_zip(tmp_path / "inner.zip", {"x.png": PNG, "padding": bytes(100_000)})
    assert len(read_scan(inner)) == 1
    assert "too large" in refusal(write_zip(tmp_path / "b.zip", dict.fromkeys(["1.zip", "2.zip"], inner.read_bytes())))
    assert not list(temporary.iterdir())


def test_refusals(tmp_path):
    path = tmp_path / "a.zip"
    assert "needs a password" in refusal(patch_entry(write_zip(path, {"x.png": PNG}), 8, b"\1"))
    assert "compression that is not read" in refusal(patch_entry(write_zip(path, {"x.png": PNG}), 10, b"\x09"))
    assert "x.png: cut off, damaged" in refusal(patch_entry(write_zip(path, {"x.png": PNG}), 16, b"\0\0\0\0"))
    assert "two files named x.png" in refusal(write_zip(path, {"x.png": PNG, "../x.png": PNG}))
    assert refusal(write_zip(path, {"notes.txt": b"a"})).startswith(f"{path}: holds no scans")
    for _ in range(3):
        write_zip(path, {"a.zip": path.read_bytes()})
    assert "nested more than 3 deep" in refusal(path)
    path.write_bytes(path.read_bytes()[:-30])
    assert refusal(path) == f"{path}: cut off, damaged or not a zip"


def test_a_damaged_member_or_inner_zip_fails_alone(tmp_path):
    members = {"a.png": PNG, "b.png": PNG, "c.zip": b"no zip"}
    for offset, content, cause in ((16, bytes(4), "cut off, damaged"), (8, b"\1", "needs a password")):
        archive = patch_entry(write_zip(tmp_path / "a.zip", members), offset, content)
        bad, good, inner = find_inputs([archive])
        assert len(good.read()) == 1
        with pytest.raises(InputError, match=f"a.png: {cause}"):
            bad.read()
        with pytest.raises(InputError, match=r"c\.zip: cut off, damaged or not a zip"):
            inner.read()
    with pytest.raises(InputError, match="needs a password"):
        zips.unpack(archive, tmp_path / "labels")


def test_a_series_is_known_to_lack_its_damaged_member(tmp_path):
    write_dicom(tmp_path / "series", phantom()[0], name="IM{}")
    lost, series = find_inputs([patch_entry(write_zip(tmp_path / "a.zip", tmp_path / "series"), 16, bytes(4))])
    scan = series.read()
    assert (lost.name, len(scan), scan.has_gaps) == ("IM0", 5, True)


def test_a_full_disk(tmp_path, temporary, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    archive = write_zip(tmp_path / "a.zip", {"x.png": PNG})
    monkeypatch.setattr("shutil.copyfileobj", fail)
    assert refusal(archive) == f"{archive}: no space left to unpack it in {temporary}"
    assert not list(temporary.iterdir())
