"""Spreading work over the cores that this process was given."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

_thread = threading.local()


def allotted_cores() -> int:
    """The number of cores that this process may run on, which a scheduler can limit."""
    return os.process_cpu_count() or 1


def cores() -> int:
    """The threads to compute on: one for each core allotted, capped by OMP_NUM_THREADS."""
    cap = os.environ.get("OMP_NUM_THREADS", "")
    return min(allotted_cores(), int(cap)) if cap.isdigit() and int(cap) > 0 else allotted_cores()


def in_worker() -> bool:
    """Whether this thread is one of `ordered_map`'s, which means that the other cores are taken."""
    return getattr(_thread, "is_worker", False)


def ordered_map[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on every core, holding only a few items at a time. Inside a worker it is plain `map`."""
    if in_worker():
        yield from map(function, items)
        return
    workers = cores() + (cores() > 1)  # the spare one keeps a core busy while another waits for the interpreter
    with ThreadPoolExecutor(workers, initializer=lambda: setattr(_thread, "is_worker", True)) as pool:
        yield from pool.map(function, items, buffersize=2 * workers)
