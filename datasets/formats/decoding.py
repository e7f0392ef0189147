"""What every reader does around its decoder: name the failure, and leave finite grey values."""

from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np

from tumordet.core.errors import InputError
from tumordet.core.messages.common import Common
from tumordet.core.messages.files import Unreadable
from tumordet.datasets.formats.quiet import quiet


@contextmanager
def decoding(source: object, what: str) -> Iterator[None]:
    """Turn whatever a library raises on a bad file into an InputError.

    The library's own text is left out, because it can quote a header, and so a patient's name.
    """
    try:
        with quiet():
            yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(source, Unreadable.NO_MEMORY()) from error
    except Exception as error:
        refused = isinstance(error, OSError) and error.filename and error.strerror
        raise InputError(source, Common.VERBATIM(text=refused) if refused else Unreadable.DAMAGED(what=what)) from error


def grey(rgb: np.ndarray) -> np.ndarray:
    """(..., 3 or 4) to luma, at the same depth. Alpha is ignored."""
    if (rgb[..., :2] == rgb[..., 1:3]).all():
        return np.ascontiguousarray(rgb[..., 0])
    usable = rgb if rgb.dtype in (np.uint8, np.uint16) else rgb.astype(np.float32)
    return cv2.cvtColor(np.ascontiguousarray(usable[..., :3]).reshape(len(rgb), -1, 3), cv2.COLOR_RGB2GRAY).reshape(
        rgb.shape[:-1]
    )


def working_type(stored: np.dtype) -> np.dtype:
    """Integers of up to 16 bits stay as they are, in this machine's byte order. The rest become float32."""
    return stored.newbyteorder("=") if stored.kind in "ui" and stored.itemsize <= 2 else np.dtype(np.float32)


def finite(pixels: np.ndarray) -> np.ndarray:
    """Replace NaN and infinities, in place, by background: zero, or the lowest value where that is below zero."""
    if pixels.dtype.kind == "f" and not all(np.isfinite(plane).all() for plane in pixels):
        background = min(plane.min(initial=0, where=np.isfinite(plane)) for plane in pixels)
        for plane in pixels:
            plane[~np.isfinite(plane)] = background
    return pixels


def choose_frame(source: object, count: int, frame: int | None) -> int:
    """The index on a fourth axis of length `count`."""
    if count == 1:
        return 0
    if frame is None:
        raise InputError(source, Unreadable.NEEDS_FRAME(count=count, last=count - 1))
    if not 0 <= frame < count:
        raise InputError(source, Unreadable.NO_SUCH_FRAME(frame=frame, last=count - 1))
    return frame
