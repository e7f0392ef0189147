"""What holds for all four, through the shared training run and the predictor."""

import subprocess
import sys

import numpy as np
import pytest

from support.baselines import LABELS, QUICK, SPACING, synthetic_head, synthetic_set, train
from tumordet.core.errors import UsageError
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, LabelledScan, LabelledSet, SliceLabels
from tumordet.datasets.scan import Scan
from tumordet.detector import Detector
from tumordet.detector.results import INDETERMINATE


@pytest.mark.parametrize("name", ["fuzzy-cnn", "fuzzy-elm", "binary-cnn"])
@pytest.mark.parametrize("label", LABELS)
def test_learns_to_name_unseen_heads(trained, name, label):
    detector = Detector.load(trained(name))
    assert [detector.predict(synthetic_head(label, seed)[0]).label for seed in (100, 101)] == [label] * 2


@pytest.mark.parametrize("name", ["fuzzy-cnn", "fuzzy-elm"])
def test_a_finding_has_the_fuzzy_mask_and_its_area(trained, name):
    detector = Detector.load(trained(name))
    scan, lesion = synthetic_head("meningioma", 100)
    (finding,) = detector.predict(scan).slices[0].findings
    mask = finding.mask.decode().astype(bool)
    assert 2 * (mask & lesion).sum() / (mask.sum() + lesion.sum()) > 0.85
    assert finding.area_mm2 == pytest.approx(mask.sum() * SPACING[0] * SPACING[1])
    assert not detector.predict(synthetic_head(NO_TUMOR, 100)[0]).slices[0].findings


@pytest.mark.parametrize("name", ["ensemble", "binary-cnn"])
def test_a_classifier_without_a_mask_has_no_findings(trained, name):
    assert not Detector.load(trained(name)).predict(synthetic_head("meningioma", 100)[0]).slices[0].findings


@pytest.mark.parametrize("name", QUICK)
def test_odd_pictures_get_an_answer_and_a_blank_one_is_not_called_tumour_free(trained, name):
    detector, rng = Detector.load(trained(name)), np.random.default_rng(0)
    for pixels in (rng.integers(0, 256, (40, 300)), np.eye(50, 70), np.zeros((50, 70))):
        scan = Scan("odd", pixels[None])
        result = detector.predict(scan, evaluation=True)
        assert sum(result.probabilities.values()) == pytest.approx(1, abs=1e-5)
        assert all(0 <= stage.image.min() <= stage.image.max() <= 1.001 for stage in detector.stages(scan).values())
    assert result.label == INDETERMINATE


def test_predicting_imports_no_torch_and_reads_no_pickle(trained):
    folders = [trained(name) for name in QUICK]
    assert {file.suffix for folder in folders for file in folder.iterdir()} == {
        ".json",
        ".onnx",
        ".safetensors",
        ".npy",
    }
    code = (
        "import sys, numpy; from tumordet.detector import Detector\n"
        "for folder in sys.argv[1:]: Detector.load(folder).predict(numpy.tri(64, 80))\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, *folders], check=True)


def test_without_tumour_free_scans_it_never_answers_no_tumor(tmp_path):
    detector = Detector.load(train(tmp_path, "fuzzy-elm", labelled=synthetic_set(LABELS[:2])))
    result = detector.predict(synthetic_head(NO_TUMOR, 100)[0])
    assert result.probabilities[NO_TUMOR] == 0
    assert result.label != NO_TUMOR


def test_tumours_of_no_given_type_are_left_out_of_a_model_with_types(tmp_path):
    typed = synthetic_set(LABELS[:2], 4)
    scan = synthetic_head("glioma", 50)[0]
    untyped = LabelledScan("untyped", UNTYPED, lambda: (scan, [SliceLabels(0, UNTYPED)]), (), person="untyped")
    mixed = LabelledSet([*typed.scans, untyped], typed.classes, [])
    folders = [train(tmp_path / name, "fuzzy-elm", labelled=one) for name, one in (("a", typed), ("b", mixed))]
    assert len({(folder / "learner.safetensors").read_bytes() for folder in folders}) == 1


def test_one_label_is_refused(tmp_path):
    with pytest.raises(UsageError, match="has only glioma"):
        train(tmp_path, "fuzzy-cnn", labelled=synthetic_set(["glioma"]))


def test_other_preprocessing_is_not_served_from_the_cache(tmp_path, trained):
    first = Detector.load(trained("fuzzy-elm")).model.settings.selection
    second = Detector.load(train(tmp_path, "fuzzy-elm", "segmentation.skull=0.2")).model.settings.selection
    assert first.means != second.means


@pytest.mark.parametrize("name", ["fuzzy-cnn", "binary-cnn"])
def test_init_starts_from_a_models_weights(tmp_path, trained, name):
    idle = ("training.epochs=1", "training.learning_rate=1.0e-9")
    again = Detector.load(train(tmp_path / "same", name, *idle, init=trained(name)))
    assert [again.predict(synthetic_head(label, 100)[0]).label for label in LABELS] == list(LABELS)
    fewer = train(tmp_path / "fewer", name, *idle, labelled=synthetic_set(LABELS[1:], 4), init=trained(name))
    assert Detector.load(fewer).info.classes == ["glioma"]
