"""Faster CPU training for EfficientNet's layers. Parameters, their names and the results stay as they are."""

import math
from typing import Any

import numpy as np
import torch
from timm.layers import BatchNormAct2d
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor, nn
from torch.nn import functional

from tumordet.training.cpu import kernels

_ACTIVATIONS = {nn.Identity: kernels.LINEAR, nn.SiLU: kernels.SWISH, nn.Hardswish: kernels.HARD_SWISH}


def fuse(network: nn.Module) -> None:
    """Move every layer that has a faster form onto it, in place."""
    for module in network.modules():
        if type(module) is BatchNormAct2d and type(module.act) in _ACTIVATIONS:
            module.__class__ = _FusedNorm
        elif type(module) is SqueezeExcite:
            module.__class__ = _FusedExcite
        elif type(module) is nn.Conv2d and _is_plain_depthwise(module):
            module.__class__ = _FusedDepthwise


def _is_plain_depthwise(conv: nn.Conv2d) -> bool:
    size = conv.kernel_size[0]
    shape = (conv.kernel_size, conv.padding, conv.dilation, conv.stride[0])
    plain = shape == ((size, size), (size // 2, size // 2), (1, 1), conv.stride[1]) and size % 2 == 1
    return plain and conv.bias is None and 1 < conv.groups == conv.in_channels == conv.out_channels


def _dense(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=torch.channels_last)


def _pixels(x: Tensor) -> np.ndarray:
    """(N, H, W, C), sharing the memory of a channels-last tensor."""
    x = x.detach().permute(0, 2, 3, 1)
    return (x.view(torch.uint16) if x.dtype == torch.bfloat16 else x).numpy()


def _run(x: Tensor) -> int:
    """The pixels in one row of the element-wise kernels."""
    return math.gcd(x.shape[2] * x.shape[3], 16 if x.shape[1] < 400 else 2)


def _rows(x: Tensor) -> np.ndarray:
    return _pixels(x).reshape(len(x), -1, _run(x) * x.shape[1])


def _spread(x: Tensor, *coefficients: np.ndarray) -> np.ndarray:
    """Each of (C,) or (N, C), repeated along a row of x."""
    spread = np.empty((len(coefficients), len(x), _run(x), x.shape[1]), np.float32)
    for target, values in zip(spread, coefficients, strict=True):
        target[:] = values[..., None, :]
    return spread.reshape(len(coefficients), len(x), -1)


def _moments(u: Tensor, v: Tensor) -> np.ndarray:
    """The sums of u and of u * v over each channel of each image: (2, N, C)."""
    sums = np.zeros((2, len(u), _run(u) * u.shape[1]), np.float32)
    kernels.moments(_rows(u), _rows(v), *sums)
    return sums.reshape(2, len(u), -1, u.shape[1]).sum(2)


def _affine(x: Tensor, scale: np.ndarray, shift: np.ndarray, activation: int = kernels.LINEAR) -> Tensor:
    out = torch.empty_like(x)
    kernels.affine(_rows(x), *_spread(x, scale, shift), activation, _rows(out))
    return out


class _Norm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, layer: Any) -> Tensor:
        count = x.numel() // x.shape[1]
        mean, square = _moments(x, x).sum(1, np.float64) / count
        variance = np.maximum(square - mean**2, 0)
        for running, value in ((layer.running_mean, mean), (layer.running_var, variance * count / max(count - 1, 1))):
            running.numpy()[:] += layer.momentum * (value - running.numpy())
        inverse = (variance + layer.eps) ** -0.5
        scale = weight.detach().numpy() * inverse
        shift = bias.detach().numpy() - mean * scale
        activation = _ACTIVATIONS[type(layer.act)]
        ctx.save_for_backward(x)
        ctx.terms = (count, mean, inverse, scale, shift, activation)
        return _affine(x, scale, shift, activation)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        (x,), gradient = ctx.saved_tensors, _dense(gradients[0])
        count, mean, inverse, scale, shift, activation = ctx.terms
        sums = np.zeros((2, len(x), _run(x) * x.shape[1]), np.float32)
        kernels.gradient_moments(_rows(gradient), _rows(x), *_spread(x, scale, shift), activation, sums)
        of_bias, with_x = sums.reshape(2, -1, x.shape[1]).sum(1, np.float64)
        of_weight = (with_x - mean * of_bias) * inverse
        slope = -scale * of_weight * inverse / count
        terms, out = _spread(x, scale, shift, slope, -scale * of_bias / count - slope * mean), torch.empty_like(x)
        kernels.norm_gradient(_rows(gradient), _rows(x), terms, activation, _rows(out))
        return out, torch.from_numpy(of_weight).float(), torch.from_numpy(of_bias).float(), None


class _Excite(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, layer: Any, *parameters: Tensor) -> Tensor:
        pooled = torch.from_numpy(_moments(x, x)[0] / (x.shape[2] * x.shape[3])).requires_grad_()
        own = [parameter.detach().requires_grad_() for parameter in parameters]
        with torch.enable_grad(), torch.autocast("cpu", enabled=False):
            hidden = layer.act1(functional.linear(pooled, own[0].flatten(1), own[1]))
            gate = layer.gate(functional.linear(hidden, own[2].flatten(1), own[3]))
        ctx.save_for_backward(x)
        ctx.terms = (gate, [pooled, *own])
        return _affine(x, gate.detach().numpy(), np.zeros(1))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (x,), gradient = ctx.saved_tensors, _dense(gradients[0])
        gate, inputs = ctx.terms
        of_pooled, *of_parameters = torch.autograd.grad(gate, inputs, torch.from_numpy(_moments(gradient, x)[1]))
        of_x = _affine(gradient, gate.detach().numpy(), of_pooled.numpy() / (x.shape[2] * x.shape[3]))
        return of_x, None, *of_parameters


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        return functional.conv2d(x, weight.to(x.dtype), None, stride, weight.shape[2] // 2, 1, len(weight))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (x, weight), gradient = ctx.saved_tensors, _dense(gradients[0])
        channels, _, size, _ = weight.shape
        of_weight = np.zeros((len(x), size, size, channels), np.float32)
        kernels.depthwise_weight_gradient(_pixels(gradient), _pixels(x), ctx.stride, of_weight)
        if ctx.stride == 1:
            of_x = functional.conv2d(gradient, weight.flip(2, 3).to(x.dtype), None, 1, size // 2, 1, channels)
        else:
            of_x, taps = torch.empty_like(x), weight.detach()[:, 0].permute(1, 2, 0).contiguous().numpy()
            kernels.depthwise_input_gradient(_pixels(gradient), taps, ctx.stride, _pixels(of_x))
        return of_x, torch.from_numpy(of_weight.sum(0)).permute(2, 0, 1)[:, None], None


class _FusedNorm(BatchNormAct2d):
    def forward(self, x: Tensor) -> Tensor:
        return _Norm.apply(_dense(x), self.weight, self.bias, self) if self.training else super().forward(x)


class _FusedExcite(SqueezeExcite):
    def forward(self, x: Tensor) -> Tensor:
        return _Excite.apply(_dense(x), self, *self.parameters())


class _FusedDepthwise(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else x.dtype
        return _Depthwise.apply(_dense(x.to(dtype)), self.weight, self.stride[0])
