"""One scan that has been found but not yet read, and the place where it was found."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.core.limits import MIN_SIDE, shape_text
from tumordet.core.messages.files import Unreadable
from tumordet.datasets.background import is_hounsfield, with_dark_background
from tumordet.datasets.formats.zips import Unpacked
from tumordet.datasets.native import DicomSource
from tumordet.datasets.plausibility import with_plausible_geometry
from tumordet.datasets.scan import Scan


@dataclass(frozen=True)
class Place:
    """A folder on disk, and what the user calls it. For a zip, the folder lasts as long as this object."""

    folder: Path
    shown: Path
    prefix: Path = Path()  # from the path given to here
    archive: Path | None = None
    unpacked: Unpacked | None = None

    def source(self, path: Path) -> str:
        return _printable(path if self.shown == self.folder else self.shown / path.relative_to(self.folder))

    def name(self, path: Path) -> str:
        """`path` lies in the folder."""
        parts = self.prefix.parts + path.parts[len(self.folder.parts) :]
        return _printable("/".join(parts) or self.shown.resolve().name or "scan")

    def input(self, files: tuple[Path, ...], load: Callable[[], Scan]) -> Input:
        """The input made of these files, named after the only one or after their folder."""
        path = files[0] if len(files) == 1 else Path(os.path.commonpath(files))
        return Input(self.source(path), self.name(path), (self.archive,) if self.archive else files, load, self)

    def failure(self, path: Path, error: InputError) -> Input:
        source, cause = error.source, error.cause  # the error itself would keep its traceback's frames alive

        def load() -> Scan:
            raise InputError(source, cause)

        return self.input((path,), load)


@dataclass(frozen=True)
class Input:
    source: str  # the file, or the folder of a series; inside a zip, `a.zip/x.png`
    name: str  # relative to the path given, with forward slashes; for naming outputs
    files: tuple[Path, ...]  # what it is read from; for a member of a zip, the zip
    load: Callable[[], Scan] = field(repr=False)
    place: Place = field(repr=False)

    @property
    def path(self) -> Path:
        """Where its source lies on disk, also if it was unpacked from a zip."""
        place = self.place
        is_plain = place.shown == place.folder
        return Path(self.source) if is_plain else place.folder / os.path.relpath(self.source, place.shown)

    def read(self) -> Scan:
        """Safe to call from any thread. Raises InputError."""
        try:
            scan = self.load()
        except InputError as error:
            raise self._renamed(error) from error
        return checked(replace(scan, source=self.source))

    def _renamed(self, error: InputError) -> InputError:
        """The same error under this input's name, with the file at fault where the input has several."""
        culprit = Path(error.source)
        if culprit.is_relative_to(self.place.folder):
            culprit = Path(self.place.source(culprit))
        is_part = culprit != Path(self.source) and error.source
        return InputError(
            self.source, Unreadable.IN_FILE(name=culprit.name, cause=error.cause) if is_part else error.cause
        )


def _printable(name: Path | str) -> str:
    """A name in a foreign encoding could not be written to JSON as it stands."""
    return os.fsencode(name).decode(errors="backslashreplace")


def checked(scan: Scan) -> Scan:
    """The last step of every reader: mend the background, and drop geometry that cannot be true.

    Refuses what decodes but cannot be a scan, since finding nothing in it would read as "no tumour".
    """
    if min(scan.pixels.shape[1:]) < MIN_SIDE:
        size = shape_text(scan.pixels.shape[1:])
        raise InputError(scan.source, Unreadable.TOO_SMALL(shape=size, least=MIN_SIDE))
    if all(plane.min() == plane.max() for plane in scan.pixels):
        raise InputError(scan.source, Unreadable.BLANK())
    if not isinstance(scan.native, DicomSource) and is_hounsfield(scan.pixels[len(scan) // 2]):
        raise InputError(scan.source, Unreadable.HOUNSFIELD())
    return with_plausible_geometry(with_dark_background(scan))
