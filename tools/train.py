"""`tumordet train`."""

from typing import Annotated, Literal

from typer import Option, echo

from tumordet.datasets.labelled.folds import Split
from tumordet.tools.cli import run

ConfigOption = Annotated[str, Option(metavar="NAME|FILE", help="A shipped recipe, or a YAML file of changes.")]
OverridesOption = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one setting; repeats.")]


def command(
    out: Annotated[str, Option("--out", "-o", metavar="RUN", help="A folder or URL. The same command resumes it.")],
    data: Annotated[
        list[str] | None, Option(metavar="PATH|URL", help="A labelled set; repeats. Default: download Figshare.")
    ] = None,
    config: ConfigOption = "default",
    overrides: OverridesOption = None,
    split: Annotated[Split, Option(help="How scans fall into folds. `slice` leaks.")] = "person",
    fold: Annotated[str, Option(metavar="K|all|none", help="`none` trains one model on everything.")] = "all",
    init: Annotated[str | None, Option(metavar="DIR|URL|bundled", help="Fine-tune this model.")] = None,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
) -> None:
    """Train and cross-validate on labelled scans.

    Example: tumordet train --data scans/ --fold 1 --set training.epochs=10 -o runs/first
    """
    from tumordet.training.api import train

    train(
        data, out, config=config, overrides=overrides or [], split=split, fold=fold, init=init, device=device, log=echo
    )


if __name__ == "__main__":
    run(command)
