import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from filelock import FileLock

from support.training import synthetic_slice, train, train_arguments, write_set
from tumordet.core.errors import InputError
from tumordet.detector import Detector
from tumordet.detector.model import FINGERPRINTS, find_model, read_manifest
from tumordet.detector.result_files import read_results
from tumordet.evaluation.runs import read_run
from tumordet.training.export import read_weights
from tumordet.training.trainer import Trainer


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("set"), 90)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("small"), 30)


@pytest.fixture(scope="module")
def learned(data, tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    assert train(data, run, "--fold", 1, epochs=24) == 0
    return run


def test_a_tiny_model_learns_synthetic_lesions(learned):
    detector, rng = Detector.load(learned), np.random.default_rng(99)
    dice, right = [], []
    for kind, lesions in [("disc", 1), ("ring", 1), ("ring", 2), ("no_tumor", 0)] * 5:
        pixels, mask = synthetic_slice(rng, kind, lesions)
        answer = detector.predict(pixels).slices[0]
        right.append(answer.label == kind and len(answer.findings) == lesions)
        assert sum(answer.probabilities.values()) == pytest.approx(1, abs=1e-5)
        if lesions:
            found = sum((finding.mask.decode() for finding in answer.findings), np.zeros(mask.shape)) > 0
            dice.append(2 * (found & (mask > 0)).sum() / (found.sum() + (mask > 0).sum()))
    assert sum(right) >= 18
    assert np.mean(dice) > 0.8


def test_without_superpixels_every_finding_comes_from_the_map(learned, tmp_path):
    manifest = shutil.copytree(learned / "fold1/model", tmp_path / "model") / "model.json"
    manifest.write_text(manifest.read_text().replace('"superpixels": true', '"superpixels": false'))
    pictures = [synthetic_slice(np.random.default_rng(seed), "ring", 2)[0] for seed in range(20)]
    for folder, sources in ((learned, {"map", "superpixels"}), (manifest.parent, {"map"})):
        slices = [result.slices[0] for result in map(Detector.load(folder).predict, pictures)]
        assert {finding.box_source for one in slices for finding in one.findings} == sources


def test_a_fold_is_tested_on_its_own_people_alone(learned):
    tested = {source for source, fold in read_run(learned).folds.items() if fold == 1}
    results = read_results(learned / "fold1/predictions.json.gz")
    assert {scan.source for scan in results.scans} == tested
    assert results.model.training["slices"] + results.model.training["held_out_slices"] == 90 - len(tested)
    assert all(scan.slices[0].proposals for scan in results.scans)
    assert {"curves.csv", "curves.png"} <= {path.name for path in (learned / "fold1").iterdir()}


def test_a_run_with_other_settings_or_data_is_left_alone(learned, data, small, capsys):
    before = {path: path.read_bytes() for path in learned.rglob("*") if path.is_file()}
    assert train(data, learned, "--fold", 2, epochs=5) == 2
    assert "training.epochs was 24, not 5" in capsys.readouterr().err
    assert train(small, learned, "--fold", 1, epochs=24) == 2
    assert "the scans or labels differ" in capsys.readouterr().err
    assert train(data, learned, "--fold", 1, epochs=24) == 0
    assert {path: path.read_bytes() for path in learned.rglob("*") if path.is_file()} == before


def test_a_run_from_before_a_setting_existed_goes_on_at_its_default(learned, data, tmp_path, capsys):
    run = shutil.copytree(learned, tmp_path / "run")
    stored = json.loads((run / "run.json").read_text())
    del stored["config"]["boxes"]["with_superpixels"]
    (run / "run.json").write_text(json.dumps(stored))
    assert train(data, run, "--fold", 1, "--set", "boxes.with_superpixels=0.5", epochs=24) == 2
    assert "boxes.with_superpixels was 1" in capsys.readouterr().err
    assert train(data, run, "--fold", 1, epochs=24) == 0


def test_one_fold_is_trained_by_one_process(learned, data, capsys):
    with FileLock(learned / "fold1/.lock"):
        assert train(data, learned, "--fold", 1, epochs=24) == 2
    assert "another process" in capsys.readouterr().err


def test_a_resumed_run_equals_an_unbroken_one(small, tmp_path, monkeypatch):
    assert train(small, tmp_path / "unbroken", "--fold", "none", epochs=2) == 0
    optimizer_step, taken = Trainer._optimizer_step, []

    def dying(loop, loss):
        taken.append(loop.progress.step)
        if len(taken) == 5:
            raise KeyboardInterrupt
        optimizer_step(loop, loss)

    monkeypatch.setattr(Trainer, "_optimizer_step", dying)
    monkeypatch.setattr("tumordet.training.trainer.SAVE_EVERY", 0)
    assert train(small, tmp_path / "broken", "--fold", "none", epochs=2) != 0
    assert train(small, tmp_path / "broken", "--fold", "none", epochs=2) == 0
    assert taken == [0, 1, 2, 3, 4, 4, 5]
    for name in ("model/weights.safetensors", "curves.csv"):
        assert (tmp_path / "broken/full" / name).read_bytes() == (tmp_path / "unbroken/full" / name).read_bytes()


def test_fine_tuning_matches_classes_by_name_and_inherits_fingerprints(learned, tmp_path):
    data = write_set(tmp_path / "set", 12, kinds=("ring", "spot"), seed=5)
    frozen = ["training.learning_rate=1e-12"]
    assert train(data, tmp_path / "run", "--fold", "none", "--init", learned, overrides=frozen) == 0
    old, new = learned / "fold1/model", tmp_path / "run/full/model"
    rows = [
        read_weights(folder)["type_head.classify.weight"][Detector.load(folder).info.classes.index("ring")]
        for folder in (old, new)
    ]
    assert torch.equal(*rows)
    assert len(np.load(new / FINGERPRINTS)) == len(np.load(old / FINGERPRINTS)) + 12


@pytest.mark.parametrize("columns", [("path", "label", "box"), ("path", "label")], ids=["boxes", "classes"])
def test_a_model_reports_only_what_its_labels_could_teach(tmp_path, columns):
    data = write_set(tmp_path / "set", 90, kinds=("disc", "no_tumor"), columns=columns)
    assert train(data, tmp_path / "run", "--fold", "none", epochs=10) == 0
    detector, rng = Detector.load(tmp_path / "run"), np.random.default_rng(77)
    answers = [detector.predict(synthetic_slice(rng, kind)[0]).slices[0] for kind in ["disc", "no_tumor"] * 8]
    assert sum(answer.label == kind for answer, kind in zip(answers, ["disc", "no_tumor"] * 8, strict=True)) >= 14
    findings = [finding for answer in answers for finding in answer.findings]
    assert bool(findings) == ("box" in columns)
    assert all(finding.mask is None for finding in findings)


def test_fine_tuning_on_untyped_tumours_keeps_the_types_and_the_calibration(learned, tmp_path):
    data = write_set(tmp_path / "set", 30, kinds=("disc", "ring"), seed=5, columns=("path", "mask", "patient"))
    gentle = ["training.learning_rate=0.0005"]
    assert train(data, tmp_path / "run", "--fold", "none", "--init", learned, epochs=4, overrides=gentle) == 0
    before, after = (read_manifest(find_model(run)) for run in (learned, tmp_path / "run"))
    assert (after.classes, after.settings["calibration"]) == (before.classes, before.settings["calibration"])
    assert (before.training["tumour_free"], after.training["tumour_free"]) == ("trained", "inherited")
    detector, rng, kinds = Detector.load(tmp_path / "run"), np.random.default_rng(7), ["disc", "ring"] * 5
    answers = [detector.predict(synthetic_slice(rng, kind)[0]) for kind in kinds]
    assert sum(one.label == kind for one, kind in zip(answers, kinds, strict=True)) >= 9
    assert "high" not in {one.confidence for one in answers}


def test_training_without_tumour_free_scans_gives_no_all_clear(tmp_path):
    assert train(write_set(tmp_path / "set", 20, kinds=("disc", "ring")), tmp_path / "run", "--fold", "none") == 0
    result = Detector.load(tmp_path / "run").predict(synthetic_slice(np.random.default_rng(0), "no_tumor")[0])
    assert result.label == "indeterminate" and any("without tumour-free scans" in note for note in result.notes)


def test_the_paper_config_trains_and_predicts(small, tmp_path):
    assert train(small, tmp_path, "--fold", 1, "--config", "paper") == 0
    results = read_results(tmp_path / "fold1/predictions.json.gz")
    assert min(len(scan.slices[0].proposals) for scan in results.scans) > 10


@pytest.mark.parametrize("name", ["model.json", "trunk.onnx", "weights.safetensors"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:200])])
def test_a_damaged_model_is_refused_by_name(learned, tmp_path, name, damage):
    damage(shutil.copytree(learned / "fold1/model", tmp_path / "model") / name)
    with pytest.raises(InputError, match=name):
        Detector.load(tmp_path / "model")


