"""Jobs that go from pictures to masks, against YOLO.

Every set-up of YOLO is first screened on a few pictures, and only the fastest are timed in full.
"""

import json
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import peers
from measuring import HERE, TUMORDET, Cost, command_cost, median_cost, output_of
from table import Entry, Row
from workload import Workload

from tumordet.core.parallel import cores

BATCH = 8
SLICES, SCREENED_SLICES = 100, 10  # read one by one
SCREENED_PICTURES = 64  # of a folder
FIRST_RUN_SECONDS = 15


class SetUp(NamedTuple):
    name: str
    model: str
    processes: int = 1

    def __str__(self) -> str:
        return self.name + f", {self.processes} processes" * (self.processes > 1)

    @property
    def is_int8(self) -> bool:
        return "int8" in self.name


def warm_slice(work: Workload) -> Iterator[Entry]:
    def milliseconds(set_ups: list[SetUp], count: int) -> dict[SetUp, float]:
        seconds = peers.ask("yolo", "one_by_one", work.folder, count, *(one.model for one in set_ups))
        return {one: 1e3 * figure for one, figure in zip(set_ups, seconds, strict=True)}

    screened = milliseconds([SetUp(*model) for model in peers.yolos(640).items()], SCREENED_SLICES)
    theirs = milliseconds(finalists(screened, 1), SLICES)
    ours = 1e3 * _warm("one_by_one", work.folder, SLICES)
    for best, target in opponents(theirs, 3):
        yield Row("One slice, warm", "ms", ours, theirs[best], f"{best}, OpenVINO, 640 px", target)
    yield _all_tried("One slice, screened, ms", screened)
    yield peers.YOLO_NOTE


def folder(work: Workload) -> Iterator[Entry]:
    job, few = f"A folder of {work.count:,}", min(SCREENED_PICTURES, work.count)
    set_ups = [
        SetUp(f"{name}, batch {batch}", model, processes)
        for batch in (1, BATCH)
        for name, model in peers.yolos(256, batch).items()
        for processes in sorted({1, cores()})
    ]
    screened = _folder_seconds(work, set_ups, few)
    theirs = _folder_seconds(work, finalists(screened, 2), work.count)
    seconds, masks = _warm("folder", work.folder, cores(), work.repeats)
    rate = work.count / seconds
    for best, target in opponents(theirs, 1.2):
        against = f"{best}, OpenVINO, 256 px"
        yield Row(f"{job}, warm", "slices/s", rate, work.count / theirs[best], against, target, more_is_better=True)
    yield _all_tried("A folder, screened, slices/s", {one: few / seconds for one, seconds in screened.items()})
    yield f"tumordet outlines {masks / work.count:.2f} findings a slice in the folder."
    yield peers.YOLO_NOTE

    if cores() > 1:
        alone = work.count / _warm("folder", work.folder, 1, 1)[0]
        yield Row(f"{job}, warm, {cores()} cores", "slices/s", rate, alone, "tumordet on one core", more_is_better=True)

    # Each further process has its own start to pay, so the fastest lone one gets a run too.
    lone = min((one for one in screened if one.processes == 1), key=screened.__getitem__)
    once = {
        one: peers.cost("yolo", "script", work.folder, one.processes, one.model).seconds
        for one in dict.fromkeys([lone, *finalists(theirs, 1)])
    }
    infer(work, work.pictures[0])  # fills the caches
    command = infer(work, work.folder, "--no-pictures").seconds
    for best, target in opponents(once, 1.2):
        yield Row(f"{job}, whole command", "s", command, once[best], f"{best}, OpenVINO, 256 px", target)


def cold_command(work: Workload) -> Iterator[Entry]:
    models = {f"{name}, PyTorch": path for name, path in peers.checkpoints().items()}
    models |= {f"{name}, OpenVINO": path for name, path in peers.yolos(640).items() if "NMS" not in name}
    draw = partial(peers.cost, "yolo", "draw", work.pictures[0])
    once = {name: draw(path, work.scratch) for name, path in models.items()}
    quickest, leanest = min(once, key=lambda name: once[name].seconds), min(once, key=lambda name: once[name].megabytes)
    theirs = median_cost(partial(draw, models[quickest], work.scratch), work.repeats)
    ours = median_cost(partial(infer, work, work.pictures[0]), work.repeats)
    yield Row("Cold command, overlay written", "s", ours.seconds, theirs.seconds, quickest, 3)
    yield Row("Cold command, peak memory", "MB", ours.megabytes, once[leanest].megabytes, leanest, 2)
    yield peers.YOLO_NOTE


def first_run(work: Workload) -> Iterator[Entry]:
    caches = {"NUMBA_CACHE_DIR": work.new_folder(), "TUMORDET_CACHE": work.new_folder()}
    ours = infer(work, work.pictures[0], settings=caches).seconds
    yield Row("First run after an install", "s", ours, FIRST_RUN_SECONDS, "the limit", 1)


def infer(work: Workload, *arguments: object, settings: Mapping[str, object] = {}) -> Cost:
    """Into a new folder each time, since `infer` passes over what it has done before."""
    return command_cost(TUMORDET, "infer", *arguments, "-o", work.new_folder(), settings=settings)


def finalists(times: dict[SetUp, float], count: int) -> list[SetUp]:
    """The `count` quickest set-ups, and the quickest that is not quantised."""
    ranked = sorted(times, key=times.__getitem__)
    return list(dict.fromkeys([*ranked[:count], next(one for one in ranked if not one.is_int8)]))


def opponents(times: dict[SetUp, float], target: float) -> list[tuple[SetUp, float | None]]:
    """The quickest set-up, which sets the target. If that is quantised, the quickest that is not follows it."""
    return list(zip(finalists(times, 1), (target, None), strict=False))


def _folder_seconds(work: Workload, set_ups: list[SetUp], count: int) -> dict[SetUp, float]:
    seconds: dict[SetUp, float] = {}
    for processes in {one.processes for one in set_ups}:
        alike = [one for one in set_ups if one.processes == processes]
        figures = peers.ask("yolo", "folder", work.folder, count, processes, *(one.model for one in alike))
        seconds |= zip(alike, figures, strict=True)
    return seconds


def _warm(*arguments: object) -> Any:
    return json.loads(output_of(sys.executable, HERE / "warm.py", *arguments))


def _all_tried(title: str, figures: dict[SetUp, float]) -> str:
    return f"{title}: {'; '.join(f'{one} {figure:.1f}' for one, figure in figures.items())}."
