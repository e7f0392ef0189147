import numpy as np
import pytest
from sklearn import metrics

from support.scoring import CLASSES, Case, answer, pooled, score, truth, values
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED

NAMES = [*CLASSES, NO_TUMOR]


def thinks(*probabilities):
    return answer(findings=[], probabilities=dict(zip(NAMES, probabilities, strict=True)))


@pytest.mark.parametrize("seed", range(2))
def test_a_classifiers_metrics_equal_scikit_learn(tmp_path, seed):
    random = np.random.default_rng(seed)
    true = random.integers(4, size=80)
    probabilities = np.array([random.dirichlet(1 + 2 * np.eye(4)[kind]) for kind in true])
    called = probabilities.argmax(1)
    group = pooled(
        tmp_path, [Case(truth(NAMES[kind]), thinks(*p)) for kind, p in zip(true, probabilities, strict=True)]
    )

    expected = {
        "accuracy": metrics.accuracy_score(true, called),
        "kappa": metrics.cohen_kappa_score(true, called),
        "type_accuracy": metrics.accuracy_score(true[true < 3], probabilities[true < 3, :3].argmax(1)),
        "missed": 1 - metrics.recall_score(true < 3, called < 3),
        "false_alarms": 1 - metrics.recall_score(true == 3, called == 3),
    }
    questions = {f"class/{name}": (true == n, called == n, probabilities[:, n]) for n, name in enumerate(NAMES)}
    for key, (yes, said, scores) in (
        questions | {"any_tumor": (true < 3, called < 3, 1 - probabilities[:, 3])}
    ).items():
        expected |= {
            f"{key}/accuracy": metrics.accuracy_score(yes, said),
            f"{key}/sensitivity": metrics.recall_score(yes, said),
            f"{key}/specificity": metrics.recall_score(~yes, ~said),
            f"{key}/precision": metrics.precision_score(yes, said),
            f"{key}/f1": metrics.f1_score(yes, said),
            f"{key}/auc": metrics.roc_auc_score(yes, scores),
        }
    ours = values(group.by_slice)
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert np.array(group.confusion)[:4, :4].tolist() == metrics.confusion_matrix(true, called).tolist()
    assert [ours[name] for name in ("dice", "box_map50", "found", "proposal_recall")] == [None] * 4


def test_type_accuracy_takes_the_likeliest_type_even_where_no_tumour_is_likelier(tmp_path):
    metrics = values(pooled(tmp_path, [Case(truth("glioma"), thinks(0.05, 0.1, 0.05, 0.8))]).by_slice)
    assert (metrics["type_accuracy"], metrics["accuracy"], metrics["missed"]) == (1, 0, 1)


def test_a_persons_type_is_the_likeliest_of_their_mean_probabilities(tmp_path):
    unsure, sure = thinks(0.5, 0.4, 0.1, 0), thinks(0, 1, 0, 0)
    cases = [Case(truth(), one, "a") for one in (unsure, unsure, sure)] + [Case(truth(), unsure, "b")]
    group = pooled(tmp_path, cases)
    assert group.by_slice["type_accuracy"].value == 0.25
    assert (group.by_person["type_accuracy"].count, group.by_person["type_accuracy"].n) == (1, 2)
    assert group.confusion_by_person[1] == [1, 1, 0, 0, 0]


def test_classes_are_matched_by_name_and_those_the_model_lacks_count_as_untyped(tmp_path):
    classes = ["pituitary", "glioma"]
    cases = [Case(truth(label), answer("glioma", classes=classes)) for label in ("glioma", "metastasis", UNTYPED)]
    group = pooled(tmp_path, cases, classes)
    assert (group.by_slice["type_accuracy"].count, group.by_slice["type_accuracy"].n) == (1, 1)
    assert (group.by_slice["dice"].value, group.by_slice["dice"].n) == (1, 3)
    assert group.confusion[-1] == [0, 2, 0, 0]
    assert "no class metastasis" in score(tmp_path, cases, classes).warnings[0]


def test_a_model_without_types_is_scored_on_tumour_or_not(tmp_path):
    said = answer(UNTYPED, classes=[UNTYPED])
    cases = [Case(truth("glioma"), said), Case(truth("pituitary"), said), Case(truth(NO_TUMOR), said)]
    metrics = values(pooled(tmp_path, cases, [UNTYPED]).by_slice)
    assert metrics["type_accuracy"] is metrics["box_map50"] is None
    assert metrics["accuracy"] == metrics["any_tumor/accuracy"] == pytest.approx(2 / 3, abs=1e-6)
    assert metrics["any_type_box_map50"] == 1


def test_one_person_has_no_auc_by_person(tmp_path):
    cases = [Case(truth(), answer(), person="a"), Case(truth("no_tumor"), answer("no_tumor"), person="a")]
    group = pooled(tmp_path, cases)
    assert (group.by_slice["any_tumor/auc"].value, group.by_person["any_tumor/auc"].value) == (1, None)
