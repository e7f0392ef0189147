import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import roi_align

from tumordet.detector.two_stage.network.pooling import moved, offsets_between, pool_max, pool_mean

MAPS = torch.randn(2, 20, 30, 3, generator=torch.Generator().manual_seed(0))
SIDES = torch.tensor([30, 20, 30, 20])


def pooled(pool, box, cells):
    return pool(MAPS, (torch.tensor(box) / SIDES).expand(2, 1, 4), cells)[:, 0]


def test_small_cells_interpolate_as_roi_align_does():
    box = [7.3, 4.1, 11.9, 8.4]
    expected = roi_align(MAPS.permute(0, 3, 1, 2), [torch.tensor([box])] * 2, 7, sampling_ratio=1, aligned=True)
    torch.testing.assert_close(pooled(pool_mean, box, 7), expected.permute(0, 2, 3, 1), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("pool", "reduce"), [(pool_mean, np.mean), (pool_max, np.max)])
def test_whole_pixel_cells_reduce_their_pixels(pool, reduce):
    expected = reduce(MAPS[:, 4:14, 6:21].numpy().reshape(2, 5, 2, 5, 3, 3), axis=(2, 4))
    np.testing.assert_allclose(pooled(pool, [6.0, 4.0, 21.0, 14.0], 5), expected, atol=1e-4)


@pytest.mark.parametrize("pool", [pool_mean, pool_max])
@pytest.mark.parametrize("box", [[0.0, 0.0, 0.0, 0.0], [-9.0, -9.0, 50.0, 40.0], [15.0, 10.0, 15.0, 10.0]])
def test_empty_and_overhanging_boxes_stay_finite(pool, box):
    assert pooled(pool, box, 5).abs().max() <= 10


corner, side = st.floats(0, 0.5), st.floats(0.1, 0.5)
boxes = st.tuples(corner, corner, side, side).map(lambda b: torch.tensor([b[0], b[1], b[0] + b[2], b[1] + b[3]]))


@given(boxes, boxes)
def test_offsets_lead_to_their_target(box, target):
    torch.testing.assert_close(moved(box, offsets_between(box, target)), target, atol=1e-5, rtol=0)
