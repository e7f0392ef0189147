"""The peers' own environment. Ultralytics is AGPL, so it is installed nowhere else, and only `yolo.py` imports it."""

import json
import sys
import sysconfig
import venv
from functools import cache
from pathlib import Path
from typing import Any

from measuring import HERE, Cost, command_cost, output_of

HOME = HERE / ".peers"
REQUIREMENT = "ultralytics-opencv-headless==8.4.190"  # Ultralytics' own build for machines without a display
NOTE = (
    f"YOLO is {REQUIREMENT}, built from its YAML with three classes. Its weights are random, but for a head set to "
    "give exactly one detection with a mask on every slice. Its masks stay at the network's size, and it writes none."
)


def ask(*arguments: object) -> Any:
    """What a job of `yolo.py` answers."""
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
    """The environment has its own Ultralytics and OpenCV, and sees our torch and OpenVINO through a .pth file."""
    python, stamp = HOME / "bin" / "python", HOME / "installed"
    wanted = f"{REQUIREMENT} for {sys.prefix}"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing {REQUIREMENT} in {HOME}", file=sys.stderr)
        venv.create(HOME, clear=True, symlinks=True)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(HOME)}))
        (packages / "tumordet.pth").write_text(sysconfig.get_path("purelib"))
        output_of(python, "-m", "pip", "install", REQUIREMENT)
        stamp.write_text(wanted)
    return python
