"""Numba kernels for the steps of an EfficientNet that torch does slowly on a CPU.

Activations are channels-last, as float32 or as bfloat16 held in uint16. The element-wise kernels see them as
(N, rows, L), where a row is several whole pixels so that the inner loop is long; coefficients are (N, L) float32.
"""

from functools import partial
from typing import Any

import numpy as np
from numba import njit, prange, types
from numba.extending import overload

from tumordet.core.compiling import kernel

_kernel = partial(kernel, parallel=True, fastmath=True)
_inline = njit(inline="always", fastmath=True, error_model="numpy")
F = np.float32

LINEAR, SWISH, HARD_SWISH = range(3)


def _get(value: Any) -> Any:
    """A stored value as float32. Exists in compiled code only."""


def _like(value: Any, array: Any) -> Any:
    """A float32 as `array` stores it. Exists in compiled code only."""


@overload(_get)
def _get_compiled(value):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    if value == types.uint16:
        return lambda value: np.uint32(np.uint32(value) << np.uint32(16)).view(np.float32)
    return lambda value: value


@overload(_like)
def _like_compiled(value, array):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    if array.dtype == types.uint16:
        return lambda value, array: np.uint16(np.uint32(F(value).view(np.uint32) + np.uint32(0x8000)) >> np.uint32(16))
    return lambda value, array: value


@_inline
def _sigmoid(z: Any) -> Any:
    """To within 1e-5. The library's exp would keep the loops from being vectorised."""
    power = min(max(z * F(-1.442695), F(-60)), F(60))
    whole = np.floor(power)
    part = power - whole
    mantissa = F(1) + part * (F(0.6930451) + part * (F(0.2412795) + part * (F(0.0522430) + part * F(0.0134266))))
    exponent = np.int32(np.int32(np.int32(whole) + np.int32(127)) << np.int32(23)).view(np.float32)
    return F(1) / (F(1) + mantissa * exponent)


@_kernel
def moments(u: np.ndarray, v: np.ndarray, sums: np.ndarray, products: np.ndarray) -> None:
    """Add u, and u * v, over the rows."""
    for n in prange(u.shape[0]):
        total, product = sums[n], products[n]
        for row in range(u.shape[1]):
            first, second = u[n, row], v[n, row]
            for i in range(len(first)):
                total[i] += _get(first[i])
                product[i] += _get(first[i]) * _get(second[i])


@_kernel
def affine(u: np.ndarray, scale: np.ndarray, shift: np.ndarray, activation: int, out: np.ndarray) -> None:
    """out = scale * u + shift, then the activation."""
    for n in prange(u.shape[0]):
        a, b = scale[n], shift[n]
        for row in range(u.shape[1]):
            source, target = u[n, row], out[n, row]
            if activation == HARD_SWISH:
                for i in range(len(source)):
                    z = a[i] * _get(source[i]) + b[i]
                    target[i] = _like(z * min(max(z * F(1 / 6) + F(0.5), F(0)), F(1)), target)
            elif activation == SWISH:
                for i in range(len(source)):
                    z = a[i] * _get(source[i]) + b[i]
                    target[i] = _like(z * _sigmoid(z), target)
            else:
                for i in range(len(source)):
                    target[i] = _like(a[i] * _get(source[i]) + b[i], target)


@_inline
def _swish_slope(z: Any) -> Any:
    s = _sigmoid(z)
    return s * (F(1) + z * (F(1) - s))


@_inline
def _through_activation(above: Any, source: Any, a: Any, b: Any, activation: int, out: Any) -> None:
    """For one row: out = the gradient from above * the activation's slope at a * source + b."""
    if activation == HARD_SWISH:
        for i in range(len(source)):
            z = a[i] * _get(source[i]) + b[i]
            out[i] = _get(above[i]) * (F(0) if z <= -3 else F(1) if z >= 3 else z * F(1 / 3) + F(0.5))
    elif activation == SWISH:
        for i in range(len(source)):
            out[i] = _get(above[i]) * _swish_slope(a[i] * _get(source[i]) + b[i])
    else:
        for i in range(len(source)):
            out[i] = _get(above[i])


