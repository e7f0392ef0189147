"""Pin the latest release of every library, and raise the lower bounds in pyproject.toml to match. Run `make pins`."""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent / "pyproject.toml"
HEADER = "# Written by `make pins`. The list is complete: install it with --no-deps.\n"
# highdicom asks for pyjpegls but never imports it, GDCM decodes JPEG-LS too, and installing it takes a C++ compiler.
LEFT_OUT = "pyjpegls"


def resolve(*options: str | Path) -> str:
    """Exact versions for every platform, without the addresses that they came from."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--system-certs", "--refresh", "--universal"]
    command += ["--python", sys.executable, "--no-header", "--no-annotate", "--no-emit-package", LEFT_OUT]
    return HEADER + subprocess.check_output([*command, PROJECT, *options], text=True)


def raise_bounds(project: str, pins: str) -> str:
    versions = dict(re.findall(r"^([\w-]+)==(\S+)", pins, re.MULTILINE))
    return re.sub(r'"([\w-]+)(\[\w+\])?>=[\w.]+"', lambda old: f'"{old[1]}{old[2] or ""}>={versions[old[1]]}"', project)


if __name__ == "__main__":
    everything = resolve("--all-extras")
    (HERE / "dev.txt").write_text(everything, "utf-8")
    (HERE / "predict.txt").write_text(resolve("--constraints", HERE / "dev.txt"), "utf-8")
    PROJECT.write_text(raise_bounds(PROJECT.read_text("utf-8"), everything), "utf-8")
