import numpy as np

from support.scoring import BOX, ELSEWHERE, SHAPE, Case, answer, finding, pooled, truth
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED
from tumordet.datasets.scan import Geometry, Scan
from tumordet.detector.scan_answer import answer_scan

THIRD, FOURTH = (60, 50, 70, 60), (120, 5, 140, 25)


def volume(true, found, **more):
    """Boxes for each 1 mm slice. The product's own neighbour rule keeps what spans three of them."""
    geometry = Geometry(np.outer(range(len(true)), [0, 0, 1.0]), np.array([0, 0.9, 0]), np.array([0.7, 0, 0]), 1.0)
    scan = Scan("volume", np.ones((len(true), *SHAPE)), (0.9, 0.7), geometry)
    slices = [answer(index=n, findings=[finding(box=box) for box in boxes]) for n, boxes in enumerate(found)]
    result = answer_scan(scan, slices)
    truths = [truth(UNTYPED if boxes else NO_TUMOR, boxes, index=n, **more) for n, boxes in enumerate(true)]
    return Case(truths, result.slices, more={"lesions": result.lesions, "set_aside": result.set_aside})


def test_lesions_before_and_after_the_neighbour_rule(tmp_path):
    true = [[], [ELSEWHERE], [ELSEWHERE], [], [BOX], [], [BOX]]
    found = [[ELSEWHERE, THIRD], [ELSEWHERE, THIRD], [ELSEWHERE, THIRD], [], [], [FOURTH], [BOX]]
    healthy = volume([[]] * 4, [[], [BOX], [], []])
    for masks in (True, False):
        metrics = pooled(tmp_path, [volume(true, found, masks=masks), healthy, Case(truth(), answer())]).by_slice
        before, after = metrics["lesions/before_rule/found"], metrics["lesions/after_rule/found"]
        assert (before.count, after.count, after.n) == (2, 1, 3)
        assert metrics["lesions/after_rule/largest_found"].value == 1
        assert metrics["lesions/before_rule/false_per_scan"].value == 1.5
        assert metrics["lesions/after_rule/false_per_scan"].value == 0.5


def test_a_failed_volume_finds_nothing_and_does_not_lower_the_false_lesions(tmp_path):
    failed = Case(volume([[BOX]] * 2, [[]] * 2).truths, "out of memory")
    metrics = pooled(tmp_path, [failed, volume([[]] * 3, [[BOX]] * 3)]).by_slice
    assert metrics["lesions/after_rule/found"].value == 0
    assert metrics["lesions/after_rule/false_per_scan"].value == 1


def test_a_volume_whose_tumour_is_not_placed_has_no_lesion_metrics(tmp_path):
    case = volume([[]] * 3, [[BOX]] * 3)
    case.truths = [truth(boxes=[], index=n) for n in range(3)]
    assert pooled(tmp_path, [case]).by_slice["lesions/after_rule/false_per_scan"].value is None
