"""Compiling loops with Numba.

Numba's cache notices a change only in a kernel's own file, so a kernel and its helpers share one. Wrappers allocate
what a kernel needs, because each NumPy call inside a kernel adds tenths of a second to the first run.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


class _QuickCache(FunctionCache):
    """Loads a kernel without first setting up the whole compiler, which imports much of SciPy and slows every
    start. Compiled code needs only Numba's runtime."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with suppress(OSError):  # it is compiled instead
            return self._load_overload(sig, target_context)
        return None


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile on first use. The result is kept beside the source or, if that is read-only, in the user's cache."""
    compiled: Any = njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # Neither place is writable, as in some containers: compile in every process.
        compiled._cache = _QuickCache(function)  # as `cache=True` does with Numba's own
    return compiled


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return njit(**_OPTIONS, forceinline=True)(function)
