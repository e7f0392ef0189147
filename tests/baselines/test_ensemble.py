import numpy as np
import pytest
import torch
from torch import nn

from support.baselines import autograd_cam, synthetic_head, train
from tumordet.baselines.classifier import grey_levels, run_network
from tumordet.baselines.ensemble.network import Network, NetworkConfig
from tumordet.baselines.ensemble.phases import EarlyStoppingPlan, FineTuning
from tumordet.baselines.ensemble.preprocessing import Preprocessing
from tumordet.baselines.ensemble.training import class_weights
from tumordet.baselines.training.batches import Batches
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED
from tumordet.datasets.prepare import prepare
from tumordet.detector import Detector
from tumordet.detector.runtime import Graph
from tumordet.training.device import Device
from tumordet.training.export import read_weights

TINY = NetworkConfig(backbones="tiny")


def test_the_network_is_the_papers():
    with torch.device("meta"):
        network = Network(NetworkConfig(), 4)
    layers = [*network.head.dense, network.head.classify]
    assert [tuple(layer.weight.shape) for layer in layers] == [(512, 3328), (256, 512), (4, 256)]
    assert round(sum(p.numel() for p in network.resnet.parameters()) / 1e6, 1) == 23.5


def test_the_skull_is_stripped():
    image = grey_levels(prepare(synthetic_head(NO_TUMOR, 0)[0].upright(0), 224).image)
    stripped = Preprocessing().steps(image)["Skull stripped"]
    assert image.max() == 255
    assert stripped.max() < 150
    np.testing.assert_array_equal(stripped[60:160, 60:160], image[60:160, 60:160])


def test_class_weights_give_each_label_the_same_total():
    assert class_weights(np.array([0, 0, 0, 1])).tolist() == pytest.approx([2 / 3, 2])


def test_the_exported_grad_cam_is_autograds(trained):
    network, image = Network(TINY, 3).eval(), np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    network.load_state_dict(read_weights(trained("ensemble")))
    batch = torch.from_numpy(image)[None, None] / 255
    expected = autograd_cam(network.maps(batch), lambda maps: network.head(maps.mean((2, 3)))).numpy()
    logits, cam = run_network(Graph(trained("ensemble") / "network.onnx", exact=True), image)
    np.testing.assert_allclose(logits, network(batch)[0].detach(), rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(cam, expected, atol=1e-3 * np.abs(expected).max())


def test_the_tops_and_head_learn_and_the_bases_do_not(trained):
    torch.manual_seed(0)
    before, after = Network(TINY, 3).state_dict(), read_weights(trained("ensemble"))
    changed = {".".join(name.split(".")[:2]) for name, x in after.items() if not x.equal(before[name].to(x.dtype))}
    assert changed == {"resnet.top", "efficientnet.top", "head.dense", "head.norms", "head.classify", "z_score"}


def test_two_classes_tell_tumour_from_none(tmp_path):
    overrides = ("two_classes=true", "holdout=0.2", "training={epochs: 20, learning_rate: 0.001}")
    detector = Detector.load(train(tmp_path, "ensemble", *overrides))
    answers = [detector.predict(synthetic_head(label, 100)[0]) for label in ("meningioma", NO_TUMOR)]
    assert [answer.label for answer in answers] == [UNTYPED, NO_TUMOR]
    assert list(answers[0].probabilities) == [UNTYPED, NO_TUMOR]


def test_validation_cuts_the_rate_stops_and_keeps_the_best_f1(monkeypatch):
    network = nn.Linear(1, 1)
    config = FineTuning(epochs=9, learning_rate=1, plateau_patience=2, stopping_patience=3)
    optimizer, device = torch.optim.SGD(network.parameters(), 1), Device(torch.device("cpu"))
    plan = EarlyStoppingPlan(network, optimizer, None, 1, network=network, config=config, holdout=[0], device=device)
    seen = []
    for epoch, metrics in enumerate([(0.9, 0.5), (1.0, 0.6), (0.5, 0.7), (0.6, 0.9), (0.7, 0.8), (0.8, 0.8)]):
        monkeypatch.setattr(plan, "validate", lambda metrics=metrics: metrics)
        network.bias.data.fill_(epoch)
        plan.after_epoch()
        seen.append((optimizer.param_groups[0]["lr"], plan.finished_early()))
    assert seen == [(1, False)] * 4 + [(0.5, False), (0.5, True)]
    assert plan.best_weights()["bias"] == 3


def test_a_run_broken_in_its_second_phase_resumes_to_the_same_weights(tmp_path, trained, monkeypatch):
    draw = Batches.__call__

    def interrupted(self, rngs, progress):
        if progress > 0.6:
            raise KeyboardInterrupt
        return draw(self, rngs, progress)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Batches, "__call__", interrupted)
        train(tmp_path, "ensemble")
    torch.testing.assert_close(read_weights(train(tmp_path, "ensemble")), read_weights(trained("ensemble")))
