from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from tumordet.detector import runtime
from tumordet.training.export import WEIGHTS, Graph, export


class Network(nn.Module):
    def __init__(self, gain):
        super().__init__()
        self.gain, self.unused = gain, nn.Linear(2, 2)
        self.layer, self.norm = nn.Linear(200, 100), nn.BatchNorm1d(100)
        self.layer.weight.data = self.layer.weight.data.half().float()

    def forward(self, x):
        return self.norm(self.layer(x)) * self.gain + torch.tensor([1.0, 2.0] * 50)


def test_graphs_hold_no_weights_or_paths_and_only_equal_architectures_share_a_conversion(tmp_path, monkeypatch):
    convert, conversions = torch.onnx.export, []
    monkeypatch.setattr(torch.onnx, "export", lambda *a, **options: conversions.append(1) or convert(*a, **options))
    graph = Graph(Network.forward, {"x": torch.zeros(3, 200)}, ["y"], {"x": {0: "count"}})
    for number, (gain, converted) in enumerate([(1, 1), (1, 1), (2, 2)]):
        torch.manual_seed(number)
        network, file, x = Network(gain), tmp_path / f"{number}/network.onnx", torch.rand(5, 200)
        export(network, {"network": graph}, file.parent)
        (y,) = runtime.Graph(file, {"x": [5, 200]}, exact=True)(x.numpy())
        np.testing.assert_allclose(y, network(x).detach(), atol=1e-4)
        assert len(conversions) == converted

    onnx.checker.check_model(file)
    assert {path.name for path in file.parent.iterdir()} == {"network.onnx", WEIGHTS}
    assert file.stat().st_size < 4000 < 2 * 200 * 100 < (file.parent / WEIGHTS).stat().st_size < 4 * 200 * 100
    for word in (Path(__file__).name, "site-packages", "unused"):
        assert word.encode() not in file.read_bytes()
