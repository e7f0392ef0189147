"""`infer`, `merge` and `evaluate` against a real S3 server on loopback."""

import json
import shutil
from pathlib import Path

import pytest

import tumordet
from support import scoring
from support.fakes import fake_detector
from support.inferring import Commands, files_in, scans_in, write_head, write_heads, write_mask
from support.s3 import KEY, READER_KEY, SECRET, store, store_folder, stored
from support.scans import phantom, write_dicom, write_nifti, write_zip
from tumordet.core.errors import InputError
from tumordet.core.remote.objects import in_parallel
from tumordet.detector import Detector
from tumordet.detector.model import Manifest, write_manifest

QUICK = "--no-pictures"


@pytest.fixture
def cli(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return Commands(monkeypatch)


@pytest.fixture
def scans(cli, s3, bucket):
    write_heads(Path("in"), 5)
    store_folder(s3, f"{bucket}/in", Path("in"))
    return f"{bucket}/in"


def visible(files):
    return {
        name: content
        for name, content in files.items()
        if not Path(name).name.startswith(".") and "/." not in f"/{name}"
    }


def results_at(s3, url):
    return json.loads(stored(s3, url)["results.json"])["scans"]


def move_to_another_machine(monkeypatch, name):
    Path(name).mkdir()
    monkeypatch.chdir(name)
    monkeypatch.setenv("TUMORDET_CACHE", str(Path("cache").absolute()))


def test_a_bucket_gives_what_a_folder_gives(cli, s3, bucket):
    for name in ("10.png", "2.png", "a b+c%20é脳#1[0].png", "deep/=1+1.png", "deep/seg_2.png", ".hidden/x.png"):
        write_head(Path("in", name))
    write_mask(Path("in/masks/2.png"))
    write_nifti(Path("in/head.nii.gz"), phantom()[0])
    write_dicom(Path("in/study/t1"), phantom()[0], name="IM{}")
    write_zip(Path("in/more.zip"), {"x.png": Path("in/2.png").read_bytes()})
    Path("in/bad.png").write_text("text")
    Path("in/notes.txt").write_text("text")
    store_folder(s3, f"{bucket}/in", Path("in"))
    assert cli.infer("in", "-o", "out", QUICK) == cli.infer(f"{bucket}/in/", "-o", f"{bucket}/out", QUICK) == 1

    here, there = {name: Path("out", name).read_bytes() for name in files_in(Path("out"))}, stored(s3, f"{bucket}/out")
    assert visible(here).keys() == visible(there).keys()
    assert len(scans_in(Path("out"))) == 9
    for name, content in visible(there).items():
        assert name.endswith(".dcm") or content.replace(f"{bucket}/".encode(), b"") == here[name], name


def test_objects_named_one_by_one_are_read_as_files_are(cli, s3, bucket):
    slices = [f"{bucket}/{path.as_posix()}" for path in write_dicom(Path("in/t1"), phantom()[0])]
    write_mask(Path("in/a_mask.png"))
    write_zip(Path("in/more.zip"), {"x.png": Path("in/a_mask.png").read_bytes()})
    store_folder(s3, f"{bucket}/in", Path("in"))
    assert cli.infer(*slices, f"{bucket}/in/a_mask.png", f"{bucket}/in/more.zip", "-o", "out", QUICK) == 0
    assert [(scan["source"].removeprefix(bucket), len(scan["slices"])) for scan in scans_in(Path("out"))] == [
        ("/in/a_mask.png", 1),
        ("/in/more.zip/x.png", 1),
        ("/in/t1", 6),
    ]
    result = fake_detector().predict(f"{bucket}/in/t1")
    assert result.source == f"{bucket}/in/t1" and result.mask().shape == (6, 96, 80)
    assert result.save(f"{bucket}/saved")["mask"].name == "t1.seg.dcm"
    assert {"t1.seg.dcm", "t1.results.json"} <= stored(s3, f"{bucket}/saved").keys()
    with pytest.raises(InputError, match="more than one scan"):
        fake_detector().predict(f"{bucket}/in")


def test_another_machine_resumes_and_downloads_only_what_is_left(cli, s3, bucket, scans, outage, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    out, cli.model.stop_after = f"{scans}/out", 3
    assert cli.infer(scans, "-o", out, QUICK) != 0
    assert "results.json" not in stored(s3, out)

    def downloads():
        outage.requests.clear()
        assert cli.infer(scans, "-o", out, QUICK) == 0
        return [Path(path).name for method, path in outage.requests if method == "GET" and path.endswith(".png")]

    move_to_another_machine(monkeypatch, "second")
    cli.model.stop_after = None
    assert (downloads(), downloads()) == (["3.png", "4.png"], [])
    assert [scan["files"]["mask"] for scan in results_at(s3, out)] == [f"{number}.mask.png" for number in range(5)]
    store(s3, f"{scans}/1.png", Path("../in/2.png").read_bytes())
    s3.delete_object(Bucket=bucket.removeprefix("s3://"), Key="in/out/4.mask.png")
    assert downloads() == ["1.png", "4.png"]
    assert stored(s3, out)["1.mask.png"] == stored(s3, out)["2.mask.png"]


def test_shards_on_several_machines_merge_into_the_whole_job(cli, s3, bucket, scans, monkeypatch, capsys):
    out = f"{bucket}/out"
    cli.infer(scans, "-o", "whole", QUICK)
    whole = [(scan["source"], Path("whole", scan["files"]["mask"]).read_bytes()) for scan in scans_in(Path("whole"))]
    assert cli.infer(scans, "-o", out, QUICK, "--shard", "1/3") == 0
    assert cli.merge(out) == 1 and "missing: 2/3, 3/3" in capsys.readouterr().err
    move_to_another_machine(monkeypatch, "second")
    cli.model.stop_after = 0
    cli.infer(scans, "-o", out, QUICK, "--shard", "2/3")
    assert cli.merge(out) == 1 and "has not finished" in capsys.readouterr().err
    cli.model.stop_after = None
    assert cli.infer(scans, "-o", out, QUICK, "--shard", "2/3") == 0
    assert cli.infer(scans, "-o", "third", QUICK, "--shard", "3/3") == 0

    assert cli.merge(out, "third", "-o", out) == 0
    files = stored(s3, out)
    assert [(scan["source"], files[scan["files"]["mask"]]) for scan in results_at(s3, out)] == whole
    assert cli.merge(out, "-o", "home") == 0
    assert {name: Path("home", name).read_bytes() for name in files_in(Path("home"))} == visible(files)


def test_a_listing_of_over_a_thousand_objects_is_read_to_its_end(cli, s3, bucket):
    write_head(Path("a.png"))
    list(in_parallel(lambda number: store(s3, f"{bucket}/in/{number:04}.png", b""), range(1004)))
    store(s3, f"{bucket}/in/last.png", Path("a.png").read_bytes())
    assert cli.infer(f"{bucket}/in", "-o", "out", QUICK, "--shard", "1005/1005") == 0
    assert [scan["source"] for scan in scans_in(Path("out/shard-1005-of-1005"))] == [f"{bucket}/in/last.png"]


@pytest.mark.parametrize("ending", ["2.mask.png", "results.json"])
def test_a_server_that_dies_in_mid_write_leaves_no_half_result(cli, s3, bucket, scans, outage, capsys, ending):
    out = f"{bucket}/out"
    cli.infer(scans, "-o", f"{bucket}/unbroken", QUICK)
    unbroken = visible(stored(s3, f"{bucket}/unbroken"))
    outage.begin_while_writing(ending)
    assert cli.infer(scans, "-o", out, QUICK) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "stopped answering; run the same command again" in line
    left = visible(stored(s3, out))
    assert not {ending, "results.json"} & left.keys() and left.items() < unbroken.items()
    outage.end()
    assert cli.infer(scans, "-o", out, QUICK) == 0
    assert visible(stored(s3, out)) == unbroken


@pytest.mark.parametrize(
    ("setting", "source", "out", "cause"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "hunter2"}, "{}/in", "out", "access was refused"),
        ({"AWS_ACCESS_KEY_ID": READER_KEY}, "{}/in", "{}/out", "may write here"),
        ({}, "s3://no-such-bucket/in", "out", "bucket does not exist"),
        ({}, "{}/absent", "out", "nothing is stored here"),
        ({}, "s3://me:hunter2@bucket/in", "out", "cannot hold a key"),
        ({}, "{}/in", "s3://me:hunter2@bucket/out", "cannot hold a key"),
    ],
)
def test_refusals_are_one_line_and_keep_secrets(cli, bucket, scans, monkeypatch, capsys, setting, source, out, cause):
    for name, value in setting.items():
        monkeypatch.setenv(name, value)
    assert cli.infer(source.format(bucket), "-o", out.format(bucket)) == 1
    said, error = capsys.readouterr()
    assert error.count("\n") == 1 and cause in error and not cli.model.slices
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert not any(secret in said + error or secret.encode() in written for secret in ("hunter2", SECRET, KEY))


