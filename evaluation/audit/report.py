"""An audit as a few lines of text, and as one page that needs no other file."""

from collections import Counter
from collections.abc import Iterable

from tumordet.datasets.labelled.folds import NEVER_TESTED
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, LabelledScan
from tumordet.evaluation.audit.checks import BOX, CLASS, OUTLINE, Audit
from tumordet.evaluation.report.pages import picture_url, render
from tumordet.reporting.overlay import draw_regions
from tumordet.reporting.view import View

PICTURED = 12  # pairs of copies, and people; the rest are listed
_SIDE = 240
_LABEL_COLOUR = (255, 60, 0)


def class_counts(audit: Audit) -> dict[str, dict[str, int]]:
    """For each label that occurs, its counts by column heading."""
    table = {}
    for label in dict.fromkeys((*audit.classes, UNTYPED, NO_TUMOR)):
        scans = [scan for scan in audit.scans if scan.label == label]
        details = {detail: audit.slices[label, detail] for detail in (OUTLINE, BOX, CLASS)}
        if scans or any(details.values()):
            table[label] = {
                "Scans": len(scans),
                "People": len({scan.person.casefold() for scan in scans if scan.person}),
                "Scans without ID": sum(not scan.person for scan in scans),
                "Slices": sum(details.values()),
            } | details
    return table


def totals(audit: Audit) -> dict[str, int]:
    return {
        "Labelled scans": len(audit.scans),
        "People with an ID": len(audit.people),
        "Scans without a label": len(audit.unlabelled),
        "Broken labels or files": len(audit.broken),
        "Pairs of near-copies": len(audit.copies),
        "Pairs whose labels differ": sum(pair.disagrees for pair in audit.copies),
        "Pairs across the given split": sum(pair.crosses for pair in audit.copies),
        "People across the given split": len(audit.crossing_people),
    }


def _fold(scan: LabelledScan) -> str:
    return "no given fold" if scan.fold is None else "training" if scan.fold == NEVER_TESTED else f"fold {scan.fold}"


def _tally(names: Iterable[str]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in sorted(Counter(names).items()))


def _picture(labelled: LabelledScan) -> str:
    """The slice with the most lesions, or else the middle one, with its labels drawn, as a data URL."""
    scan, truths = labelled.load()
    truth = max(truths, key=lambda one: (len(one.regions), -abs(one.index - len(scan) // 2)), default=None)
    view = View.of(scan, _SIDE)
    picture = view.image(truth.index if truth else len(scan) // 2)
    draw_regions(picture, view, truth.regions if truth else (), _LABEL_COLOUR)
    return picture_url(picture)


def audit_page(audit: Audit) -> str:
    counts = class_counts(audit)
    folds = Counter((_fold(scan), scan.label) for scan in audit.scans if scan.fold is not None)
    return render(
        "audit.html",
        title="Audit",
        audit=audit,
        totals=totals(audit),
        classes=counts,
        folds={fold: {label: folds[fold, label] for label in counts} for fold, _ in sorted(folds)},
        examples=list({scan.label: scan for scan in reversed(audit.scans)}.values())[::-1],
        crossing={
            name: list({scan.fold: scan for scan in reversed(own) if scan.fold is not None}.values())
            for name, own in audit.crossing_people.items()
        },
        pictured=PICTURED,
        picture=_picture,
        fold=_fold,
        tally=_tally,
        folds_of=lambda scans: _tally(map(_fold, scans)),
    )
