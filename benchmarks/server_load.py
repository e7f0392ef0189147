"""Measures `tumordet serve`, which it starts itself on loopback: a picture's round trip, load, and kill -9.

It prints one JSON object, and exits with 1 if a target is missed. Memory is read from /proc, so it needs Linux.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import httpx
import typer

from tumordet.core.errors import UsageError
from tumordet.core.folders import walk
from tumordet.datasets.formats.identify import kind_by_name
from tumordet.detector import Detector
from tumordet.tools.cli import run

CLIENTS = 8
FLAT_MB = 30  # growth over the second half of the load that still counts as flat

Answers = dict[Path, dict[str, Any]]  # by picture: a scan's result, less its source and files


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen
    url: str

    def client(self) -> httpx.Client:
        return httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    def megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return round(int(status.partition("VmRSS:")[2].split()[0]) / 1024, 1)


@contextmanager
def serving(serve: list[str], store: Path, **popen: Any) -> Iterator[Server]:
    """Run the `serve` command on a free port of loopback."""
    arguments = [*serve, "--port", "0", "--store", str(store)]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, **popen) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline() if process.stdout else "")
            if not address:
                raise UsageError("the server did not start")
            yield Server(process, address[0])
        finally:
            process.terminate()


def upload(client: httpx.Client, picture: Path) -> httpx.Response:
    return client.post("/api/cases", files={"files": (picture.name, picture.read_bytes())})


def answer_of(scan: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in scan.items() if key not in ("source", "files")}


def from_clients(server: Server, pictures: list[Path], uploads: int, note: Callable[[Path, Any], None]) -> None:
    """Eight clients share the uploads. `note` gets each picture with its case, or with None where that failed."""

    def send(first: int) -> None:
        with server.client() as client:
            for position in range(first, uploads, CLIENTS):
                picture = pictures[position % len(pictures)]
                try:
                    response = upload(client, picture)
                    note(picture, response.json() if response.status_code == 201 else None)
                except httpx.TransportError:
                    note(picture, None)

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(send, range(CLIENTS)))


def round_trip(server: Server, detector: Detector, pictures: list[Path], repeats: int) -> dict[str, Any]:
    """Medians, taken in turns so that both meet the same machine. The bare prediction includes reading the file."""
    bare, served = [], []
    with server.client() as client:
        for position in range(-3, repeats):  # the first three warm both up
            picture = pictures[position % len(pictures)]
            start = time.perf_counter()
            detector.predict(picture)
            middle = time.perf_counter()
            upload(client, picture).raise_for_status()
            bare.append(1000 * (middle - start))
            served.append(1000 * (time.perf_counter() - middle))
    bare_ms, served_ms = (round(statistics.median(times[3:]), 1) for times in (bare, served))
    target = round(3 * bare_ms + 30, 1)
    return {"bare_ms": bare_ms, "round_trip_ms": served_ms, "target_ms": target, "passed": served_ms < target}


def load(server: Server, expected: Answers, uploads: int) -> dict[str, Any]:
    agreed: list[bool | None] = []
    memory: list[float] = []

    def note(picture: Path, case: Any) -> None:
        agreed.append(case and answer_of(case["scans"][0]) == expected[picture])
        memory.append(server.megabytes())

    start = time.perf_counter()
    from_clients(server, list(expected), uploads, note)
    seconds = time.perf_counter() - start
    quarters = [statistics.median(memory[uploads * part // 4 : uploads * (part + 1) // 4]) for part in range(4)]
    return {
        "uploads": uploads,
        "errors": agreed.count(None),
        "unlike_the_command_line": agreed.count(False),
        "uploads_a_second": round(uploads / seconds, 1),
        "megabytes_by_quarter": quarters,
        "passed": all(agreed) and quarters[3] - quarters[1] < FLAT_MB,
    }


def crash(serve: list[str], folder: Path, expected: Answers, uploads: int) -> dict[str, Any]:
    """Kill the server once half the uploads are acknowledged, start it again, and open every one of them."""
    store, temporary = folder / "store", folder / "temporary"
    temporary.mkdir(parents=True)
    environment = os.environ | {"TMPDIR": str(temporary)}
    acknowledged: dict[str, Path] = {}
    counting = threading.Lock()
    with serving(serve, store, env=environment) as server:

        def note(picture: Path, case: Any) -> None:
            with counting:
                acknowledged.update({case["id"]: picture} if case else {})
                if len(acknowledged) >= uploads // 2:
                    server.process.kill()

        from_clients(server, list(expected), uploads, note)
    for _ in range(200):
        if not (left := list(temporary.glob("tumordet-*"))):
            break
        time.sleep(0.05)

    with serving(serve, store, env=environment) as server, server.client() as client:

        def opens(case_id: str) -> bool:
            case, pixels = (client.get(f"/api/cases/{case_id}{part}") for part in ("", "/scans/0/slices/0/pixels"))
            answers = [answer_of(scan) for scan in case.json().get("scans", [])]
            return pixels.is_success and answers == [expected[acknowledged[case_id]]]

        opened = sum(map(opens, acknowledged))
    return {
        "acknowledged": len(acknowledged),
        "opened": opened,
        "temporary_folders_left": len(left),
        "passed": uploads // 2 <= opened == len(acknowledged) < uploads and not left,
    }


def command_line_answers(infer: list[str], pictures: list[Path], out: Path) -> Answers:
    subprocess.run([*infer, *map(str, pictures), "-o", str(out)], check=True, stdout=subprocess.DEVNULL)
    scans = json.loads((out / "results.json").read_bytes())["scans"]
    return {Path(scan["source"]): answer_of(scan) for scan in scans}


def command(
    pictures: Annotated[Path, typer.Option(exists=True, file_okay=False, help="A folder of PNG or JPEG pictures.")],
    model: Annotated[str, typer.Option(help="A model folder, or a run.")] = "bundled",
    uploads: Annotated[int, typer.Option(min=4 * CLIENTS, max=10_000)] = 400,
) -> None:
    """Measure the server's round trip, its answers and memory under load, and what survives kill -9.

    Example: python benchmarks/server_load.py --pictures slices/
    """
    chosen = [path for path in walk(pictures) if kind_by_name(path) == "picture"][: uploads // 8]
    if not chosen:
        raise UsageError(f"{pictures} holds no pictures")
    serve, infer = ([sys.executable, "-m", f"tumordet.tools.{name}", "--model", model] for name in ("serve", "infer"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        expected = command_line_answers(infer, chosen, folder / "out")
        with serving(serve, folder / "store") as server:
            figures = {"round_trip": round_trip(server, Detector.load(model), chosen, uploads // 4)}
            figures["load"] = load(server, expected, uploads)
        figures["kill_9"] = crash(serve, folder / "crash", expected, uploads)
    typer.echo(json.dumps(figures, indent=1))
    raise typer.Exit(0 if all(part["passed"] for part in figures.values()) else 1)


if __name__ == "__main__":
    run(command)
