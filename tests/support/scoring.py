"""Labels and predictions written out in a few words, for figures that can be worked out by hand."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from support.fakes import CLASSES, fake_detector, head
from tumordet.core.files import write_file
from tumordet.datasets.labelled.labels import NO_TUMOR, Annotation, LabelledScan, LabelledSet, SliceLabels
from tumordet.datasets.labelled.reading import read_sets
from tumordet.datasets.scan import Scan
from tumordet.detector.result_files import write_results
from tumordet.detector.results import (
    INDETERMINATE,
    Candidate,
    Finding,
    ModelInfo,
    Rle,
    ScanResult,
    SliceResult,
    confidence_of,
)
from tumordet.evaluation.metrics.groups import measure
from tumordet.evaluation.predictions import Part, Predictions
from tumordet.evaluation.runs import PREDICTIONS, RUN_FILE, Run, fold_folder
from tumordet.evaluation.scoring import Scorer

SHAPE = (120, 160)
BOX = (20, 10, 40, 20)
ELSEWHERE = (100, 80, 130, 100)


def filled(box):
    mask = np.zeros(SHAPE, bool)
    mask[int(box[1]) : int(box[3]), int(box[0]) : int(box[2])] = True
    return mask


def truth(label="glioma", boxes=(BOX,), masks=True, index=0):
    boxes = () if label == NO_TUMOR else boxes
    return SliceLabels(index, label, tuple(Annotation(label, box, filled(box) if masks else None) for box in boxes))


def finding(label="glioma", box=BOX, score=0.9, share=1.0, masks=True, lesion=None):
    mask = Rle.encode(filled(box)) if masks else None
    sizes = {"area_px": None, "area_mm2": None}
    return Finding(label=label, score=score, box=box, mask=mask, probabilities={label: share}, lesion=lesion, **sizes)


def candidate(label, box, score):
    return Candidate(label=label, score=score, box=box, mask=Rle.encode(filled(box)))


def answer(label="glioma", probability=0.9, findings=None, classes=CLASSES, index=0, **more):
    """The other classes share the rest of the probability. By default a tumour is found at BOX."""
    rest = (1 - probability) / len(classes)
    fields = {
        "label": label if probability >= 0.6 else INDETERMINATE,
        "probabilities": {name: probability if name == label else rest for name in [*classes, NO_TUMOR]},
        "confidence": confidence_of(probability),
        "findings": ([] if label == NO_TUMOR else [finding(label)]) if findings is None else findings,
    }
    return SliceResult(index=index, height=SHAPE[0], width=SHAPE[1], **fields | more)


@dataclass
class Case:
    """One scan: a SliceLabels and a SliceResult, or lists of them. A string as the answer is the model's error."""

    truths: object
    answers: object
    person: str | None = None
    origin: str = "set"
    fold: int = 1
    more: dict = field(default_factory=dict)  # of the result
    scan: dict = field(default_factory=dict)  # of the scan


def pixels_of(number, slices=1):
    return np.random.default_rng(number).integers(0, 255, (slices, *SHAPE), np.uint8)


def _listed(value):
    return value if isinstance(value, list) else [value]


def labelled_set(cases):
    def scan(number, case):
        truths, source = _listed(case.truths), f"{number}.png"
        label = next((one.label for one in truths if one.label != NO_TUMOR), NO_TUMOR)

        def load():
            return Scan(source, pixels_of(number, truths[-1].index + 1), **case.scan), truths

        return LabelledScan(source, label, load, (), case.person or f"person{number}", origin=case.origin)

    scans = [scan(number, case) for number, case in enumerate(cases)]
    return LabelledSet(scans, sorted({one.label for one in scans} - {NO_TUMOR}), [])


def write_predictions(folder, cases, classes=CLASSES, split="person"):
    def result(number, case):
        if isinstance(case.answers, str):
            return ScanResult(source=f"{number}.png", error=case.answers)
        return ScanResult(source=f"{number}.png", slices=_listed(case.answers), **case.more)

    model = ModelInfo(name="synthetic", kind="fake", classes=classes, digest="0", tumordet="0")
    parts = [Part(folder / f"fold{fold}.json.gz", fold) for fold in sorted({case.fold for case in cases})]
    for part in parts:
        write_results(part.path, model, (result(n, case) for n, case in enumerate(cases) if case.fold == part.fold))
    return Predictions(folder.name, parts, split)


def score(folder, cases, classes=CLASSES):
    return Scorer(labelled_set(cases)).score(write_predictions(folder, cases, classes))


def pooled(folder, cases, classes=CLASSES):
    return measure(score(folder, cases, classes)).overall["pooled"]


def values(figures):
    return {name: estimate.value for name, estimate in figures.items()}


def write_heads(folder):
    """Six synthetic heads that the fake detector outlines exactly and calls gliomas: 3 are, 1 is not, 2 are clear."""
    rows = ["path,label,mask,patient"]
    folder.mkdir(parents=True)
    for number, label in enumerate(["glioma"] * 3 + ["pituitary"] + [NO_TUMOR] * 2):
        pixels, mask = head(lesions=[] if label == NO_TUMOR else [(30 + 5 * number, 30, 8)], seed=number)
        name = "<b>3.png" if number == 3 else f"{number}.png"
        cv2.imwrite(str(folder / name), pixels)
        if mask.any():
            cv2.imwrite(str(folder / f"{number}_mask.png"), mask.astype(np.uint8) * 255)
        rows.append(f"{name},{label},{f'{number}_mask.png' if mask.any() else ''},p{number}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder


def write_run(folder, data, split="person", finished=(1, 2)):
    """A run of three folds over `write_heads`, two scans in each, with the fake detector's predictions."""
    scans = sorted(read_sets([data]).scans, key=lambda scan: scan.person)
    folds = {scan.source: 1 + number // 2 for number, scan in enumerate(scans)}
    run = Run(config={}, data=[str(data)], data_digest="", split=split, classes=CLASSES, folds=folds)
    write_file(folder / RUN_FILE, run.model_dump_json())
    detector = fake_detector()
    for fold in finished:
        results = (
            detector.predict(scan.load()[0], evaluation=True).model_copy(update={"source": scan.source})
            for scan in scans
            if folds[scan.source] == fold
        )
        write_results(fold_folder(folder, fold) / PREDICTIONS, detector.info, results)
    return folder
