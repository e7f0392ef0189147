"""What a release stored must open, whole, in every later one. Never make `format_1.zip` again: add another.

All of it is synthetic: `run` is fold 1 of a tiny two-stage model, tested on `set`; `results` is what `infer` wrote
for a picture, an empty file and a volume; `baselines` has a model of each other kind, with its answers on
`head.png`. The case store's fixture is in `server/`.
"""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from support.inferring import status_of
from support.training import train
from tumordet.detector import Detector
from tumordet.detector.result_files import read_results, read_scans
from tumordet.evaluation.runs import read_run
from tumordet.tools import evaluate


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format_1")
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), folder)
    return folder


def assert_holds(now, then, where=""):
    """Every stored value is still there. Fields may have been added."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, f"{where}/{key}")
    elif isinstance(then, list):
        for position, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{where}/{position}")
    else:
        assert now == then, where


@pytest.mark.parametrize("name", ["results/results.json", "run/fold1/predictions.json.gz"])
def test_results_open_whole(stored, name):
    path = stored / name
    then = json.loads(gzip.decompress(path.read_bytes()) if name.endswith(".gz") else path.read_bytes())
    assert_holds(read_results(path).model_dump(mode="json"), then)
    assert_holds([scan.model_dump(mode="json") for scan in read_scans(path)], then["scans"])


def test_a_run_opens_whole_and_scores_as_it_did(stored, tmp_path):
    assert_holds(read_run(stored / "run").model_dump(mode="json"), json.loads((stored / "run/run.json").read_bytes()))
    assert status_of(evaluate.command, stored / "run", "--data", stored / "set", "-o", tmp_path) == 0
    figures = json.loads((tmp_path / "metrics.json").read_bytes())["overall"]["pooled"]["by_slice"]
    then = json.loads((stored / "figures.json").read_bytes())
    assert {name: figures[name]["value"] for name in then} == pytest.approx(then)


def test_a_model_answers_as_it_did(stored):
    detector, then = Detector.load(stored / "run"), read_results(stored / "run/fold1/predictions.json.gz")
    assert detector.info.digest == then.model.digest
    for scan in then.scans:
        now, before = detector.predict(stored / "set" / scan.source).slices[0], scan.slices[0]
        assert now.label == before.label
        assert now.probabilities == pytest.approx(before.probabilities, abs=0.05)  # processors differ in precision
        areas = [sorted(finding.area_px for finding in one.findings) for one in (now, before)]
        assert areas[0] == pytest.approx(areas[1], rel=0.1)


def test_a_model_can_be_trained_on_from(stored, tmp_path):
    idle = ["training.learning_rate=1e-9"]
    assert train(stored / "set", tmp_path, "--fold", "none", "--init", stored / "run", overrides=idle) == 0
    assert Detector.load(tmp_path).predict(stored / "set/ring.png").label == "ring"


@pytest.mark.parametrize("kind", ["binary-cnn", "ensemble", "fuzzy-cnn", "fuzzy-elm"])
def test_a_baseline_answers_as_it_did(stored, kind):
    folder = stored / "baselines"
    then = json.loads((folder / "answers.json").read_bytes())[kind]
    assert Detector.load(folder / kind).predict(folder / "head.png").probabilities == pytest.approx(then, abs=0.03)
