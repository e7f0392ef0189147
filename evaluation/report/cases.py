"""The report's table of volumes, and which of them went worst."""

from tumordet.evaluation.metrics.volumes import Case
from tumordet.evaluation.report.tables import NOT_SCORED, Cell, Table

POOR_DICE_BELOW = 0.7
_ANSWERS = {"no_tumor": "no tumour", "indeterminate": "indeterminate", "tumor": "tumour", "failed": "failed"}


def fault_of(case: Case) -> tuple[int, float] | None:
    """A key that sorts the worst first: a tumour cleared, then missed, a false alarm, a poor outline, a false lesion,
    and a healthy head left open. None where nothing went wrong."""
    faults = (
        case.has_tumor and case.answer == "no_tumor",
        case.found is False or case.answer == "failed",
        not case.has_tumor and case.answer == "tumor",
        case.dice is not None and case.dice < POOR_DICE_BELOW,
        bool(case.false_lesions),
        not case.has_tumor and case.answer == "indeterminate",
    )
    return (faults.index(True), case.dice or 0) if any(faults) else None


def case_table(cases: list[Case]) -> Table:
    """Worst first."""

    def number(value: float | None, places: int) -> Cell:
        return Cell(NOT_SCORED if value is None else f"{value:.{places}f}")

    rows = [
        (
            case.source,
            [
                Cell("tumour" if case.has_tumor else "no tumour"),
                Cell(_ANSWERS[case.answer], strong=case.answer != ("tumor" if case.has_tumor else "no_tumor")),
                Cell({True: "yes", False: "no", None: NOT_SCORED}[case.found], strong=case.found is False),
                number(case.false_lesions, 0),
                number(case.dice, 3),
                number(case.hd95_mm, 1),
                number(case.true_ml, 1),
                number(case.found_ml, 1),
            ],
        )
        for case in sorted(cases, key=lambda case: fault_of(case) or (9, case.dice or 1))
    ]
    columns = ["", "Labelled", "Answer", "Found", "False lesions", "3D Dice", "HD95, mm", "True ml", "Found ml"]
    return Table(columns, rows).scored()


def case_lines(case: Case) -> list[str]:
    """The caption of a pictured volume."""
    details = [] if case.dice is None else [f"3D Dice {case.dice:.2f}"]
    details += [f"false lesions: {case.false_lesions}"] if case.false_lesions else []
    labelled = "tumour" if case.has_tumor else "no tumour"
    return [f"Labelled: {labelled}", ", ".join([f"Answer: {_ANSWERS[case.answer]}", *details])]
