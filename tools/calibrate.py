"""`tumordet calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from tumordet.tools.cli import run


def command(
    model: Annotated[Path, Argument(help="A model folder, or a run that holds one. Its model.json is changed.")],
    data: Annotated[list[str], Option(metavar="PATH", help="Labelled volumes, with and without tumours; repeats.")],
) -> None:
    """Fit a model's confidence in whole volumes, on people that it was not trained on.

    Example: tumordet calibrate runs/mine/full --data held_out_heads/
    """
    from tumordet.core.remote import fetch_set
    from tumordet.datasets.labelled.reading import read_sets
    from tumordet.detector.model import MANIFEST, find_model
    from tumordet.training.progress import progress_bar
    from tumordet.training.volume_calibration import calibrate_volumes

    folder, scans = find_model(model), read_sets([fetch_set(one) for one in data]).scans
    with progress_bar("reading", len(scans)) as bar:
        fitted = calibrate_volumes(folder, scans, bar.advance)
    echo(
        f"Calibrated on {fitted.scans} of {len(scans)} scans; pictures and volumes that it was trained on are left out."
    )
    echo(f"A volume is cleared where no region scores {fitted.clear_below:.2f}. Wrote {folder / MANIFEST}")


if __name__ == "__main__":
    run(command)
