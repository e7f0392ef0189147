import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import label

from support.textures import clouds
from tumordet.proposals.edge_groups import Edges, find_edges, group_edges


def test_a_step_gives_one_thin_straight_group():
    image = np.zeros((20, 30), np.float32)
    image[:, 12:] = 0.6
    edges = find_edges(image)
    assert sorted(edges.points[:, 1]) == list(range(20)) and set(edges.points[:, 0]) <= {11, 12}
    np.testing.assert_allclose(edges.magnitudes, 0.6)
    np.testing.assert_allclose(edges.angles, np.pi / 2)
    np.testing.assert_allclose(group_edges(edges).masses, [12])


def test_the_angle_runs_along_a_slanted_edge():
    y, x = np.indices((40, 60))
    ramp = np.clip(0.5 + (y * np.cos(0.5) - x * np.sin(0.5)) / 3, 0, 1).astype(np.float32)
    assert np.median(find_edges(ramp).angles) == pytest.approx(0.5, abs=0.05)


def test_a_group_ends_when_it_has_turned_by_a_right_angle():
    points = np.array([[x, 0] for x in range(9)], np.int32)
    groups = group_edges(Edges((1, 9), points, np.ones(9), np.arange(9) * 0.5 % np.pi))
    assert groups.members.tolist() == [0, 0, 0, 0, 1, 1, 1, 1, 2]


@given(st.integers(0, 999))
def test_groups_and_affinities_equal_the_formulas(seed):
    edges = find_edges(clouds(seed, (18, 26)))
    groups = group_edges(edges)
    parts = [groups.members == group for group in range(len(groups.masses))]
    assert sum(part.sum() for part in parts) == len(edges.points) > 0

    middles, angles = [], []
    for part, extent, mass in zip(parts, groups.extents, groups.masses, strict=True):
        points, weights, doubled = edges.points[part], edges.magnitudes[part], 2 * edges.angles[part]
        drawn = np.zeros(edges.shape)
        drawn[points[:, 1], points[:, 0]] = 1
        assert label(drawn, np.ones((3, 3)))[1] == 1
        assert extent.tolist() == [*points.min(0) + 0.5, *points.max(0) + 0.5]
        assert mass == pytest.approx(weights.sum())
        middles.append(np.average(points, 0, weights))
        angles.append(np.arctan2(weights @ np.sin(doubled), weights @ np.cos(doubled)) / 2)

    for i, part in enumerate(parts):
        expected = {}
        for j, other in enumerate(parts):
            between = np.arctan2(*(middles[j] - middles[i])[::-1])
            affinity = (np.cos(angles[i] - between) * np.cos(angles[j] - between)) ** 2
            if i != j and abs(edges.points[part][:, None] - edges.points[other]).max(2).min() <= 2 and affinity > 0.05:
                expected[j] = affinity
        links = slice(groups.starts[i], groups.starts[i + 1])
        assert dict(zip(groups.neighbours[links], groups.affinities[links], strict=True)) == pytest.approx(expected)
