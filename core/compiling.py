"""Compiling loops with Numba.

Numba's cache notices a change only in a kernel's own file, so a kernel and its helpers share one. Wrappers allocate
what a kernel needs, because each NumPy call inside a kernel adds tenths of a second to the first run.
"""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile on first use. The result is kept beside the source or, if that is read-only, in the user's cache."""
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Neither place is writable, as in some containers: compile in every process.
        return njit(**options)(function)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return njit(nogil=True, error_model="numpy", forceinline=True)(function)
