"""The network's three steps as a predictor calls them. Boxes are fractions of the image's side."""

from torch import Tensor

from tumordet.detector.two_stage.network.assembly import TwoStageNetwork
from tumordet.detector.two_stage.network.pooling import moved


def trunk(network: TwoStageNetwork, image: Tensor) -> tuple[Tensor, ...]:
    """features, tumour, context, slice, grad_cam."""
    maps = network.trunk(image)
    return *maps, network.slice_head(maps.context.mean((1, 2))), network.type_head.grad_cam(maps.context)


def refine(network: TwoStageNetwork, features: Tensor, boxes: Tensor) -> tuple[Tensor, ...]:
    """objectness, refined."""
    objectness, offsets = network.refine(features, boxes)
    return objectness, moved(boxes, offsets)


def decide(
    network: TwoStageNetwork, features: Tensor, tumour: Tensor, context: Tensor, box: Tensor
) -> tuple[Tensor, ...]:
    """final, window, masks, types."""
    decision = network.decide(features, tumour, context, box)
    return moved(box, decision.offsets), decision.window, decision.masks, decision.types
