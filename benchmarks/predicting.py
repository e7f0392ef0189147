"""Jobs that go from files to masks, against YOLO."""

import statistics
from collections.abc import Iterator, Mapping
from functools import partial

import peers
from measuring import TUMORDET, Cost, command_cost, median_cost, median_seconds, timed
from table import Entry, Row
from workload import Workload

from tumordet.core.parallel import cores, ordered_map
from tumordet.detector import Detector

BATCH = 8
DEPTH = 150
FIRST_RUN_SECONDS = 15


def warm_slice(work: Workload) -> Iterator[Entry]:
    ours, models = _slice_seconds(work), peers.models(640)
    theirs = dict(zip(models, peers.ask("one_by_one", work.pictures[0].parent, *models.values()), strict=True))
    best = min(theirs, key=theirs.__getitem__)
    yield Row("One slice, warm", "ms", ours * 1e3, theirs[best] * 1e3, f"{best}, OpenVINO, 640 px", 2)
    yield _all_tried("One slice, ms", {name: seconds * 1e3 for name, seconds in theirs.items()})
    yield peers.NOTE


def folder(work: Workload) -> Iterator[Entry]:
    pictures, detector = work.pictures[0].parent, Detector.load()
    list(ordered_map(detector.predict, work.pictures[:16]))
    runs = [timed(list, ordered_map(detector.predict, work.pictures)) for _ in range(work.repeats)]
    ours = statistics.median(seconds for seconds, _ in runs)
    found = sum(len(result.slices[0].findings) for result in runs[0][1]) / work.count

    models = {f"{name}, batch {n}": path for n in (1, BATCH) for name, path in peers.models(256, n).items()}
    theirs = {
        (name, processes): seconds
        for processes in {1, cores()}
        for name, seconds in zip(models, peers.ask("folder", pictures, processes, *models.values()), strict=True)
    }
    rates = {f"{name}, {n} process{'es' * (n > 1)}": work.count / seconds for (name, n), seconds in theirs.items()}
    best = max(rates, key=rates.__getitem__)
    yield Row("A folder, warm", "slices/s", work.count / ours, rates[best], f"{best}, OpenVINO, 256 px", 1, True)

    alone = min(models, key=lambda name: theirs[name, 1])
    command = median_cost(partial(_infer, work, pictures, "--no-pictures"), work.repeats).seconds
    script = median_cost(partial(peers.cost, "predict", pictures, models[alone]), work.repeats).seconds
    yield Row(f"A folder of {work.count}, whole command", "s", command, script, f"{alone}, OpenVINO, 256 px", 1)
    yield _all_tried("A folder, slices/s", rates)
    yield f"tumordet outlines {found:.2f} findings a slice on these."
    yield peers.NOTE


def cold_command(work: Workload) -> Iterator[Entry]:
    ours = _cold_cost(work)
    models = {f"{name}, PyTorch": path for name, path in peers.checkpoints().items()}
    models |= {f"{name}, OpenVINO": path for name, path in peers.models(640).items()}
    runs = {name: partial(peers.cost, "predict", work.pictures[0], path, work.scratch) for name, path in models.items()}
    once = {name: run() for name, run in runs.items()}
    quickest, leanest = min(once, key=lambda name: once[name].seconds), min(once, key=lambda name: once[name].megabytes)
    theirs = median_cost(runs[quickest], work.repeats)
    yield Row("Cold command, overlay written", "s", ours.seconds, theirs.seconds, quickest, 2)
    yield Row("Cold command, peak memory", "MB", ours.megabytes, once[leanest].megabytes, leanest, 2)
    yield peers.NOTE


def first_run(work: Workload) -> Iterator[Entry]:
    caches = {"NUMBA_CACHE_DIR": work.new_folder(), "TUMORDET_CACHE": work.new_folder()}
    ours = _infer(work, work.pictures[0], settings=caches).seconds
    yield Row("First run after an install", "s", ours, FIRST_RUN_SECONDS, "the limit", 1)


def volume(work: Workload) -> Iterator[Entry]:
    ours = median_cost(partial(_infer, work, work.volume(DEPTH), "--no-pictures"), work.repeats).seconds
    parts = DEPTH * _slice_seconds(work) + _cold_cost(work).seconds
    yield Row(
        f"A {DEPTH}-slice volume to its mask", "s", ours, parts, f"{DEPTH} warm slices and a cold command", 1 / 1.3
    )


def _slice_seconds(work: Workload) -> float:
    detector = Detector.load()
    median_seconds(detector.predict, work.pictures[:10])
    return median_seconds(detector.predict, work.pictures)


def _cold_cost(work: Workload) -> Cost:
    return median_cost(partial(_infer, work, work.pictures[0]), work.repeats)


def _infer(work: Workload, *arguments: object, settings: Mapping[str, object] = {}) -> Cost:
    """Into a new folder each time, since `infer` passes over what it has done before."""
    return command_cost(TUMORDET, "infer", *arguments, "-o", work.new_folder(), settings=settings)


def _all_tried(title: str, figures: dict[str, float]) -> str:
    return f"{title}: {'; '.join(f'{name} {figure:.1f}' for name, figure in figures.items())}."
