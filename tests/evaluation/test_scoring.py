import gzip
from dataclasses import replace

import numpy as np
import pytest

from support.scoring import Case, answer, labelled_set, pixels_of, score, truth, values, write_predictions
from tumordet.core.errors import InputError
from tumordet.core.messages.common import Common
from tumordet.datasets.labelled.fingerprints import fingerprint
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED
from tumordet.evaluation.metrics.groups import measure
from tumordet.evaluation.scoring import Scorer

RIGHT = Case(truth(), answer())


def with_part(predictions, **changes):
    return replace(predictions, parts=[replace(predictions.parts[0], **changes)])


def test_a_failed_scan_is_listed_and_wrong_whatever_its_label(tmp_path):
    metrics = measure(score(tmp_path, [RIGHT, Case(truth("meningioma"), "cut off"), Case(truth(NO_TUMOR), "cut off")]))
    assert [(one.source, one.cause) for one in metrics.failures] == [("1.png", "cut off"), ("2.png", "cut off")]
    group = metrics.overall["pooled"]
    metrics = values(group.by_slice)
    assert [metrics[name] for name in ("type_accuracy", "dice", "missed", "found", "box_map50")] == [0.5] * 5
    assert (metrics["false_alarms"], metrics["confidently_cleared"], metrics["tier/low/accuracy"]) == (1, 0, 0)
    assert [row[3] for row in group.confusion] == [0] * 5
    assert [row[4] for row in group.confusion] == [1, 0, 0, 1, 0]


def test_a_prediction_that_is_due_but_absent_or_of_another_size_is_a_failure(tmp_path):
    cases = [RIGHT, Case(truth(), answer().model_copy(update={"height": 160, "width": 120})), RIGHT]
    predictions = with_part(write_predictions(tmp_path, cases[:2]), due=["0.png", "1.png", "2.png"])
    metrics = measure(Scorer(labelled_set(cases)).score(predictions))
    assert [one.cause for one in metrics.failures] == [
        "was predicted at 120 x 160 pixels, but is 160 x 120",
        "has no prediction in fold 1",
    ]
    assert (metrics.overall["pooled"].by_slice["missed"].count, metrics.overall["pooled"].slices) == (2, 3)


def test_scans_without_readable_labels_or_without_predictions_are_named(tmp_path):
    def unreadable():
        raise InputError("1.png", Common.VERBATIM(text="cut off"))

    labelled = labelled_set([RIGHT] * 3)
    labelled.scans[1] = replace(labelled.scans[1], load=unreadable)
    labelled.scans[2] = replace(labelled.scans[2], source="renamed.png")
    scored = Scorer(labelled).score(write_predictions(tmp_path, [RIGHT] * 3))
    assert [(one.source, one.counted_as_wrong) for one in scored.failures] == [("1.png", False), ("2.png", False)]
    assert scored.warnings == ["Scans of set without a prediction, not scored: 1."]
    assert len(scored.outcomes.slices) == 1


def test_each_data_folder_and_fold_is_scored_alone(tmp_path):
    cases = [Case(truth(), answer(label), fold=fold) for fold, label in enumerate(["glioma", "glioma", "pituitary"], 1)]
    metrics = measure(score(tmp_path, [*cases, Case(truth(UNTYPED), answer(NO_TUMOR), origin="other", fold=2)]))
    accuracy = {name: group.by_slice["type_accuracy"].value for name, group in metrics.by_data["set"].items()}
    assert accuracy == {"pooled": 0.666667, "fold1": 1, "fold2": 1, "fold3": 0, "without_fold1": 0.5}
    dice = [groups["pooled"].by_slice["dice"].value for groups in (*metrics.by_data.values(), metrics.overall)]
    assert dice == [1, 0, 0.75]
    assert metrics.overall["fold2"].by_slice["any_type_box_map50"].value == pytest.approx(51 / 101, abs=1e-6)


def test_scans_that_the_model_has_seen_are_scored_apart(tmp_path):
    cases = [RIGHT, Case(truth(), answer("pituitary")), RIGHT]
    known = np.array([fingerprint(pixels_of(number)[0]) for number in (0, 2, 99)])
    predictions = with_part(write_predictions(tmp_path, cases), fingerprints=known)
    metrics = measure(Scorer(labelled_set(cases)).score(predictions))
    accuracy = [metrics.overall[name].by_slice["type_accuracy"] for name in ("seen", "unseen")]
    assert [(one.count, one.n) for one in accuracy] == [(2, 2), (0, 1)]
    assert "trained on 2 of these 3 scans" in metrics.warnings[0]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-30], lambda data: b"", lambda data: gzip.compress(b"{}"), gzip.decompress]
)
def test_damaged_predictions_are_named(tmp_path, damage):
    predictions = write_predictions(tmp_path, [RIGHT] * 3)
    path = predictions.parts[0].path
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"fold1\.json\.gz: missing, or changed"):
        Scorer(labelled_set([RIGHT] * 3)).score(predictions)


def test_a_scan_in_two_folds_is_refused(tmp_path):
    predictions = write_predictions(tmp_path, [RIGHT])
    with pytest.raises(InputError, match=r"0\.png is predicted twice"):
        Scorer(labelled_set([RIGHT])).score(replace(predictions, parts=predictions.parts * 2))
