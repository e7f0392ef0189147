import json
import runpy
from pathlib import Path

from support.fakes import fake_detector
from support.inferring import write_head
from support.scans import phantom, write_nifti
from tumordet import Detector

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_cohort_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Detector, "load", fake_detector)
    monkeypatch.setattr("sys.argv", ["cohort.py", "scans", "out"])
    write_head(Path("scans/clear.png"), lesions=())
    write_nifti(Path("scans/head.nii.gz"), phantom()[0])
    Path("scans/bad.png").write_text("text")
    runpy.run_path(str(EXAMPLES / "cohort.py"), run_name="__main__")
    (lesion,) = json.loads(Path("out/cohort.json").read_text())
    assert (lesion["source"], lesion["side"]) == ("scans/head.nii.gz", "right")
    assert Path("out/head.labels.nii.gz").is_file() and Path("out/clear.results.json").is_file()
    assert "Scans: 3. Lesions: 1." in capsys.readouterr().out
