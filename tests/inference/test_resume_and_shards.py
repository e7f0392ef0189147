import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from support.inferring import Commands, mask_in, scans_in, write_head, write_heads
from tumordet.inference.journal import open_journal

OUT = Path("out")


@pytest.fixture
def cli(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_heads(Path("in"), 7)
    return Commands(monkeypatch)


def read_again(cli, *more):
    """How many slices the model reads when the job is run."""
    before = len(cli.model.slices)
    assert cli.infer("in", "-o", OUT, "--no-pictures", *more) == 0
    return len(cli.model.slices) - before


def without_files(out):
    return [scan | {"files": None} for scan in scans_in(out)]


def test_an_interrupted_job_picks_up_and_ends_as_an_unbroken_one(cli, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    cli.model.stop_after = 4
    assert cli.infer("in", "-o", OUT, "--no-pictures") != 0
    assert not (OUT / "results.json").exists()
    cli.model.stop_after = None
    assert read_again(cli) == 3
    cli.infer("in", "-o", "unbroken", "--no-pictures")
    for name in ("results.json", "results.csv", "lesions.csv", "results.coco.json"):
        assert (OUT / name).read_bytes() == Path("unbroken", name).read_bytes()


def test_only_what_changed_is_done_again(cli):
    assert (read_again(cli), read_again(cli)) == (7, 0)
    (OUT / "2.mask.png").unlink()
    assert read_again(cli) == 1
    Path("in/0.png").unlink()
    assert (read_again(cli), len(scans_in(OUT))) == (0, 6)
    assert read_again(cli, "--frame", "0") == 6
    cli.info = cli.info.model_copy(update={"digest": "another"})
    assert read_again(cli, "--frame", "0") == 6


def test_a_new_input_of_the_same_size_and_date_is_noticed(cli):
    path = Path("in/z.bmp")
    write_head(path)
    status = path.stat()
    read_again(cli)
    mask = write_head(path, lesions=[(60, 50, 5)])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert read_again(cli) == 1
    assert np.array_equal(mask_in(OUT, scans_in(OUT)[-1]) > 0, mask)


def test_an_input_that_has_gone_bad_loses_its_old_outputs(cli):
    read_again(cli)
    Path("in/3.png").write_bytes(b"text")
    assert cli.infer("in", "-o", OUT, "--no-pictures") == 1
    assert not (OUT / "3.mask.png").exists()


def test_a_folder_in_use_or_with_a_damaged_journal_is_refused(cli, capsys):
    read_again(cli)
    with open_journal(OUT):
        assert cli.infer("in", "-o", OUT) == 1
    assert "another job" in capsys.readouterr().err and (OUT / "results.json").exists()
    (OUT / ".tumordet-journal").write_bytes(b"damaged" * 500)
    assert cli.infer("in", "-o", OUT) == 1
    assert "delete it" in capsys.readouterr().err


@pytest.mark.parametrize(("count", "out"), [(3, OUT), (2, Path("in/out")), (9, OUT)])
def test_merged_shards_equal_the_whole_job(cli, count, out):
    cli.infer("in", "-o", "whole", "--no-pictures")
    for number in range(count, 0, -1):
        assert cli.infer("in", "-o", out, "--no-pictures", "--shard", f"{number}/{count}") == 0
    assert len(cli.model.slices) == 2 * 7
    assert cli.merge(out) == 0
    assert without_files(out) == without_files(Path("whole"))
    assert (out / "lesions.csv").read_bytes() == Path("whole/lesions.csv").read_bytes()
    assert [mask_in(out, scan).sum() for scan in scans_in(out)] == [
        mask_in(Path("whole"), scan).sum() for scan in scans_in(Path("whole"))
    ]


def test_shards_from_elsewhere_are_copied_in_and_their_failures_repeated(cli, capsys):
    Path("in/bad.png").touch()
    cli.infer("in", "-o", "a", "--no-pictures", "--shard", "1/2")
    cli.infer("in", "-o", "b", "--no-pictures", "--shard", "2/2")
    capsys.readouterr()
    assert cli.merge("a", "b") == 2
    assert cli.merge("a", "b/shard-2-of-2", "-o", OUT) == 1
    assert "in/bad.png" in capsys.readouterr().err
    shutil.rmtree("a"), shutil.rmtree("b")
    assert [mask_in(OUT, scan).shape for scan in scans_in(OUT)[:7]] == [(96, 80)] * 7


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("missing", "missing: 2/2"),
        ("unfinished", "has not finished"),
        ("model", "differ in model"),
        ("options", "differ in options"),
        ("inputs", "differ in inputs"),
        ("cut", "changed since"),
    ],
)
def test_shards_that_are_not_one_whole_job_are_refused(cli, capsys, fault, cause):
    read_again(cli, "--shard", "1/2")
    if fault == "model":
        cli.info = cli.info.model_copy(update={"digest": "another"})
    if fault == "inputs":
        Path("in/0.png").unlink()
    cli.model.stop_after = 5 if fault == "unfinished" else None
    if fault != "missing":
        cli.infer("in", "-o", OUT, "--no-pictures", "--shard", "2/2", *["--explain"] * (fault == "options"))
    if fault == "cut":
        os.truncate(OUT / "shard-2-of-2/results.json", 1500)
    assert cli.merge(OUT) == 1
    assert cause in capsys.readouterr().err and not (OUT / "results.json").exists()
