"""The store's pixels: one .npy file for each scan, in a folder for each case."""

import os
import re
import shutil
import threading
from collections.abc import Container
from functools import lru_cache
from pathlib import Path

import numpy as np

from tumordet.core.messages.server import Storing
from tumordet.server.errors import NotFoundError


class PixelFiles:
    """No file stays open or mapped once a call returns, since Windows cannot delete one that is."""

    def __init__(self, folder: Path, cases: Container[str]) -> None:
        """Folders that belong to none of `cases` were left by a crash, and are removed."""
        self._folder = folder
        self._in_use = threading.RLock()
        self._recent = lru_cache(maxsize=2)(self.slices)
        folder.mkdir(mode=0o700, exist_ok=True)
        for entry in folder.iterdir():
            if re.fullmatch("[0-9a-f]{32}", entry.name) and entry.name not in cases:
                shutil.rmtree(entry, ignore_errors=True)

    def _path(self, case_id: str, name: int | str) -> Path:
        return self._folder / case_id / f"{name}.npy"

    def write(self, case_id: str, name: str, pixels: np.ndarray) -> None:
        """Put pixels on the disk under a passing name, until `number` gives them their place in the case."""
        path = self._path(case_id, name)
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as file:
            np.save(file, np.ascontiguousarray(pixels))
            file.flush()
            os.fsync(file.fileno())

    def number(self, case_id: str, name: str, number: int) -> None:
        self._path(case_id, name).rename(self._path(case_id, number))

    def slices(self, case_id: str, number: int, start: int = 0, stop: int | None = None) -> np.ndarray:
        """A read-only copy of some slices."""
        with self._in_use:
            try:
                copy = np.array(np.load(self._path(case_id, number), mmap_mode="r")[start:stop])
            except FileNotFoundError:  # deleted a moment ago
                raise NotFoundError(Storing.NO_SCAN()) from None
        copy.flags.writeable = False
        return copy

    def whole(self, case_id: str, number: int) -> np.ndarray:
        """All slices. The latest scans stay in memory, since each stroke of a brush measures its lesion again."""
        with self._in_use:
            return self._recent(case_id, number)

    def remove(self, case_id: str) -> None:
        with self._in_use:
            self._recent.cache_clear()
            if (self._folder / case_id).exists():
                shutil.rmtree(self._folder / case_id)
