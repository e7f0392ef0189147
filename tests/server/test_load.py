"""Small runs of benchmarks/server_load.py's checks, against the real command."""

import sys

import pytest

from support.serving import benchmark, faked, png

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("load")
    pictures = [folder / f"{number}.png" for number in range(5)]
    for number, path in enumerate(pictures):
        path.write_bytes(png(lesions=[(30 + 6 * number, 25, 8)] * (number > 0)))
    return benchmark.command_line_answers(faked("infer"), pictures, folder / "out")


def test_eight_clients_get_the_command_lines_answers(expected, store):
    with benchmark.serving(faked("serve"), store) as server:
        figures = benchmark.load(server, expected, uploads=40)
    assert (figures["errors"], figures["unlike_the_command_line"]) == (0, 0)


def test_after_kill_9_every_acknowledged_case_opens_and_no_upload_is_left(expected, tmp_path):
    figures = benchmark.crash(faked("serve"), tmp_path, expected, uploads=48)
    assert 24 <= figures["acknowledged"] == figures["opened"] < 48
    assert figures["temporary_folders_left"] == 0
