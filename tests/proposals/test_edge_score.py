import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.textures import clouds, ellipse
from tumordet.proposals.edge_groups import find_edges, group_edges
from tumordet.proposals.edge_score import edge_scores


def plain_scores(boxes, source, slack, kappa):
    """Equations 5 and 6, with the strongest chain between all pairs of groups by Floyd and Warshall's method."""
    edges = find_edges(source)
    groups = group_edges(edges)
    count = len(groups.masses)
    chains = np.eye(count)
    chains[np.repeat(np.arange(count), np.diff(groups.starts)), groups.neighbours] = groups.affinities
    for through in range(count):
        chains = np.maximum(chains, np.outer(chains[:, through], chains[through]))
    chains[chains <= 0.05] = 0
    for box in boxes:
        near, far = box[:2] - slack, box[2:] + slack
        outside = ((edges.points + 0.5 < near) | (edges.points + 0.5 > far)).any(1)
        weights = 1 - chains[groups.members[outside]].max(0, initial=0)
        yield weights[groups.members] @ edges.magnitudes / (2 * (far - near).sum()) ** kappa


@given(st.integers(0, 999), st.sampled_from([0.0, 0.75]), st.sampled_from([1.0, 1.5]))
def test_the_kernel_equals_the_formulas(seed, slack, kappa):
    rng = np.random.default_rng(seed)
    near = rng.uniform(-2, (24, 14), (20, 2))
    boxes, source = np.hstack([near, near + rng.uniform(2, 30, (20, 2))]), clouds(seed, (28, 44))
    expected = list(plain_scores(boxes, source, slack, kappa))
    assert max(expected) > 0
    np.testing.assert_allclose(edge_scores(boxes, source, slack=slack, kappa=kappa), expected, atol=1e-12)


def test_the_tight_box_beats_a_loose_one_and_one_that_cuts_the_contour():
    boxes = np.array([[38, 8, 82, 38], [25, 0, 95, 48], [38, 8, 62, 38], [0, 0, 20, 20]])
    tight, loose, cutting, empty = edge_scores(boxes, ellipse((48, 96), (40, 10, 80, 36)))
    assert tight > 1.5 * loose and tight > 1.5 * cutting and empty == 0


def test_slack_forgives_a_box_that_is_slightly_small():
    source, box = ellipse((48, 96), (40, 10, 80, 36)), np.array([[42, 12, 78, 34]])
    assert edge_scores(box, source, slack=3) > 3 * edge_scores(box, source)


@pytest.mark.parametrize("count", [0, 2])
def test_no_edges_give_zeros(count):
    assert edge_scores(np.ones((count, 4)), np.zeros((8, 12), np.float32)).tolist() == [0] * count
