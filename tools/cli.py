"""The `tumordet` command. Each subcommand is the `command` function of its own file, imported only when called."""

import atexit
import gc
import importlib
import io
import sys
from collections.abc import Callable

import cv2
import typer

from tumordet.core.errors import InputError, UsageError

COMMANDS = {
    "infer": "Find tumours in files, folders or zips.",
    "compare": "Compare two scans of one patient.",
    "train": "Train and cross-validate on labelled scans.",
    "evaluate": "Score a run, or a model on labelled scans.",
    "calibrate": "Fit a model's confidence in whole volumes.",
    "audit": "Check a labelled set before training on it.",
    "serve": "Open the reading page and REST API.",
    "demo": "Run the bundled model on a synthetic sample.",
    "merge": "Join the shards of an infer job.",
    "fetch": "Download data and weights ahead of training.",
}


def run(command: Callable[..., None], arguments: list[str] | None = None, name: str | None = None) -> None:
    """Run one command, with the errors that are the user's to fix as one line each."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name may have letters that the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    cv2.setNumThreads(0)  # commands share whole slices among the cores, and OpenCV's own pool would compete
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command()(command)
    try:
        app(arguments, prog_name=name)
    except (UsageError, InputError, OSError) as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else ""
    if name not in ("train", "fetch"):  # torch's extensions would report what is left as leaks
        atexit.register(gc.freeze)  # or Python would spend a tenth of a second on tidying up as it leaves
    if name in COMMANDS:
        del sys.argv[1]  # on Windows, Typer expands patterns such as *.png only when it reads sys.argv itself
        run(importlib.import_module(f"tumordet.tools.{name}").command, name=f"tumordet {name}")
    elif name == "--version":
        typer.echo(f"tumordet {importlib.import_module('importlib.metadata').version('tumordet')}")
    else:
        asked = name in ("--help", "-h")
        listing = "\n".join(f"  {command:<11}{summary}" for command, summary in COMMANDS.items())
        typer.echo(
            "Usage: tumordet COMMAND [--help]\n\n"
            "Finds brain tumours in MRI. Research software, not a medical device.\n\n"
            f"{listing}\n\nExample: tumordet infer scans/ -o out",
            err=not asked,
        )
        sys.exit(0 if asked else 2)


if __name__ == "__main__":
    main()