# Batch norm's gradient takes two passes. Both work the activation's gradient out anew, which costs less than
# writing it to memory and reading it back.
@_kernel
def gradient_moments(
    gradient: np.ndarray, u: np.ndarray, scale: np.ndarray, shift: np.ndarray, activation: int, sums: np.ndarray
) -> None:
    """With g the gradient before the activation: add g into sums[0] and g * u into sums[1], over the rows."""
    for n in prange(u.shape[0]):
        total, product, g = sums[0, n], sums[1, n], np.empty(u.shape[2], np.float32)
        for row in range(u.shape[1]):
            source = u[n, row]
            _through_activation(gradient[n, row], source, scale[n], shift[n], activation, g)
            for i in range(len(source)):
                total[i] += g[i]
                product[i] += g[i] * _get(source[i])


@_kernel
def norm_gradient(gradient: np.ndarray, u: np.ndarray, terms: np.ndarray, activation: int, out: np.ndarray) -> None:
    """`terms` are scale, shift, slope and offset. With g as above: out = scale * g + slope * u + offset."""
    for n in prange(u.shape[0]):
        scale, slope, offset, g = terms[0, n], terms[2, n], terms[3, n], np.empty(u.shape[2], np.float32)
        for row in range(u.shape[1]):
            source, target = u[n, row], out[n, row]
            _through_activation(gradient[n, row], source, scale, terms[1, n], activation, g)
            for i in range(len(source)):
                target[i] = _like(scale[i] * g[i] + slope[i] * _get(source[i]) + offset[i], target)


@_kernel
def depthwise_weight_gradient(gradient: np.ndarray, x: np.ndarray, stride: int, out: np.ndarray) -> None:
    """gradient (N, h, w, C) and x (N, H, W, C) into out (N, k, k, C), for padding k // 2."""
    size, width, channels = out.shape[1], x.shape[2], x.shape[3]
    for n in prange(x.shape[0]):
        for row in range(gradient.shape[1]):
            for ky in range(size):
                y = row * stride + ky - size // 2
                if y < 0 or y >= x.shape[1]:
                    continue
                above, below = gradient[n, row], x[n, y]
                for kx in range(size):
                    total, offset = out[n, ky, kx], kx - size // 2
                    column = max(0, (stride - 1 - offset) // stride)
                    end = min(gradient.shape[2], (width - 1 - offset) // stride + 1)
                    while column + 3 <= end:  # three columns to each pass over the total
                        at = column * stride + offset
                        g0, g1, g2 = above[column], above[column + 1], above[column + 2]
                        x0, x1, x2 = below[at], below[at + stride], below[at + 2 * stride]
                        for c in range(channels):
                            total[c] += (
                                _get(g0[c]) * _get(x0[c]) + _get(g1[c]) * _get(x1[c]) + _get(g2[c]) * _get(x2[c])
                            )
                        column += 3
                    for last in range(column, end):
                        g0, x0 = above[last], below[last * stride + offset]
                        for c in range(channels):
                            total[c] += _get(g0[c]) * _get(x0[c])


@_kernel
def depthwise_input_gradient(gradient: np.ndarray, weight: np.ndarray, stride: int, out: np.ndarray) -> None:
    """gradient (N, h, w, C) and weight (k, k, C) into out (N, H, W, C), for padding k // 2."""
    size, width, channels = weight.shape[0], out.shape[2], out.shape[3]
    for n in prange(out.shape[0]):
        flat = np.empty(width * channels, np.float32)
        line = flat.reshape(width, channels)
        for y in range(out.shape[1]):
            for i in range(len(flat)):
                flat[i] = 0
            for ky in range((y + size // 2) % stride, size, stride):
                row = (y + size // 2 - ky) // stride
                if row < 0 or row >= gradient.shape[1]:
                    continue
                for column in range(gradient.shape[2]):
                    above = gradient[n, row, column]
                    for kx in range(size):
                        at = column * stride + kx - size // 2
                        if 0 <= at < width:
                            total, tap = line[at], weight[ky, kx]
                            for c in range(channels):
                                total[c] += _get(above[c]) * tap[c]
            target = out[n, y].reshape(-1)
            for i in range(len(flat)):
                target[i] = _like(flat[i], target)
