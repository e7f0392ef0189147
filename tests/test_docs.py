"""Every Python and shell block of the manual runs, page by page, on synthetic samples. Training is cut short."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest
import uvicorn

from support.scans import whole_head, write_dicom, write_nifti
from support.training import write_set
from support.visits import head_scan
from tumordet.tools import cli
from tumordet.tools.demo_sample import synthetic_scan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(<!-- not run: .+ -->\n)?```(python|sh)\n((?s:.*?))^```", re.MULTILINE)
SHORT = {
    "two-stage": ["size=64", "network.pretrained=false", "training.epochs=1", "training.small_share=0"],
    "fuzzy-cnn": ["training.epochs=1", "training.batch=4"],
}


def blocks(page, run):
    return [(kind, code) for excuse, kind, code in BLOCK.findall(page.read_text("utf-8")) if bool(excuse) != run]


def commands(code):
    return [words for line in code.replace("\\\n", " ").splitlines() if (words := shlex.split(line, comments=True))]


@pytest.fixture(autouse=True)
def usual_exit(monkeypatch):
    """The command's hasty exit would make torch report leaks when the tests end."""
    monkeypatch.setattr(cli, "atexit", SimpleNamespace(register=lambda function: function))


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    (folder / "scans").mkdir()
    for name in ("scan.png", "scans/a.png", "scans/b.png"):
        cv2.imwrite(str(folder / name), synthetic_scan()[0])
    write_nifti(folder / "head.nii.gz", whole_head(20, lesion=(10, 40, 28, 8)), spacing=(2, 2), step=7)
    for name, radius in (("earlier", 10), ("later", 13)):  # registration needs a head with some anatomy
        pixels = head_scan([((20, 0, 0), radius)], steps=(4, 2, 2)).pixels
        write_nifti(folder / f"{name}.nii.gz", pixels, spacing=(2, 2), step=4)
    write_dicom(folder / "study", whole_head(20, lesion=(10, 40, 28, 8)), spacing=(2, 2), step=7)
    write_set(folder / "my_set", 20, kinds=("meningioma", "glioma", "pituitary", "no_tumor"))
    return folder


@pytest.fixture
def scratch(samples, tmp_path, monkeypatch):
    from tumordet.training import api
    from tumordet.training.cross_validation import CrossValidation

    load, keep = api.load_config, CrossValidation.folds
    monkeypatch.setattr(api, "load_config", lambda name, more: load(name, [*more, *SHORT.get(load(name).kind, [])]))
    monkeypatch.setattr(CrossValidation, "folds", property(lambda study: keep.fget(study)[:1]))
    monkeypatch.setattr(uvicorn.Server, "run", lambda *_: None)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "work"))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, run=True)], ids=lambda page: page.stem)
def test_the_page_runs(page, scratch, monkeypatch):
    names = {}
    for kind, code in blocks(page, run=True):
        if kind == "python":
            exec(compile(code, str(page), "exec"), names)
            continue
        for words in commands(code):
            if words[0] != "tumordet":
                subprocess.run(words, check=True)
                continue
            monkeypatch.setattr(sys, "argv", [*words, *(["--port", "0"] if words[1] == "serve" else [])])
            try:
                cli.main()
            except SystemExit as stop:
                assert not stop.code, shlex.join(words)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, run=False)], ids=lambda page: page.stem)
def test_what_cannot_run_here_is_still_valid(page, monkeypatch, capsys):
    """Its Python compiles, its scripts exist, and its commands have the options that it gives them."""
    for kind, code in blocks(page, run=False):
        if kind == "python":
            compile(code, str(page), "exec")
        for words in commands(code) if kind == "sh" else []:
            assert words[0] != "python" or words[1].startswith("-") or (ROOT / words[1]).is_file()
            if words[0] == "tumordet":
                monkeypatch.setattr(sys, "argv", [*words[:2], "--help"])
                with pytest.raises(SystemExit, match="0"):
                    cli.main()
                offered = set(re.findall(r"--[\w-]+", capsys.readouterr().out))
                assert {word for word in words if word.startswith("--")} <= offered, shlex.join(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text("utf-8"))):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], (file, anchor)
