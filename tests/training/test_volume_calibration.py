import json
import shutil

import nibabel
import numpy as np
import pytest

from support.fakes import BrightSpots
from support.phantoms import ellipsoid
from tumordet.core.errors import UsageError
from tumordet.datasets.labelled.fingerprints import fingerprint
from tumordet.datasets.labelled.reading import read_sets
from tumordet.detector import Detector
from tumordet.detector.model import BUNDLED, read_manifest
from tumordet.tools import calibrate
from tumordet.training import volume_calibration
from tumordet.training.volume_calibration import Observation, fit_volumes, observe


def observed(rng, has_tumor, false_logit):
    """Three false regions round `false_logit`, and a true one three logits above them."""
    logits = np.append(rng.normal(false_logit, 0.5, 3), rng.normal(false_logit + 3, 0.5, int(has_tumor)))
    return Observation(has_tumor, np.array([(1, logit, 0, 0) for logit in logits]), np.arange(len(logits)) == 3)


@pytest.mark.parametrize("false_logit", [-2, 3])
def test_the_fit_follows_the_models_own_scale(false_logit):
    rng = np.random.default_rng(0)
    fitted = fit_volumes([observed(rng, n % 2 == 0, false_logit) for n in range(200)])
    assert fitted.score(np.array([1, false_logit, 0, 0])) < fitted.clear_below
    assert fitted.score(np.array([1, false_logit + 3, 0, 0])) > 0.85


def test_too_few_volumes_of_either_kind_are_refused():
    with pytest.raises(UsageError, match="these data have 30 and 0"):
        fit_volumes([observed(np.random.default_rng(0), True, 0)] * 30)


@pytest.fixture
def heads(tmp_path):
    shape, steps = (50, 60, 24), (3, 3, 6)
    for n in range(10):
        voxels = ellipsoid(shape, steps, (75, 90, 72), (68, 80, 64)) * np.random.default_rng(n).uniform(80, 100, shape)
        lesion = ellipsoid(shape, steps, (50, 70 + 3 * n, 70), (14, 12, 12)) & (n < 5)
        name = f"case{n}" if n < 5 else f"healthy_{n}"
        files = {name: np.where(lesion, 250, voxels)} | ({f"{name}_mask": lesion} if n < 5 else {})
        for stem, values in files.items():
            nibabel.save(nibabel.Nifti1Image(values.astype(np.uint8), np.diag([*steps, 1])), tmp_path / f"{stem}.nii")
    return tmp_path


def test_the_command_keeps_the_fit_in_the_model(heads, tmp_path_factory, monkeypatch):
    model = shutil.copytree(BUNDLED, tmp_path_factory.mktemp("model"), dirs_exist_ok=True)
    monkeypatch.setattr(volume_calibration, "open_model", lambda *_: BrightSpots())
    calibrate.command(model, [str(heads)])
    assert json.loads((model / "model.json").read_text())["volumes"]["scans"] == 10
    assert Detector.load(model).volumes == read_manifest(model).volumes != Detector.load().volumes
    with pytest.raises(UsageError, match="copy"):
        calibrate.command(BUNDLED, [str(heads)])


def test_a_volume_that_the_model_was_trained_on_is_left_out(heads):
    first = read_sets([heads]).scans[0]
    scan, labels = first.load()
    prints = np.array([fingerprint(scan.upright(one.index).pixels) for one in labels])
    assert observe(BrightSpots(), first, None).on_a_tumor.tolist() == [True]
    assert observe(BrightSpots(), first, prints) is None
