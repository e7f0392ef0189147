import json
import shutil
from pathlib import Path

import pytest

from tumordet.detector.result_files import read_results


@pytest.fixture
def run(tmp_path):
    """The stored synthetic run, told where its data now lie."""
    shutil.unpack_archive(Path(__file__).parents[1] / "format_1.zip", tmp_path)
    file = tmp_path / "run/run.json"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"data": [str(tmp_path / "set")]}))
    return file.parent


def test_ablations_predict_the_same_fold_with_a_part_switched_off(load, run, tmp_path):
    load("ablations").command(run, tmp_path / "out")
    whole, without = (
        read_results(path).scans
        for path in (run / "fold1/predictions.json.gz", tmp_path / "out/no-superpixels.person/fold1.json.gz")
    )
    assert [scan.source for scan in without] == [scan.source for scan in whole]
    assert max(len(scan.slices[0].proposals) for scan in whole) == 10
    assert max(len(scan.slices[0].proposals) for scan in without) < 10
    assert {finding.box_source for scan in without for finding in scan.slices[0].findings} == {"map"}
    assert read_results(tmp_path / "out/no-edge-score.person/fold1.json.gz").model.name == "no-edge-score"


def test_costs_are_added_to_the_facts_already_there(load, run, tmp_path):
    facts, pictures = tmp_path / "out/default.person/facts.json", tmp_path / "pictures"
    for folder in (facts.parent, pictures):
        folder.mkdir(parents=True)
    facts.write_text('{"claim": "99%"}')
    shutil.copy(tmp_path / "set/ring.png", pictures)
    load("costs").command([run], pictures, tmp_path / "out")
    written = json.loads(facts.read_bytes())
    size = sum(path.stat().st_size for path in (run / "fold1/model").iterdir())
    assert written["claim"] == "99%"
    assert float(written["megabytes"]) == pytest.approx(size / 1e6, rel=0.05)
    assert float(written["milliseconds"]) > 0
