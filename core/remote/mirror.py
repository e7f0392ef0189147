"""Folders that are written here and kept in a bucket."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tumordet.core.files import file_state, make_output_folder
from tumordet.core.folders import walk
from tumordet.core.remote.copies import cached_folder, copy_down, local_names
from tumordet.core.remote.objects import delete_object, in_parallel, list_objects, upload
from tumordet.core.remote.urls import Location, Url


class Mirror:
    """A local folder and its copy in a bucket. Hidden files, such as locks and drafts, stay local. For one thread."""

    def __init__(self, folder: Path, url: Url) -> None:
        self.folder, self.url = folder, url
        self._sent: dict[str, tuple[int, int, int]] = {}

    def _states(self) -> dict[str, tuple[int, int, int]]:
        files = (path for path in walk(self.folder) if path.is_file())
        return {path.relative_to(self.folder).as_posix(): file_state(path) for path in files}

    def pull(self) -> None:
        """Make the folder equal to the bucket's copy. Other files in the folder are deleted."""
        record = cached_folder("mirrors", self.url) / "digests.json"
        copy_down(local_names(list_objects(self.url)), self.folder, record)
        self._sent = self._states()

    def push(self, last: Collection[str] = ()) -> None:
        """Upload what has changed since the last push or pull, then delete the copies of files that have gone.

        Files with a name in `last` go after all others, so that a file which marks its folder as complete never
        arrives ahead of the rest. Objects that this folder never had are left alone.
        """
        states = self._states()
        changed = [name for name, state in states.items() if self._sent.get(name) != state]
        markers = [name for marker in last for name in changed if Path(name).name == marker]

        def send(name: str) -> None:
            with suppress(FileNotFoundError):  # deleted meanwhile, by a job that is still running
                upload(self.folder / name, self.url / name)
                self._sent[name] = states[name]

        for _ in in_parallel(send, set(changed).difference(markers)):
            pass
        for name in markers:
            send(name)
        for name in self._sent.keys() - states.keys():
            delete_object(self.url / name)
            del self._sent[name]


@contextmanager
def writing_to(place: Location, last: Collection[str] = ()) -> Iterator[Path]:
    """A folder to write in: the place itself, or a temporary one that is uploaded once the block has succeeded."""
    if isinstance(place, Path):
        make_output_folder(place)
        yield place
        return
    with tempfile.TemporaryDirectory(prefix="tumordet-") as scratch:
        yield Path(scratch)
        Mirror(Path(scratch), place).push(last)
