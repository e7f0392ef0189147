import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tumordet.tools import cli


def main(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["tumordet", *arguments])
    monkeypatch.setattr(cli.atexit, "register", lambda _: None)
    with pytest.raises(SystemExit) as stop:
        cli.main()
    return stop.value.code


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_every_listed_command_has_help(monkeypatch, capsys, name):
    assert main(monkeypatch, name, "--help") == 0
    assert f"Usage: tumordet {name}" in capsys.readouterr().out


@pytest.mark.parametrize(("system", "expected"), [("nt", ["a.png", "b.png"]), ("posix", ["*.png"])])
def test_patterns_are_expanded_where_the_shell_does_not(monkeypatch, tmp_path, system, expected):
    seen = []

    def command(paths: list[Path]):
        seen.extend(path.name for path in paths)

    for name in ("a.png", "b.png", "c.txt"):
        (tmp_path / name).touch()
    monkeypatch.setitem(sys.modules, "tumordet.tools.infer", SimpleNamespace(command=command))
    monkeypatch.setattr("typer.core.os", SimpleNamespace(**vars(os) | {"name": system}))
    assert main(monkeypatch, "infer", str(tmp_path / "*.png")) == 0
    assert sorted(seen) == expected


@pytest.mark.parametrize("arguments", [("train", "-o", "run"), ("fetch", "--no-figshare")])
def test_training_commands_name_the_extra_that_they_lack(monkeypatch, tmp_path, capsys, arguments):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(monkeypatch, *arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert 'pip install ".[train]"' in line
    assert not any(tmp_path.iterdir())
