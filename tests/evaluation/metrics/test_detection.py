import pytest

from support.scoring import BOX, ELSEWHERE, Case, answer, filled, finding, pooled, truth, values
from tumordet.datasets.labelled.labels import NO_TUMOR, Annotation, SliceLabels

HALF = (20, 10, 30, 20)  # of BOX: IoU 0.5, Dice 2/3
LARGE = (0, 0, 150, 110)


def test_dice_is_a_mean_over_tumour_slices_in_which_a_miss_is_zero(tmp_path):
    cases = [
        Case(truth(boxes=[LARGE]), answer(findings=[finding(box=LARGE)])),
        Case(truth(), answer(findings=[finding(box=HALF)])),
        Case(truth(), answer(NO_TUMOR)),
        Case(truth(NO_TUMOR), answer(NO_TUMOR)),
        Case(truth(NO_TUMOR), answer()),
    ]
    metrics = values(pooled(tmp_path, cases).by_slice)
    expected = {"dice": (1 + 2 / 3) / 3, "iou": 1.5 / 3, "missed": 1 / 3, "found": 2 / 3, "false_alarms": 0.5}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_dice_is_of_the_union_of_findings_and_leaves_out_those_set_aside(tmp_path):
    findings = [finding(box=HALF), finding("pituitary", (25, 10, 40, 20)), finding(box=(0, 50, 10, 70))]
    said = answer(findings=findings, set_aside=[finding(box=ELSEWHERE)])
    dice = pooled(tmp_path, [Case(truth(boxes=[BOX, ELSEWHERE]), said)]).by_slice["dice"]
    assert dice.value == pytest.approx(2 * 200 / (400 + 800), abs=1e-6)


def test_each_type_has_its_own_dice(tmp_path):
    cases = [Case(truth(), answer()), Case(truth("meningioma"), answer(findings=[finding(box=ELSEWHERE)]))]
    metrics = pooled(tmp_path, cases).by_slice
    assert [metrics[f"class/{name}/dice"].value for name in ("glioma", "meningioma", "pituitary")] == [1, 0, None]


def test_by_person_each_person_counts_once(tmp_path):
    cases = [Case(truth(), answer(), "a")] * 3 + [Case(truth(NO_TUMOR), answer(), "a"), Case(truth(), answer(NO_TUMOR))]
    group = pooled(tmp_path, cases)
    assert (group.by_slice["dice"].value, group.by_person["dice"].value, group.by_person["dice"].n) == (0.75, 0.5, 2)


def test_each_label_scores_what_it_can(tmp_path):
    cases = [Case(one, answer()) for one in (truth(), truth(masks=False), truth(boxes=[]))]
    metrics = pooled(tmp_path, cases).by_slice
    counts = {"type_accuracy": 3, "missed": 3, "found": 2, "box_map50": 2, "dice": 1, "mask_map50": 1}
    assert {name: metrics[name].n for name in counts} == counts
    assert metrics["box_map50"].value == metrics["mask_map50"].value == 1


def test_a_model_without_masks_has_no_dice(tmp_path):
    metrics = values(pooled(tmp_path, [Case(truth(), answer(findings=[finding(masks=False)]))]).by_slice)
    assert (metrics["dice"], metrics["mask_map50"], metrics["box_map50"]) == (None, None, 1)


def test_false_alarms_in_patients_with_a_tumour_are_counted_apart(tmp_path):
    free = truth(NO_TUMOR)
    cases = [Case(truth(), answer(), "ill"), Case(free, answer(), "ill"), Case(free, answer(NO_TUMOR), "ill")]
    cases += [Case(free, answer(NO_TUMOR)), Case(free, answer(NO_TUMOR, set_aside=[finding()]))]
    metrics = values(pooled(tmp_path, cases).by_slice)
    names = ("false_alarms", "false_alarms_in_patients", "false_alarms_in_others", "false_alarms_before_rule")
    assert [metrics[name] for name in names] == [0.25, 0.5, 0, 0.5]


def test_proposal_recall_counts_the_first_ten(tmp_path):
    cases = [Case(truth(), answer(proposals=[ELSEWHERE] * before + [HALF])) for before in (0, 9, 10)]
    group = pooled(tmp_path, [*cases, Case(truth(), answer(proposals=[(20, 10, 29.9, 20)]))])
    assert group.by_slice["proposal_recall"].value == 0.5
    assert group.proposal_recall == [0.25] * 9 + [0.5, 0.75]


def test_each_box_source_has_its_share_of_the_findings(tmp_path):
    def found(*sources):
        return Case(truth(), answer(findings=[finding().model_copy(update={"box_source": one}) for one in sources]))

    metrics = pooled(tmp_path, [found("map", "superpixels"), found("map"), found("map"), found(None), found()]).by_slice
    assert (metrics["box_source/map"].value, metrics["box_source/superpixels"].value) == (0.75, 0.25)


def test_the_heat_peak_is_x_then_y_and_must_be_in_the_mask(tmp_path):
    notched = SliceLabels(0, "glioma", (Annotation("glioma", BOX, filled(HALF)),))
    peaks = [(notched, (25.5, 12.5)), (notched, (12.5, 25.5)), (notched, (35, 12)), (truth(masks=False), (35, 12))]
    inside = pooled(tmp_path, [Case(one, answer(heat_peak=peak)) for one, peak in peaks]).by_slice["heat_peak_inside"]
    assert (inside.count, inside.n) == (2, 4)
