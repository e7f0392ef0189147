"""Keeping the formats' libraries quiet while they read, and only then.

They print each fault in a header, mended or not, and pydicom quotes the value, be it a name or a birth date.
A fault that matters is reported once, as an error.
"""

import logging
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

import cv2

_LOGGERS = ("pydicom", "nibabel.global", "tifffile")
_IGNORE = ("ignore", None, Warning, re.compile(r"pydicom\b"), 0)
_opencv_lock = threading.Lock()
_opencv_levels: list[int] = []  # as each reader found it, so the first is the program's own


@contextmanager
def quiet() -> Iterator[None]:
    """Drop pydicom's warnings, and what pydicom, nibabel and tifffile log from this thread.

    `warnings.catch_warnings` would restore another thread's filters, so each reader adds and removes its own.
    """
    thread, filters = threading.get_ident(), cast(list[Any], warnings.filters)

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return threading.get_ident() != thread

    filters.insert(0, _IGNORE)
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(is_from_elsewhere)
        with suppress(ValueError):  # the program has reset its filters meanwhile
            filters.remove(_IGNORE)


@contextmanager
def quiet_opencv() -> Iterator[None]:
    """OpenCV has one log level for all threads. The last reader to leave puts it back."""
    log = cv2.utils.logging
    with _opencv_lock:
        _opencv_levels.append(log.setLogLevel(log.LOG_LEVEL_SILENT))
    try:
        yield
    finally:
        with _opencv_lock:
            log.setLogLevel(_opencv_levels.pop())
