"""A 3D network's side of the head job. It runs in the peers' environment, and prints JSON.

The network is MONAI's SegResNet as its BraTS bundle sets it up, with random weights.
"""

from pathlib import Path

import numpy as np
import openvino
from measuring import answer, median_seconds

CHANNELS = 4
STRIDE = 8  # Each side of its input is a multiple of this.
SCREENING_SHAPE = (64, 64, 64)


def export(folder: str) -> str:
    path = Path(folder, "SegResNet.xml")
    if not path.exists():
        import torch
        from monai.networks.nets import SegResNet

        torch.manual_seed(0)
        network = SegResNet(
            init_filters=16, blocks_down=(1, 2, 2, 4), blocks_up=(1, 1, 1), in_channels=CHANNELS, out_channels=3
        )
        path.parent.mkdir(exist_ok=True)
        model = openvino.convert_model(network.eval(), example_input=torch.rand(1, CHANNELS, 16, 16, 16))
        openvino.save_model(model, path, compress_to_fp16=False)
    return str(path)


def forward(model: str, *sides: str) -> tuple[float, str]:
    """The seconds of one warm pass over the whole volume, and its precision: the quicker of those that the CPU has."""
    can = openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    precisions = ["f32", *(["bf16"] if "BF16" in can else [])]
    best = min(precisions, key=lambda precision: _seconds(model, SCREENING_SHAPE, precision, 3))
    return _seconds(model, tuple(-(-int(side) // STRIDE) * STRIDE for side in sides), best, 1), best


def _seconds(path: str, shape: tuple[int, ...], precision: str, repeats: int) -> float:
    core = openvino.Core()
    model = core.read_model(path)
    model.reshape([1, CHANNELS, *shape])
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": precision}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    np.random.default_rng(0).standard_normal(dtype=np.float32, out=request.get_input_tensor().data)
    request.infer(share_outputs=True)
    return median_seconds(lambda _: request.infer(share_outputs=True), range(repeats))


if __name__ == "__main__":
    answer(export, forward)
