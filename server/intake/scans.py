"""From an upload's files to one patient's scans, with nothing left in them that could name the patient."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tumordet.core.errors import InputError
from tumordet.core.limits import MAX_UNPACKED_BYTES
from tumordet.core.messages.server import Uploading
from tumordet.datasets.reading import Input
from tumordet.inference.sources import ScanFinder
from tumordet.server.errors import TooLargeError, UnfitError
from tumordet.server.intake.upload import Upload
from tumordet.server.limits import Limits
from tumordet.server.store.stored_scan import StoredScan

CAUSES_LISTED = 3
WHOLE_UPLOAD = "the upload"


def deidentified(upload: Upload, limits: Limits, tag_key: bytes) -> Iterator[tuple[StoredScan, np.ndarray | None]]:
    """Each scan with its pixels, or with its error. Raises where the upload as a whole cannot be a case."""
    failures: list[StoredScan] = []
    sources: Counter[str] = Counter()
    patients: set[str] = set()
    voxels = 0
    for found in _within_limits(upload, limits):
        is_one_file = len(found.files) == 1 or found.files[0].name == Path(found.name).name  # or a header and its data
        file = upload.positions.get(found.files[0]) if is_one_file else None
        try:
            scan = found.read()
        except InputError as error:
            file = file or _culprit(error, upload)
            source = _source(found, file, upload, sources)
            failures.append(StoredScan(source=source, file=file, error=str(error.cause.anonymous())))
            yield failures[-1], None
            continue
        patients |= {scan.patient} if scan.patient else set()
        if len(patients) > 1:
            raise UnfitError(Uploading.SEVERAL_PATIENTS())
        voxels += scan.pixels.size
        if voxels > limits.voxels:
            raise TooLargeError(Uploading.TOO_MANY_VOXELS(limit=limits.voxels))
        yield StoredScan.of(scan, _source(found, file, upload, sources), file, tag_key), scan.pixels
    if not voxels:
        listed = ([one for one in failures if one.source != WHOLE_UPLOAD] or failures)[:CAUSES_LISTED]
        causes = "; ".join(f"{one.source}: {one.error}" for one in listed)
        details = [one.model_dump(include={"source", "file", "error"}) for one in listed]
        raise UnfitError(Uploading.NOTHING_READ(causes=causes) if listed else Uploading.NO_SCANS(), failures=details)


def _within_limits(upload: Upload, limits: Limits) -> Iterator[Input]:
    """What `tumordet infer` would find in the upload's folder."""
    unpacked: dict[Path, int] = {}
    inputs = ScanFinder(upload.options.series, upload.options.frame).on_disk([upload.folder])
    for count, found in enumerate(inputs, 1):
        if count > limits.scans:
            raise TooLargeError(Uploading.TOO_MANY_SCANS(limit=limits.scans))
        if (folder := found.place.folder) != upload.folder and folder not in unpacked:
            unpacked[folder] = sum(path.stat().st_size for path in folder.rglob("*"))
            if sum(unpacked.values()) > MAX_UNPACKED_BYTES:
                raise TooLargeError(Uploading.TOO_MUCH_UNPACKED(gigabytes=MAX_UNPACKED_BYTES / 1e9))
        yield found


def _culprit(error: BaseException | None, upload: Upload) -> int | None:
    """The place in the upload of the one file that made a series fail."""
    while isinstance(error, InputError):
        if position := upload.positions.get(Path(error.source)):
            return position
        error = error.__cause__
    return None


def _source(found: Input, file: int | None, upload: Upload, given: Counter[str]) -> str:
    """Such as "file 3", or "file 3 (2)" for the second scan in a zip."""
    name = f"file {file}" if file else WHOLE_UPLOAD if found.files == (upload.folder,) else "DICOM series"
    given[name] += 1
    return name if given[name] == 1 else f"{name} ({given[name]})"
