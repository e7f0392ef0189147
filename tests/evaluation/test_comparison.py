import pytest

from support.scoring import Case, answer, labelled_set, truth, write_predictions
from tumordet.core.errors import UsageError
from tumordet.evaluation.comparison import compare
from tumordet.evaluation.scoring import Scorer


def run_of(rights, fold=lambda number: 1):
    return [Case(truth(), answer("glioma" if right else "pituitary"), fold=fold(n)) for n, right in enumerate(rights)]


def compared(folder, a, b):
    scorer = Scorer(labelled_set(a))
    return compare(*(scorer.score(write_predictions(folder / name, run)) for name, run in (("a", a), ("b", b))))


def test_pairing_shows_a_gain_that_the_two_intervals_hide(tmp_path):
    a, b = run_of(n < 25 for n in range(60)), run_of((n < 33 for n in range(60)), lambda n: 1 + n % 2)
    pair = compared(tmp_path, a, b).overall["pooled"].by_slice["type_accuracy"]
    assert pair.b.interval[0] < pair.a.interval[1]
    assert pair.difference.value == pytest.approx(8 / 60, abs=1e-6)
    assert pair.difference.interval == pytest.approx((3 / 60, 13.5 / 60), abs=0.02)
    assert pair.p < 0.01


def test_only_shared_scans_are_compared_and_equal_runs_do_not_differ(tmp_path):
    a = run_of([True, False, True, False, False, False])
    comparison = compared(tmp_path, a, a[:4])
    pair = comparison.overall["pooled"].by_slice["type_accuracy"]
    assert (pair.a.value, pair.difference.interval, pair.p) == (0.5, (0, 0), 1)
    assert (comparison.a.unpaired_scans, comparison.b.unpaired_scans) == (2, 0)


def test_runs_with_no_scan_in_common_are_refused(tmp_path):
    cases = run_of([True, True], lambda n: n + 1)
    scorer = Scorer(labelled_set(cases))
    both = write_predictions(tmp_path, cases)
    with pytest.raises(UsageError, match="no scan in common"):
        compare(*(scorer.score(type(both)("run", [part])) for part in both.parts))
