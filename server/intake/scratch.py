"""Where uploads lie, whole and with their headers, for the moment that it takes to decode them.

The readers need real files. So that a crash leaves none behind, the folder is outside the store, and a watcher of a
few lines removes it when this process ends, by `kill -9` as well. If both die at once, the next start removes it.
"""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# The pipe on its standard input closes when its parent ends.
WATCHER = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextmanager
def scratch_folder(store: Path) -> Iterator[Path]:
    """A private temporary folder. Call this only while holding `store`, since its earlier folders are removed."""
    prefix = f"tumordet-uploads-{hashlib.sha256(bytes(store.resolve())).hexdigest()[:12]}-"
    for stale in Path(tempfile.gettempdir()).glob(f"{prefix}*"):
        shutil.rmtree(stale, ignore_errors=True)
    folder = tempfile.mkdtemp(prefix=prefix)
    with subprocess.Popen(
        [sys.executable, "-IS", "-c", WATCHER, folder], stdin=subprocess.PIPE, start_new_session=True
    ):
        yield Path(folder)


def renewed(scratch: Path) -> Path:
    """The folder, made again if need be: systems clear away temporary folders that lie idle."""
    scratch.mkdir(mode=0o700, exist_ok=True)
    return scratch
