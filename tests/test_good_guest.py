"""Importing and using tumordet changes nothing for the program around it, and reports no usage."""

import subprocess
import sys
import textwrap

import pytest

# In these programs nothing can reach a network: OpenVINO's reporter is a mock, and any other attempt is refused.
OFFLINE = """
import sys
from unittest.mock import MagicMock

reporter, attempts = MagicMock(), []
sys.modules["openvino_telemetry"] = sys.modules["openvino_telemetry.backend"] = reporter

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "urllib.Request"):
        attempts.append(event)
        raise OSError("offline")

sys.addaudithook(refuse)
"""

EVERY_MODULE = """
import importlib, logging, os, pathlib, warnings
import cv2, matplotlib, numpy, PIL.Image, pydicom

def use_tumordet():
    root = pathlib.Path(importlib.import_module("tumordet").__file__).parent
    for top in root.glob("*/__init__.py"):
        for file in top.parent.rglob("*.py"):
            parts = file.relative_to(root).with_suffix("").parts
            try:
                importlib.import_module(".".join(["tumordet", *parts]).removesuffix(".__init__"))
            except ImportError:
                assert {"training", "network", "phases"} & set(parts), file
    picture = importlib.import_module("tumordet.tools.demo_sample").synthetic_scan()[0]
    assert importlib.import_module("tumordet.detector").Detector.load().predict(picture).slices

def settings():
    opencv = (cv2.getNumThreads(), cv2.utils.logging.getLogLevel(), cv2.useOptimized())
    dicom = {name: value for name, value in vars(pydicom.config).items() if isinstance(value, bool | int | str)}
    pictures = (PIL.Image.MAX_IMAGE_PIXELS, repr(matplotlib.rcParams))
    return opencv, dicom, dict(vars(pydicom.config.settings)), pictures, numpy.geterr(), warnings.showwarning

def loggers():
    found = [logging.root, *logging.root.manager.loggerDict.values()]
    return [one for one in found if isinstance(one, logging.Logger) and not one.name.startswith("tumordet")]

def reporting():
    logs = {one.name: (one.level, one.disabled, one.propagate, [*one.handlers], [*one.filters]) for one in loggers()}
    return logs, [*warnings.filters], dict(os.environ)

for name in ("torch", "timm", "onnx"):  # as in the light install
    sys.meta_path.insert(0, Missing(name))
cv2.setNumThreads(3)
before = settings()
use_tumordet()
assert settings() == before

# Libraries add filters and loggers of their own as they are imported. So reset those, and import only tumordet again.
for name in [name for name in sys.modules if name.partition(".")[0] == "tumordet"]:
    del sys.modules[name]
warnings.resetwarnings()
for one in loggers():
    one.setLevel(33)
before = reporting()
use_tumordet()
assert reporting() == before

assert not attempts and not reporter.mock_calls and "openvino.tools.ovc" not in sys.modules
"""

MISSING = """
class Missing:
    def __init__(self, name):
        self.name = name

    def find_spec(self, name, *_):
        if name == self.name:
            raise ModuleNotFoundError(name=name)
"""


def run(*programs):
    source = "\n".join(map(textwrap.dedent, (OFFLINE, *programs)))
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_module_imports_without_torch_and_changes_no_setting():
    run(MISSING, EVERY_MODULE)


@pytest.mark.parametrize("openvino_first", [False, True])
def test_openvinos_converter_stays_usable(openvino_first):
    run(
        MISSING,
        "sys.meta_path.insert(0, Missing('torch'))",  # only to save the time that the converter spends importing it
        "import openvino" if openvino_first else "",
        """
        from tumordet.detector.model import BUNDLED
        from tumordet.detector.runtime import _core

        reporter.reset_mock()
        _core()
        assert not reporter.mock_calls

        import openvino
        from openvino import convert_model

        assert convert_model(BUNDLED / "refine.onnx").outputs
        assert openvino.tools.ovc.convert_model is convert_model
        assert not hasattr(openvino, "no_such_name")
        assert reporter.mock_calls  # the mock does stand where reports would be sent
        assert not attempts
        """,
    )
