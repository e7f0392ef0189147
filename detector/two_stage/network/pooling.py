"""ROI pooling, and the offsets between boxes.

Boxes are (B, R, 4), as fractions of the image's side. Pooling is done one axis at a time with plain tensor
operations, so it runs alike in any precision, on any device and in ONNX, and is quick to differentiate on a CPU.
"""

import torch
from torch import Tensor

_OFFSET_SCALE = (0.1, 0.1, 0.2, 0.2)
_LEAST_SIDE = 1 / 128


def _centre_and_size(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]).clamp(min=_LEAST_SIDE)


def _from_centre(centre: Tensor, size: Tensor) -> Tensor:
    return torch.cat([centre - size / 2, centre + size / 2], -1)


def grown(boxes: Tensor, factor: float) -> Tensor:
    centre, size = _centre_and_size(boxes)
    return _from_centre(centre, size * factor)


def offsets_between(boxes: Tensor, targets: Tensor) -> Tensor:
    (centre, size), (target_centre, target_size) = _centre_and_size(boxes), _centre_and_size(targets)
    offsets = torch.cat([(target_centre - centre) / size, (target_size / size).log()], -1)
    return offsets / boxes.new_tensor(_OFFSET_SCALE)


def moved(boxes: Tensor, offsets: Tensor) -> Tensor:
    """The inverse of `offsets_between`, kept inside the image."""
    centre, size = _centre_and_size(boxes)
    offsets = offsets.float() * boxes.new_tensor(_OFFSET_SCALE)
    return _from_centre(centre + offsets[..., :2] * size, size * offsets[..., 2:].clamp(-2, 2).exp()).clamp(0, 1)


def _cells(boxes: Tensor, axis: int, cells: int, pixels: int) -> tuple[Tensor, Tensor]:
    """Along x (0) or y (1): each pixel's distance from each cell's centre, (B, R, cells, pixels), and half a cell."""
    near, far = boxes[..., axis, None, None] * pixels, boxes[..., axis + 2, None, None] * pixels
    width = (far - near) / cells
    centres = near + width * (torch.arange(cells, device=boxes.device)[:, None] + 0.5)
    return (torch.arange(pixels, device=boxes.device) + 0.5 - centres).abs(), width / 2


def _overlap(boxes: Tensor, axis: int, cells: int, pixels: int) -> Tensor:
    """Weights that average a cell wider than a pixel, and interpolate linearly within a narrower one."""
    distance, half = _cells(boxes, axis, cells, pixels)
    half = half.clamp(min=0.5)
    weights = (half + 0.5 - distance).clamp(0, 1)
    # A cell on the image's edge takes the edge's value; one beyond it fades to 0.
    return weights / weights.sum(-1, keepdim=True).clamp(min=0.5)


def pool_mean(maps: Tensor, boxes: Tensor, cells: int) -> Tensor:
    """(B, H, W, C) to (B, R, cells, cells, C)."""
    batch, height, width, channels = maps.shape
    down, across = (_overlap(boxes, axis, cells, side).to(maps.dtype) for axis, side in ((1, height), (0, width)))
    rows = down.flatten(1, 2) @ maps.flatten(2)
    return across[:, :, None] @ rows.reshape(batch, -1, cells, width, channels)


def pool_max(maps: Tensor, boxes: Tensor, cells: int) -> Tensor:
    """The same shapes, taking the largest value among the pixels that a cell touches."""

    def barred(axis: int, pixels: int) -> Tensor:
        distance, half = _cells(boxes.clamp(0, 1), axis, cells, pixels)
        return (distance > half + 0.4999).to(maps.dtype) * -1e4

    down, across = barred(1, maps.shape[1]), barred(0, maps.shape[2])
    rows = (maps[:, None, None] + down[..., None, None]).amax(3)
    return (rows[:, :, :, None] + across[:, :, None, :, :, None]).amax(4).clamp(min=-10)
