"""tumordet demo: the bundled model on a synthetic sample."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import cv2
import typer

from tumordet.core.files import write_file
from tumordet.core.messages.inference import Batch
from tumordet.datasets.reading import read_scan
from tumordet.detector import Detector
from tumordet.inference.folders import DiskFolder
from tumordet.inference.outputs import Options, write_scan_files
from tumordet.reporting.tables import write_tables
from tumordet.reporting.wording import NOTICE, summary_lines
from tumordet.tools.cli import run
from tumordet.tools.demo_sample import synthetic_scan


def command(out: Annotated[Path, typer.Option("--out", "-o", help="The folder to write.")] = Path("out/demo")) -> None:
    """Run the bundled model on a synthetic tumour, drawn into a sample head, and say where the picture is.

    Example: tumordet demo -o out/demo
    """
    folder, detector, sample = DiskFolder(out), Detector.load(), out / "synthetic.png"
    write_file(sample, cv2.imencode(".png", synthetic_scan()[0])[1].tobytes())
    scan = replace(read_scan(sample), notes=(Batch.SYNTHETIC(),))
    result = detector.predict(scan)
    write_scan_files(folder, sample.stem, scan, result, detector, Options(explain=True, stages=True))
    write_tables(out, detector.info, lambda: [result])
    typer.echo("\n".join([*summary_lines(result), NOTICE, f"Picture: {(out / result.files['overlay']).resolve()}"]))


if __name__ == "__main__":
    run(command)