def test_a_setting_that_a_model_should_not_have_is_named(learned, tmp_path):
    manifest = shutil.copytree(learned / "fold1/model", tmp_path / "model") / "model.json"
    manifest.write_text(manifest.read_text().replace('"edge_score"', '"edgescore"'))
    with pytest.raises(InputError, match=r"model\.json: .*proposals: edgescore"):
        Detector.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("fold", "message"), [("9", "the folds of this set are 1, 2, 3, 4, 5"), ("first", "all or none")]
)
def test_a_wrong_fold_is_named(small, tmp_path, capsys, fold, message):
    assert train(small, tmp_path / "run", "--fold", fold) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_only_folds_that_test_a_tumour_are_trained(tmp_path):
    rng = np.random.default_rng(0)
    for folder, kind in (("set/train/glioma", "disc"), ("set/test/glioma", "disc"), ("tumor_free", "no_tumor")):
        (tmp_path / folder).mkdir(parents=True)
        for number in range(6):  # each at its own place, so that none is taken for a copy
            pixels = np.pad(synthetic_slice(rng, kind)[0], rng.integers(0, 60, (2, 2)))
            cv2.imwrite(str(tmp_path / folder / f"{number}.png"), pixels)
    assert train(tmp_path / "set", tmp_path / "run", "--data", tmp_path / "tumor_free") == 0
    assert [path.name for path in (tmp_path / "run").glob("fold*")] == ["fold1"]


