import runpy
import shutil
from pathlib import Path

import pytest

from support.scoring import write_heads, write_run
from tumordet.core.errors import InputError, UsageError

command = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "figures.py"))["command"]


@pytest.fixture
def rewrite(tmp_path):
    data, results, page = write_heads(tmp_path / "heads"), tmp_path / "results", tmp_path / "page.md"
    run = write_run(tmp_path / "run", data)
    for name, folds in (("a.person", (1, 2)), ("b.slice", (2,))):
        (results / name).mkdir(parents=True)
        for fold in folds:
            shutil.copy(run / f"fold{fold}" / "predictions.json.gz", results / name / f"fold{fold}.json.gz")

    def call(settings, closing="<!-- /figures -->"):
        page.write_text(f"Before.\n<!-- figures {settings} -->\nstale\n{closing}\nAfter.\n")
        command([data], results, [page])
        return page.read_text().splitlines()

    return call


def test_only_what_lies_between_the_markers_is_rewritten(rewrite):
    settings = "runs=a.person,b.slice subsets=fold2 show=slices,type_accuracy@heads,false_alarms"
    assert rewrite(settings) == [
        "Before.",
        f"<!-- figures {settings} -->",
        "",
        "|  | Slices | Type accuracy, `heads` | False alarms |",
        "| --- | --- | --- | --- |",
        "| `a.person` | 2 | 50.00% (0.0 to 100.0%) | n/a |",
        "| `b.slice` (leaking) | 2 | 50.00% (0.0 to 100.0%) | n/a |",
        "",
        "<!-- /figures -->",
        "After.",
    ]


def test_facts_that_predictions_cannot_tell_stand_beside_the_figures(rewrite, tmp_path):
    (tmp_path / "results/a.person/facts.json").write_text('{"claim": "99%, on its training set"}')
    lines = rewrite("runs=a.person,b.slice subsets=fold2 show=claim,slices")
    assert lines[5:7] == ["| `a.person` | 99%, on its training set | 2 |", "| `b.slice` (leaking) |  | 2 |"]


def test_paired_differences_with_a_row_for_each_figure(rewrite):
    lines = rewrite("runs=a.person against=b.slice show=dice rows=figures")
    assert lines[3] == "|  | `a.person` (fold 1, 2 only) less `b.slice` (leaking; fold 2 only) |"
    assert lines[5] == "| Dice | +0.000 |"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("runs=c", "no run c"),
        ("runs=b.slice shw=dice", "shw"),
        ("runs=b.slice show=dyce", "no figure dyce"),
        ("runs=b.slice subsets=fold1", "no fold1 of all"),
    ],
)
def test_a_wrong_marker_is_named_and_the_page_is_kept(rewrite, tmp_path, settings, cause):
    with pytest.raises(UsageError, match=f"page.md, line 2: .*{cause}"):
        rewrite(settings)
    assert "stale" in (tmp_path / "page.md").read_text()


def test_an_unclosed_marker_is_refused(rewrite):
    with pytest.raises(UsageError, match="closing comment"):
        rewrite("runs=a.person", closing="")


def test_figures_are_not_published_from_part_of_the_data(rewrite, tmp_path):
    manifest = tmp_path / "heads" / "manifest.csv"
    manifest.write_text("\n".join(line for line in manifest.read_text().splitlines() if not line.startswith("0.png")))
    with pytest.raises(InputError, match=r"0\.png"):
        rewrite("runs=a.person")
