"""Training recipes: what every kind of system shares, and reading one with overrides."""

from collections.abc import Sequence
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field, ValidationError

from tumordet.core.errors import UsageError
from tumordet.core.settings import Section
from tumordet.core.yaml_keys import UniqueKeys


class TrainerConfig(Section):
    """What the shared training loop needs."""

    epochs: int = Field(gt=0)
    batch: int = Field(16, ge=2)  # over all processes together
    clip_norm: float | None = Field(None, gt=0)
    accelerate: bool = True  # mixed precision, channels-last and fused CPU kernels, where they help


class Recipe(Section):
    """Each kind of system extends this with its own sections."""

    name: str
    kind: str
    seed: int = Field(0, ge=0)
    size: int = Field(256, ge=64, multiple_of=32)  # of the prepared square
    holdout: float = Field(0.08, ge=0, le=0.5)  # of the training part's people, kept back to calibrate on

    def classes_of(self, labelled: list[str]) -> list[str]:
        """The tumour types that the model tells apart, given those that the labels name."""
        return labelled

    def pretrained_networks(self) -> list[str]:
        """The timm networks whose weights training starts from."""
        return []


def shipped_configs() -> dict[str, Any]:
    files = resources.files("tumordet.configs").iterdir()
    return {file.name.removesuffix(".yaml"): file for file in files if file.name.endswith(".yaml")}


def system_of(kind: str) -> Any:
    """The module that trains a kind of model: it has `Config`, a Recipe, and `train(job)`, which
    returns the settings for model.json and the seconds spent."""
    systems = metadata.entry_points(group="tumordet.systems")
    if kind not in systems.names:
        raise UsageError(f"kind: {kind!r} is not one of {', '.join(sorted(systems.names))}")
    return systems[kind].load()


def load_config(name_or_file: str, overrides: Sequence[str] = ()) -> Recipe:
    """Read a shipped config or a YAML file, and apply overrides such as "training.epochs=5"."""
    values = _read(name_or_file)
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise UsageError(f"--set {override}: write it as KEY=VALUE, such as training.epochs=5")
        change = _parse(text, f"--set {key}")
        for part in reversed(key.strip().split(".")):
            change = {part: change}
        values = _merged(values, change)
    try:
        return system_of(str(values.get("kind"))).Config.model_validate(values)
    except ValidationError as error:
        raise UsageError(f"config {name_or_file}: {'; '.join(map(_explain, error.errors()))}") from error


def _read(name_or_file: str) -> dict[str, Any]:
    """A user's file holds changes to the shipped config that its `base` names, `default` if it names none."""
    shipped = shipped_configs()
    if name_or_file in shipped:
        return _parse(shipped[name_or_file].read_bytes(), name_or_file)
    path = Path(name_or_file)
    if not path.is_file():
        raise UsageError(f"--config {name_or_file}: neither a file nor one of {', '.join(sorted(shipped))}")
    values = _parse(path.read_bytes(), name_or_file)
    if not isinstance(values, dict):
        raise UsageError(f"{path}: a config holds lines of `key: value`")
    base = str(values.pop("base", "default"))
    if base not in shipped:
        raise UsageError(f"{path}: base {base!r} is not one of {', '.join(sorted(shipped))}")
    return _merged(_read(base), {"name": path.stem, **values})


class _RecipeLoader(UniqueKeys, yaml.SafeLoader):
    pass


def _parse(text: str | bytes, where: str) -> Any:
    try:
        return yaml.load(text, _RecipeLoader)
    except yaml.YAMLError as error:
        raise UsageError(f"{where}: not valid YAML ({' '.join(str(error).split())})") from error


def _merged(base: Any, change: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    return base | {key: _merged(base.get(key), value) for key, value in change.items()}


def _explain(problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    return f"{key} is not a setting" if problem["type"] == "extra_forbidden" else f"{key}: {problem['msg']}"
