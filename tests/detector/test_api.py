import gc
import pickle
import subprocess
import sys
import tracemalloc
from importlib import metadata
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
import SimpleITK
from PIL import Image

import tumordet
from support.fakes import fake_detector, head
from support.inferring import files_in, scans_in, write_head, write_heads, write_mask
from support.scans import SPACING, STEP, dicom_series, nifti_image, phantom, write_nifti
from tumordet import InputError
from tumordet.detector.predictor import Predictor
from tumordet.detector.result_files import read_results
from tumordet.detector.results import ScanResult


@pytest.fixture
def detector(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return fake_detector()


def test_the_package_is_light_until_a_name_is_used():
    program = "import sys, tumordet; assert 'numpy' not in sys.modules; tumordet.train; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "tumordet.training.api" in loaded and not {"torch", "fsspec"} & set(loaded)
    assert tumordet.Detector is tumordet.detector.Detector
    assert tumordet.__version__ == metadata.version("tumordet")
    assert all(callable(getattr(tumordet, name)) for name in tumordet.__all__)
    assert not hasattr(tumordet, "absent")


def test_a_result_is_still_a_scan_result(detector):
    write_head(Path("a.png"))
    result, plain = detector.predict("a.png"), Predictor.predict(detector, "a.png")
    assert isinstance(result, tumordet.Result) and isinstance(result, ScanResult)
    assert result.model_dump_json() == plain.model_dump_json()
    assert result == plain == result == detector.predict("a.png") != plain.model_copy(update={"label": "other"})
    assert pickle.loads(pickle.dumps(result)) == plain
    assert result.model_copy(deep=True).mask().any()
    assert repr(result).startswith("<Result a.png: Tumour")


def test_a_pictures_mask_has_the_inputs_type(detector):
    pixels, mask = head(lesions=[(30, 25, 8), (60, 50, 5)])
    Image.fromarray(pixels).save("a.png")
    for given, kind in ((pixels, np.ndarray), ("a.png", np.ndarray), (Image.open("a.png"), Image.Image)):
        result = detector.predict(given)
        assert isinstance(result.mask(), kind) and np.array_equal(result.mask(), mask)
        table, labels = result.lesion_table(), np.asarray(result.label_map())
        assert list(table.area_px) == [np.count_nonzero(labels == number) for number in table.lesion]
        assert len(table) == 2
    assert detector.predict(pixels, spacing=(2, 2.5)).lesion_table().area_mm2.sum() == 5 * mask.sum()


def test_a_volume_gives_one_answer_on_the_grid_of_each_form(detector):
    volume, truth = phantom()
    image = nifti_image(volume, axes="SRA")
    itk = SimpleITK.ReadImage(write_nifti(Path("a.nii"), volume))
    voxels = np.asarray(image.dataobj)
    results = [
        detector.predict(image),
        detector.predict(itk),
        detector.predict(voxels, affine=image.affine),
        detector.predict(dicom_series(volume)),
    ]
    as_nifti, as_itk, as_array, as_dicom = (result.mask() for result in results)
    assert isinstance(as_nifti, nibabel.Nifti1Image) and np.allclose(as_nifti.affine, image.affine)
    assert (as_itk.GetOrigin(), as_itk.GetDirection()) == (itk.GetOrigin(), itk.GetDirection())
    assert np.array_equal(as_nifti.dataobj, as_array) and as_array.shape == voxels.shape
    assert np.array_equal(SimpleITK.GetArrayFromImage(as_itk), as_dicom)
    assert np.array_equal(nifti_image(as_dicom, axes="SRA").dataobj, as_array)
    assert 2 * (as_dicom & truth).sum() / (as_dicom.sum() + truth.sum()) > 0.9
    for result in results:
        (row,) = result.lesion_table().itertuples()
        assert row.side == "right"
        assert row.volume_ml == pytest.approx(as_dicom.sum() * np.prod(SPACING) * STEP / 1000, abs=1e-3)


def test_a_tumour_without_an_outline_has_no_empty_mask(detector):
    result = detector.predict(head()[0])
    result.slices[0].findings.clear()
    with pytest.raises(InputError, match="no outline"):
        result.mask()


def test_many_give_what_infer_gives(detector):
    write_heads(Path("in"), 3)
    write_mask(Path("in/0_mask.png"))
    Path("in/bad.png").write_text("text")
    summary = detector.infer("in", "out")
    assert (summary.scans, summary.failed, summary.masks, summary.results) == (4, 1, 1, Path("out/results.json"))
    results = list(detector.predict_many("in"))
    assert [one.model_dump(mode="json") for one in results] == [scan | {"files": {}} for scan in scans_in(Path("out"))]
    assert np.array_equal(results[0].picture(), Image.open("out/0.overlay.png"))
    table = pd.concat(one.lesion_table() for one in results)
    assert table.area_px.tolist() == pd.read_csv("out/lesions.csv").area_px.tolist() != []
    assert table.volume_ml.dtype == float and table.side.isna().all()
    with pytest.raises(InputError, match="since it failed"):
        results[-1].mask()


def test_many_takes_any_mixture_and_yields_as_it_goes(detector):
    volume, taken = phantom()[0], []
    write_head(Path("a.png"))

    def inputs():
        for given in (head()[0], object(), *dicom_series(volume), "a.png", nifti_image(volume), dicom_series(volume)):
            taken.append(given)
            yield given
        raise LookupError("the caller's own")

    results = detector.predict_many(inputs())
    assert next(results).label == "glioma" and len(taken) == 1
    assert next(results).error.startswith("scan-2: ")
    assert [len(next(results).slices) for _ in range(4)] == [6, 1, 6, 6]
    with pytest.raises(LookupError):
        next(results)
    for one in (head()[0], SimpleITK.GetImageFromArray(head()[0]), dicom_series(volume)[3]):
        assert [result.error for result in detector.predict_many(one)] == [None]


@pytest.mark.parametrize(
    "predict", [lambda detector, paths: map(detector.predict, paths), tumordet.Detector.predict_many]
)
def test_results_that_are_kept_do_not_keep_their_files_pixels(detector, predict, monkeypatch):
    paths = [Path(f"{number}.png") for number in range(20)]
    masks = [write_head(path, rows=300, columns=300, lesions=[(90, 90, 5 + len(path.stem))]) for path in paths]
    list(predict(detector, paths[:2]))
    tracemalloc.start()
    results = list(predict(detector, paths))
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 0.25 * len(paths) * 300 * 300
    assert np.array_equal(results[0].mask(), masks[0])
    paths[1].write_bytes(paths[-1].read_bytes())
    paths[2].unlink()
    for result in results[1:3]:
        with pytest.raises(InputError, match="changed, moved or deleted"):
            result.picture()
        assert "predict it again" in result._repr_html_()


def test_the_newest_result_outlives_its_file(detector):
    mask = write_head(Path("a.png"))
    result = detector.predict("a.png")
    Path("a.png").unlink()
    assert np.array_equal(result.mask(), mask)


def test_a_notebook_shows_the_picture_and_users_text_as_text(detector):
    name = "<img src=x onerror=alert(1)>&.png"
    write_head(Path(name))
    Path("<b>.png").write_text("text")
    good, bad = (result._repr_html_() for result in detector.predict_many([name, "<b>.png"]))
    assert "&lt;img src=x onerror=alert(1)&gt;&amp;.png" in good and good.count("<img") == 1
    assert 'src="data:image/jpeg;base64,' in good and "glioma" in good
    assert "&lt;b&gt;.png" in bad and "<b>" not in bad and "<img" not in bad


def test_saved_results_share_a_folder_and_overwrite_only_themselves(detector):
    write_head(Path("a.png"))
    detector.infer("a.png", "out")
    before = {name: Path("out", name).read_bytes() for name in files_in(Path("out")) if not name.startswith(".")}
    heads = [head(lesions=[(40, 35, radius)]) for radius in (5, 9)]
    results = [detector.predict("a.png"), *(detector.predict(pixels) for pixels, _ in heads)]
    saved = [result.save("out") for result in results]
    assert saved == [result.save("out") for result in results]
    assert [files["mask"].name for files in saved] == ["a-2.mask.png", "array.mask.png", "array-2.mask.png"]
    assert all(Path("out", name).read_bytes() == content for name, content in before.items())
    for files, result, (_, mask) in zip(saved[1:], results[1:], heads, strict=True):
        assert np.array_equal(np.asarray(Image.open(files["mask"])) > 0, mask)
        (again,) = read_results(files["results"]).scans
        assert again.slices == result.slices and again.files["mask"] == files["mask"].name and not result.files
    assert results[0].save("other", report=True)["report"].read_bytes().startswith(b"%PDF")
