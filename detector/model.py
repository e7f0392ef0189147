"""What a model is: a folder with a model.json, and an object that reads one slice."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from tumordet.core.boxes import Box
from tumordet.core.errors import InputError
from tumordet.core.files import write_file
from tumordet.core.messages import Message
from tumordet.core.messages.answers import ModelError
from tumordet.datasets.scan import Slice
from tumordet.detector.results import BoxSource, ModelInfo
from tumordet.detector.stages import Stage
from tumordet.detector.volume.calibration import VolumeCalibration

BUNDLED = Path(__file__).parent / "bundled"
MANIFEST = "model.json"
FINGERPRINTS = "fingerprints.npy"
FINDING_FROM = 0.5
CANDIDATE_FROM = 0.05

# How much a model is asked for. Each adds to the one before: boxes from FINDING_FROM; boxes from CANDIDATE_FROM;
# all boxes, the proposals and a heat map; the stages to draw.
Detail = Literal["findings", "candidates", "evaluation", "pictures"]


@dataclass(frozen=True)
class Detection:
    """One box, in the upright slice's pixels."""

    box: Box
    score: float  # that this is a tumour; from FINDING_FROM it is a finding
    types: np.ndarray  # (classes,) given that it is one
    mask: np.ndarray | None = None  # bool, the size of the slice
    box_source: BoxSource | None = None


@dataclass(frozen=True)
class SlicePrediction:
    """A model's answer for one slice, in the upright slice's pixels."""

    probabilities: np.ndarray  # (classes + 1,), no_tumor last
    detections: list[Detection] = field(default_factory=list)  # best first
    doubt: Message | str | None = None  # why this answer cannot be trusted, whatever its probabilities
    proposals: list[Box] = field(default_factory=list)  # from detail "evaluation": ranked
    heat: np.ndarray | None = None  # from detail "evaluation": 0 to 1, the size of the slice
    stages: dict[str, Stage] = field(default_factory=dict)  # with detail "pictures": by title, in order


class SliceModel(Protocol):
    """All that the predictor knows of a model. Each `tumordet.models` entry point, named for a kind, is a
    callable from (folder, manifest) to one of these."""

    def read(self, image: Slice, detail: Detail) -> SlicePrediction:
        """May be called from several threads at once."""


class Manifest(BaseModel):
    """model.json."""

    format: Literal[1] = 1
    name: str
    kind: str
    classes: list[str]
    settings: dict[str, Any]  # the kind's own: preprocessing and calibration
    # Left out where there is none, so that the digest of a model without it stays what it was.
    volumes: VolumeCalibration | None = Field(None, exclude_if=lambda value: value is None)
    recipe: dict[str, Any] = {}  # the resolved config
    training: dict[str, Any] = {}
    files: dict[str, str] = {}  # the SHA-256 of every other file in the folder

    def info(self) -> ModelInfo:
        return ModelInfo(
            name=self.name,
            kind=self.kind,
            classes=self.classes,
            digest=hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12],
            tumordet=metadata.version("tumordet"),
            training=self.training,
        )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Seal a folder whose other files are written."""
    others = [path for path in sorted(folder.iterdir()) if path.name != MANIFEST and not path.name.startswith(".")]
    sealed = manifest.model_copy(update={"files": {path.name: _sha256(path) for path in others}})
    write_file(folder / MANIFEST, sealed.model_dump_json(indent=1) + "\n")


def find_model(path: Path | str | None) -> Path:
    """The model folder that a user means: the bundled one, the folder itself, or the only one in a run."""
    if path is None or str(path) == "bundled":
        return BUNDLED
    path = Path(path)
    found = [hit.parent for place in (".", "model", "*/model") for hit in sorted(path.glob(f"{place}/{MANIFEST}"))]
    if len(found) > 1:
        raise InputError(path, ModelError.SEVERAL(folders=tuple(found)))
    if not found:
        raise InputError(path, ModelError.NO_MANIFEST(manifest=MANIFEST))
    return found[0]


@contextmanager
def _checked(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(error.filename, ModelError.UNREADABLE(reason=error.strerror)) from error
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"]])
        raise InputError(folder / MANIFEST, ModelError.INVALID(cause=cause)) from error


def read_manifest(folder: Path) -> Manifest:
    """Read model.json, and check that the folder's files are the ones that it was written for."""
    with _checked(folder):
        manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
        for name, digest in manifest.files.items():
            if _sha256(folder / name) != digest:
                raise InputError(folder / name, ModelError.CHECKSUM(manifest=MANIFEST))
    return manifest


def open_model(folder: Path, manifest: Manifest) -> SliceModel:
    for entry in metadata.entry_points(group="tumordet.models", name=manifest.kind):
        with _checked(folder):
            return entry.load()(folder, manifest)
    raise InputError(folder, ModelError.UNKNOWN_KIND(kind=manifest.kind))
