"""Fine-tuning: what a new model takes from the one that it starts from."""

import copy
from pathlib import Path

import torch

from tumordet.core.errors import UsageError
from tumordet.core.parallel import ordered_map
from tumordet.datasets.labelled.labels import UNTYPED
from tumordet.datasets.scan import Slice
from tumordet.detector.model import read_manifest
from tumordet.detector.two_stage.network.assembly import TwoStageNetwork
from tumordet.detector.two_stage.predicting import TwoStageModel
from tumordet.detector.two_stage.settings import Settings
from tumordet.training.examples import Example
from tumordet.training.export import read_weights

_BY_CLASS = ("mask_head.draw.", "type_head.classify.")  # layers with one row for each class


def start_from(network: TwoStageNetwork, folder: Path, classes: list[str]) -> Settings:
    """Take a model's weights, matching classes by name, and return its settings. A new class starts as the mean of
    the old ones."""
    manifest, weights = read_manifest(folder), read_weights(folder)
    for name, rows in weights.items():
        if name.startswith(_BY_CLASS):
            known = dict(zip(manifest.classes, rows, strict=True))
            weights[name] = torch.stack([known.get(label, rows.mean(0)) for label in classes])
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        theirs = manifest.recipe.get("network")
        raise UsageError(f"--init {folder}: its network is not this config's; it was trained with {theirs}") from error
    return Settings.model_validate(manifest.settings)


def with_types_of(folder: Path, examples: list[Example], classes: list[str]) -> list[Example]:
    """Where no label has a type, give each tumour the one that the starting model sees in it.

    The layers under the classifier keep changing, so without these model-labelled types it would forget its own.
    """
    manifest = read_manifest(folder)
    if classes != manifest.classes or classes == [UNTYPED] or any(one.summary.label in classes for one in examples):
        return examples
    model = TwoStageModel(folder, manifest)

    def typed(example: Example) -> Example:
        if example.summary.label != UNTYPED:
            return example
        label = classes[model.read(Slice(example.load()[0]), "findings").probabilities[:-1].argmax()]
        changes = {"label": label, "regions": [label] * len(example.summary.regions)}
        return copy.replace(example, summary=example.summary.model_copy(update=changes))

    return list(ordered_map(typed, examples))
