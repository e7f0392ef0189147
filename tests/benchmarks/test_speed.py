import sys

import pytest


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
