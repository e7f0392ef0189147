"""The files that the jobs read, written from a labelled set and a head into a scratch folder."""

import csv
import math
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import nibabel
import numpy as np
from measuring import JobError
from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

from tumordet.core.errors import UsageError
from tumordet.core.parallel import ordered_map
from tumordet.datasets.labelled.folds import assign_folds, people
from tumordet.datasets.labelled.labels import NO_TUMOR, LabelledScan
from tumordet.datasets.labelled.reading import read_sets

DEVELOPMENT_FOLD = 1  # Settings were tuned on it, so it is left out.
VISITS_DEGREES = 4  # by which the head is turned between two visits


@dataclass
class Workload:
    data: Path
    given_head: Path | None  # a NIfTI volume with a tumour
    tumor_free: Path | None
    revision: str | None  # an earlier commit
    count: int  # pictures in the folder
    repeats: int
    steps: int  # of training
    scratch: Path

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    @cached_property
    def _scans(self) -> list[tuple[LabelledScan, str]]:
        labelled = read_sets([self.data])
        folds, persons = assign_folds(labelled, "person"), people(labelled)
        scans = [scan for scan in labelled.scans if scan.label != NO_TUMOR and folds[scan.source] != DEVELOPMENT_FOLD]
        if not scans:
            raise UsageError(f"{self.data} has no tumour slices outside person fold {DEVELOPMENT_FOLD}")
        return [(scan, persons[scan.source]) for scan in scans]

    @cached_property
    def whole_set(self) -> Path:
        return self.labelled_set(self.count)

    @property
    def folder(self) -> Path:
        return self.whole_set / "images"

    @cached_property
    def pictures(self) -> list[Path]:
        return sorted(self.folder.iterdir())

    def mask_of(self, picture: Path) -> Path:
        return picture.parents[1] / "masks" / f"{picture.stem}.png"

    def labelled_set(self, count: int) -> Path:
        """JPEG slices from all over the set, with masks and an index. Past its end, they come round again turned."""
        folder, scans = self.new_folder(), self._scans
        (folder / "images").mkdir()
        (folder / "masks").mkdir()

        def write(number: int) -> tuple[str, ...]:
            lap, at = divmod(number * max(len(scans), count) // count, len(scans))
            labelled, person = scans[at]
            scan, annotations = labelled.load()
            masks = [region.mask for region in annotations[0].regions if region.mask is not None]
            if len(scan) > 1 or not masks:
                raise UsageError(f"{labelled.source} is not a single slice with a mask")
            pixels = cv2.normalize(scan.pixels[0].astype(np.float32), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
            picture = folder / "images" / f"{number:05}.jpg"
            cv2.imwrite(picture, _turned(pixels, 7 * lap))
            cv2.imwrite(self.mask_of(picture), _turned(np.any(masks, 0) * np.uint8(255), 7 * lap))
            return f"images/{picture.name}", f"masks/{picture.stem}.png", labelled.label, f"{person} lap {lap}"

        with (folder / "index.csv").open("w", newline="") as index:
            csv.writer(index).writerows([("file", "mask", "label", "person"), *ordered_map(write, range(count))])
        return folder

    @property
    def head(self) -> Path:
        if not self.given_head:
            raise JobError("this job needs --head")
        return self.given_head

    @cached_property
    def _head_voxels(self) -> tuple[np.ndarray, np.ndarray]:
        """Axial slices as DICOM has them, and the millimetres that they span along each axis."""
        image = nibabel.as_closest_canonical(nibabel.load(self.head))
        voxels = np.ascontiguousarray(image.get_fdata(dtype=np.float32).T[:, ::-1, ::-1])
        return voxels * (2000 / voxels.max()), np.multiply(voxels.shape, image.header.get_zooms()[::-1])

    @property
    def head_shape(self) -> tuple[int, ...]:
        return self._head_voxels[0].shape

    @cached_property
    def visits(self) -> list[tuple[Path, Path]]:
        """The head as two visits in DICOM, at its own size and with ten times the voxels."""
        shapes = [tuple(round(side * times ** (1 / 3)) for side in self.head_shape) for times in (1, 10)]
        return [(self.dicom_series(shape, VISITS_DEGREES), self.dicom_series(shape)) for shape in shapes]

    def dicom_series(self, shape: tuple[int, ...], degrees: float = 0) -> Path:
        """The head, resampled to (slices, rows, columns) and turned in its plane."""
        voxels, extent = self._head_voxels
        step, *spacing = (extent / shape).round(4).tolist()
        folder, image = self.new_folder(), Dataset()
        image.SOPClassUID, image.Modality, image.SeriesDescription = MRImageStorage, "MR", "T1 post contrast"
        image.StudyInstanceUID, image.SeriesInstanceUID = generate_uid(), generate_uid()
        image.FrameOfReferenceUID, image.SliceThickness = generate_uid(), step
        image.PixelSpacing, image.ImageOrientationPatient = spacing, [1, 0, 0, 0, 1, 0]
        image.ensure_file_meta()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        for number, depth in enumerate(np.linspace(0, len(voxels) - 1, shape[0])):
            below, above = voxels[math.floor(depth)], voxels[math.ceil(depth)]
            plane = cv2.resize(below + (above - below) * np.float32(depth % 1), shape[:0:-1])
            image.InstanceNumber, image.ImagePositionPatient = number + 1, [-120, -120, round(number * step - 80, 4)]
            image.set_pixel_data(_turned(plane, degrees).astype(np.int16), "MONOCHROME2", 16)
            image.save_as(folder / f"{number}.dcm", enforce_file_format=True)
        return folder


def _turned(plane: np.ndarray, degrees: float) -> np.ndarray:
    height, width = plane.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    return cv2.warpAffine(plane, turn, (width, height), flags=cv2.INTER_NEAREST)
