import sys

import nibabel
import numpy as np
import pytest

from tumordet.datasets.reading import read_scan
from tumordet.inference.follow_up.checks import check_scans


def test_ratios_favour_us_above_one_whichever_way_the_unit_runs(load):
    table = load("table")
    entries = [
        table.Row("Time", "ms", 8, 20, "a peer", 2),
        "A note.",
        table.Growth("Reading", "5 files", 0.5, 6),
        table.Row("Rate", "/s", 150, 200, "a peer", 1, more_is_better=True),
        "A note.",
    ]
    lines = table.markdown(entries).splitlines()
    assert lines[2:4] == [
        "| Time | 8.00 ms | 20.0 ms | a peer | 2.50x | 2x, met |",
        "| Rate | 150 /s | 200 /s | a peer | 0.75x | 1x, missed |",
    ]
    assert lines[7:] == ["| Reading | 5 files | 0.500 s | 6.00 s | 12.0x |", "", "- A note."]


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")
def test_peak_memory_is_the_commands_own_and_not_the_callers(load):
    ballast = b"x" * 200_000_000
    cost = load("measuring").command_cost(sys.executable, "-c", "print(len(b'x' * 80_000_000))")
    assert 80 < cost.megabytes < 130 < len(ballast) / 1e6


def test_a_command_that_fails_gives_no_figure(load):
    measuring = load("measuring")
    with pytest.raises(measuring.JobError, match=r"status 1:\s+out of luck"):
        measuring.command_cost(sys.executable, "-c", "raise SystemExit('out of luck')")


def test_a_job_that_fails_keeps_its_rows_and_the_later_jobs_run(load):
    def broken(_):
        yield "measured first"
        raise KeyError

    entries, failed = load("speed").measure({"broken": broken, "sound": lambda _: ["measured later"]}, None)
    assert (entries, failed) == (["measured first", "measured later"], ["broken"])


def test_the_fastest_set_up_sets_the_target_even_if_it_is_quantised(load):
    predicting = load("predicting")
    slow, plain, int8 = (predicting.SetUp(name, "") for name in ("slow", "plain", "plain, int8"))
    assert predicting.opponents({slow: 3, plain: 2, int8: 1}, 1.2) == [(int8, 1.2), (plain, None)]
    assert predicting.opponents({slow: 3, plain: 2, int8: 4}, 1.2) == [(plain, 1.2)]


def test_both_visits_are_volumes_that_can_be_compared_at_both_sizes(load, tmp_path):
    head = tmp_path / "head.nii"
    nibabel.save(nibabel.Nifti1Image(np.random.default_rng(0).random((40, 48, 12), np.float32), np.eye(4)), head)
    usual, tenfold = (
        [read_scan(visit) for visit in pair]
        for pair in load("workload").Workload(tmp_path, head, None, None, 20, 1, 1, tmp_path).visits
    )
    assert usual[0].pixels.shape == (12, 48, 40)
    assert tenfold[0].pixels.size == pytest.approx(10 * usual[0].pixels.size, rel=0.02)
    for pair in (usual, tenfold):
        check_scans(*pair, ignore_headers=False)
