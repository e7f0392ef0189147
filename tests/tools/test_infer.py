import csv
import errno
import json
import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from support.fakes import head
from support.inferring import Commands, files_in, mask_in, scans_in, status_of, write_head, write_heads, write_mask
from support.phantoms import prediction
from support.scans import BORN, NAME, phantom, write_dicom, write_nifti, write_zip
from tumordet.datasets import reading
from tumordet.detector.model import SlicePrediction
from tumordet.inference import outputs as outputs_module
from tumordet.tools import demo, infer
from tumordet.tools.demo_sample import synthetic_scan

TABLES = [".tumordet-journal", "lesions.csv", "results.coco.json", "results.csv", "results.json"]


@pytest.fixture
def cli(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return Commands(monkeypatch)


OUT = Path("out")


def outputs(*stems, kinds=("labels", "mask", "overlay")):
    """The files of an output folder that holds these pictures' results."""
    return sorted([*TABLES, *(f"{stem}.{kind}.png" for stem in stems for kind in kinds)])


def rows():
    with (OUT / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_folder_gives_pictures_masks_and_tables(cli, capsys):
    mask = write_head(Path("in/a.png"))
    write_head(Path("in/deep/b.png"), lesions=())
    assert cli.infer("in", "-o", OUT) == 0
    assert files_in(OUT) == outputs("a", "deep/b")
    first, second = scans_in(OUT)
    assert np.array_equal(mask_in(OUT, first), mask * 255) and not mask_in(OUT, second).any()
    assert [(row["source"], row["label"], row["area_px"], row["area_mm2"]) for row in rows()] == [
        ("in/a.png", "glioma", str(mask.sum()), ""),
        ("in/deep/b.png", "no_tumor", "", ""),
    ]
    said = capsys.readouterr().out
    assert "in/a.png: Tumour, closest of 3 types: glioma; high confidence (94%)" in said
    assert "in/deep/b.png: No tumour found" in said


def test_the_coco_file_is_read_and_scored_by_pycocotools(cli):
    masks = write_heads(Path("in"), 3)
    cli.infer("in", "-o", OUT, "--no-pictures")
    coco = COCO(OUT / "results.coco.json")
    for image, mask in enumerate(masks, 1):
        (annotation,) = coco.imgToAnns[image]
        assert np.array_equal(coco.annToMask(annotation), mask)
        assert annotation["bbox"] == list(cv2.boundingRect(mask.view(np.uint8)))
        assert coco.cats[annotation["category_id"]]["name"] == "glioma"
    scoring = COCOeval(coco, coco.loadRes([dict(one) for one in coco.anns.values()]), "segm")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


def test_each_bad_input_gets_one_line_and_the_rest_are_done(cli, capsys):
    write_head(Path("in/good.png"))
    Path("in/empty.png").touch()
    Path("in/cut.png").write_bytes(Path("in/good.png").read_bytes()[:300])
    cv2.imwrite("in/blank.png", np.zeros((40, 50), np.uint8))
    assert cli.infer("in", "absent.png", "-o", OUT) == 1
    lines = capsys.readouterr().err.splitlines()
    assert [line.split(": ")[1] for line in lines] == ["in/blank.png", "in/cut.png", "in/empty.png", "absent.png"]
    failed = [scan for scan in scans_in(OUT) if scan["error"]]
    assert [(scan["label"], scan["slices"], scan["files"]) for scan in failed] == [(None, [], {})] * 4
    assert [row["label"] for row in rows()] == ["", "", "", "glioma", ""]
    assert files_in(OUT) == outputs("good")


def test_a_fault_in_the_model_costs_one_input(cli, capsys, monkeypatch):
    write_head(Path("in/a.png"), rows=64)
    write_head(Path("in/b.png"))
    read = cli.model.read
    monkeypatch.setattr(
        cli.model, "read", lambda image, detail: read(image, detail) if len(image.pixels) > 64 else 1 / 0
    )
    assert cli.infer("in", "-o", OUT) == 1
    assert [scan["label"] for scan in scans_in(OUT)] == [None, "glioma"]
    assert capsys.readouterr().err.count("\n") == 1


def test_a_fault_in_searching_costs_one_path(cli, capsys, monkeypatch):
    for name in ("a.png", "b.png", "in/c.png"):
        write_head(Path(name))
    kind_of = reading.kind_of
    monkeypatch.setattr(reading, "kind_of", lambda path: 1 / 0 if path.name == "b.png" else kind_of(path))
    assert cli.infer("a.png", "b.png", "in", "-o", OUT) == 1
    assert [scan["label"] for scan in scans_in(OUT)] == ["glioma", None, "glioma"]
    assert capsys.readouterr().err.startswith("error: b.png: ")


def test_a_result_that_cannot_be_stored_costs_one_input(cli, monkeypatch):
    write_heads(Path("in"), 2)
    masks = outputs_module.mask_files

    def with_an_odd_note(scan, *more, **options):
        return masks(scan, *more, **options)[0], ["\udcff"] * scan.source.endswith("0.png")

    monkeypatch.setattr(outputs_module, "mask_files", with_an_odd_note)
    assert cli.infer("in", "-o", OUT) == 1
    assert [scan["label"] for scan in scans_in(OUT)] == [None, "glioma"] and files_in(OUT) == outputs("1")


def test_a_read_only_output_folder_is_named_before_any_work(cli, capsys, monkeypatch):
    write_head(Path("a.png"))
    OUT.mkdir(mode=0o555)
    if os.access(OUT, os.W_OK):  # permissions do not bind an administrator

        def refuse(*_, **__):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

        monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    assert cli.infer("a.png", "-o", OUT) == 1
    assert capsys.readouterr().err.startswith("error: out: this folder cannot be written to (Permission denied)")
    assert not cli.model.slices and not files_in(OUT)


def test_the_masks_of_a_labelled_folder_are_not_patients(cli, capsys):
    for name in ("a.png", "images/b.png", "seg_02.png"):  # the last is only named like one
        write_head(Path("in", name))
    for name in ("a_mask.png", "masks/b.png", "SegmentationClass/c.png"):
        write_mask(Path("in", name))
    write_nifti(Path("in/imagesTr/d_0000.nii.gz"), phantom()[0])
    write_nifti(Path("in/labelsTr/d.nii.gz"), phantom()[1])
    write_zip(Path("set.zip"), Path("in"))
    for given in ("in", "set.zip"):
        assert cli.infer(given, "-o", OUT, "--no-pictures") == 0
        assert [Path(scan["source"]).name for scan in scans_in(OUT)] == [
            "a.png",
            "seg_02.png",
            "b.png",
            "d_0000.nii.gz",
        ]
        assert "Passed over 4 masks" in capsys.readouterr().out
    assert cli.infer("in/a_mask.png", "-o", OUT) == 0 and scans_in(OUT)[0]["source"] == "in/a_mask.png"
    write_mask(Path("only/a_mask.png"))
    assert cli.infer("only", "-o", OUT) == 1 and "other than masks" in capsys.readouterr().err


def test_the_threshold_is_used_and_recorded_and_a_new_one_does_the_scan_again(cli):
    write_head(Path("a.png"))
    for threshold, findings in ((0.5, 1), (0.99, 0)):
        assert cli.infer("a.png", "-o", OUT, "--threshold", threshold) == 0
        assert json.loads((OUT / "results.json").read_text())["model"]["threshold"] == threshold
        assert len(scans_in(OUT)[0]["slices"][0]["findings"]) == findings


def test_dicom_gives_nifti_and_a_structure_set_on_request(cli):
    write_dicom(Path("series"), phantom()[0])
    assert cli.infer("series", "-o", OUT, "--nifti", "--rtstruct") == 0
    files = scans_in(OUT)[0]["files"]
    assert {"rtstruct", "nifti_image", "nifti_mask", "nifti_labels"} < files.keys()
    assert files_in(OUT) == sorted([*TABLES, *files.values()])
    assert cli.infer("series", "-o", OUT) == 0
    assert files_in(OUT) == sorted([*TABLES, "series.overlay.png", "series.seg.dcm", "series.sr.dcm"])


def test_a_full_disk_leaves_no_part_of_a_scans_outputs(cli, capsys, monkeypatch):
    write_heads(Path("in"), 2)
    write = Path.write_bytes

    def fill_up(path, content):
        if path.name.endswith(".mask.png") and not any(OUT.glob("1.overlay.png")):
            write(path, content[:20])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    with monkeypatch.context() as full:
        full.setenv("OMP_NUM_THREADS", "1")
        full.setattr(Path, "write_bytes", fill_up)
        assert cli.infer("in", "-o", OUT) == 1
    assert capsys.readouterr().err == "error: in/0.png: cannot write out/0.mask.png (No space left on device)\n"
    assert files_in(OUT) == outputs("1")
    assert cli.infer("in", "-o", OUT) == 0


def test_a_damaged_model_is_one_line_and_writes_nothing(tmp_path, capsys):
    write_head(tmp_path / "a.png")
    (tmp_path / "model.json").write_text("{")
    assert status_of(infer.command, tmp_path / "a.png", "-o", tmp_path / "out", "--model", tmp_path) == 1
    error = capsys.readouterr().err
    assert error.count("\n") == 1 and "model.json: damaged" in error and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "more", [("--shard", "0/2"), ("--shard", "3/2"), ("--no-pictures", "--stages"), ("-o", "a.png")]
)
def test_wrong_usage(cli, more):
    write_head(Path("a.png"))
    assert cli.infer("a.png", "-o", OUT, *more) == 2
    assert not OUT.exists()


def test_odd_names_stay_text(cli, capsys):
    names = ["=1+1.png", 'a,"b".png', "é脳.png", "x" * 251 + ".png", "two\nlines.png", os.fsdecode(b"\xff.png")]
    for name in names:
        write_head(Path(name))
    assert cli.infer(*names, "-o", OUT) == 0
    assert [row["source"] for row in rows()] == ["'=1+1.png", *names[1:5], "\\xff.png"]
    assert rows()[0]["mask"] == "'=1+1.mask.png" and scans_in(OUT)[0]["source"] == "=1+1.png"
    assert all((OUT / scan["files"]["mask"]).is_file() for scan in scans_in(OUT))
    assert len(capsys.readouterr().out.splitlines()) == len(names) + 2


def test_inputs_of_one_name_keep_their_own_outputs_in_one_run_or_two(cli):
    paths = [Path(name) for name in ("a/x.png", "b/x.png", "b/x.bmp", "c/X.png", "d/x.png")]
    masks = [write_head(path, lesions=[(40, 35, 3 + number)]) for number, path in enumerate(paths)]
    cli.infer(*paths[:4], paths[0], "-o", OUT)
    scans = scans_in(OUT)
    cli.infer(paths[4], "-o", OUT)
    scans += scans_in(OUT)
    assert len({scan["files"]["mask"].lower() for scan in scans}) == 5
    assert all(np.array_equal(mask_in(OUT, scan) > 0, mask) for scan, mask in zip(scans, masks, strict=True))


@pytest.mark.parametrize("out", [Path("in"), Path("in/out"), Path()])
def test_outputs_among_the_inputs_are_not_read_and_overwrite_nothing(cli, out):
    write_head(Path("in/a.png"))
    write_dicom(Path("in/series"), phantom()[0])
    own = out / "a.mask.png"
    write_head(own, lesions=())
    before = own.read_bytes()
    for more in ((), ("--explain",)):
        assert cli.infer("in", "-o", out, *more) == 0
        assert [scan["source"] for scan in scans_in(out)] == ["in/a.png", "in/series"]
    assert own.read_bytes() == before


def test_many_inputs_of_one_name(cli):
    paths = [Path(f"{number}/x.png") for number in range(13)]
    for path in paths:
        write_head(path)
    cli.infer(*paths, "-o", OUT, "--no-pictures")
    assert [scan["files"]["mask"] for scan in scans_in(OUT)] == [
        "x.mask.png",
        *(f"x-{n}.mask.png" for n in range(2, 14)),
    ]


def test_outputs_alone_are_no_job(cli, capsys):
    write_head(Path("a.png"))
    cli.infer("a.png", "-o", OUT)
    assert cli.infer(OUT, "-o", OUT) == 1
    assert "earlier outputs" in capsys.readouterr().err


def test_members_of_a_zip_are_written_inside_the_folder(cli):
    write_zip(Path("a.zip"), {"../../x.png": cv2.imencode(".png", head()[0])[1].tobytes()})
    assert cli.infer("a.zip", "-o", OUT, "--no-pictures") == 0
    assert files_in(OUT) == outputs("x", kinds=("labels", "mask"))


def test_explanations_stages_and_reports(cli):
    mask = write_head(Path("a.png"))
    assert cli.infer("a.png", "-o", OUT, "--explain", "--stages", "--report") == 0
    (scan,) = scans_in(OUT)
    heat = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 4)
    assert scan["slices"][0]["heat_inside"] == pytest.approx(heat[mask].sum() / heat.sum(), abs=1e-3)
    assert set(scan["files"]) == {"overlay", "mask", "labels", "heat", "stages", "report"}
    assert (OUT / scan["files"]["report"]).read_bytes().startswith(b"%PDF")

    def coloured():
        return np.count_nonzero(np.ptp(cv2.imread(str(OUT / "a.heat.png"))[:768], axis=2) > 10)

    whole = coloured()
    cli.infer("a.png", "-o", OUT, "--explain-masked")
    assert 0 < coloured() < 0.7 * whole
    assert files_in(OUT) == outputs("a", kinds=("heat", "labels", "mask", "overlay"))


