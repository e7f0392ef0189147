"""All that is kept of a scan besides its pixels. Nothing is copied that is not named here."""

import hmac
from collections.abc import Iterable

import numpy as np
from pydantic import AliasChoices, BaseModel, Field

from tumordet.core.messages import Message
from tumordet.core.messages.common import Common
from tumordet.datasets.scan import Geometry, Orientation, Scan
from tumordet.inference.follow_up.checks import patient_id
from tumordet.server.store.grids import NiftiGrid

Vector = tuple[float, float, float]

# Few enough that one tag fits a great many patient IDs, so that it identifies nobody even to someone with the store's
# key. Two patients share a tag one time in 4096.
TAG_DIGITS = 3


class StoredGeometry(BaseModel):
    origins: list[Vector]
    down: Vector
    across: Vector
    step: float | None
    oriented: bool = True


class StoredScan(BaseModel):
    source: str
    file: int | None = None  # its file's place in the upload, from 1
    error: str | None = None
    slices: int = 0
    spacing: tuple[float, float] | None = None
    geometry: StoredGeometry | None = None
    orientation: Orientation = Field(Orientation(), validation_alias=AliasChoices("orientation", "turn"))  # format 1
    other_sequence: str | None = None
    notes: tuple[str, ...] = ()
    not_assessed: tuple[str, ...] = ()
    has_gaps: bool = False
    doubts: tuple[str, ...] = ()
    not_mri: str | None = None
    patient_tag: str | None = None  # scans with different tags are of different patients
    grid: NiftiGrid | None = None

    @classmethod
    def of(cls, scan: Scan, source: str, file: int | None, tag_key: bytes) -> StoredScan:
        geometry = scan.geometry and {key: np.asarray(value).tolist() for key, value in vars(scan.geometry).items()}
        return cls(
            source=source,
            file=file,
            slices=len(scan),
            spacing=scan.spacing,
            geometry=StoredGeometry(**geometry) if geometry else None,
            orientation=scan.orientation,
            other_sequence=scan.other_sequence,
            notes=_anonymous(scan.notes),
            not_assessed=_anonymous(scan.not_assessed),
            has_gaps=scan.has_gaps,
            doubts=_anonymous(scan.doubts),
            not_mri=str(scan.not_mri.anonymous()) if scan.not_mri else None,
            patient_tag=_patient_tag(scan, tag_key),
            grid=NiftiGrid.of(scan),
        )

    def restore(self, pixels: np.ndarray) -> Scan:
        kept, geometry = self.geometry, None
        if kept:
            geometry = Geometry(
                np.array(kept.origins), np.array(kept.down), np.array(kept.across), kept.step, kept.oriented
            )
        return Scan(
            self.source,
            pixels,
            spacing=self.spacing,
            geometry=geometry,
            orientation=self.orientation,
            other_sequence=self.other_sequence,
            notes=_verbatim(self.notes),
            not_assessed=_verbatim(self.not_assessed),
            has_gaps=self.has_gaps,
            doubts=_verbatim(self.doubts),
            not_mri=Common.VERBATIM(text=self.not_mri) if self.not_mri else None,
        )


def _patient_tag(scan: Scan, key: bytes) -> str | None:
    """A few digits of a keyed hash of the DICOM patient ID; None where the scan has none."""
    given = patient_id(scan)
    return hmac.digest(key, given.encode(errors="replace"), "sha256").hex()[:TAG_DIGITS] if given else None


def _anonymous(messages: Iterable[Message]) -> tuple[str, ...]:
    """In words, without their private parts. Those that then read the same are kept once."""
    return tuple(dict.fromkeys(str(message.anonymous()) for message in messages))


def _verbatim(texts: Iterable[str]) -> tuple[Message, ...]:
    return tuple(Common.VERBATIM(text=text) for text in texts)
