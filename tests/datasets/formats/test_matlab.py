import csv

import cv2
import h5py
import numpy as np
import pytest
import scipy.io

from support.fakes import head
from support.scans import phantom, refusal, write_figshare, write_mat
from tumordet.core.errors import InputError
from tumordet.datasets.formats import matlab
from tumordet.datasets.formats.matlab import read_figshare, read_variable
from tumordet.datasets.reading import find_inputs, read_scan

both_versions = pytest.mark.parametrize("version", ["5", "7.3"])


@both_versions
def test_a_figshare_struct_is_upright(tmp_path, version):
    pixels, mask = head()
    path = write_figshare(tmp_path / "1.MAT", pixels, mask, 3, "MR024780B", version)
    scan, read_mask, label, patient = read_figshare(path)
    np.testing.assert_array_equal(scan.pixels, pixels[None].astype(np.int16), strict=True)
    np.testing.assert_array_equal(read_mask, mask, strict=True)
    assert (label, patient) == ("pituitary", "MR024780B")
    np.testing.assert_array_equal(read_scan(path).pixels[0], pixels)


def test_only_figshares_large_slices_have_a_spacing(tmp_path):
    assert read_scan(write_figshare(tmp_path / "1.mat", *head(512, 512))).spacing == (0.49, 0.49)
    assert read_scan(write_figshare(tmp_path / "2.mat", *head(256, 256))).spacing is None
    assert read_scan(write_mat(tmp_path / "3.mat", {"image": head(512, 512)[0]})).spacing is None


@both_versions
def test_plain_arrays(tmp_path, version):
    pixels, mask = head()
    volume = phantom()[0]
    for variables, expected in (
        ({"I": pixels.astype(float), "mask": mask, "name": "x", "echo": 17.0}, pixels[None]),
        ({"I": np.dstack([pixels] * 3)}, pixels[None]),
        ({"V": np.dstack(volume)}, volume),
        ({"V": np.dstack(volume[:4])}, volume[:4]),
    ):
        np.testing.assert_array_equal(read_scan(write_mat(tmp_path / "a.mat", variables, version)).pixels, expected)


@both_versions
def test_refusals(tmp_path, version):
    pixels, mask = head()
    path = tmp_path / "a.mat"
    assert "several images (a, b)" in refusal(write_mat(path, {"a": pixels, "b": pixels}, version))
    assert "holds no image" in refusal(write_mat(path, {"cvind": np.ones((1, 3064))}, version))
    assert read_variable(path, "cvind").shape == (1, 3064)
    with pytest.raises(InputError, match="not a Figshare slice"):
        read_figshare(path)
    with pytest.raises(InputError, match="label is 4,"):
        read_figshare(write_figshare(path, pixels, mask, 4, version=version))
    with pytest.raises(InputError, match="mask is 80 x 96 and its image 96 x 80"):
        read_figshare(write_figshare(path, pixels, mask.T, version=version))
    path.write_bytes(path.read_bytes()[:1500])
    assert "cut off" in refusal(path)


def test_sizes_are_checked_before_loading(tmp_path, monkeypatch):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file.create_dataset("cjdata/image", (30000, 30000), "i2", chunks=True)
    assert "30000 x 30000 is over the limit" in refusal(tmp_path / "a.mat")
    monkeypatch.setattr(matlab, "MAX_STRUCT_BYTES", 10_000)
    path = write_figshare(tmp_path / "b.mat", *head(), version="5")
    assert path.stat().st_size < 10_000
    assert "too large" in refusal(path)


def test_the_untouched_figshare_files(real_data):
    folder = real_data / "figshare"
    with (folder / "index.csv").open() as file:
        index = {row["slice"]: row for row in csv.DictReader(file)}
    paths = [found.files[0] for found in find_inputs([folder / "original_mat"])]
    assert [path.stem for path in paths[:3]] == ["99", "113", "180"]
    assert len(paths) == 12
    for path in paths:
        scan, mask, label, patient = read_figshare(path)
        picture = cv2.imread(str(folder / f"images/{path.stem}.jpg"), cv2.IMREAD_GRAYSCALE)
        assert np.corrcoef(picture.ravel(), scan.pixels.ravel())[0, 1] > 0.99
        np.testing.assert_array_equal(mask, cv2.imread(str(folder / f"masks/{path.stem}.png"), 0) > 0)
        assert (label, patient) == (index[path.stem]["type"], index[path.stem]["patient_id"])


def test_a_version_5_file_that_crashes_scipy_fails_alone(tmp_path):
    scipy.io.savemat(path := tmp_path / "a.mat", {"a": np.arange(400, dtype=np.int16).reshape(20, 20)})
    whole = path.read_bytes()
    path.write_bytes(whole[:176] + b"\x08" + whole[177:])  # a reserved type for the values
    assert "cut off, damaged or not a MATLAB file" in refusal(path)
