"""The peers' side of each job. It runs in their environment, as `python yolo.py JOB ARGUMENT...`, and prints JSON."""

import json
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from measuring import median_seconds, timed

# Before either library is imported: no usage events, no look for a network, no installs, and settings kept apart.
os.environ |= {
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "CI": "true",  # the opt-out of OpenVINO's older releases
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_VERBOSE": "false",
    "YOLO_CONFIG_DIR": sys.prefix,
}

VARIANTS = {  # name: architecture, and the export's `nms`
    "YOLO11n-seg": ("yolo11n-seg", None),
    "YOLO26n-seg": ("yolo26n-seg", None),
    "YOLO26n-seg NMS-free": ("yolo26n-seg", False),
}


def export(folder: str, size: str, batch: str) -> dict[str, str]:
    paths = {}
    for name, (architecture, nms) in VARIANTS.items():
        checkpoint = Path(folder, f"{name.replace(' ', '-')}-{size}-{batch}.pt")
        paths[name] = f"{checkpoint.with_suffix('')}_openvino_model"
        if not Path(paths[name], "metadata.yaml").exists():  # An export writes this last.
            _build(architecture, checkpoint)
            _open(str(checkpoint)).export(format="openvino", imgsz=int(size), batch=int(batch), nms=nms)
    return paths


def one_by_one(pictures: str, *models: str) -> list[float]:
    """Each model's median seconds a slice, warm."""

    def seconds(model: Any) -> float:
        files = sorted(Path(pictures).iterdir())
        for file in files[:10]:
            _check(model(file))
        return median_seconds(lambda file: _check(model(file)), files)

    return [seconds(_open(model)) for model in models]


def folder(pictures: str, processes: str, *models: str) -> list[float]:
    """Each model's seconds for the folder, warm, shared among processes that each have their own cores."""
    count, cores, files = int(processes), sorted(os.sched_getaffinity(0)), sorted(Path(pictures).iterdir())
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, context.Pool(count) as pool:
        barrier = manager.Barrier(count, timeout=300)
        shares = [(files[part::count], cores[part::count], models, barrier) for part in range(count)]
        return [max(seconds) for seconds in zip(*pool.starmap(_share, shares, chunksize=1), strict=True)]


def predict(source: str, model: str, out: str = "") -> None:
    """What a user's script does from a cold start. With `out`, it draws each picture there."""
    _check(_open(model)(source, stream=True, save=bool(out), project=out or None))


def _share(files: list[Path], cores: list[int], models: list[str], barrier: Any) -> list[float]:
    os.sched_setaffinity(0, cores)
    seconds = []
    with tempfile.TemporaryDirectory() as scratch:
        few, whole = Path(scratch, "few.txt"), Path(scratch, "whole.txt")
        few.write_text("\n".join(map(str, files[:16])))
        whole.write_text("\n".join(map(str, files)))
        for path in models:
            model, batch = _open(path), int(path.removesuffix("_openvino_model").rpartition("-")[2])
            _check(model(few, stream=True, batch=batch))
            barrier.wait()
            seconds.append(timed(_check, model(whole, stream=True, batch=batch))[0])
    return seconds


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
    jobs: dict[str, Any] = {job.__name__: job for job in (export, one_by_one, folder, predict)}
    print(json.dumps(jobs[sys.argv[1]](*sys.argv[2:])))
