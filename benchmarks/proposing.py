"""Our proposals, grouped and scored, against OpenCV's selective search on the same enhanced slices."""

import statistics
from collections.abc import Iterator

import cv2
import numpy as np
from measuring import spread, timed
from table import Entry, Row
from workload import Workload

from tumordet.core.boxes import box_iou, box_of
from tumordet.datasets.formats.pictures import read_picture
from tumordet.datasets.prepare import prepare
from tumordet.datasets.reading import read_scan
from tumordet.proposals.enhancement import enhance
from tumordet.proposals.grouping import region_boxes
from tumordet.proposals.ranking import rank_by_map

SIZE = 256
SLICES = 100
PEER = "OpenCV selective search, fast mode, k = 50"


def proposals(work: Workload) -> Iterator[Entry]:
    cases = []
    for picture in spread(work.folder, SLICES):
        prepared = prepare(read_scan(picture).upright(0), SIZE)
        mask = read_picture(work.mask_of(picture))
        # The blurred mask stands in for the network's map. It affects the time of scoring, and not the pool.
        small = cv2.resize(prepared.mask_to_image(mask > 0).astype(np.float32), None, fx=0.25, fy=0.25)
        truth = prepared.boxes_to_image(np.array([box_of(mask)]))
        cases.append((enhance(prepared.image), cv2.GaussianBlur(small, (0, 0), 1), truth))

    _ours(*cases[0][:2])
    runs = [[timed(_ours, image, heat) for image, heat, _ in cases], [timed(_opencv, image) for image, _, _ in cases]]
    ours, theirs = (1e3 * statistics.median(seconds for seconds, _ in run) for run in runs)
    yield Row("Proposals, grouped and scored", "ms", ours, theirs, PEER, 50)

    best = [[box_iou(pool, case[2]).max() for (_, pool), case in zip(run, cases, strict=True)] for run in runs]
    for iou, target in ((0.5, 1), (0.7, None)):
        ours, theirs = 100 * (np.array(best) >= iou).mean(1)
        yield Row(f"Tumour in the pool, IoU {iou}", "%", ours, theirs, PEER, target, more_is_better=True)
    ours, theirs = (statistics.mean(len(pool) for _, pool in run) for run in runs)
    yield f"Pools of {len(cases)} slices: ours hold {ours:,.0f} boxes on average, and OpenCV's {theirs:,.0f}, unscored."


def _ours(image: np.ndarray, tumour_map: np.ndarray) -> np.ndarray:
    pool = region_boxes(image)
    rank_by_map(pool, tumour_map, SIZE)
    return pool


def _opencv(image: np.ndarray) -> np.ndarray:
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    search.setBaseImage(cv2.cvtColor(cv2.convertScaleAbs(image, alpha=255), cv2.COLOR_GRAY2BGR))
    search.switchToSelectiveSearchFast(base_k=50, inc_k=50)
    corners, sides = np.hsplit(np.array(search.process(), float), 2)
    return np.hstack([corners, corners + sides])
