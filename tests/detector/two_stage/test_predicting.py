"""The short way for a clearly empty slice. The trunk's evidence is set by hand, so that any weights will do."""

import numpy as np
import pytest

from tumordet.core.messages.answers import AnswerNote
from tumordet.detector import Detector
from tumordet.detector.model import CANDIDATE_FROM
from tumordet.detector.two_stage import predicting
from tumordet.tools.demo_sample import synthetic_scan

PICTURE = synthetic_scan()[0]


def detector_that_sees(peak, whole, head=30.0, threshold=0.5):
    """The bundled detector with these logits, and a list that grows each time that it proposes boxes."""
    detector, proposed = Detector.load(threshold=threshold), []
    model = detector.model
    model._start()
    trunk, propose = model.trunk, model._propose

    def changed(image):
        features, tumour, context, _, grad_cam = trunk(image)
        return features, tumour - tumour.max() + peak, context, np.array([[whole, head]], np.float32), grad_cam

    def counted(*arguments):
        proposed.append(arguments)
        return propose(*arguments)

    model.trunk, model._propose = changed, counted
    return detector, proposed


def answer_of(result):
    only = result.slices[0]
    return result.label, result.confidence, result.probabilities, result.notes, only.findings, only.note


@pytest.mark.parametrize("threshold", [0.5, CANDIDATE_FROM])
def test_users_and_evaluation_get_one_answer_for_an_empty_slice(threshold):
    detector, proposed = detector_that_sees(-9, -9, threshold=threshold)
    brief = detector.predict(PICTURE)
    assert (brief.label, brief.confidence, proposed) == ("no_tumor", "high", [])
    assert sum(brief.probabilities.values()) == pytest.approx(1)

    full = detector.predict(PICTURE, evaluation=True)
    assert answer_of(full) == answer_of(brief)
    assert full.slices[0].proposals
    assert all(one.score < CANDIDATE_FROM for one in full.slices[0].candidates)


@pytest.mark.parametrize("evaluation", [False, True])
def test_an_empty_picture_that_is_no_head_is_not_cleared(evaluation):
    result = detector_that_sees(-9, -9, head=-5)[0].predict(PICTURE, evaluation=evaluation)
    assert (result.label, result.slices[0].note) == ("indeterminate", str(AnswerNote.NOT_A_HEAD()))


def test_an_empty_montage_is_not_cleared():
    result = detector_that_sees(-9, -9)[0].predict(np.tile(PICTURE[::2, ::2], (2, 2)))
    assert result.label == "indeterminate"


@pytest.mark.parametrize(("peak", "whole"), [(-1, -30), (-30, -1)])
def test_evidence_from_the_map_or_the_slice_alone_gets_boxes(peak, whole):
    detector, proposed = detector_that_sees(peak, whole)
    detector.predict(PICTURE)
    assert len(proposed) == 1


@pytest.mark.parametrize(("peak", "whole"), [(np.nan, -9), (-9, np.nan)])
def test_a_logit_that_is_no_number_is_not_empty(peak, whole):
    assert Detector.load().model._score_if_empty(peak, whole) is None


def test_the_answer_does_not_depend_on_how_the_model_was_started(monkeypatch):
    answers = []
    for count in (1, 2):
        monkeypatch.setattr(predicting, "cores", lambda count=count: count)
        answers.append(Detector.load().predict(PICTURE))
    assert answers[0] == answers[1]
    assert answers[0].slices[0].findings