WATCHED = """
import hashlib, json, os, pathlib
from tumordet.training.trainer import Trainer
from tumordet.tools.cli import run
from tumordet.tools.train import command

optimizer_step, steps = Trainer._optimizer_step, []
def watched(loop, loss):
    if str(loop.progress.step) == os.environ["DIE_AT"]:
        loop.device.from_leader(None)  # by now the leader has saved
        os._exit(9)
    optimizer_step(loop, loss)
    steps.append(loop.progress.step)
    weights = hashlib.sha256(b"".join(p.detach().numpy().tobytes() for p in loop.plan.objective.parameters()))
    pathlib.Path(f"rank{loop.device.rank}.json").write_text(json.dumps([steps, weights.hexdigest()]))
Trainer._optimizer_step = watched
run(command)
"""


def test_two_processes_end_with_equal_weights_and_resume(small, tmp_path):
    (tmp_path / "watched.py").write_text(WATCHED)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    command = [*torchrun, "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "watched.py"]
    command += train_arguments(small, "run", "--fold", 1, epochs=2)
    for die_at, status in (("4", 1), ("never", 0)):
        environment = os.environ | {"DIE_AT": die_at, "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == status, done.stderr
    first, second = (json.loads((tmp_path / f"rank{rank}.json").read_text()) for rank in range(2))
    assert first == second
    assert first[0] == [3, 4, 5]
    assert done.stdout.count("Model:") == 1
    assert len(read_results(tmp_path / "run/fold1/predictions.json.gz").scans) == 6


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_training_on_cuda(data, tmp_path):
    assert train(data, tmp_path, "--fold", 1, "--device", "cuda", epochs=24) == 0
    assert Detector.load(tmp_path).predict(synthetic_slice(np.random.default_rng(7), "ring")[0]).label == "ring"
