import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from support import phantoms
from support.scoring import BOX, ELSEWHERE, SHAPE, Case, answer, filled, labelled_set, pooled, score, truth, values
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED
from tumordet.datasets.scan import Geometry, Scan
from tumordet.evaluation.metrics.groups import measure
from tumordet.evaluation.report.html import metrics_page
from tumordet.evaluation.volume_scores import hausdorff95

THIRD, FOURTH = (60, 50, 70, 60), (120, 5, 140, 25)


def volume(true, found, faint=(), label=None, **more):
    """Boxes for each 5 mm slice. Those found in the slices `faint` are too weak to be reported."""
    geometry = Geometry(np.outer(range(len(true)), [0, 0, 5.0]), np.array([0, 0.9, 0]), np.array([0.7, 0, 0]), 5.0)
    fields = {"spacing": (0.9, 0.7), "geometry": geometry}
    predictions = {
        n: phantoms.prediction(*map(filled, boxes), score=0.3 if n in faint else 0.98) for n, boxes in enumerate(found)
    }
    result = phantoms.answer(Scan("volume", np.ones((len(true), *SHAPE)), **fields), predictions)
    truths = [truth(UNTYPED if boxes else NO_TUMOR, boxes, index=n, **more) for n, boxes in enumerate(true)]
    label = label or ("glioma" if result.lesions else NO_TUMOR)
    kept = {"lesions": result.lesions, "set_aside": result.set_aside, "label": label}
    return Case(truths, result.slices, more=kept, scan=fields)


def test_lesions_with_and_without_those_set_aside(tmp_path):
    true = [[], [ELSEWHERE], [ELSEWHERE], [], [BOX], [], [BOX]]
    found = [[ELSEWHERE, THIRD], [ELSEWHERE, THIRD], [ELSEWHERE, THIRD], [], [], [FOURTH], [BOX]]
    healthy = volume([[]] * 4, [[], [BOX], [], []], faint=[1])
    for masks in (True, False):
        cases = [volume(true, found, faint=[5, 6], masks=masks), healthy, Case(truth(), answer())]
        metrics = pooled(tmp_path, cases).by_slice
        before, after = metrics["lesions/before_rule/found"], metrics["lesions/after_rule/found"]
        assert (before.count, after.count, after.n) == (2, 1, 3)
        assert metrics["lesions/after_rule/largest_found"].value == 1
        assert metrics["lesions/before_rule/false_per_scan"].value == 1.5
        assert metrics["lesions/after_rule/false_per_scan"].value == 0.5


def test_a_failed_volume_finds_nothing_and_does_not_lower_the_false_lesions(tmp_path):
    failed = Case(volume([[BOX]] * 2, [[]] * 2).truths, "out of memory")
    metrics = values(pooled(tmp_path, [failed, volume([[]] * 3, [[BOX]] * 3)]).by_slice)
    assert metrics["lesions/after_rule/found"] == metrics["cases/found"] == metrics["cases/dice"] == 0
    assert metrics["lesions/after_rule/false_per_scan"] == metrics["cases/false_per_scan"] == 1


def test_a_volume_whose_tumour_is_not_placed_has_no_lesion_metrics(tmp_path):
    case = volume([[]] * 3, [[BOX]] * 3)
    case.truths = [truth(boxes=[], index=n) for n in range(3)]
    assert pooled(tmp_path, [case]).by_slice["lesions/after_rule/false_per_scan"].value is None


def test_volumes_are_counted_by_case_and_listed_worst_first(tmp_path):
    nothing, three = [[]] * 4, [[BOX]] * 3 + [[]]
    cases = [
        volume(three, three),
        volume(three, [[BOX], [], [], [FOURTH]]),
        volume(three, nothing),
        volume(nothing, nothing),
        volume(nothing, nothing, label="indeterminate"),
        volume(nothing, three),
    ]
    scored = score(tmp_path, cases)
    metrics = measure(scored)
    by_case = {
        name[6:]: value for name, value in values(metrics.overall["pooled"].by_slice).items() if "cases/" in name
    }
    assert by_case.pop("hd95_mm") == pytest.approx(metrics.cases[1].hd95_mm / 2, abs=1e-3)
    thirds = {
        "cleared": 1 / 3,
        "called_tumor": 1 / 3,
        "found": 2 / 3,
        "wrongly_cleared": 1 / 3,
        "false_per_scan": 1 / 3,
    }
    assert by_case == pytest.approx({**thirds, "dice": (1 + 1 / 3) / 3, "error_ml": 0, "error_share": 0}, abs=1e-5)
    assert [(one.true_ml, one.found_ml) for one in metrics.cases[:3]] == [(1.89, 1.89), (1.89, 1.89), (1.89, 0)]

    page = metrics_page(metrics, scored, labelled_set(cases))
    table, pictures = page[page.index('id="volumes"') :].split('id="worst"')
    assert sorted(range(6), key=lambda n: table.index(f"{n}.png")) == [2, 5, 1, 4, 0, 3]
    assert "Whole volumes" in pictures and "1.png, slice 4" in pictures


@given(st.integers(0, 99))
def test_hd95_equals_the_distance_transforms(seed):
    steps = (3.0, 0.8, 1.1)
    first, second = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(2, 6, 14, 11)), (0, 1, 2, 2)) > 0
    first[2, 3, 3] = second[4, 9, 7] = True
    one, other = (mask & ~ndimage.binary_erosion(mask) for mask in (first, second))
    distances = [ndimage.distance_transform_edt(~b, steps)[a] for a, b in ((one, other), (other, one))]
    assert hausdorff95(first, second, steps) == pytest.approx(max(np.percentile(d, 95) for d in distances))
