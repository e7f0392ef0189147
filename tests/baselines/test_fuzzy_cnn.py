import numpy as np
import torch

from support.baselines import autograd_cam, synthetic_head
from tumordet.baselines.classifier import grey_levels
from tumordet.baselines.fuzzy_cnn.network import Network
from tumordet.baselines.fuzzy_cnn.preprocessing import Preprocessing
from tumordet.datasets.prepare import prepare
from tumordet.detector import Detector
from tumordet.training.export import read_weights


def test_the_network_is_the_papers():
    network = Network(4).eval()
    assert sum(parameter.numel() for parameter in network.parameters()) == 390_404
    assert network.maps(torch.zeros(1, 1, 224, 224)).shape == (1, 256, 28, 28)


def test_the_predictors_heat_is_autograds(trained):
    folder, (scan, _) = trained("fuzzy-cnn"), synthetic_head("glioma", 100)
    network, prepared = Network(3).eval(), prepare(scan.upright(0), 64)
    network.load_state_dict(read_weights(folder))
    image = torch.from_numpy(Preprocessing().apply(grey_levels(prepared.image)))[None, None] / 255
    cam = autograd_cam(network.maps(image), lambda maps: network.classify(maps.mean((2, 3))))
    torch.testing.assert_close(network.explain(image)[1][0], cam)
    expected = prepared.plane_to_slice(cam[1].relu().numpy())
    np.testing.assert_allclose(Detector.load(folder).heat(scan), expected / expected.max(), atol=0.05)


def test_the_four_panels_keep_the_heat_in_the_mask_and_give_type_and_area(trained):
    detector, (scan, _) = Detector.load(trained("fuzzy-cnn")), synthetic_head("meningioma", 100)
    stages = detector.stages(scan)
    mask, heat = stages["Fuzzy mask"].image, stages["Grad-CAM in the mask"].heat
    assert heat[mask > 0].any()
    assert not heat[mask == 0].any()
    area, title = detector.predict(scan).slices[0].findings[0].area_mm2, list(stages)[-1]
    assert "meningioma" in title
    assert title.endswith(f"{area:,.0f} mm²")
