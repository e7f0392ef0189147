"""YOLO's side of each job. It runs in the peers' environment, as `python yolo.py JOB ARGUMENT...`, and prints JSON."""

import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

from measuring import answer, median_seconds, spread, timed

# Before it is imported: no look for a network, no installs, and settings kept apart.
os.environ |= {
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_VERBOSE": "false",
    "YOLO_CONFIG_DIR": sys.prefix,
}

SPAWN = multiprocessing.get_context("spawn")
VARIANTS = {  # name: architecture, and the export's `nms`
    "YOLO11n-seg": ("yolo11n-seg", None),
    "YOLO26n-seg": ("yolo26n-seg", None),
    "YOLO26n-seg NMS-free": ("yolo26n-seg", False),
}


def export(folder: str, size: str, batch: str) -> dict[str, str]:
    paths = {}
    for (name, (architecture, nms)), int8 in product(VARIANTS.items(), (False, True)):
        checkpoint = Path(folder, f"{name.replace(' ', '-')}-{size}-{batch}.pt")
        paths[name + ", int8" * int8] = path = f"{checkpoint.with_suffix('')}{'_int8' * int8}_openvino_model"
        if not Path(path, "metadata.yaml").exists():  # An export writes this last.
            _build(architecture, checkpoint)
            options = _quantising(int(size), int(batch)) if int8 else {}
            _open(str(checkpoint)).export(format="openvino", imgsz=int(size), batch=int(batch), nms=nms, **options)
    return paths


def one_by_one(pictures: str, count: str, *models: str) -> list[float]:
    """Each model's median seconds a slice, warm."""
    files = spread(Path(pictures), int(count))

    def seconds(model: Any) -> float:
        for file in files[:5]:
            _check(model(file))
        return median_seconds(lambda file: _check(model(file)), files)

    return [seconds(_open(model)) for model in models]


def folder(pictures: str, count: str, processes: str, *models: str) -> list[float]:
    """Each model's seconds for `count` pictures, warm, shared among processes that have their own cores."""
    with SPAWN.Manager() as manager:
        barrier = manager.Barrier(int(processes), timeout=120)
        shares = _shared(_warm_share, spread(Path(pictures), int(count)), int(processes), models, barrier)
    return [max(seconds) for seconds in zip(*shares, strict=True)]


def script(pictures: str, processes: str, model: str) -> None:
    """What a user's script does with a folder, from a cold start."""
    _shared(_read, sorted(Path(pictures).iterdir()), int(processes), model)


def draw(picture: str, model: str, out: str) -> None:
    """What a user's script does with one picture, from a cold start."""
    _check(_open(model)(picture, save=True, project=out))


def _shared(work: Callable[..., Any], files: list[Path], processes: int, *arguments: Any) -> list[Any]:
    """Run `work` on each process's share of the files."""
    if processes == 1:
        return [work(files, *arguments)]
    cores = sorted(os.sched_getaffinity(0))
    shares = [(cores[part::processes], work, files[part::processes], *arguments) for part in range(processes)]
    with SPAWN.Pool(processes) as pool:
        return pool.starmap(_on_cores, shares, chunksize=1)


def _on_cores(cores: list[int], work: Callable[..., Any], *arguments: Any) -> Any:
    os.sched_setaffinity(0, cores)
    return work(*arguments)


def _warm_share(files: list[Path], models: list[str], barrier: Any) -> list[float]:
    def seconds(path: str) -> float:
        _read(files[:16], path, model := _open(path))
        barrier.wait()
        return timed(_read, files, path, model)[0]

    return [seconds(path) for path in models]


def _read(files: list[Path], path: str, model: Any = None) -> None:
    """Stream the files through a model, in batches of the size that it was exported for."""
    batch = int(Path(path).name.partition("_")[0].rpartition("-")[2])
    with tempfile.TemporaryDirectory() as scratch:
        (listing := Path(scratch, "files.txt")).write_text("\n".join(map(str, files)))
        _check((model or _open(path))(listing, stream=True, batch=batch))


def _quantising(size: int, batch: int) -> dict[str, Any]:
    """The options of an int8 export. Random weights need no real pictures, so it is calibrated on noise."""
    import torch
    from ultralytics.engine.exporter import Exporter

    noise = [{"img": torch.randint(256, (batch, 3, size, size), dtype=torch.uint8)} for _ in range(2)]
    Exporter.get_int8_calibration_dataloader = lambda *_: noise
    return {"quantize": 8}


def _open(model: str) -> Any:
    from ultralytics import YOLO

    return YOLO(model, task="segment")


def _check(results: Any) -> None:
    for result in results:
        if result.masks is None or len(result.masks) != 1:
            raise RuntimeError(f"expected one mask on {result.path}, so the time would not be a fair one")


def _build(architecture: str, checkpoint: Path) -> None:
    """A model that costs what a trained one does. Left random, it would find nothing and skip its post-processing."""
    import torch
    from ultralytics import settings
    from ultralytics.nn.tasks import SegmentationModel

    settings.update(sync=False)
    torch.manual_seed(0)
    model = SegmentationModel(f"{architecture}.yaml", nc=3, verbose=False).requires_grad_(False)
    # Without statistics of their own, the activations would fade to denormal numbers, which are slow.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    model.train()(torch.rand(2, 3, 256, 256))

    head = model.eval().model[-1]
    for branches in [head.one2many, *([head.one2one] if hasattr(head, "one2one_cv2") else [])]:
        for name, levels in branches.items():
            for level in levels:
                level[-1].weight *= 1e-3
                level[-1].bias.fill_({"box_head": 2, "cls_head": -5, "mask_head": 1}[name])
        _fire_in_one_corner(branches["cls_head"][-1])
    checkpoint.parent.mkdir(exist_ok=True)
    torch.save({"model": model, "train_args": {"task": "segment"}}, checkpoint)


def _fire_in_one_corner(branch: Any) -> None:
    """Flatten a class branch's features, then keep only the cell that has zero padding both above and to its left."""
    (_, flatten), (corner, mix), logits = branch
    for block, weight, bias in ((flatten, 1e-4, 5), (corner, 1, 2.5), (mix, 1, 0)):
        block.bn.weight.fill_(weight)
        block.bn.bias.fill_(bias)
    corner.bn.reset_running_stats()
    mix.bn.reset_running_stats()
    corner.conv.weight *= 1e-3
    corner.conv.weight[:, 0, 0, 1] = corner.conv.weight[:, 0, 1, 0] = -1
    mix.conv.weight.fill_(1 / mix.conv.in_channels)
    logits.weight[0] = 5 / logits.in_channels


if __name__ == "__main__":
    answer(export, one_by_one, folder, script, draw)
