"""`Scan.native`: what a writer needs in order to answer on the input's own grid and in its own type.

Importing this module loads none of the formats' libraries, so `isinstance` and `match` are cheap.
Wherever a method takes `slices`, they are (slices, rows, columns) as given, like `Scan.pixels`.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import nibabel
    import PIL.Image
    import SimpleITK
    from pydicom import Dataset

type Axes = tuple[int, int, int]  # the input's axes that the scan's slices, rows and columns run over


@dataclass(frozen=True)
class NiftiSource:
    """A NIfTI file or a nibabel image."""

    image: nibabel.Nifti1Image  # for its header and affine only
    axes: Axes

    def on_grid(self, slices: np.ndarray) -> np.ndarray:
        """`slices` in the file's own shape. One frame of a 4D file is 3D."""
        shape = self.image.shape
        return slices.transpose(np.argsort(self.axes)).reshape(shape if math.prod(shape[3:]) == 1 else shape[:3])


@dataclass(frozen=True)
class ItkSource:
    """An NRRD or MetaImage file, or a SimpleITK image. The grid is as SimpleITK gives it, in two or three axes."""

    origin: tuple[float, ...]
    spacing: tuple[float, ...]
    direction: tuple[float, ...]
    axes: Axes  # x is 0
    suffix: str | None = None  # ".nrrd" or ".mha", also for a detached header; None for an image in memory

    def image_of(self, slices: np.ndarray) -> SimpleITK.Image:
        """`slices` as an image that lies exactly on the input."""
        import SimpleITK

        voxels = np.ascontiguousarray(slices.transpose(np.argsort(self.axes)).T, _storable(slices))
        image = SimpleITK.GetImageFromArray(voxels if len(self.spacing) == 3 else voxels[0], isVector=False)
        image.SetOrigin(self.origin)
        image.SetSpacing(self.spacing)
        image.SetDirection(self.direction)
        return image


@dataclass(frozen=True)
class ArraySource:
    """An array that was given with its affine. Any other array has no `native`: it is as given already."""

    shape: tuple[int, ...]
    affine: np.ndarray  # 4 x 4, to RAS millimetres
    axes: Axes

    def array_of(self, slices: np.ndarray) -> np.ndarray:
        """`slices` in the array's own shape."""
        return slices.transpose(np.argsort(self.axes)).reshape(self.shape)


@dataclass(frozen=True)
class PillowSource:
    """A Pillow image."""

    def image_of(self, slices: np.ndarray) -> PIL.Image.Image:
        """The only slice as an image of the input's size."""
        import PIL.Image

        return PIL.Image.fromarray(slices[0].astype(_storable(slices)))


@dataclass(frozen=True)
class DicomSource:
    """DICOM files or pydicom datasets. Both fields have one entry a slice, so a multi-frame dataset repeats."""

    datasets: tuple[Dataset, ...]  # without their pixels
    frames: tuple[int, ...]  # each slice's frame in its dataset, from 0


type Native = NiftiSource | ItkSource | ArraySource | PillowSource | DicomSource


def _storable(slices: np.ndarray) -> np.dtype:
    return np.dtype(np.uint8) if slices.dtype == bool else slices.dtype
