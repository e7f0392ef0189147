"""`tumordet train`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option, echo

from tumordet.core.errors import UsageError
from tumordet.datasets.labelled.folds import Split
from tumordet.tools.cli import run

ConfigOption = Annotated[str, Option(metavar="NAME|FILE", help="A shipped recipe, or a YAML file of changes.")]
OverridesOption = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one setting; repeats.")]


def command(
    out: Annotated[Path, Option("--out", "-o", metavar="RUN", help="The run's folder. The same command resumes it.")],
    data: Annotated[
        list[Path] | None, Option(metavar="PATH", help="A labelled set; repeats. Default: download Figshare.")
    ] = None,
    config: ConfigOption = "default",
    overrides: OverridesOption = None,
    split: Annotated[Split, Option(help="How scans fall into folds. `slice` leaks.")] = "person",
    fold: Annotated[str, Option(metavar="K|all|none", help="`none` trains one model on everything.")] = "all",
    init: Annotated[str | None, Option(metavar="DIR|bundled", help="Fine-tune this model.")] = None,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
) -> None:
    """Train and cross-validate on labelled scans.

    Example: tumordet train --data scans/ --fold 1 --set training.epochs=10 -o runs/first
    """
    from tumordet.datasets.labelled.download import fetch_figshare
    from tumordet.datasets.labelled.reading import read_sets
    from tumordet.detector.model import find_model
    from tumordet.training.cross_validation import CrossValidation
    from tumordet.training.device import open_device
    from tumordet.training.recipes import load_config

    if not (fold in ("all", "none") or fold.isdecimal()):
        raise UsageError(f"--fold {fold}: give a fold's number, all or none")
    recipe = load_config(config, overrides or [])
    origin = find_model(init) if init else None
    with open_device(device) as opened:

        def say(text: str) -> None:
            if opened.leads:
                echo(text)

        paths = data or [opened.from_leader(fetch_figshare() if opened.leads else Path())]
        labelled = read_sets(paths)
        say(f"{len(labelled.scans)} labelled scans of {', '.join(labelled.classes)}; training on {opened.torch_device}")
        if labelled.unlabelled:
            say(f"Passed over for want of a label: {len(labelled.unlabelled)}, such as {labelled.unlabelled[0]}")
        if split == "slice":
            say("The slice split leaks: a person's slices are both trained and tested on, which flatters every figure.")
        study = CrossValidation.open(out, recipe, paths, labelled, split, opened, origin)
        if fold.isdecimal() and int(fold) not in study.folds:
            raise UsageError(f"--fold {fold}: the folds of this set are {', '.join(map(str, study.folds))}")
        chosen: list[int | None] = [None] if fold == "none" else [*study.folds] if fold == "all" else [int(fold)]
        for number in chosen:
            say(f"Model: {study.train(number)}")
        if fold != "none":
            say(f"Next: tumordet evaluate {out}")


if __name__ == "__main__":
    run(command)
