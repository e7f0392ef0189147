"""Pictures of a volume cut in any plane, with its lesions outlined."""

import cv2
import numpy as np

from tumordet.core.boxes import box_of
from tumordet.datasets.scan import Scan
from tumordet.detector.results import Lesion, ScanResult
from tumordet.reporting.lettering import INK, WHITE, Colour, draw_tag, tag_size
from tumordet.reporting.masks import covered
from tumordet.reporting.overlay import draw_marks, draw_outline, text_size
from tumordet.reporting.reslicing import Cut, Voxels, geometry_of, transformed, voxel_centres
from tumordet.reporting.view import edge_letters, grey_picture, window_of


def draw_cut(
    scan: Scan,
    labels: np.ndarray,
    cut: Cut,
    outlines: dict[int, tuple[Colour, str]],
    title: str,
    transform: np.ndarray | None = None,
) -> np.ndarray:
    """The cut in grey, with a colour and a text for each number of the label map `labels` that is to be outlined.

    `transform`, a 4 x 4 matrix, takes the cut's points to this scan's, for a cut that was placed in another scan.
    """
    voxels = Voxels.at(scan, cut.points() if transform is None else transformed(transform, cut.points()))
    black, white = window_of(scan.pixels)
    picture = grey_picture(voxels.linear(scan.pixels, black), black, white)
    draw_marks(picture, edge_letters(cut.down, cut.across) if geometry_of(scan).oriented else {})
    size, numbers = text_size(picture), voxels.nearest(labels)
    regions = {number: numbers == number for number in np.unique(numbers).tolist() if number in outlines}
    for number, region in regions.items():
        softened = cv2.blur(region.view(np.uint8) * 255, (3, 3)) > 127
        draw_outline(picture, softened if softened.any() else region, outlines[number][0])
    for number, region in regions.items():
        (colour, text), (x0, y0, _, y1) = outlines[number], box_of(region)
        above = y0 - tag_size(text, size)[1] - 3
        draw_tag(picture, text, (x0, above if above >= 0 else y1 + 3), size, INK, colour)
    draw_tag(picture, title, (0, cut.side), size, WHITE)
    return picture


def point_inside(scan: Scan, result: ScanResult, lesion: Lesion) -> np.ndarray:
    """The centre of the voxel of a lesion's key slice that is nearest to the lesion's middle there.

    The middle itself can lie outside a ring or a crescent.
    """
    key = result.slices[lesion.key_slice]
    rows, columns = np.nonzero(covered(key, [finding for finding in key.findings if finding.lesion == lesion.number]))
    points = voxel_centres(geometry_of(scan), np.full(len(rows), key.index), rows, columns)
    return points[np.linalg.norm(points - points.mean(0), axis=1).argmin()]
