"""How the kernels are compiled.

Numba's cache notices a change only in a kernel's own file, so a kernel and its helpers share one. Wrappers allocate
what a kernel needs, because each NumPy call inside a kernel adds tenths of a second to the first run.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}


class _LeanCache(FunctionCache):
    """What `cache=True` gives, but loading starts only Numba's runtime.

    Numba's own cache first readies the whole compiler, SciPy's linear algebra included, which costs every command a
    fifth of a second. This reaches into Numba, hence the upper bound on its version.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use. The result is kept beside the source or, if that is read-only, in the user's cache."""
    compiled: Any = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Neither place is writable, as in some containers: compile in every process.
        compiled._cache = _LeanCache(function)
    return compiled


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return njit(**_HELPER_OPTIONS)(function)
