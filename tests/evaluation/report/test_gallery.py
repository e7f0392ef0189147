from support.scoring import BOX, ELSEWHERE, Case, answer, finding, score, truth
from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.evaluation.report.gallery import worst_rows


def test_the_worst_come_first_and_each_person_once(tmp_path):
    cases = [
        Case(truth(), answer()),
        Case(truth(), answer("pituitary", 0.7), "a"),
        Case(truth(), answer("pituitary", 0.8), "b"),
        Case(truth(), answer("pituitary", 0.9), "a"),
        Case(truth(), answer(findings=[finding(box=(20, 10, 30, 20))])),
        Case(truth(), answer(findings=[finding(box=ELSEWHERE)])),
        Case(truth("meningioma"), answer(NO_TUMOR)),
        Case(truth(NO_TUMOR), answer(findings=[finding(box=BOX)])),
        Case(truth(), "cut off"),
    ]
    worst = worst_rows(score(tmp_path, cases).outcomes)
    assert worst == {"Wrong type": [3, 2], "Missed": [6], "Poorly placed": [5, 4], "False alarms": [7]}
