"""The shared part of the network: EfficientNet, and the maps that the heads read.

Shapes: B slices of S x S pixels.
"""

from typing import Any, NamedTuple

import timm
import torch
from timm.layers import BatchNormAct2d
from torch import Tensor, nn
from torch.nn import functional

from tumordet.detector.two_stage.network.options import BACKBONES, NetworkConfig

FEATURES = 128
CONTEXT = 1024
_FINE = 32


class Maps(NamedTuple):
    features: Tensor  # (B, S/8, S/8, 128), channels last as pooling reads them; at S/32 without the top-down path
    tumour: Tensor  # (B, 1, S/4, S/4) logits; all 0 without the top-down path
    context: Tensor  # (B, S/32, S/32, 1024)


def _unit(inputs: int, outputs: int, size: int = 1, groups: int = 1, act: bool = True) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, padding=size // 2, groups=groups, bias=False)
    return nn.Sequential(conv, BatchNormAct2d(outputs, apply_act=act, act_layer=nn.SiLU))


def _doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0)


class TopDown(nn.Module):
    """Merges the deepest features with those at strides 16 and 8, and draws the tumour map at stride 4."""

    def __init__(self, at4: int, at8: int, at16: int) -> None:
        super().__init__()
        self.side16, self.side8 = _unit(at16, FEATURES, act=False), _unit(at8, FEATURES, act=False)
        self.merge16 = nn.Sequential(_unit(FEATURES, FEATURES, 5, FEATURES), _unit(FEATURES, FEATURES))
        self.merge8 = nn.Sequential(_unit(FEATURES, FEATURES, 3, FEATURES), _unit(FEATURES, FEATURES))
        self.narrow, self.side4 = _unit(FEATURES, _FINE, act=False), _unit(at4, _FINE, act=False)
        self.merge4 = _unit(_FINE, _FINE, 3)
        self.draw = nn.Conv2d(_FINE, 1, 3, padding=1)
        nn.init.constant_(self.draw.get_parameter("bias"), -4.0)  # tumour is about 2% of a slice

    def forward(self, at4: Tensor, at8: Tensor, at16: Tensor, deepest: Tensor) -> tuple[Tensor, Tensor]:
        features = self.merge16(_doubled(deepest) + self.side16(at16))
        features = self.merge8(_doubled(features) + self.side8(at8))
        return features, self.draw(self.merge4(_doubled(self.narrow(features)) + self.side4(at4)))


class Trunk(nn.Module):
    def __init__(self, config: NetworkConfig, pretrained: bool) -> None:
        super().__init__()
        net: Any = timm.create_model(BACKBONES[config.backbone], pretrained=pretrained, in_chans=1, pad_type="")
        self.stem, self.stages = nn.Sequential(net.conv_stem, net.bn1), net.blocks
        self.taps = [tap["stage"] - 1 for tap in net.feature_info[1:]]
        *finer, deepest = (tap["num_chs"] for tap in net.feature_info[1:])
        self.reduce = nn.Sequential(_unit(deepest, FEATURES, 3), _unit(FEATURES, FEATURES, 5))
        self.widen = _unit(deepest, CONTEXT)
        self.top_down = TopDown(*finer) if config.top_down else None
        if net.conv_head.out_channels >= CONTEXT:  # start from the first channels of EfficientNet's own last layer
            last = nn.Sequential(net.conv_head, net.bn2).state_dict()
            self.widen.load_state_dict({name: value[:CONTEXT] if value.ndim else value for name, value in last.items()})
        if config.activation == "hard-swish":
            for module in self.modules():
                if isinstance(module, BatchNormAct2d) and isinstance(module.act, nn.SiLU):
                    module.act = nn.Hardswish()

    def forward(self, images: Tensor) -> Maps:
        """images: (B, 1, S, S), 0 to 1."""
        x, outputs = self.stem(images * 4 - 1.6), []
        for stage in self.stages:
            x = stage(x)
            outputs.append(x)
        features = self.reduce(x)
        if self.top_down is None:
            tumour = torch.zeros_like(images[..., ::4, ::4])
        else:
            features, tumour = self.top_down(*(outputs[tap] for tap in self.taps[:-1]), features)
        return Maps(features.permute(0, 2, 3, 1), tumour, self.widen(x).permute(0, 2, 3, 1))
