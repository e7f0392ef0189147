import json
import re
import shutil

import numpy as np
import pytest

from support.fakes import fake_detector
from support.scoring import write_heads, write_run
from tumordet.datasets.labelled.fingerprints import fingerprint
from tumordet.datasets.labelled.reading import read_sets
from tumordet.detector import Detector
from tumordet.detector.model import FINGERPRINTS, MANIFEST
from tumordet.tools.cli import run
from tumordet.tools.evaluate import command


@pytest.fixture
def evaluate(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Detector, "load", lambda model=None: fake_detector())

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            run(command, list(map(str, arguments)))
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.fixture
def data(tmp_path):
    return write_heads(tmp_path / "heads")


def metrics_in(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_a_run_is_scored_where_its_data_have_moved_and_its_missing_fold_is_named(evaluate, tmp_path, data):
    folder = write_run(tmp_path / "run", data)
    moved = data.rename(tmp_path / "moved")
    status, _, err = evaluate(folder)
    assert status == 1 and "say where they are with --data" in err

    status, out, err = evaluate(folder, "--data", moved)
    assert (status, err) == (0, "warning: Missing and not scored: fold 3.\n")
    assert re.search(r"Type accuracy +75\.00%", out) and re.search(r"Dice +1\.000", out)
    metrics = metrics_in(folder)
    assert metrics["missing_folds"] == [3]
    assert metrics["by_data"]["moved"]["fold2"]["by_slice"]["type_accuracy"]["value"] == 0.5

    page = (folder / "report.html").read_text("utf-8")
    assert "Wrong type" in page and "&lt;b&gt;3.png" in page and "<b>3.png" not in page
    assert "ROC" in page and "Reliability" in page and "fold 3" in page
    assert {link[:1] for link in re.findall(r'href="([^"]*)', page)} == {"#"}
    assert {link[:11] for link in re.findall(r'src="([^"]*)', page)} == {"data:image/"}


def test_a_model_is_scored_with_what_it_has_seen_apart_and_its_predictions_can_be_rescored(evaluate, tmp_path, data):
    model = tmp_path / "model"
    model.mkdir()
    (model / MANIFEST).touch()
    known = next(scan for scan in read_sets([data]).scans if scan.label == "pituitary")
    np.save(model / FINGERPRINTS, [fingerprint(known.load()[0].pixels[0])])
    status, out, err = evaluate("--data", data, "--model", model, "-o", "first")
    assert status == 0 and "unseen" in out and "trained on 1 of these 6" in err
    subsets = metrics_in(tmp_path / "first")["overall"]
    accuracy = {name: group["by_slice"]["type_accuracy"]["value"] for name, group in subsets.items()}
    assert accuracy == {"pooled": 0.75, "unseen": 1, "seen": 0}

    assert evaluate("first", "--data", data)[0] == 0
    assert metrics_in(tmp_path / "out" / "first")["overall"] == subsets


def test_committed_predictions_need_data_and_the_slice_split_is_called_leaking(evaluate, tmp_path, data):
    folder = tmp_path / "default.slice"
    folder.mkdir()
    shutil.copy(write_run(tmp_path / "run", data) / "fold2" / "predictions.json.gz", folder / "fold2.json.gz")
    assert evaluate(folder)[0] == 2
    status, out, _ = evaluate(folder, "--data", data)
    written = tmp_path / "out" / "default.slice"
    assert status == 0 and "LEAKING" in out and "LEAKING" in (written / "report.html").read_text("utf-8")
    assert (metrics_in(written)["leaking"], metrics_in(written)["missing_folds"]) == (True, [1, 3, 4, 5])


def test_two_runs_are_compared_on_their_shared_folds(evaluate, tmp_path, data):
    a, b = write_run(tmp_path / "a", data), write_run(tmp_path / "b", data, "slice", finished=(2, 3))
    status, out, _ = evaluate(a, b)
    assert status == 0 and "B: b (slice split, LEAKING)" in out
    pooled = metrics_in(tmp_path / "out" / "a-vs-b")["overall"]["pooled"]
    assert (pooled["slices"], pooled["by_slice"]["type_accuracy"]["difference"]["value"]) == (2, 0)
    assert "Type accuracy" in (tmp_path / "out" / "a-vs-b" / "report.html").read_text("utf-8")


def test_an_unreadable_scan_is_named_and_the_rest_are_scored(evaluate, tmp_path, data):
    folder = write_run(tmp_path / "run", data)
    (data / "1.png").write_bytes((data / "1.png").read_bytes()[:200])
    status, _, err = evaluate(folder)
    assert status == 1 and "error: 1.png" in err
    assert metrics_in(folder)["overall"]["pooled"]["slices"] == 3
    assert "Scans that failed: 1" in (folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "arguments", ["", "--data heads", "--model bundled", "a --model bundled --data heads", "a b c"]
)
def test_wrong_usage(evaluate, arguments):
    status, _, err = evaluate(*arguments.split())
    assert status == 2 and err.startswith("error: give one run")


def test_a_folder_without_predictions_is_named(evaluate, tmp_path, data):
    assert "no such folder" in evaluate("absent")[2]
    assert "has no run.json" in evaluate(data)[2]
    assert "no fold has finished" in evaluate(write_run(tmp_path / "run", data, finished=()))[2]
