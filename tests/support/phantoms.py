"""Synthetic volumes with lesions of known place and size, and slice results made to order."""

from unittest import mock

import nibabel
import numpy as np

from support.fakes import AS_SCORED, fake_detector
from tumordet.core.boxes import box_of
from tumordet.datasets.scan import Geometry, Scan
from tumordet.detector.model import Detection, SlicePrediction
from tumordet.detector.scan_answer import answer_picture, qualify
from tumordet.detector.slice_answer import answer_slice
from tumordet.detector.volume.answer import answer_volume
from tumordet.detector.volume.planes import StandardVolume
from tumordet.detector.volume.votes import Plane

ROWS, COLUMNS, SPACING = 60, 80, (1.5, 0.8)
GLIOMA = (0.02, 0.96, 0.02)


def ellipsoid(shape, steps, centre_mm, radii_mm):
    axes = np.ogrid[tuple(slice(length) for length in shape)]
    return sum(((a * s - c) / r) ** 2 for a, s, c, r in zip(axes, steps, centre_mm, radii_mm, strict=True)) <= 1


def synthetic_head(steps, *lesions):
    """In RAS order, 150 x 170 x 140 mm. A lesion is its centre and radii in mm."""
    shape = [round(side / step) for side, step in zip((150, 170, 140), steps, strict=True)]
    voxels = ellipsoid(shape, steps, (75, 85, 70), (68, 78, 62)) * np.uint8(90)
    for centre, radii in lesions:
        voxels[ellipsoid(shape, steps, centre, radii)] = 240
    return nibabel.Nifti1Image(voxels, np.diag([*steps, 1.0]))


def axial_scan(count=20, step=1.0, positions=None, lesion=None, **fields):
    """A head that fills the slices, well off the scanner's centre. Columns run towards the patient's left."""
    head = ellipsoid((ROWS, COLUMNS), SPACING, (44.25, 31.6), (42, 30))
    pixels = np.repeat(head[None] * np.uint8(90), count, 0)
    if lesion is not None:
        pixels[lesion] = 240
    heights = np.arange(count) * step if positions is None else np.array(positions, float)
    origins = np.stack([np.full(count, 40.0), np.full(count, -20.0), heights], 1)
    gaps = bool(count > 1 and np.diff(heights).max() > 1.5 * step)
    geometry = Geometry(origins, np.array([0, 1.5, 0]), np.array([0.8, 0, 0]), step if count > 1 else None)
    return Scan("phantom", pixels, **{"spacing": SPACING, "geometry": geometry, "has_gaps": gaps, **fields})


def patch(row=20, column=10, rows=6, columns=10):
    mask = np.zeros((ROWS, COLUMNS), bool)
    mask[row : row + rows, column : column + columns] = True
    return mask


def prediction(*masks, score=0.98, types=GLIOMA, presence=None, doubt=None, outlined=True):
    presence = presence if presence is not None else score if masks else 0.02
    detections = [Detection(box_of(mask), score, np.array(types), mask if outlined else None) for mask in masks]
    return SlicePrediction(np.append(presence * np.array(types), 1 - presence), detections, doubt)


def answer(scan, predictions):
    """The scan's result, given predictions for its own slices by index. The other slices show nothing."""
    info = fake_detector().info
    if len(scan) == 1:
        result = answer_picture(scan, answer_slice(scan, 0, predictions.get(0, prediction()), info.classes))
    else:
        volume = StandardVolume.of(scan)
        plane = Plane(volume.stored_axis, 1.0, range(len(scan)))
        for index in plane.sampled:
            plane.add(index, predictions.get(volume.stored_index(index), prediction()), scan.upright(0).pixels.shape)
        result = answer_volume(scan, volume, [plane], AS_SCORED, info)
    with mock.patch("tumordet.detector.all_clear.is_whole_head", return_value=True):  # these slabs stand for heads
        return qualify(result, scan, info, calibrated=True)
