"""The peers' own environment. Ultralytics is AGPL, so it is installed nowhere else, and only `yolo.py` imports it."""

import json
import platform
import sys
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from measuring import HERE, UV, Cost, command_cost, output_of

HOME = (HERE / ".peers").resolve()  # It may be a link to a folder elsewhere.
ULTRALYTICS = "ultralytics-opencv-headless==8.4.190"  # Ultralytics' own build for machines without a display
TORCH = "torch==2.13.0"  # Ultralytics exports with `torch.jit.trace`, which torch 2.16 lacks
MONAI = "monai==1.6.2"
NNCF = "nncf==3.5.0"
NO_REPORTING = {"OPENVINO_TELEMETRY_OPTOUT": "1", "CI": "true", "NNCF_CI": "1"}
YOLO_NOTE = (
    f"YOLO is {ULTRALYTICS} on {TORCH}, built from its YAML with three classes. "
    "Its weights are random, but for a head set to give exactly one detection with a mask on every slice. "
    "Its masks stay at the network's size, and it writes none."
)
SEGRESNET_NOTE = (
    f"SegResNet is that of {MONAI} as set up for BraTS, with random weights. Its time is one warm pass over the whole "
    "volume, without starting, reading, compiling or writing."
)


def ask(script: str, *arguments: object) -> Any:
    """Run a job of `yolo.py` or `segresnet.py`, and return its answer."""
    return json.loads(output_of(_python(), HERE / f"{script}.py", *arguments, settings=NO_REPORTING))


def cost(script: str, *arguments: object) -> Cost:
    return command_cost(_python(), HERE / f"{script}.py", *arguments, settings=NO_REPORTING)


@cache
def yolos(size: int, batch: int = 1) -> dict[str, str]:
    """The path of each model exported to OpenVINO, by name. They are built once and kept."""
    return ask("yolo", "export", HOME / "models", size, batch)


def checkpoints() -> dict[str, str]:
    """The same models as installed, on PyTorch."""
    plain = {name: path for name, path in yolos(640).items() if name.endswith("-seg")}
    return {name: path.replace("_openvino_model", ".pt") for name, path in plain.items()}


def segresnet() -> str:
    return ask("segresnet", "export", HOME / "models")


@cache
def _python() -> Path:
    """The interpreter of the peers' environment, which is made on first use. Its OpenVINO is the release of ours."""
    python, stamp = HOME / "bin" / "python", HOME / "installed"
    packages = [ULTRALYTICS, TORCH, MONAI, NNCF, f"openvino=={metadata.version('openvino')}"]
    wanted = f"{' '.join(packages)} for Python {platform.python_version()}"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing {wanted} in {HOME}", file=sys.stderr)
        output_of(*UV, "venv", "--clear", "--python", sys.executable, HOME)
        output_of(*UV, "pip", "install", "--python", python, *packages)
        stamp.write_text(wanted)
    return python
