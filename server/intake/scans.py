"""From an upload's files to one patient's scans, with nothing left in them but pixels and geometry."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from fastapi import HTTPException

from tumordet.core.errors import InputError
from tumordet.core.limits import MAX_UNPACKED_BYTES
from tumordet.datasets.formats.zips import unpack
from tumordet.datasets.reading import Input, find_inputs
from tumordet.server.intake.anonymous import move_renamed, safe_cause
from tumordet.server.intake.upload import Upload
from tumordet.server.limits import Limits
from tumordet.server.store.stored_scan import StoredScan

CAUSES_LISTED = 3


def deidentified(upload: Upload, limits: Limits) -> Iterator[tuple[StoredScan, np.ndarray | None]]:
    """Each scan with its pixels, or with its error. Raises where the upload as a whole cannot be a case."""
    failures = _unpack_zips(upload.folder)
    yield from ((failure, None) for failure in failures)
    sources: Counter[str] = Counter()
    patients: set[str] = set()
    voxels = 0
    for found in find_inputs([upload.folder], series=upload.options.series, frame=upload.options.frame):
        if sources.total() >= limits.scans:
            raise HTTPException(413, f"more than the limit of {limits.scans} scans in one case")
        source = _source(found, upload.folder, sources)
        try:
            scan = found.read()
        except InputError as error:
            failures.append(StoredScan(source=source, error=safe_cause(error.cause)))
            yield failures[-1], None
            continue
        patients |= {scan.patient} if scan.patient else set()
        if len(patients) > 1:
            raise HTTPException(422, "the files are of more than one patient; upload each patient's by themselves")
        voxels += scan.pixels.size
        if voxels > limits.voxels:
            raise HTTPException(413, f"more than the limit of {limits.voxels:,} voxels in one case")
        yield StoredScan.of(scan, source), scan.pixels
    if not voxels:
        causes = [failure for failure in failures if failure.source != "the upload"] or failures
        raise HTTPException(422, "; ".join(f"{one.source}: {one.error}" for one in causes[:CAUSES_LISTED]))


def _unpack_zips(folder: Path) -> list[StoredScan]:
    """Turn each zip into a folder of numbered files, so that no reader sees a name. Returns those that failed."""
    failures, unpacked = [], 0
    for archive in sorted(folder.glob("*.zip"), key=lambda path: int(path.stem)):
        members = folder / ".members"
        members.mkdir()
        try:
            unpack(archive, members)
            unpacked += sum(path.stat().st_size for path in members.rglob("*"))
            move_renamed(members, archive.with_suffix(""))
        except InputError as error:
            failures.append(StoredScan(source=f"file {archive.stem}", error=safe_cause(error.cause)))
        archive.unlink()
        shutil.rmtree(members)
        if unpacked > MAX_UNPACKED_BYTES:
            raise HTTPException(413, f"the zips unpack to over the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB")
    return failures


def _source(found: Input, folder: Path, given: Counter[str]) -> str:
    """Such as "file 3", or "file 3 (2)" for the second scan in a zip."""
    place = Path(re.sub(r"#\d+$", "", found.source)).relative_to(folder)
    if number := re.match(r"\d+", str(place)):
        name = f"file {number[0]}"
    else:
        name = "the upload" if found.files == (folder,) else "DICOM series"
    given[name] += 1
    return name if given[name] == 1 else f"{name} ({given[name]})"
