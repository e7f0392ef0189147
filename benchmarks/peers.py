"""The peers' own environment. Ultralytics is AGPL, so it is installed nowhere else, and only `yolo.py` imports it."""

import json
import platform
import sys
import venv
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from measuring import HERE, Cost, command_cost, output_of

HOME = HERE / ".peers"
REQUIREMENT = "ultralytics-opencv-headless==8.4.190"  # Ultralytics' own build for machines without a display
TORCH = "torch==2.13.0"  # Ultralytics exports with `torch.jit.trace`, which torch 2.16 lacks
NOTE = (
    f"YOLO is {REQUIREMENT} on {TORCH}, built from its YAML with three classes. "
    "Its weights are random, but for a head set to give exactly one detection with a mask on every slice. "
    "Its masks stay at the network's size, and it writes none."
)


def ask(*arguments: object) -> Any:
    """Run a job of `yolo.py`, and return its answer."""
    return json.loads(output_of(_python(), HERE / "yolo.py", *arguments))


def cost(*arguments: object) -> Cost:
    return command_cost(_python(), HERE / "yolo.py", *arguments)


@cache
def models(size: int, batch: int = 1) -> dict[str, str]:
    """The path of each model exported to OpenVINO, by name. They are built once and kept."""
    return ask("export", HOME / "models", size, batch)


def checkpoints() -> dict[str, str]:
    """The same models as installed, on PyTorch."""
    return {name: path.replace("_openvino_model", ".pt") for name, path in models(640).items() if "NMS" not in name}


@cache
def _python() -> Path:
    """The interpreter of the peers' environment, which is made on first use. Its OpenVINO is the release of ours."""
    python, stamp = HOME / "bin" / "python", HOME / "installed"
    packages = [REQUIREMENT, TORCH, f"openvino=={metadata.version('openvino')}"]
    wanted = f"{' '.join(packages)} for Python {platform.python_version()}"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing {wanted} in {HOME}", file=sys.stderr)
        venv.create(HOME, clear=True, symlinks=True, with_pip=True)
        output_of(python, "-m", "pip", "install", *packages)
        stamp.write_text(wanted)
    return python
