"""The files that the jobs read, written from a labelled set into a scratch folder."""

import csv
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import nibabel
import numpy as np
from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

from tumordet.core.errors import UsageError
from tumordet.core.parallel import ordered_map
from tumordet.datasets.formats.pictures import read_picture
from tumordet.datasets.labelled.folds import assign_folds, people
from tumordet.datasets.labelled.labels import NO_TUMOR, LabelledScan
from tumordet.datasets.labelled.reading import read_sets

DEVELOPMENT_FOLD = 1  # Settings were tuned on it, so it is left out.


@dataclass
class Workload:
    data: Path
    count: int  # slices in the usual job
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
    def usual_set(self) -> Path:
        return self.labelled_set(self.count)

    @cached_property
    def pictures(self) -> list[Path]:
        return sorted((self.usual_set / "images").iterdir())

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

    def stack(self, depth: int, side: int) -> np.ndarray:
        """(depth, side, side) int16. Each picture fills ten slices, so that its tumour has a depth."""
        shown = [self.pictures[number % self.count] for number in range(-(-depth // 10))]
        planes = [cv2.resize(read_picture(picture), (side, side)) for picture in shown]
        return np.repeat(np.array(planes, np.int16) * 8, 10, axis=0)[:depth]

    def volume(self, depth: int) -> Path:
        path = self.new_folder() / "volume.nii.gz"
        nibabel.save(nibabel.Nifti1Image(self.stack(depth, 512).T, np.diag([-0.49, -0.49, 1, 1])), path)
        return path

    def dicom_series(self, depth: int, side: int) -> Path:
        folder, image = self.new_folder(), Dataset()
        image.SOPClassUID, image.Modality, image.SeriesDescription = MRImageStorage, "MR", "T1 post contrast"
        image.StudyInstanceUID, image.SeriesInstanceUID = generate_uid(), generate_uid()
        image.PixelSpacing, image.ImageOrientationPatient = [1, 1], [1, 0, 0, 0, 1, 0]
        image.ensure_file_meta()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        for number, pixels in enumerate(self.stack(depth, side)):
            image.InstanceNumber, image.ImagePositionPatient = number + 1, [0, 0, number]
            image.set_pixel_data(pixels, "MONOCHROME2", 16)
            image.save_as(folder / f"{number}.dcm", enforce_file_format=True)
        return folder


def _turned(plane: np.ndarray, degrees: float) -> np.ndarray:
    height, width = plane.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    return cv2.warpAffine(plane, turn, (width, height), flags=cv2.INTER_NEAREST)
