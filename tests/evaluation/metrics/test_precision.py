"""mAP against pycocotools itself."""

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from support.scoring import (
    BOX,
    CLASSES,
    ELSEWHERE,
    SHAPE,
    Case,
    answer,
    candidate,
    filled,
    finding,
    pooled,
    score,
    truth,
    values,
)
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, Annotation, SliceLabels
from tumordet.detector.results import Rle
from tumordet.evaluation.metrics.estimates import Sample
from tumordet.evaluation.metrics.precision import map_metrics

COCO_ORDER = ["map50_95", "map50", "map75", "map_small", "map_medium", "map_large"]


def random_case(random):
    """Crowded, with tied scores and overlaps, and regions of all three sizes whose masks do not fill their boxes."""

    def near(box):
        x0, y0, x1, y1 = np.array(box) + random.integers(-2, 3, 4) * random.choice([0, 1, 3])
        return (max(x0, 0), max(y0, 0), max(x1, x0 + 8, 8), max(y1, y0 + 8, 8))

    def region(box):
        mask = filled(box)
        mask[box[1] : box[1] + 4, box[0] : box[0] + 9] = False
        return Annotation(str(random.choice(CLASSES[:2])), box, mask)

    side = random.choice([16, 33, 60, 100])
    places = [near((8, 6, 8 + side, 6 + side)) for _ in range(3)] + [ELSEWHERE]
    regions = tuple(region(box) for box in places[: random.integers(4)])
    guesses = [
        (str(random.choice(CLASSES)), near(places[random.integers(4)]), random.integers(1, 9) / 10)
        for _ in range(random.integers(8))
    ]
    findings = [finding(label, box, 2 * score, share=0.5) for label, box, score in guesses[:2]]
    result = answer(findings=findings, candidates=[candidate(*guess) for guess in guesses[2:]])
    return Case(SliceLabels(0, regions[0].label if regions else NO_TUMOR, regions), result), guesses


def coco_metrics(scenes, kind):
    def shape(image, label, box, mask):
        place = {"bbox": [box[0], box[1], box[2] - box[0], box[3] - box[1]]} if kind == "bbox" else {}
        rle = Rle.encode(mask).model_dump()
        return {"image_id": image, "category_id": CLASSES.index(label), "segmentation": rle, **place}

    regions = [(image, one) for image, (case, _) in enumerate(scenes) for one in case.truths.regions]
    labels = COCO()
    labels.dataset = {
        "info": {},
        "images": [{"id": image, "height": SHAPE[0], "width": SHAPE[1]} for image in range(len(scenes))],
        "categories": [{"id": number} for number in range(len(CLASSES))],
        "annotations": [
            shape(image, one.label, one.box, one.mask) | {"id": number, "area": one.mask.sum(), "iscrowd": 0}
            for number, (image, one) in enumerate(regions, 1)
        ],
    }
    labels.createIndex()
    guesses = [
        shape(image, label, box, filled(box)) | {"score": score}
        for image, (_, guesses) in enumerate(scenes)
        for label, box, score in guesses
    ]
    evaluation = COCOeval(labels, labels.loadRes(guesses), kind)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return [np.nan if value == -1 else value for value in evaluation.stats[:6]]


@pytest.mark.parametrize("seed", range(6))
def test_map_equals_pycocotools(tmp_path, seed):
    random = np.random.default_rng(seed)
    scenes = [random_case(random) for _ in range(25)]
    outcomes = score(tmp_path, [case for case, _ in scenes]).outcomes
    metrics = map_metrics(outcomes, Sample.draw(outcomes.of_slices("person")))
    for task, kind in (("box", "bbox"), ("mask", "segm")):
        ours = [metrics[f"{task}_{name}"].values[0] for name in COCO_ORDER]
        assert ours[1] > 0.02
        assert ours == pytest.approx(coco_metrics(scenes, kind), abs=1e-9, nan_ok=True)


def test_a_resample_equals_pycocotools_on_the_people_drawn(tmp_path):
    random = np.random.default_rng(7)
    scenes = [random_case(random) for _ in range(20)]
    for number, (case, guesses) in enumerate(scenes):  # untied scores, since copies of a slice cannot be ordered
        guesses[:] = [(label, box, random.random()) for label, box, _ in guesses]
        case.answers = answer(findings=[], candidates=[candidate(*guess) for guess in guesses], proposals=[BOX])
        case.person = f"p{number // 2}"
    outcomes = score(tmp_path, [case for case, _ in scenes]).outcomes
    sample = Sample.draw(outcomes.of_slices("person"))
    times = sample.times_drawn[3, sample.blocks].astype(int)
    assert times.max() > 1
    drawn = [scene for scene, count in zip(scenes, times, strict=True) for _ in range(count)]
    assert map_metrics(outcomes, sample)["box_map50_95"].values[3] == pytest.approx(coco_metrics(drawn, "bbox")[0])


def test_no_detections_score_zero_and_an_empty_size_is_not_scored(tmp_path):
    metrics = values(pooled(tmp_path, [Case(truth(), answer(NO_TUMOR, proposals=[ELSEWHERE]))]).by_slice)
    assert metrics["box_map50"] == metrics["mask_map50_95"] == metrics["box_map_small"] == metrics["dice"] == 0
    assert metrics["box_map_large"] is None


def test_the_first_region_can_be_found(tmp_path):
    metrics = values(pooled(tmp_path, [Case(truth(), answer())]).by_slice)
    assert metrics["box_map50_95"] == metrics["mask_map50_95"] == metrics["class/glioma/box_ap50"] == 1
    assert metrics["class/pituitary/box_ap50"] is None


def test_a_finding_ranks_by_tumour_times_type_and_without_types_by_tumour(tmp_path):
    right = Case(truth(), answer(findings=[finding(score=0.9, share=0.5)]))
    false = Case(truth(NO_TUMOR), answer(findings=[finding(score=0.6)]))
    metrics = values(pooled(tmp_path, [right, false]).by_slice)
    assert (metrics["box_map50"], metrics["any_type_box_map50"]) == (0.5, 1)


def test_untyped_tumours_get_only_the_map_of_any_type_in_which_a_weak_box_counts_once(tmp_path):
    weak = [candidate("glioma", BOX, 0.2), candidate("pituitary", BOX, 0.2), candidate("glioma", ELSEWHERE, 0.3)]
    cases = [Case(truth(UNTYPED), answer(NO_TUMOR, candidates=weak, proposals=[BOX]))]
    metrics = values(pooled(tmp_path, cases).by_slice)
    assert metrics["box_map50"] is None
    assert metrics["any_type_box_map50"] == metrics["any_type_mask_map50"] == 1


def test_by_person_a_person_with_many_slices_counts_once(tmp_path):
    group = pooled(tmp_path, [Case(truth(), answer(), "many")] * 7 + [Case(truth(), answer(NO_TUMOR), "one")])
    assert group.by_slice["box_map50"].value == pytest.approx(88 / 101, abs=1e-6)
    assert group.by_person["box_map50"].value == pytest.approx(51 / 101, abs=1e-6)
