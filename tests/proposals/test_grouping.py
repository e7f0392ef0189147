import csv
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.textures import clouds, ellipse
from tumordet.core.boxes import box_iou, box_of
from tumordet.datasets.prepare import prepare
from tumordet.datasets.scan import Slice
from tumordet.proposals.enhancement import enhance
from tumordet.proposals.grouping import HIERARCHIES, merged_boxes, region_boxes
from tumordet.proposals.regions import region_graph
from tumordet.proposals.superpixels import segment


def plain_hierarchy(image, labels, weights):
    """Measure every pair of neighbours afresh from the pixels before each merge."""
    image, labels, boxes = image.astype(float), labels.copy(), []

    def across_and_down(plane):
        return np.r_[plane[:, :-1].ravel(), plane[:-1].ravel()], np.r_[plane[:, 1:].ravel(), plane[1:].ravel()]

    def cost(pair):
        a, b = labels == pair[0], labels == pair[1]
        shared = (sides == pair).all(1)
        x0, y0, x1, y1 = box_of(a | b)
        span = np.sqrt(min(a.sum(), b.sum()))
        return (
            weights.grey * abs(image[a].mean() - image[b].mean())
            + weights.texture * abs(image[a].std() - image[b].std())
            + weights.border * steps[shared].mean()
            + weights.size * np.sqrt((a | b).mean())
            + weights.fill * (1 - (a | b).sum() / ((x1 - x0) * (y1 - y0)))
            + weights.contact * span / (span + shared.sum())
        )

    steps = abs(np.subtract(*across_and_down(image)))
    while np.ptp(labels):
        sides = np.sort(np.transpose(across_and_down(labels)))
        a, b = min(np.unique(sides[sides[:, 0] != sides[:, 1]], axis=0), key=cost)
        labels[labels == b] = a
        boxes.append(box_of(labels == a))
    return boxes


@pytest.mark.parametrize("similarity", sorted(set().union(*HIERARCHIES)))
def test_merges_come_in_the_plain_algorithms_order(similarity):
    image = clouds(3, (20, 28))
    labels = segment(image, 25, 5)
    assert labels.max() > 20
    merged = merged_boxes(region_graph(image, labels), similarity)
    np.testing.assert_array_equal(merged, plain_hierarchy(image, labels, similarity))


@given(st.integers(0, 999), st.integers(1, 70), st.integers(1, 70))
def test_a_pool_has_different_boxes_inside_the_image_and_the_whole(seed, height, width):
    pool = region_boxes(clouds(seed, (height, width)))
    assert pool.dtype == np.float32 and len(np.unique(pool, axis=0)) == len(pool)
    assert (pool[:, :2] >= 0).all() and (pool[:, :2] < pool[:, 2:]).all() and (pool[:, 2:] <= (width, height)).all()
    assert [0, 0, width, height] in pool.tolist()


def test_a_textured_lesion_is_in_the_pool():
    lesion = (150, 40, 220, 84)
    image = 0.3 * clouds(0, (256, 256)) + ellipse((256, 256), lesion, 0.3)
    assert box_iou(region_boxes(image), np.array([lesion])).max() > 0.85


@pytest.mark.parametrize("level", [0, np.nan])
def test_a_blank_slice_gives_the_whole(level):
    assert [0, 0, 64, 32] in region_boxes(np.full((32, 64), level, np.float32)).tolist()


def test_threads_do_not_disturb_each_other():
    images = [clouds(seed, (128, 128)) for seed in range(16)]

    def pool(image):
        return region_boxes(enhance(image)).tolist()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(pool, images)) == [pool(image) for image in images]


def test_the_pool_holds_real_tumours(real_data):
    folder = real_data / "figshare"
    with (folder / "index.csv").open() as index:
        numbers = [row["slice"] for row in csv.DictReader(index) if row["person_fold"] != "1"][::25]
    held = []
    for number in numbers:
        prepared = prepare(Slice(cv2.imread(folder / "images" / f"{number}.jpg", cv2.IMREAD_GRAYSCALE)), 256)
        truth = box_of(cv2.imread(folder / "masks" / f"{number}.png", cv2.IMREAD_GRAYSCALE))
        held.append(box_iou(region_boxes(enhance(prepared.image)), prepared.boxes_to_image(np.array([truth]))).max())
    assert np.mean(np.array(held) >= 0.5) >= 0.93
