"""Make a labelled set of WHO grades from slices with masks and a table of each patient's grade.

    python benchmarks/grades.py SLICES GRADES.tsv OUT

SLICES has a manifest.csv with path, label, mask and patient. GRADES.tsv has patient and who_grade. OUT gets a copy of
each graded patient's tumour slices, and a manifest whose labels are grade_2, grade_3 and so on.
"""

import shutil
from pathlib import Path

import pandas as pd
import typer


def command(slices: Path, grades: Path, out: Path) -> None:
    rows = pd.read_csv(slices / "manifest.csv").dropna(subset="mask").merge(pd.read_csv(grades, sep="\t"), on="patient")
    rows["label"] = "grade_" + rows.pop("who_grade").astype(str)
    for name in [*rows["path"], *rows["mask"]]:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(slices / name, out / name)
    rows.to_csv(out / "manifest.csv", index=False)
    typer.echo(rows.groupby("label")["patient"].agg(slices="size", people="nunique").to_string())


if __name__ == "__main__":
    typer.run(command)
