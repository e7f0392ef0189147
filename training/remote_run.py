"""Keeping a training run in a bucket.

Each fold is trained in the cache and copied to the bucket as it goes. So any machine can resume it, and several
machines can each train a fold of the same run.
"""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tumordet.core.errors import UsageError
from tumordet.core.files import write_file
from tumordet.core.remote import Mirror, RemoteError, Url, list_objects, read_object, write_object
from tumordet.core.remote.copies import cached_folder
from tumordet.detector.model import MANIFEST
from tumordet.evaluation.runs import PREDICTIONS, RUN_FILE, Run, fold_folder

UPLOAD_EVERY = 60.0  # seconds
_UPLOADED_LAST = (MANIFEST, PREDICTIONS)  # each marks a stage of the fold as complete


def working_folder(url: Url) -> Path:
    """Where the run at this URL is trained."""
    return cached_folder("runs", url)


@contextmanager
def synced_fold(url: Url, run: Run, fold: int | None, warn: Callable[[str], None]) -> Iterator[None]:
    """Download one fold of the run, and upload it while the block runs and as the block ends."""
    folder = fold_folder(working_folder(url), fold)
    lock = FileLock(folder.with_name(f".{folder.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise UsageError(f"{url / folder.name}: another process is training this fold") from error
    try:
        settings = _fetch_settings(url, run)
        with _uploading(Mirror(folder, url / folder.name), settings, warn):
            yield
    except UsageError as error:  # the user knows the run by its URL
        raise UsageError(str(error).replace(str(folder.parent), str(url))) from error
    finally:
        lock.release()


def _fetch_settings(url: Url, run: Run) -> bytes:
    """Copy run.json from the bucket, where training compares it with `run`. A new run writes it there first."""
    if not list_objects(url / RUN_FILE):
        if any(one.name.startswith(("fold", "full/")) for one in list_objects(url)):
            raise UsageError(f"{url}: holds folds but no {RUN_FILE}; choose another folder")
        write_object(url / RUN_FILE, run.model_dump_json(indent=1))
    settings = read_object(url / RUN_FILE)
    write_file(working_folder(url) / RUN_FILE, settings)
    return settings


@contextmanager
def _uploading(mirror: Mirror, settings: bytes, warn: Callable[[str], None]) -> Iterator[None]:
    # This file marks work that the bucket lacks because an upload failed. The next start uploads that work first.
    unsent = mirror.folder / f".unsent-{hashlib.sha256(settings).hexdigest()[:16]}"
    if unsent.exists() and not list_objects(mirror.url / PREDICTIONS):
        mirror.push(_UPLOADED_LAST)
    mirror.folder.mkdir(exist_ok=True)
    mirror.pull()
    ended = threading.Event()

    def upload() -> None:
        try:
            mirror.push(_UPLOADED_LAST)
        except RemoteError, KeyboardInterrupt:
            unsent.touch()
            raise
        unsent.unlink(missing_ok=True)

    def upload_regularly() -> None:
        while not ended.wait(UPLOAD_EVERY):
            try:
                with suppress(FileNotFoundError):  # training deleted a file while the folder was being listed
                    upload()
            except RemoteError as error:
                warn(f"{error}. Training goes on, and the upload will be tried again.")

    uploader = threading.Thread(target=upload_regularly, daemon=True)
    uploader.start()
    try:
        yield
    finally:
        ended.set()
        uploader.join()
        upload()
