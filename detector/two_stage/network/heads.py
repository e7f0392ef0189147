"""The heads that read pooled boxes. N is the number of boxes, K that of classes."""

import torch
from torch import Tensor, nn

from tumordet.detector.two_stage.network.trunk import CONTEXT, FEATURES

REFINE_CELLS, DECIDE_CELLS, MASK_SIZE = 5, 7, 56


def _quiet(layer: nn.Linear) -> nn.Linear:
    nn.init.normal_(layer.weight, std=0.001)
    nn.init.zeros_(layer.bias)
    return layer


class RefineHead(nn.Module):
    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(REFINE_CELLS**2 * FEATURES, 1024), nn.ReLU(), nn.Dropout(dropout))
        self.objectness, self.offsets = _quiet(nn.Linear(1024, 1)), _quiet(nn.Linear(1024, 4))

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """(B, R, 5, 5, 128) to the objectness logit (B, R) and offsets (B, R, 4)."""
        hidden = self.hidden(pooled.flatten(2))
        return self.objectness(hidden)[..., 0], self.offsets(hidden)


class BoxHead(nn.Module):
    """The final box, from the mean over the cells. A plain mean cannot tell left from right, so each cell first
    gates its channels with a learned bias."""

    def __init__(self) -> None:
        super().__init__()
        self.position = nn.Parameter(torch.randn(DECIDE_CELLS, DECIDE_CELLS, FEATURES) * 0.5)
        self.offsets = _quiet(nn.Linear(FEATURES, 4))

    def forward(self, pooled: Tensor) -> Tensor:
        """(N, 7, 7, 128) to offsets (N, 4)."""
        return self.offsets((pooled + self.position).relu().mean((1, 2)))


class MaskHead(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.deconvolutions = nn.ModuleList(
            nn.ConvTranspose2d(inputs, outputs, 3, 2, 1, output_padding=1)
            for inputs, outputs in ((FEATURES, 64), (64, 48), (48, 16))
        )
        self.draw = nn.Conv2d(16, classes, 1)

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """(N, 7, 7, 128) to mask logits (N, K, 56, 56), and the means of all 128 deconvolved channels (N, 128)."""
        x, means = pooled.permute(0, 3, 1, 2), []
        for deconvolution in self.deconvolutions:
            x = deconvolution(x).relu()
            means.append(x.mean((2, 3)))
        return self.draw(x), torch.cat(means, 1)


class TypeHead(nn.Module):
    """The classifier on 1024 + 128 channels."""

    def __init__(self, classes: int, dropout: float) -> None:
        super().__init__()
        self.dropout, self.classify = nn.Dropout(dropout), _quiet(nn.Linear(CONTEXT + FEATURES, classes))

    def forward(self, context: Tensor, deconvolved: Tensor) -> Tensor:
        return self.classify(self.dropout(torch.cat([context, deconvolved], 1)))

    def grad_cam(self, context: Tensor) -> Tensor:
        """(B, h, w, 1024) to each type's map before its ReLU, (B, K, h, w). The classifier is linear in a weighted
        mean of the context, so each channel's mean gradient is its own weight over h * w, whatever the box."""
        weights = self.classify.weight[:, :CONTEXT] / (context.shape[1] * context.shape[2])
        return nn.functional.linear(context, weights).permute(0, 3, 1, 2)
