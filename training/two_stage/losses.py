"""The parts of the joint loss. Each counts only the images whose labels can teach it."""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou

from tumordet.detector.two_stage.network.assembly import Decision, crop
from tumordet.detector.two_stage.network.pooling import offsets_between
from tumordet.training.two_stage.batches import NO_TYPE, Batch
from tumordet.training.two_stage.config import BoxesConfig


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def _cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits.float(), targets, reduction="none")


def _dice(logits: Tensor, targets: Tensor) -> Tensor:
    chances, targets = logits.float().sigmoid().flatten(1), targets.flatten(1)
    return 1 - (2 * (chances * targets).sum(1) + 1) / (chances.sum(1) + targets.sum(1) + 1)


def _peak(logits: Tensor) -> Tensor:
    return logits.flatten(1).topk(8).values.mean(1)


def _offsets(offsets: Tensor, boxes: Tensor, targets: Tensor) -> Tensor:
    return functional.smooth_l1_loss(offsets.float(), offsets_between(boxes, targets), reduction="none", beta=0.3).mean(
        -1
    )


def match(boxes: Tensor, truths: Tensor) -> tuple[Tensor, Tensor]:
    """For boxes (B, R, 4), the IoU (B, R) with the closest of the truths (B, G, 4), and that truth (B, R, 4)."""
    iou, closest = box_iou(boxes, truths).nan_to_num().max(2)
    return iou, truths.gather(1, closest[..., None].expand(-1, -1, 4))


def objectness_targets(iou: Tensor, batch: Batch, config: BoxesConfig) -> tuple[Tensor, Tensor]:
    """The target of each box, and whether it counts."""
    if config.objectness == "iou":
        return iou, batch.placed[:, None].expand_as(iou)
    low, high = config.negative_band
    positive = iou >= config.positive_from
    negative = ((iou >= low) & (iou <= high)) | (batch.has_tumour[:, None] == 0)
    return positive.float(), (positive | negative) * batch.placed[:, None]


def map_losses(tumour: Tensor, batch: Batch) -> dict[str, Tensor]:
    logits = functional.interpolate(tumour.float(), scale_factor=2.0, mode="bilinear")
    pixels = _mean(_cross_entropy(logits, batch.tumour_map).mean((1, 2, 3)), batch.placed)
    dice = _mean(_dice(logits, batch.tumour_map), batch.placed * batch.has_tumour)
    # The map's peak answers for the slice: this punishes one small false spot, and lets a class without a place teach.
    peak = _cross_entropy(_peak(logits), batch.has_tumour).mean()
    # So does the highest peak away from any tumour, which a slice with one would otherwise get for free.
    near = functional.interpolate(functional.max_pool2d(batch.tumour_map, 12, 4, 4), scale_factor=4.0) > 0
    stray = _mean(functional.softplus(_peak(logits.masked_fill(near, -20))), batch.placed)
    return {"map": 8 * pixels + 1.5 * dice + 0.15 * peak + 0.15 * stray}


def refine_losses(
    objectness: Tensor, offsets: Tensor, boxes: Tensor, batch: Batch, config: BoxesConfig
) -> dict[str, Tensor]:
    iou, closest = match(boxes, batch.boxes)
    targets, counted = objectness_targets(iou, batch, config)
    return {
        "objectness": _mean(_cross_entropy(objectness, targets), counted),
        "offsets": 0.5 * _mean(_offsets(offsets, boxes, closest), (iou >= config.positive_from) * iou),
    }


def decide_losses(decision: Decision, box: Tensor, batch: Batch) -> dict[str, Tensor]:
    typed = batch.lesion_type != NO_TYPE
    known = batch.lesion_type.clamp(min=0)
    # A lesion without a type trains the mask of its likeliest one, which is the one that would be reported.
    masks = decision.masks[torch.arange(len(box)), torch.where(typed, known, decision.types.argmax(1))]
    target = crop(batch.lesion_mask, decision.window)[:, 0].float()
    types = functional.cross_entropy(decision.types.float(), known, reduction="none", label_smoothing=0.02)
    return {
        "box": 0.25 * _mean(_offsets(decision.offsets, box, batch.boxes[:, 0]), batch.placed * batch.has_tumour),
        "mask": _mean(_cross_entropy(masks, target).mean((1, 2)) + _dice(masks, target), batch.outlined),
        "type": 0.6 * _mean(types, typed),
    }


def slice_losses(logits: Tensor, batch: Batch) -> dict[str, Tensor]:
    return {"slice": 0.4 * _cross_entropy(logits, torch.stack([batch.has_tumour, batch.is_head], 1)).mean()}
