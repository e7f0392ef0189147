"""`tumordet fetch`."""

from typing import Annotated

from typer import Option, echo

from tumordet.tools.cli import run
from tumordet.tools.train import ConfigOption, OverridesOption
from tumordet.training.api import require_train_extra


def command(
    config: ConfigOption = "default",
    overrides: OverridesOption = None,
    figshare: Annotated[bool, Option(help="Leave it out when training on your own data.")] = True,
) -> None:
    """Download what training needs, for machines that share this one's caches but not its network.

    Example: tumordet fetch --config default --no-figshare
    """
    require_train_extra()
    from tumordet.datasets.labelled.download import fetch_figshare
    from tumordet.training.pretrained import fetch_weights
    from tumordet.training.recipes import load_config

    for name in load_config(config, overrides or []).pretrained_networks():
        echo(f"{name}: {fetch_weights(name)}")
    if figshare:
        echo(f"Figshare: {fetch_figshare()}")


if __name__ == "__main__":
    run(command)
