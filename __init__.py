"""Finds, outlines and types brain tumours in MRI. Research software, not a medical device.

>>> from tumordet import Detector
>>> result = Detector.load().predict("scan.png")

Each name is imported on first use, so that `import tumordet` takes no time and only `train` loads torch.
"""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tumordet.core.errors import InputError, UsageError
    from tumordet.detector.api import Detector
    from tumordet.evaluation.api import evaluate
    from tumordet.inference.comparing import compare
    from tumordet.inference.result import Result
    from tumordet.training.api import train

    __version__: str

__all__ = ["Detector", "InputError", "Result", "UsageError", "compare", "evaluate", "train"]

_HOMES = {
    "Detector": "detector.api",
    "InputError": "core.errors",
    "Result": "inference.result",
    "UsageError": "core.errors",
    "compare": "inference.comparing",
    "evaluate": "evaluation.api",
    "train": "training.api",
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("tumordet")
    if name not in _HOMES:
        raise AttributeError(f"module 'tumordet' has no attribute {name!r}")
    return getattr(import_module(f"tumordet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
