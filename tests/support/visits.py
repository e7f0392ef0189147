"""One synthetic head, scanned as often as a test likes: moved, on any grid, with lesions of known size."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from support.fakes import CLASSES
from support.phantoms import GLIOMA, answer
from tumordet.core.boxes import box_of
from tumordet.datasets.orientation import orientation_for
from tumordet.datasets.scan import Geometry, Scan
from tumordet.detector.model import Detection
from tumordet.detector.slice_answer import finding_of
from tumordet.detector.volume.lesions import lesion_of
from tumordet.detector.volume.sizes import Ruler

HEAD_RADII = (52, 62, 42)


def movement(degrees=(0, 0, 0), shift=(0, 0, 0)):
    """4 x 4, from the head's own millimetres to the scanner's."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix(), shift
    return matrix


def ball_ml(*radii):
    return 4 / 3 * np.pi * np.prod(np.broadcast_to(radii, 3)) / 1000


def head_scan(lesions=(), *, person=0, moved=None, steps=(2.0, 1.5, 1.25), tilt=(0, 0, 0), reach=(-50, 50), noise=0):
    """`lesions` are (centre, radius or radii) in the head's LPS millimetres. Each person has a texture of their own.

    `steps` are between slices, rows and columns; `tilt` turns the slices; `reach` is their range along the normal.
    """
    moved = np.eye(4) if moved is None else moved
    across, down, normal = movement(tilt)[:3, :3].T
    rows, columns = round(144 / steps[1]), round(128 / steps[2])
    corner = moved[:3, 3] - 72 * down - 64 * across
    origins = corner + np.outer(np.arange(*reach, steps[0]), normal)
    geometry = Geometry(origins, down * steps[1], across * steps[2], steps[0])
    flat = np.arange(rows)[:, None, None] * geometry.down + np.arange(columns)[:, None] * geometry.across
    points = ((origins[:, None, None] + flat - moved[:3, 3]) @ moved[:3, :3]).astype(np.float32)

    random = np.random.default_rng(person)
    waves, phases = random.normal(0, 0.18, (3, 8)).astype(np.float32), random.uniform(0, 6, 8).astype(np.float32)
    tissue = (
        100 + 6 * np.sin(points @ waves + phases).sum(-1) + np.random.default_rng(noise).normal(0, 2, flat.shape[:2])
    )
    pixels = tissue * (((points / HEAD_RADII) ** 2).sum(-1) <= 1)
    for centre, radii in lesions:
        pixels[(((points - centre) / radii) ** 2).sum(-1) <= 1] = 260
    orientation = orientation_for(geometry.down, geometry.across)
    return Scan("synthetic", pixels.astype(np.uint16), steps[1:], geometry, orientation)


def visit(lesions=(), **options):
    """A scan and its result, whose lesions are exactly the bright voxels."""
    scan = head_scan(lesions, **options)
    return scan, outlined(scan, scan.pixels == 260)


def outlined(scan, mask):
    """The result of a model that finds each connected part of the mask, and nothing else."""
    result, (labels, count) = answer(scan, {}), ndimage.label(mask)
    for number in range(1, count + 1):
        findings = {}
        for index in np.flatnonzero((labels == number).any((1, 2))).tolist():
            upright = scan.orientation.apply(labels[index] == number)
            detection = Detection(box_of(upright), 0.98, np.array(GLIOMA), upright)
            findings[index] = finding_of(scan, detection, CLASSES)
            findings[index].lesion = number
            result.slices[index].findings.append(findings[index])
            result.slices[index].label = result.label = "glioma"
        result.lesions.append(lesion_of(Ruler(scan), number, findings, False))
        result.probabilities = {"meningioma": 0.02, "glioma": 0.94, "pituitary": 0.02, "no_tumor": 0.02}
    return result
