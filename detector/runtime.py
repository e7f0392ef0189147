"""Running ONNX graphs on the CPU, with OpenVINO."""

import functools
import hashlib
import importlib
import io
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tumordet.core.cache import cache_folder
from tumordet.core.errors import InputError
from tumordet.core.files import write_file
from tumordet.core.messages.networks import Networks
from tumordet.core.parallel import cores, in_worker

_CONVERTER = "openvino.tools.ovc"


@functools.cache
def _core() -> Any:
    return _import_openvino().Core()


def _import_openvino() -> Any:
    """Import OpenVINO without its model converter, which reports usage over the network as soon as it is imported.

    The program around us can still use `openvino.convert_model`: the converter is imported when it first asks for it.
    """
    if "openvino" in sys.modules:
        return importlib.import_module("openvino")
    sys.modules[_CONVERTER] = None  # type: ignore[assignment]  # OpenVINO takes the converter for not installed
    try:
        openvino = importlib.import_module("openvino")
    finally:
        del sys.modules[_CONVERTER]
    vars(openvino).setdefault("__getattr__", _converter_on_demand)
    return openvino


def _converter_on_demand(name: str) -> Any:
    """The two names that OpenVINO's own import of the converter would have added to its module."""
    if name not in ("convert_model", "tools"):
        raise AttributeError(f"module 'openvino' has no attribute {name!r}")
    converter = importlib.import_module(_CONVERTER)
    return converter.convert_model if name == "convert_model" else sys.modules["openvino.tools"]


class Graph:
    """One ONNX file. Safe to share between threads; each thread's outputs last until its next call."""

    _starting = threading.Lock()

    def __init__(
        self, path: Path, shapes: dict[str, list[int]] | None = None, *, exact: bool = False, keep_as: str | None = None
    ) -> None:
        """`shapes` fixes free axes. `exact` keeps to fp32, as final coordinates need, where bf16 would be quicker.
        `keep_as`, a digest of the model's files, keeps the compiled graph in the user's cache for the next start."""
        self._path, self._shapes, self._exact, self._keep_as = path, shapes, exact, keep_as
        self._compiled: dict[bool, Any] = {}
        self._thread = threading.local()

    def __call__(self, *inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        if hasattr(self._thread, "request"):
            return self._infer(inputs)
        # The lock covers the first inference too: two threads in OpenVINO's first array conversion can deadlock.
        with self._starting:
            request = self._compiled_for(side_by_side=in_worker()).create_infer_request()
            self._thread.request, self._thread.slots = request, [tensor.data for tensor in request.input_tensors]
            return self._infer(inputs)

    def _infer(self, inputs: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
        for slot, values in zip(self._thread.slots, inputs, strict=True):
            np.copyto(slot, values)  # quicker than having OpenVINO inspect and wrap each array
        return self._thread.request.infer(share_outputs=True).to_tuple()

    def _compiled_for(self, side_by_side: bool) -> Any:
        """A lone slice gets every core; slices that are read side by side get one each."""
        if side_by_side not in self._compiled:
            bf16 = not self._exact and "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
            settings = {
                "INFERENCE_PRECISION_HINT": "bf16" if bf16 else "f32",
                "INFERENCE_NUM_THREADS": cores(),
                "NUM_STREAMS": cores() if side_by_side else 1,
                "ENABLE_CPU_PINNING": False,
            }
            self._compiled[side_by_side] = self._compile_cached(settings) if self._keep_as else self._compile(settings)
        return self._compiled[side_by_side]

    def _compile(self, settings: dict[str, Any]) -> Any:
        try:
            model = _core().read_model(self._path)
            if self._shapes:
                model.reshape(self._shapes)
            return _core().compile_model(model, "CPU", settings)
        except RuntimeError as error:
            raise InputError(self._path, Networks.BAD_GRAPH(reason=" ".join(str(error).split()))) from error

    def _compile_cached(self, settings: dict[str, Any]) -> Any:
        """Compile through our own cache. OpenVINO's writes in place, so another job could read half a file."""
        core = _core()
        machine = (core.get_versions("CPU")["CPU"].build_number, core.get_property("CPU", "FULL_DEVICE_NAME"))
        key = (self._keep_as, self._path.name, self._shapes, settings["INFERENCE_PRECISION_HINT"], machine)
        file = cache_folder() / "compiled" / hashlib.sha256(repr(key).encode()).hexdigest()[:32]
        with suppress(OSError, RuntimeError):
            return core.import_model(io.BytesIO(file.read_bytes()), "CPU", settings)
        compiled = self._compile(settings)
        with suppress(OSError):  # a read-only cache only costs time
            write_file(file, compiled.export_model().getvalue())
        return compiled
