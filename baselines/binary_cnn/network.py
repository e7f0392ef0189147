"""Three convolutions and one dense layer, every weight of which is -1 or +1.

Training keeps a real number behind each weight, and passes the gradient straight through to it.
"""

import math
from itertools import pairwise

import numpy as np
import torch
from timm.layers import BatchNormAct2d
from torch import Tensor, nn
from torch.nn import functional

_CHANNELS = (1, 32, 64, 64)  # multiples of 8, so that every layer fills whole bytes
_KERNELS = (5, 3, 3)
_SIGNS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], 1) * np.float32(2) - 1


class Signs(nn.Module):
    """A tensor of weights, while it is trained."""

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.real = nn.Parameter(torch.empty(math.prod(shape)).uniform_(-1, 1))
        self.shape, self.stochastic = shape, False

    def forward(self) -> Tensor:
        """The paper's equation 5, or its 6 and 7: +1 with probability (real + 1) / 2."""
        threshold = torch.empty_like(self.real).uniform_(-1, 1) if self.stochastic and self.training else 0
        return (torch.where(self.real >= threshold, 1.0, -1.0) + (self.real - self.real.detach())).view(self.shape)


class PackedSigns(nn.Module):
    """The same, eight to a byte. The exported graph unpacks them, once, as it is loaded."""

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.shape = shape
        self.bits: Tensor
        self.register_buffer("bits", torch.zeros(math.prod(shape) // 8, dtype=torch.uint8))

    def forward(self) -> Tensor:
        return torch.from_numpy(_SIGNS_OF_BYTE)[self.bits.long()].reshape(self.shape)


class _Block(nn.Module):
    def __init__(self, weights: nn.Module, outputs: int, kernel: int) -> None:
        super().__init__()
        self.weights, self.padding = weights, kernel // 2
        self.norm = BatchNormAct2d(outputs, apply_act=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(functional.max_pool2d(functional.conv2d(x, self.weights(), padding=self.padding), 2)).relu()


class _Dense(nn.Module):
    """A real factor for each label brings its sum of thousands of terms down to the size of a logit."""

    def __init__(self, weights: nn.Module, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weights, self.unit = weights, inputs**-0.75
        self.factor, self.bias = nn.Parameter(torch.ones(outputs)), nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weights()) * (self.factor * self.unit) + self.bias


class Network(nn.Module):
    def __init__(self, side: int, labels: int, weights: type[Signs | PackedSigns] = Signs) -> None:
        super().__init__()
        self.side, self.labels, self.blocks = side, labels, nn.Sequential()
        for (inputs, outputs), kernel in zip(pairwise(_CHANNELS), _KERNELS, strict=True):
            self.blocks.append(_Block(weights(outputs, inputs, kernel, kernel), outputs, kernel))
        features = _CHANNELS[-1] * (side // 8) ** 2
        self.classify = _Dense(weights(labels, features), features, labels)

    def forward(self, images: Tensor) -> Tensor:
        """From (B, 1, side, side) of 0 and 1, to logits."""
        x = self.blocks(images.to(memory_format=torch.channels_last))
        return self.classify(functional.dropout(x.flatten(1), 0.3, self.training))


def packed(network: Network) -> Network:
    """A copy on the CPU that keeps only the signs."""
    state = {name: x.cpu() for name, x in network.state_dict().items()}
    for name in [name for name in state if name.endswith(".real")]:
        state[name.replace(".real", ".bits")] = torch.from_numpy(np.packbits(state.pop(name).numpy() >= 0))
    copy = Network(network.side, network.labels, PackedSigns)
    copy.load_state_dict(state)
    return copy.eval()


def unpacked(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    """A packed network's weights, to train on from: each real number starts halfway to its sign."""
    state = dict(stored)
    for name in [name for name in state if name.endswith(".bits")]:
        state[name.replace(".bits", ".real")] = torch.from_numpy(_SIGNS_OF_BYTE[state.pop(name).numpy()].ravel() / 2)
    return state
