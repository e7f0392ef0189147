"""The docs' tables equal what the committed predictions give. It needs the real scans, and takes some minutes."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def script(name):
    return runpy.run_path(str(ROOT / "benchmarks" / f"{name}.py"))["command"]


def test_the_tables_are_those_of_the_committed_predictions(real_data, tmp_path):
    subprocess.run([sys.executable, real_data / "rebuild.py", "figshare", tmp_path / "figshare"], check=True)
    intact = shutil.copytree(real_data / "heads", tmp_path / "heads", ignore=shutil.ignore_patterns("*IXI*"))
    script("harder_heads")(intact, tmp_path / "harder")
    script("grades")(real_data / "more_people", real_data / "lgg_grades.tsv", tmp_path / "grades")
    data = [tmp_path / "figshare", *(real_data / name for name in ("tumor_free", "volumes", "br35h"))]
    data += [tmp_path / "grades", *sorted((tmp_path / "harder").iterdir())]

    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    copies = [Path(shutil.copy(page, tmp_path)) for page in pages]
    script("figures")(data, page=copies)
    for page, copy in zip(pages, copies, strict=True):
        assert page.read_text("utf-8") == copy.read_text("utf-8"), f"run benchmarks/figures.py: {page.name} is stale"
