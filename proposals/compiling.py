"""How the kernels are compiled.

Numba's cache notices a change only in a kernel's own file, so a kernel and its helpers share one. Wrappers allocate
what a kernel needs, because each NumPy call inside a kernel adds tenths of a second to the first run.
"""

from collections.abc import Callable
from typing import Any

from numba import njit

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use. The result is kept beside the source or, if that is read-only, in the user's cache."""
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither place is writable, as in some containers: compile in every process.
        return njit(**_OPTIONS)(function)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, and that allocates nothing."""
    return njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
