from collections import defaultdict

import numpy as np
import pytest
from scipy.ndimage import find_objects

from support.textures import clouds
from tumordet.proposals.regions import region_graph
from tumordet.proposals.superpixels import segment


def test_measures_and_borders_equal_plain_sums():
    image = clouds(0, (30, 44))
    labels = segment(image, 20, 4)
    graph = region_graph(image, labels)

    boxes = [[across.start, down.start, across.stop, down.stop] for down, across in find_objects(labels + 1)]
    np.testing.assert_array_equal(graph.boxes, boxes)
    sums = [np.bincount(labels.ravel(), image.ravel() ** power) for power in range(3)]
    np.testing.assert_allclose(graph.sums, np.transpose(sums), rtol=1e-4)

    borders = defaultdict(lambda: np.zeros(2))
    for y, x in np.ndindex(labels.shape):
        for other in ((y, min(x + 1, 43)), (min(y + 1, 29), x)):
            if labels[other] != labels[y, x]:
                borders[tuple(sorted((labels[other], labels[y, x])))] += (1, abs(image[other] - image[y, x]))
    assert sorted(map(tuple, graph.pairs)) == sorted(borders)
    np.testing.assert_allclose(graph.borders, [borders[tuple(pair)] for pair in graph.pairs], rtol=1e-4)


def test_scattered_regions_are_refused_rather_than_overrunning_the_arrays():
    labels = np.random.default_rng(0).integers(0, 20, (40, 40), np.int32)
    with pytest.raises(ValueError, match="connected"):
        region_graph(np.zeros((40, 40), np.float32), labels)