@pytest.mark.parametrize(
    "answer", [SlicePrediction(np.array([0.9, 0.05, 0.03, 0.02])), prediction(head()[1], outlined=False)]
)
def test_a_model_without_outlines_writes_no_empty_mask(cli, answer, monkeypatch):
    write_head(Path("a.png"))
    write_nifti(Path("b.nii"), phantom()[0])
    monkeypatch.setattr(cli.model, "read", lambda image, detail: answer)
    assert cli.infer("a.png", "b.nii", "-o", OUT, "--explain", "--stages") == 0
    for scan in scans_in(OUT):
        assert list(scan["files"]) == ["overlay"] and scan["label"] in ("meningioma", "glioma")
        assert "no mask" in scan["notes"][-1]


def test_series_and_frame_reach_the_reader(cli):
    write_dicom(Path("study"), phantom()[0], name="t1-{}")
    write_dicom(Path("study"), phantom(lesion_slices=())[0], name="t2-{}", number=7, description="T2 FLAIR")
    cli.infer("study", "-o", OUT, "--no-pictures")
    assert scans_in(OUT)[0]["label"] == "glioma" and "FLAIR" in scans_in(OUT)[0]["not_assessed"][0]
    cli.infer("study", "-o", OUT, "--no-pictures", "--series", "7")
    assert scans_in(OUT)[0]["label"] == "indeterminate"
    frames = np.stack([phantom(lesion_slices=())[0].T, phantom()[0].T], -1)
    write_nifti(Path("4d.nii"), frames.T)
    assert cli.infer("4d.nii", "-o", OUT) == 1
    assert cli.infer("4d.nii", "-o", OUT, "--frame", "1") == 0 and scans_in(OUT)[0]["label"] == "glioma"


