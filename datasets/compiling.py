"""Numba for training and scoring. The kernels that predicting loads have a leaner way, in `proposals/compiling.py`."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use. With nowhere to keep the result, as in some containers, `cache=True` would fail."""
    kernel: Any = njit(error_model="numpy", **options)(function)
    with suppress(RuntimeError):
        kernel.enable_caching()
    return kernel
