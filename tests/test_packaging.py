"""What pyproject.toml and the pinned lists promise, and how `make` chooses its Python."""

import ast
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
SETUP, EXTRAS = PROJECT["tool"]["setuptools"], PROJECT["project"]["optional-dependencies"]
CORE = PROJECT["project"]["dependencies"]
EVERYTHING = [*CORE, *(line for extra in EXTRAS.values() for line in extra)]
SOURCE = [file.parent for file in ROOT.glob("*/__init__.py") if file.parent.name != "tests"]
needs_make = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


def pins(name):
    lines = (ROOT / "requirements" / name).read_text("utf-8").splitlines()[1:]
    return dict(re.fullmatch(r"([\w-]+)==([\w.]+)(?: ; [^/]*)?", line).groups() for line in lines)


def folder_of(package):
    return ROOT.joinpath(*package.split(".")[1:])


def test_every_package_is_listed():
    found = {file.parent for folder in SOURCE for file in folder.rglob("__init__.py")}
    assert set(map(folder_of, SETUP["packages"])) == {ROOT, *found}


def test_every_other_file_of_a_package_is_shipped():
    patterns = [(folder_of(package), one) for package, some in SETUP["package-data"].items() for one in some]
    shipped = {file for folder, pattern in patterns for file in folder.glob(pattern)}
    files = {file for folder in SOURCE for file in folder.rglob("[!.]*") if file.is_file()}
    assert not {file for file in files - shipped if file.suffix != ".py" and "__pycache__" not in file.parts}


@pytest.mark.parametrize(("name", "wanted"), [("predict.txt", CORE), ("dev.txt", EVERYTHING)])
def test_lower_bounds_are_the_pinned_versions(name, wanted):
    bounds = {one.name: str(one.specifier) for one in map(Requirement, wanted)}
    assert bounds == {library: f">={pins(name).get(library)}" for library in bounds}, "run `make pins`"


def test_the_light_list_is_part_of_the_whole_and_has_neither_torch_nor_a_package_to_compile():
    assert pins("predict.txt").items() < pins("dev.txt").items()
    assert "torch" not in pins("predict.txt")
    assert "pyjpegls" not in pins("dev.txt")


def test_every_imported_library_is_pinned():
    imported = set()
    for file in (file for folder in [*SOURCE, ROOT / "tests"] for file in folder.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module or ""]
                imported |= {name.partition(".")[0] for name in names}
    providers, pinned = metadata.packages_distributions(), pins("dev.txt")
    outside = imported - sys.stdlib_module_names - {"tumordet", "support", ""}
    assert not {name for name in outside if pinned.keys().isdisjoint(map(canonicalize_name, providers.get(name, [])))}


def test_refreshing_raises_the_bounds_and_touches_nothing_else():
    raise_bounds = runpy.run_path(ROOT / "requirements/refresh.py")["raise_bounds"]
    before = 'python = ">=3.14"\nlist = ["a-b>=1", "c[http]>=2.0"]'
    after = raise_bounds(before, "a-b==1.5\nc==3.0.post1 ; sys_platform == 'linux'\n")
    assert after == 'python = ">=3.14"\nlist = ["a-b>=1.5", "c[http]>=3.0.post1"]'


def planned_demo(folder, python, venv_version=None):
    """What `make demo` would run in a copy of the project whose .venv says that it has this version."""
    shutil.copytree(ROOT / "requirements", folder / "requirements")
    for name in ("Makefile", ".python-version", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    if venv_version:
        (folder / ".venv/bin").mkdir(parents=True)
        for name in ("bin/python", "bin/uv", "predict.installed"):
            (folder / ".venv" / name).write_text(f"#!/bin/sh\necho {venv_version}\n")
            (folder / ".venv" / name).chmod(0o755)
    command = ["make", "--dry-run", "demo", f"PYTHON={python}"]
    return subprocess.run(command, cwd=folder, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)


@needs_make
def test_make_says_in_one_line_which_python_to_install(tmp_path):
    done = planned_demo(tmp_path, "no-such-python")
    (line,) = done.stderr.splitlines()
    assert done.returncode != 0
    assert f"Install Python {(ROOT / '.python-version').read_text().strip()}" in line


@needs_make
@pytest.mark.parametrize(("version", "rebuilt"), [("3.11", True), ("{}.{}".format(*sys.version_info), False)])
def test_make_rebuilds_a_venv_only_if_it_is_from_another_python(tmp_path, version, rebuilt):
    plan = planned_demo(tmp_path, sys.executable, version).stdout
    assert ("venv --clear" in plan, "requirements/predict.txt" in plan) == (rebuilt, rebuilt)
    assert plan.endswith("tumordet demo\n")
