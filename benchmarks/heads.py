"""Jobs on whole heads: against a 3D network, against an earlier commit, and against a limit on memory."""

import json
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import nibabel
import peers
from measuring import HERE, TUMORDET, UV, JobError, command_cost, median_cost, output_of
from predicting import infer
from table import Entry, Row
from workload import Workload

LARGE_SHAPE = (400, 512, 512)
MOST_MEGABYTES = 1000


def against_3d(work: Workload) -> Iterator[Entry]:
    shape = nibabel.load(work.head).shape
    ours = median_cost(partial(infer, work, work.head, "--no-pictures"), work.repeats).seconds
    theirs, precision = peers.ask("segresnet", "forward", peers.segresnet(), *shape)
    job = f"A head of {' x '.join(map(str, shape))}, command to mask"
    yield Row(job, "s", ours, theirs, f"SegResNet alone, OpenVINO, {precision}", 2)
    yield peers.SEGRESNET_NOTE


def against_earlier(work: Workload) -> Iterator[Entry]:
    """The two commands take turns, so that both meet the same machine."""
    if not (work.revision and work.tumor_free):
        raise JobError("this job needs --earlier and --tumor-free")
    installed = _installed(work.revision, work.new_folder())
    earlier = {"PYTHONPATH": installed, "TUMORDET_CACHE": work.new_folder()}

    def read(head: Path, program: Path, settings: dict[str, Path]) -> tuple[float, str]:
        out = work.new_folder()
        cost = command_cost(program, "infer", head, "--no-pictures", "-o", out, settings=settings)
        return cost.seconds, json.loads((out / "results.json").read_bytes())["scans"][0]["label"]

    for job, head in (("A head with a tumour", work.head), ("A tumour-free head", work.tumor_free)):
        turns = [
            (read(head, TUMORDET, {}), read(head, installed / "bin" / "tumordet", earlier))
            for _ in range(1 + work.repeats)  # the first fills the caches
        ]
        ours, theirs = (statistics.median(seconds for seconds, _ in side) for side in zip(*turns[1:], strict=True))
        yield Row(f"{job}, command to mask", "s", ours, theirs, f"tumordet at {work.revision}", 0.7)
        yield f"{job} is read as {turns[0][0][1]}, and was read as {turns[0][1][1]} at {work.revision}."


def memory(work: Workload) -> Iterator[Entry]:
    infer(work, work.head, "--no-pictures")  # Compiling belongs to the first run.
    ours = infer(work, work.dicom_series(LARGE_SHAPE)).megabytes
    job = f"Peak memory, {' x '.join(map(str, LARGE_SHAPE[::-1]))} DICOM"
    yield Row(job, "MB", ours, MOST_MEGABYTES, "the limit", 1)


def _installed(revision: str, folder: Path) -> Path:
    """A folder with that commit's package and command, which run on today's libraries."""
    archive, target = folder / "tumordet.tar.gz", folder / "installed"
    output_of("git", "-C", HERE.parent, "archive", "--prefix=tumordet/", "-o", archive, revision)
    output_of(*UV, "pip", "install", "--python", sys.executable, "--no-deps", "--target", target, archive)
    return target
