"""Volumes as the bytes of a file. Each format's library is imported when it is first needed."""

import gzip
import io
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from tumordet.reporting import names
from tumordet.reporting.grid import Grid

if TYPE_CHECKING:
    import nibabel
    import SimpleITK

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
# Rows of a few values gain nothing from PNG's filters. Without a level, OpenCV compresses runs alone.
FAST_PNG = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]

type File = tuple[str, bytes]  # the format's ending, and the content


def nifti_image(voxels: np.ndarray, affine: np.ndarray) -> nibabel.Nifti1Image:
    """With an affine to RAS millimetres as the sform, and as the qform too unless it has shear, which that lacks."""
    import nibabel

    image = nibabel.Nifti1Image(voxels, affine)
    image.header.set_xyzt_units("mm")
    image.set_sform(affine, "scanner")
    image.set_qform(affine, "scanner" if np.allclose(image.get_qform(), affine, atol=1e-3) else "unknown")
    return image


def nifti_file(image: nibabel.Nifti1Image) -> File:
    content = io.BytesIO()
    with gzip.GzipFile(fileobj=content, mode="wb", compresslevel=1, mtime=0) as file:
        image.to_stream(file)  # slice by slice, so that the volume is not held twice
    return names.NIFTI, content.getvalue()


def converted_nifti(volume: np.ndarray, grid: Grid) -> bytes:
    """(slices, rows, columns) on a grid, as a .nii.gz."""
    return nifti_file(nifti_image(grid.filled(volume, volume.min()).T, LPS_TO_RAS @ grid.affine))[1]


def itk_file(image: SimpleITK.Image, ending: str) -> File:
    """A compressed .nrrd or .mha. SimpleITK writes only to a path."""
    import SimpleITK

    with tempfile.TemporaryDirectory(prefix="tumordet-") as folder:
        path = Path(folder, f"volume{ending}")
        SimpleITK.WriteImage(image, str(path), useCompression=True, compressionLevel=1)
        return ending, path.read_bytes()


def picture_file(volume: np.ndarray) -> File:
    """A PNG, or for several slices a TIFF with a page each."""
    if len(volume) > 1:
        return names.TIFF, cv2.imencodemulti(".tif", list(volume))[1].tobytes()
    return names.PNG, _png(volume[0]) if volume.any() else _empty_png(*volume.shape[1:])


def _png(plane: np.ndarray) -> bytes:
    return cv2.imencode(".png", plane, FAST_PNG)[1].tobytes()


@lru_cache(maxsize=16)
def _empty_png(rows: int, columns: int) -> bytes:
    return _png(np.zeros((rows, columns), np.uint8))
