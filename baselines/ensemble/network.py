"""The network of the paper's Table 3.

Shapes: B slices of S x S pixels; F features, which are 2048 + 1280 = 3328; L labels.
"""

from typing import Any, Literal, Self

import timm
import torch
from pydantic import Field
from torch import Tensor, nn

from tumordet.core.settings import Section

# ResNet's `tv` weights come from the original recipe, as Keras' do. `tiny` is for trying a set-up, and for tests.
BACKBONES = {"paper": ("resnet50.tv_in1k", "efficientnet_b0.ra_in1k"), "tiny": ("test_resnet", "test_efficientnet")}


class NetworkConfig(Section):
    backbones: Literal["paper", "tiny"] = "paper"
    pretrained: bool = True
    dropout: float = Field(0.5, ge=0, lt=1)


class Backbone(nn.Module):
    """The base never learns, and keeps its batch statistics. The top learns in the second phase."""

    def __init__(self, base: list[nn.Module], top: list[nn.Module]) -> None:
        super().__init__()
        self.base, self.top = nn.Sequential(*base).requires_grad_(False), nn.Sequential(*top)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.base.eval()
        return self

    def forward(self, images: Tensor) -> Tensor:
        return self.top(self.base(images))


class Head(nn.Module):
    def __init__(self, features: int, labels: int, dropout: float) -> None:
        super().__init__()
        self.dense = nn.ModuleList([nn.Linear(features, 512), nn.Linear(512, 256)])
        self.norms = nn.ModuleList([nn.BatchNorm1d(512), nn.BatchNorm1d(256)])
        self.dropout, self.classify = nn.Dropout(dropout), nn.Linear(256, labels)

    def _hidden(self, features: Tensor) -> tuple[Tensor, Tensor]:
        first = self.norms[0](self.dense[0](features)).relu()
        return first, self.norms[1](self.dense[1](self.dropout(first))).relu()

    def forward(self, features: Tensor) -> Tensor:
        return self.classify(self._hidden(features)[1])

    def gradient(self, features: Tensor) -> Tensor:
        """Of each logit by each feature of one slice, (L, F). It is written out, so that it can be exported."""
        gradient: Tensor = self.classify.weight
        layers: list[Any] = [*zip(self.dense, self.norms, self._hidden(features), strict=True)]
        for dense, norm, output in reversed(layers):
            gradient = (gradient * output.sign() * (norm.weight / (norm.running_var + norm.eps).sqrt())) @ dense.weight
        return gradient


class Network(nn.Module):
    def __init__(self, config: NetworkConfig, labels: int, pretrained: bool = False) -> None:
        super().__init__()
        nets: list[Any] = [timm.create_model(name, pretrained, in_chans=1) for name in BACKBONES[config.backbones]]
        res, efficient = nets
        # The tops are the last stages: the nearest whole ones to Keras' last 30 and last 20 layers.
        self.resnet = Backbone(
            [res.conv1, res.bn1, res.act1, res.maxpool, res.layer1, res.layer2, res.layer3], [res.layer4]
        )
        self.efficientnet = Backbone(
            [efficient.conv_stem, efficient.bn1, *efficient.blocks[:-1]],
            [efficient.blocks[-1], efficient.conv_head, efficient.bn2],
        )
        self.head = Head(res.num_features + efficient.num_features, labels, config.dropout)
        self.z_score: Tensor  # the mean and standard deviation of the training images
        self.register_buffer("z_score", torch.tensor([0.0, 1.0]))

    def maps(self, images: Tensor) -> Tensor:
        """From (B, 1, S, S), 0 to 1, to (B, F, S/32, S/32)."""
        scores = (images - self.z_score[0]) / self.z_score[1]
        return torch.cat([self.resnet(scores), self.efficientnet(scores)], 1)

    def features(self, images: Tensor) -> Tensor:
        return self.maps(images).mean((2, 3))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images))

    def explain(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """One slice's logits, and each one's Grad-CAM over both backbones' last maps, before its ReLU."""
        maps = self.maps(image)
        features = maps.mean((2, 3))
        grad_cam = torch.einsum("lf,bfhw->blhw", self.head.gradient(features), maps) / (maps.shape[2] * maps.shape[3])
        return self.head(features), grad_cam
