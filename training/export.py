"""A torch network as a model folder's files.

The weights are stored once, in weights.safetensors, as fp16. The ONNX graphs point into that file as their
external data, so one copy serves both predicting and fine-tuning.
"""

import io
import json
import warnings
from collections.abc import Callable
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


@dataclass(frozen=True)
class Graph:
    """One function of a network, to be exported."""

    function: Callable[..., Any]  # of the network, then the inputs
    inputs: dict[str, Tensor]  # examples
    outputs: list[str]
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
    for name, graph in graphs.items():
        model = _trace(network, graph)
        _point_at_weights(model.graph, stored)
        write_file(folder / f"{name}.onnx", model.SerializeToString())


def read_weights(folder: Path) -> dict[str, Tensor]:
    return safetensors.torch.load_file(folder / WEIGHTS)


def _trace(network: nn.Module, graph: Graph) -> onnx.ModelProto:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # The tracing exporter, unfolded, keeps every weight under its own name, and takes a tenth of the time.
        torch.onnx.export(
            _Bound(network, graph.function).eval(),
            tuple(graph.inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(graph.inputs),
            output_names=graph.outputs,
            dynamic_axes=graph.free_axes,
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    for node in model.graph.node:
        node.doc_string = ""  # stack traces, with this machine's paths
    return model


def _point_at_weights(graph: onnx.GraphProto, stored: bytes) -> None:
    start = 8 + int.from_bytes(stored[:8], "little")
    header = json.loads(stored[8:start])
    for tensor in graph.initializer:
        entry = header[tensor.name.removeprefix("network.")]
        first, end = entry["data_offsets"]
        tensor.ClearField("raw_data")
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in (("location", WEIGHTS), ("offset", start + first), ("length", end - first)):
            tensor.external_data.add(key=key, value=str(value))
        if entry["dtype"] == "F16":
            graph.node.insert(0, helper.make_node("Cast", [f"{tensor.name}.fp16"], [tensor.name], to=TensorProto.FLOAT))
            tensor.name, tensor.data_type = f"{tensor.name}.fp16", TensorProto.FLOAT16