def test_a_model_at_a_url_is_cached_and_checked(s3, bucket, outage, tmp_path, monkeypatch):
    monkeypatch.setattr("tumordet.detector.predictor.open_model", lambda folder, manifest: folder / "weights")
    (tmp_path / "weights").write_bytes(b"good")
    write_manifest(tmp_path, Manifest(name="mine", kind="fake", classes=["glioma"], settings={}))
    store_folder(s3, f"{bucket}/run/full/model", tmp_path)
    assert Detector.load(f"{bucket}/run").info == Detector.load(tmp_path).info
    outage.requests.clear()
    assert Detector.load(f"{bucket}/run").model.read_bytes() == b"good"
    assert all("list-type" in path for _, path in outage.requests)
    store(s3, f"{bucket}/run/full/model/weights", b"evil")
    with pytest.raises(InputError, match=f"^{bucket}/run/full/model/weights: .*checksum"):
        Detector.load(f"{bucket}/run")


def test_a_run_and_its_data_are_scored_in_their_bucket(s3, bucket, tmp_path):
    data = scoring.write_heads(tmp_path / "heads")
    run = scoring.write_run(tmp_path / "run", data)
    (run / "run.json").write_text(
        json.dumps(json.loads((run / "run.json").read_text()) | {"data": [f"{bucket}/heads"]})
    )
    store_folder(s3, bucket, tmp_path)
    shutil.rmtree(tmp_path)
    done = tumordet.evaluate(f"{bucket}/run")
    assert done.metrics.overall["pooled"].by_slice["type_accuracy"].value == 0.75
    assert stored(s3, done.folder)["metrics.json"] == done.metrics.model_dump_json().encode()
    assert b"<html" in stored(s3, f"{bucket}/run")["report.html"]
