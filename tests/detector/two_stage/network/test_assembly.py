import numpy as np
import pytest
import torch

from tumordet.detector.runtime import Graph
from tumordet.detector.two_stage.network import graphs
from tumordet.detector.two_stage.network.assembly import TwoStageNetwork
from tumordet.detector.two_stage.network.options import NetworkConfig
from tumordet.training.two_stage.system import export_network

PAPER = {"top_down": False, "pooling": "max", "grow": 1.0, "activation": "swish"}
BOXES = torch.tensor([[[0.1, 0.2, 0.5, 0.4], [0.4, 0.0, 1.0, 0.9], [0.3, 0.3, 0.35, 0.4], [0.0, 0.5, 0.7, 1.0]]])


def unsettled(config, classes):
    """A network with weights that fp16 holds exactly, and heads that say something."""
    torch.manual_seed(0)
    network = TwoStageNetwork(config, classes)
    for parameter in network.parameters():
        parameter.data = (parameter.data + 0.02 * torch.randn_like(parameter)).half().float()
    with torch.no_grad():
        for _ in range(12):
            network.trunk(torch.rand(2, 1, 64, 64))
    return network.eval()


@pytest.mark.parametrize("settings", [{}, {"backbone": "tiny", **PAPER}], ids=["default", "paper"])
def test_exported_graphs_equal_the_eager_network(tmp_path, settings):
    network, image = unsettled(NetworkConfig(**settings), 4), torch.rand(1, 1, 64, 64)
    export_network(network, 64, 4, tmp_path)
    with torch.no_grad():
        features, tumour, context, _, _ = graphs.trunk(network, image)
        steps = {"trunk": [image], "refine": [features, BOXES], "decide": [features, tumour, context, BOXES[:, 1]]}
        for name, inputs in steps.items():
            graph = Graph(tmp_path / f"{name}.onnx", {"boxes": [1, 4, 4]} if name == "refine" else None, exact=True)
            found = graph(*(x.numpy() for x in inputs))
            for ours, theirs in zip(found, getattr(graphs, name)(network, *inputs), strict=True):
                np.testing.assert_allclose(ours, theirs, atol=1e-3, rtol=1e-3)


def test_grad_cam_equals_autograds():
    network, image = unsettled(NetworkConfig(backbone="tiny"), 3), torch.rand(1, 1, 96, 96)
    maps = network.trunk(image)
    types = network.decide(*maps, BOXES[:, 0]).types
    for kind in range(3):
        (gradient,) = torch.autograd.grad(types[0, kind], maps.context, retain_graph=True)
        expected = (gradient.mean((1, 2), keepdim=True) * maps.context).sum(3)
        torch.testing.assert_close(graphs.trunk(network, image)[-1][:, kind], expected)


@pytest.mark.parametrize(("backbone", "deepest"), [("b0", 320), ("b3", 384), ("b7", 640)])
def test_the_heads_have_the_papers_sizes_on_any_backbone(backbone, deepest):
    with torch.device("meta"):
        network = TwoStageNetwork(NetworkConfig(backbone=backbone), 5)
    assert network.trunk.widen[0].weight.shape == (1024, deepest, 1, 1)
    assert [unit[0].weight.shape for unit in network.trunk.reduce] == [(128, deepest, 3, 3), (128, 128, 5, 5)]
    assert network.refine_head.hidden[0].weight.shape == (1024, 5 * 5 * 128)
    assert network.type_head.classify.weight.shape == (5, 1152)
