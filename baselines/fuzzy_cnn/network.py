"""The four-block CNN of the paper's Table VII."""

from itertools import pairwise

import torch
from timm.layers import BatchNormAct2d
from torch import Tensor, nn

_CHANNELS = (3, 32, 64, 128, 256)


class Network(nn.Module):
    def __init__(self, labels: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential()
        for inputs, outputs in pairwise(_CHANNELS):
            # Pooling before the ReLU gives the same maps as after it, for a quarter of the ReLUs.
            pool = nn.MaxPool2d(2) if outputs < _CHANNELS[-1] else nn.Identity()
            norm = BatchNormAct2d(outputs, apply_act=False)
            self.blocks.append(nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), norm, pool, nn.ReLU()))
        self.classify = nn.Linear(_CHANNELS[-1], labels)

    def maps(self, images: Tensor) -> Tensor:
        """From (B, 1, S, S), 0 to 1, to (B, 256, S/8, S/8)."""
        return self.blocks(torch.cat([images] * 3, 1))

    def forward(self, images: Tensor) -> Tensor:
        return self.classify(self.maps(images).mean((2, 3)))

    def explain(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and each one's Grad-CAM before its ReLU. A logit's gradient is its weight over the area."""
        maps = self.maps(image)
        grad_cam = torch.einsum("lc,bchw->blhw", self.classify.weight, maps) / (maps.shape[2] * maps.shape[3])
        return self.classify(maps.mean((2, 3))), grad_cam
