"""Timing functions and commands. The peers' environment imports this too, so it uses the standard library alone."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
TUMORDET = Path(sys.executable).with_name("tumordet")
UV = (sys.executable, "-m", "uv", "--system-certs")


class JobError(Exception):
    """A job that cannot give an honest figure."""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def median_seconds(function: Callable[[Any], Any], items: Iterable[Any]) -> float:
    return statistics.median(timed(function, item)[0] for item in items)


def spread(folder: Path, count: int) -> list[Path]:
    """Up to `count` files, taken evenly from the whole folder."""
    files = sorted(folder.iterdir())
    count = min(count, len(files))
    return [files[number * len(files) // count] for number in range(count)]


def answer(*jobs: Callable[..., Any]) -> None:
    """Run the job that the command line names, and print its result as JSON."""
    print(json.dumps({job.__name__: job for job in jobs}[sys.argv[1]](*sys.argv[2:])))


def output_of(*command: object, settings: Mapping[str, object] = {}) -> str:
    """The last line that a command prints. `settings` are added to its environment."""
    words = [str(word) for word in command]
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    done = subprocess.run(words, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise JobError(f"`{' '.join(words)}` ended with status {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout.strip().rpartition("\n")[2]


def command_cost(*command: object, settings: Mapping[str, object] = {}) -> Cost:
    return Cost(
        *map(float, output_of(sys.executable, "-S", HERE / "stopwatch.py", *command, settings=settings).split())
    )


def median_cost(run: Callable[[], Cost], repeats: int) -> Cost:
    """The medians of several runs, after one that fills the caches."""
    run()
    return Cost(*map(statistics.median, zip(*(run() for _ in range(repeats)), strict=True)))
