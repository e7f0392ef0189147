"""A torch network as a model folder's files.

The weights are stored once, in weights.safetensors, as fp16. The ONNX graphs point into that file as their
external data, so one copy serves both predicting and fine-tuning.
"""

import io
import json
import pickle
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import onnx
import safetensors.torch
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from tumordet.core.files import write_file

WEIGHTS = "weights.safetensors"
_OPSET = 18  # the exporter's own; any other costs a conversion

# Converting takes many seconds, and its result holds no weights. So the folds of a run share one conversion.
_converted: dict[tuple[Any, ...], bytes] = {}


@dataclass(frozen=True)
class Graph:
    """One function of a network, to be exported."""

    function: Callable[..., Any]  # of the network, then the inputs
    inputs: dict[str, Tensor]  # examples
    outputs: list[str]
    # By input, the axes whose length may change, each with a name. Their examples must be at least 2 long.
    free_axes: dict[str, dict[int, str]] = field(default_factory=dict)


class _Bound(nn.Module):
    def __init__(self, network: nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self.function = network, function

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(self.network, *inputs)


def export(network: nn.Module, graphs: dict[str, Graph], folder: Path) -> None:
    """Write the weights, and <name>.onnx for each graph. The network must be on the CPU, and not accelerated."""
    # Vectors stay fp32: they weigh nothing, and a running variance can leave fp16's range.
    weights = {name: (x.half() if x.ndim > 1 else x).contiguous() for name, x in network.state_dict().items()}
    stored = safetensors.torch.save(weights)
    write_file(folder / WEIGHTS, stored)
    architecture = _architecture(network.eval())
    for name, graph in graphs.items():
        inputs = {name: (x.shape, x.dtype) for name, x in graph.inputs.items()}
        key = (architecture, graph.function, repr((inputs, graph.outputs, graph.free_axes)))
        if key not in _converted:
            _converted[key] = _convert(network, graph).SerializeToString()
        model = onnx.load_from_string(_converted[key])
        _point_at_weights(model.graph, stored)
        write_file(folder / f"{name}.onnx", model.SerializeToString())


def read_weights(folder: Path) -> dict[str, Tensor]:
    return safetensors.torch.load_file(folder / WEIGHTS)


def _architecture(network: nn.Module) -> object:
    """A value that is equal for two networks only if nothing but their weights differs."""
    shapes = {id(x): repr((x.shape, x.dtype)) for x in network.state_dict(keep_vars=True).values()}

    class WithoutWeights(pickle.Pickler):
        def persistent_id(self, value: Any) -> str | None:
            return shapes.get(id(value))

    file = io.BytesIO()
    with suppress(pickle.PicklingError, TypeError):
        WithoutWeights(file).dump(network)
        return file.getvalue()
    return object()  # a network that cannot be pickled is converted every time


def _convert(network: nn.Module, graph: Graph) -> onnx.ModelProto:
    """The graph in ONNX, where the network's weights have names and shapes but no values."""
    free_axes = tuple(graph.free_axes.get(name) for name in graph.inputs)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _Bound(network, graph.function).eval(),
            tuple(x.clone() for x in graph.inputs.values()),  # one tensor given twice would become one input
            input_names=list(graph.inputs),
            output_names=graph.outputs,
            dynamic_shapes=(free_axes,) if any(free_axes) else None,
            opset_version=_OPSET,
            optimize=False,  # it would merge weights into new ones. OpenVINO does the same as it loads the graph.
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    _strip(model.graph, {f"network.{name}" for name in network.state_dict()})
    return model


def _strip(graph: onnx.GraphProto, weights: set[str]) -> None:
    """Drop the weights' values, the weights that are not read, and the exporter's notes, which hold local paths."""
    read = {name for node in graph.node for name in node.input}
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in read]:
        graph.initializer.remove(tensor)
    for tensor in graph.initializer:
        if tensor.name in weights:
            tensor.ClearField("raw_data")
            tensor.data_location = TensorProto.EXTERNAL
    graph.ClearField("value_info")
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")


def _point_at_weights(graph: onnx.GraphProto, stored: bytes) -> None:
    start = 8 + int.from_bytes(stored[:8], "little")
    header = json.loads(stored[8:start])
    for tensor in graph.initializer:
        if tensor.data_location != TensorProto.EXTERNAL:
            continue  # a constant of the code
        entry = header[tensor.name.removeprefix("network.")]
        first, end = entry["data_offsets"]
        for key, value in (("location", WEIGHTS), ("offset", start + first), ("length", end - first)):
            tensor.external_data.add(key=key, value=str(value))
        if entry["dtype"] == "F16":
            graph.node.insert(0, helper.make_node("Cast", [f"{tensor.name}.fp16"], [tensor.name], to=TensorProto.FLOAT))
            tensor.name, tensor.data_type = f"{tensor.name}.fp16", TensorProto.FLOAT16
