import json
from dataclasses import replace

import numpy as np
import pytest

from support.fakes import fake_detector
from support.scans import nifti_image, write_dicom
from support.visits import head_scan, outlined, visit
from tumordet.core.errors import InputError
from tumordet.core.messages.follow_up import Refusal
from tumordet.datasets.reading import read_scan
from tumordet.detector.predictor import Predictor
from tumordet.inference.follow_up import compare, compare_scans
from tumordet.tools.cli import run
from tumordet.tools.compare import command

LESION = [((15, 10, 0), 10)]


def refusal(function, *arguments, **options):
    with pytest.raises(InputError) as raised:
        function(*arguments, **options)
    return raised.value.cause.kind


def with_pixels(change):
    scan = head_scan()
    scan = replace(scan, pixels=np.ascontiguousarray(change(scan.pixels)))
    return scan, outlined(scan, np.zeros(scan.pixels.shape, bool))


def test_another_persons_head_and_a_mirrored_one_are_refused():
    earlier = visit(LESION)
    assert refusal(compare, *earlier, *visit(LESION, person=1)) is Refusal.OTHER_ANATOMY
    assert refusal(compare, *earlier, *with_pixels(lambda pixels: pixels[..., ::-1])) is Refusal.OTHER_ANATOMY


def test_a_failed_registration_is_refused():
    assert refusal(compare, *visit(), *with_pixels(np.zeros_like)) is Refusal.NOT_REGISTERED
    lower, upper = visit(reach=(-50, 4)), visit(reach=(-4, 50))
    assert refusal(compare, *lower, *upper) in (Refusal.LITTLE_OVERLAP, Refusal.OTHER_ANATOMY)


def test_heads_without_texture_are_told_apart_by_their_outlines():
    plain = with_pixels(lambda pixels: np.minimum(pixels, 40))
    assert "no fine anatomy" in compare(*plain, *plain).notes[0]
    origins = plain[0].geometry.origins * (1, 1, 0.7)
    flatter = replace(plain[0], geometry=replace(plain[0].geometry, origins=origins, step=1.4))
    assert refusal(compare, *plain, flatter, plain[1]) is Refusal.OTHER_ANATOMY


def test_what_cannot_be_measured_is_refused():
    scan, result = visit(LESION)
    boxes = result.model_copy(deep=True)
    for finding in (finding for one in boxes.slices for finding in one.findings):
        finding.mask = None
    assert refusal(compare, replace(scan, geometry=None), result, scan, result) is Refusal.NO_GEOMETRY
    assert refusal(compare, scan, result, replace(scan, other_sequence="T2"), result) is Refusal.OTHER_SEQUENCES
    assert refusal(compare, scan, result, scan, boxes) is Refusal.NO_OUTLINES
    assert refusal(compare, scan, result.model_copy(update={"error": "cut off"}), scan, result) is Refusal.NOT_READ


def test_a_header_that_cannot_be_true_is_refused_with_the_reason():
    scan = head_scan()
    in_metres = read_scan(nifti_image(scan.pixels, spacing=(0.0015, 0.00125), step=0.002))
    with pytest.raises(InputError, match=r"later scan cannot be compared.*mm wide"):
        compare_scans(scan, in_metres, detector=fake_detector())


def study(folder, radius=10, **tags):
    pixels = head_scan([((15, 10, 0), radius)], steps=(4.0, 1.5, 1.25)).pixels
    write_dicom(folder, pixels, spacing=(1.5, 1.25), step=4.0, **tags)
    return folder


def test_patient_ids_and_dates_are_checked_where_there_are_any(tmp_path):
    first, options = study(tmp_path / "first"), {"detector": fake_detector()}
    other = study(tmp_path / "other", patient="P2")
    assert refusal(compare_scans, first, other, **options) is Refusal.OTHER_IDS
    assert compare_scans(first, other, ignore_headers=True, **options).lesions[0].change_ml == 0
    nameless = study(tmp_path / "nameless", patient="", PatientName="", study=2, StudyDate="20240301")
    assert compare_scans(first, nameless, **options).days_apart == 59
    assert refusal(compare_scans, nameless, first, **options) is Refusal.WRONG_ORDER


def test_the_command_writes_four_files_or_one_line_of_refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Predictor, "load", lambda *_: fake_detector())
    first, out = str(study(tmp_path / "first")), tmp_path / "out"

    def status(later):
        with pytest.raises(SystemExit) as ended:
            run(command, [first, str(later), "-o", str(out)])
        return ended.value.code

    assert status(study(tmp_path / "other", patient="P2")) == 1 and not out.exists()
    assert capsys.readouterr().err.count("\n") == 1
    assert status(study(tmp_path / "later", 14, study=2, StudyDate="20240103")) == 0
    assert "1 day later\n1 lesion: 1 larger" in capsys.readouterr().out
    assert sorted(path.suffix for path in out.iterdir()) == [".csv", ".json", ".pdf", ".png"]
    assert json.loads((out / "follow_up.json").read_bytes())["model"]["name"] == "fake"
