import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.textures import clouds, ellipse, tumour_map
from tumordet.core.boxes import box_iou
from tumordet.proposals.grouping import region_boxes
from tumordet.proposals.ranking import DUPLICATE, _iou, rank_by_edges, rank_by_map

LESION = (150, 40, 220, 84)
NO_BOXES = np.empty((0, 4), np.float32)


@pytest.fixture(scope="module")
def pool():
    return region_boxes(clouds(0, (256, 256), 3))


def test_the_map_leads_and_the_pool_follows_by_overlap():
    far, grazing, near = [10, 150, 60, 200], [190, 60, 250, 120], [165, 40, 232, 88]
    boxes, from_map = rank_by_map(np.array([far, grazing, near], np.float32), tumour_map((LESION, 0.9)), 256)
    np.testing.assert_allclose(boxes[0], LESION, atol=1.5)
    assert 2 <= from_map.sum() <= 4
    assert boxes[~from_map].tolist() == [near, grazing, far]


def test_the_edge_score_prefers_the_box_that_holds_the_contour():
    cutting, holding = [156, 30, 214, 78], [140, 30, 230, 94]
    pool, heat = np.array([cutting, holding], np.float32), tumour_map((LESION, 0.9))
    assert rank_by_map(pool, heat, 256, edge_score=False)[0][-2:].tolist() == [cutting, holding]
    assert rank_by_map(pool, heat, 256)[0][-2:].tolist() == [holding, cutting]


@pytest.mark.parametrize("levels", [[0.99, 0.04], [0.002], [0.99, 0.9, 0.8, 0.95, 0.7, 0.6, 0.15]])
def test_every_lesion_gets_a_box_however_faint(pool, levels):
    lesions = [(8 + 34 * n, 10 + 30 * n, 36 + 34 * n, 30 + 30 * n) for n in range(len(levels))]
    boxes, from_map = rank_by_map(pool, tumour_map(*zip(lesions, levels, strict=True)), 256)
    assert (box_iou(np.array(lesions), boxes[from_map]).max(1) > 0.8).all()
    assert from_map.sum() <= max(4, len(levels))


@pytest.mark.parametrize("level", [0, 1e-30, 0.5, 1, np.nan])
def test_a_flat_map_and_an_empty_pool_give_the_whole_slice(level):
    boxes, from_map = rank_by_map(NO_BOXES, np.full((32, 32), level, np.float32), 128)
    assert boxes.tolist() == [[0, 0, 128, 128]] and from_map.tolist() == [True]


@given(st.integers(0, 999), st.integers(1, 12), st.sampled_from([1, 8, 40]), st.booleans())
def test_boxes_are_valid_distinct_and_as_many_as_asked(pool, seed, keep, power, edge_score):
    boxes, from_map = rank_by_map(pool, clouds(seed, (64, 64), 3) ** power, 256, keep, edge_score=edge_score)
    assert boxes.shape == (keep, 4) and boxes.dtype == np.float32 and from_map[0]
    assert (boxes >= 0).all() and (boxes <= 256).all() and (boxes[:, :2] < boxes[:, 2:]).all()
    assert (np.triu(box_iou(boxes, boxes), 1) <= DUPLICATE + 1e-6).all()
    assert all(box in pool.tolist() for box in boxes[~from_map].tolist())


def test_plain_edges_rank_the_outlined_object_first_and_drop_its_near_duplicate():
    tight, twin, loose, empty = [147, 37, 223, 87], [146, 36, 224, 88], [100, 0, 256, 150], [0, 150, 60, 200]
    pool, image = np.array([empty, loose, twin, tight]), ellipse((256, 256), LESION)
    assert rank_by_edges(pool, image).tolist() == [tight, loose, empty]
    assert rank_by_edges(pool, image, keep=1).tolist() == [tight]
    assert rank_by_edges(NO_BOXES, image).shape == (0, 4)


@given(st.integers(0, 2**32 - 1))
def test_the_kernels_iou_is_box_iou(seed):
    boxes = np.sort(np.random.default_rng(seed).integers(0, 12, (6, 2, 2)), 1).reshape(6, 4).astype(np.float32)
    scalar = [[_iou(boxes, i, boxes, j) for j in range(6)] for i in range(6)]
    np.testing.assert_allclose(scalar, box_iou(boxes, boxes), atol=1e-6)