def test_the_patient_is_named_in_the_dicom_objects_alone(cli, capsys):
    write_dicom(Path("series"), phantom()[0])
    assert cli.infer("series", "-o", OUT, "--explain") == 0
    secrets = (NAME.split("^")[0], BORN)
    naming = [name for name in files_in(OUT) if any(s.encode() in (OUT / name).read_bytes() for s in secrets)]
    assert naming == ["series.seg.dcm", "series.sr.dcm"]
    said = "".join(capsys.readouterr())
    assert not any(secret in said for secret in secrets)


def test_memory_does_not_grow_with_the_job(cli, monkeypatch):
    def peak(count):
        folder = Path(f"in{count}")
        for number in range(count):
            write_head(folder / str(number // 20) / f"{number}.png")
        tracemalloc.start()
        cli.infer(folder, "-o", f"out{count}", "--no-pictures")
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(infer, "_announce", lambda result: None)
    peak(2)
    assert peak(300) - peak(60) < 240 * 1000  # a result alone takes about 4 kB


def test_one_picture_loads_no_heavy_library(tmp_path):
    write_head(tmp_path / "a.png")
    script = (
        "import sys; from pathlib import Path; from support.fakes import fake_detector;"
        "import tumordet.tools.infer; fake_detector().infer(Path(sys.argv[1], 'a.png'), sys.argv[1]);"
        "print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path], cwd=Path(__file__).parents[1], capture_output=True)
    assert (tmp_path / "a.overlay.png").exists(), done.stderr
    heavy = {"fsspec", "pandas", "SimpleITK"}
    heavy |= {"pydicom", "highdicom", "nibabel", "h5py", "scipy", "skimage", "matplotlib", "reportlab", "torch"}
    assert not heavy & set(done.stdout.decode().split())


def test_the_demo_is_called_synthetic_and_says_where_the_picture_is(cli, capsys):
    assert status_of(demo.command, "-o", OUT) == 0
    said = capsys.readouterr().out
    assert "Synthetic" in said and Path(said.splitlines()[-1].removeprefix("Picture: ")).is_file()
    assert np.array_equal(cv2.imread(str(OUT / "synthetic.png"), 0), synthetic_scan()[0])
