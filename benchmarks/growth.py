"""The other features at their usual size and at ten times that, through the command, Python and HTTP."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import httpx
from measuring import TUMORDET, command_cost, median_seconds, timed
from predicting import infer
from server_load import serving
from table import Entry, Growth
from workload import Workload

import tumordet
from tumordet.datasets.labelled.reading import read_sets
from tumordet.datasets.reading import read_scan
from tumordet.detector import Detector
from tumordet.evaluation.audit.checks import audit as audit_sets
from tumordet.evaluation.audit.report import audit_page
from tumordet.inference.follow_up import compare
from tumordet.inference.follow_up.files import follow_up_files
from tumordet.reporting.overlay import draw_overlay

Times = dict[str, float]  # seconds, by the name of the row


def labelled_sets(work: Workload) -> Iterator[Entry]:
    def times(data: Path) -> Times:
        def unmet() -> Path:
            """A copy, so that no cache of a set's contents helps."""
            return shutil.copytree(data, work.new_folder() / "set")

        def command(*words: str) -> float:
            return command_cost(TUMORDET, *words, unmet(), "-o", work.new_folder()).seconds

        evaluate = partial(tumordet.evaluate, data=unmet(), model="bundled", out=work.new_folder())
        return {
            "Listing a labelled set, Python": timed(read_sets, [unmet()])[0],
            "`evaluate`, predicting included, Python": timed(evaluate)[0],
            "`evaluate`, predicting included, command": command("evaluate", "--model", "bundled", "--data"),
            "`audit`, Python": timed(lambda copy: audit_page(audit_sets([copy])), unmet())[0],
            "`audit`, command": command("audit"),
        }

    tumordet.evaluate(data=work.labelled_set(8), model="bundled", out=work.new_folder())  # imports and compiles
    yield from _grown(f"{work.count // 10} slices", times(work.labelled_set(work.count // 10)), times(work.whole_set))


def drawing(work: Workload) -> Iterator[Entry]:
    detector, pixels = Detector.load(), read_scan(work.pictures[0]).upright(0).pixels
    scans = [read_scan(cv2.resize(pixels, None, fx=zoom, fy=zoom)) for zoom in (1, 10**0.5)]
    seconds = (median_seconds(partial(draw_overlay, scan), detector.predict(scan).slices * 9) for scan in scans)
    yield Growth("Drawing an overlay, Python", f"{pixels.shape[1]} x {pixels.shape[0]} pixels", *seconds)


def volumes_in_python(work: Workload) -> Iterator[Entry]:
    detector = Detector.load()

    def times(earlier: Path, later: Path) -> Times:
        reading, scan = timed(read_scan, later)
        predicting, result = timed(detector.predict, scan)

        def saving(*, report: bool = False, rtstruct: bool = False) -> float:
            return timed(partial(result.save, work.new_folder(), pictures=report, report=report, rtstruct=rtstruct))[0]

        visits = (before := read_scan(earlier)), detector.predict(before), scan, result
        return {
            "Reading DICOM, Python": reading,
            "Predicting, Python": predicting,
            "Saving SEG, Python": saving(),
            "Saving SEG and RTSTRUCT, Python": saving(rtstruct=True),
            "Saving SEG, overlay and PDF, Python": saving(report=True),
            "Follow-up of two results, Python": timed(lambda: follow_up_files(*visits, compare(*visits)))[0],
        }

    times(*work.visits[0])  # imports and compiles
    return _on_both_heads(work, times)


def volumes_by_command(work: Workload) -> Iterator[Entry]:
    def times(earlier: Path, later: Path) -> Times:
        return {
            "DICOM to SEG, command": infer(work, later, "--no-pictures").seconds,
            "DICOM to SEG, RTSTRUCT and PDF, command": infer(work, later, "--rtstruct", "--report").seconds,
            "Follow-up, predicting included, command": command_cost(
                TUMORDET, "compare", earlier, later, "-o", work.new_folder()
            ).seconds,
        }

    infer(work, work.visits[0][0], "--report")  # fills the caches
    return _on_both_heads(work, times)


def volumes_over_http(work: Workload) -> Iterator[Entry]:
    def times(earlier: Path, later: Path) -> Times:
        before = _upload(client, earlier)
        uploading, case = timed(_upload, client, later)

        def fetching(*parts: str) -> float:
            return timed(lambda: [client.get(f"/api/cases/{case['id']}{part}").raise_for_status() for part in parts])[0]

        middle = f"/scans/0/slices/{len(case['scans'][0]['slices']) // 2}"
        return {
            "Uploading DICOM, to the answer, HTTP": uploading,
            "The page's first picture, HTTP": fetching("", "/display", f"{middle}/voxels"),
            "Mask, HTTP": fetching("/scans/0/mask"),
            "PDF, HTTP": fetching("/report.pdf"),
            "Follow-up with its PDF, HTTP": fetching(f"/comparison.pdf?earlier={before['id']}"),
        }

    with serving([str(TUMORDET), "serve"], work.new_folder()) as server, server.client() as client:
        times(*work.visits[0])  # imports and compiles
        yield from _on_both_heads(work, times)


def _upload(client: httpx.Client, series: Path) -> dict:
    files = [("files", (path.name, path.read_bytes())) for path in series.iterdir()]
    return client.post("/api/cases", files=files).raise_for_status().json()


def _on_both_heads(work: Workload, times: Callable[[Path, Path], Times]) -> Iterator[Growth]:
    size = " x ".join(map(str, work.head_shape[::-1]))
    return _grown(size, *(times(*pair) for pair in work.visits))


def _grown(size: str, usual: Times, tenfold: Times) -> Iterator[Growth]:
    return (Growth(job, size, usual[job], tenfold[job]) for job in usual)
