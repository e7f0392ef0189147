"""Labelled slices, prepared once and kept on disk."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel

from tumordet.core.cache import cache_folder
from tumordet.core.files import stamp, write_file
from tumordet.core.parallel import ordered_map
from tumordet.datasets.labelled.fingerprints import fingerprint
from tumordet.datasets.labelled.labels import LabelledScan, SliceLabels
from tumordet.datasets.prepare import Prepared, prepare
from tumordet.datasets.scan import Scan

_VERSION = 3  # raise it when preparing changes
_MOST_REGIONS = 255


class SliceSummary(BaseModel):
    """What the cache knows of one slice, beside its pixels."""

    label: str
    regions: list[str]  # the label of region 1, 2, ...
    outlined: bool  # false where a region is only a box, and so is drawn as that box
    fingerprint: str  # hexadecimal
    digest: str  # of the pixels and labels as read


class _Entry(BaseModel):
    slices: list[SliceSummary]


@dataclass(frozen=True)
class Example:
    source: str
    person: str
    summary: SliceSummary
    file: Path  # bytes alone, (slices, 2, size, size): parsing a header would take longer than reading a slice
    row: int
    size: int

    def load(self) -> tuple[np.ndarray, np.ndarray]:
        """The image, float32 from 0 to 1, and its regions numbered from 1, uint8."""
        count = 2 * self.size**2
        image, regions = np.fromfile(self.file, np.uint8, count, offset=self.row * count).reshape(2, self.size, -1)
        return image / np.float32(255), regions


def prepare_examples(scans: Iterable[LabelledScan], people: dict[str, str], size: int) -> Iterator[list[Example]]:
    """Each scan's examples, in order. Several processes may fill the cache at once."""

    def examples_of(labelled: LabelledScan) -> list[Example]:
        file = _cache_file(labelled, size)
        summaries = file.with_suffix(".json")
        if not (summaries.exists() and file.exists()):
            write_file(summaries, _prepare(labelled, size, file).model_dump_json())
        slices = _Entry.model_validate_json(summaries.read_bytes()).slices
        return [
            Example(labelled.source, people[labelled.source], summary, file, row, size)
            for row, summary in enumerate(slices)
        ]

    return ordered_map(examples_of, scans)


def _cache_file(labelled: LabelledScan, size: int) -> Path:
    state = (_VERSION, size, labelled.source, labelled.label, stamp(labelled.files))
    key = hashlib.sha256(repr(state).encode()).hexdigest()
    return cache_folder() / "prepared" / key[:2] / f"{key[2:32]}.bin"


def _prepare(labelled: LabelledScan, size: int, file: Path) -> _Entry:
    scan, labels = labelled.load()
    planes, summaries = np.zeros((len(labels), 2, size, size), np.uint8), []
    for plane, truth in zip(planes, labels, strict=True):
        upright = scan.upright(truth.index)
        prepared = prepare(upright, size)
        plane[0] = np.rint(prepared.image * 255)
        _draw_regions(plane[1], scan, truth, prepared)
        digest = hashlib.sha256(upright.pixels.tobytes())
        digest.update(repr((truth.label, [(r.label, [float(edge) for edge in r.box]) for r in truth.regions])).encode())
        for region in truth.regions:
            digest.update(b"" if region.mask is None else np.packbits(region.mask).tobytes())
        summaries.append(
            SliceSummary(
                label=truth.label,
                regions=[region.label for region in truth.regions[:_MOST_REGIONS]],
                outlined=all(region.mask is not None for region in truth.regions),
                fingerprint=fingerprint(upright.pixels).tobytes().hex(),
                digest=digest.hexdigest(),
            )
        )
    write_file(file, planes.tobytes())
    return _Entry(slices=summaries)


def _draw_regions(plane: np.ndarray, scan: Scan, truth: SliceLabels, prepared: Prepared) -> None:
    for number, region in enumerate(truth.regions[:_MOST_REGIONS], 1):
        if region.mask is not None:
            plane[prepared.mask_to_image(scan.orientation.apply(region.mask))] = number
        else:
            box = prepared.boxes_to_image(np.array(scan.orientation.apply_box(region.box, scan.pixels.shape[1:])))
            x0, y0, x1, y1 = np.rint(box).astype(int).tolist()
            cv2.rectangle(plane, (x0, y0), (max(x0, x1 - 1), max(y0, y1 - 1)), (number,), cv2.FILLED)
