from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from support.training import TINY, write_set
from tumordet.datasets.labelled.folds import people
from tumordet.datasets.labelled.reading import read_sets
from tumordet.detector.two_stage.network.assembly import TwoStageNetwork
from tumordet.training.cross_validation import hold_out
from tumordet.training.examples import prepare_examples
from tumordet.training.recipes import load_config
from tumordet.training.two_stage.batches import NO_TYPE, Batches
from tumordet.training.two_stage.objective import Objective


def examples_of(manifest, size=64, change=lambda scan: scan):
    labelled = read_sets([manifest])
    return [one for scan in prepare_examples(map(change, labelled.scans), people(labelled), size) for one in scan]


def test_the_cache_is_used_until_a_file_or_setting_changes(tmp_path):
    manifest = write_set(tmp_path, 3)
    first = examples_of(manifest)
    assert examples_of(manifest, change=lambda scan: replace(scan, load=None)) == first
    assert examples_of(manifest, 96)[0].load()[0].shape == (96, 96)
    cv2.imwrite(str(tmp_path / "1_mask.png"), cv2.imread(str(tmp_path / "1_mask.png"))[::-1])
    second = examples_of(manifest)
    assert [a.summary.digest == b.summary.digest for a, b in zip(first, second, strict=True)] == [True, False, True]
    assert (first[1].load()[1] != second[1].load()[1]).any()


def test_whole_people_of_every_label_are_held_out(tmp_path):
    examples = examples_of(write_set(tmp_path, 30))
    held = hold_out(examples, 0.2, 0)
    assert (
        sorted(e.summary.label for e in examples if e.person in held) == ["disc"] * 2 + ["no_tumor"] * 2 + ["ring"] * 2
    )
    assert not hold_out([replace(e, person="one") for e in examples], 0.2, 0)


def losses_of(tmp_path, name="default", overrides=(), **layout):
    config = load_config(name, [*TINY, *overrides])
    examples = examples_of(write_set(tmp_path, 9, **layout))
    batch = Batches(config, ["disc", "ring"], examples)([np.random.default_rng(n) for n in range(8)], 0)
    torch.manual_seed(0)
    network = TwoStageNetwork(config.network, 2)
    return network, batch, Objective(network, config)(batch)


@pytest.mark.parametrize(("share", "with_pools"), [(0, 0), (1, 8)])
def test_images_without_superpixels_still_teach_the_boxes(tmp_path, share, with_pools):
    _, batch, losses = losses_of(tmp_path, overrides=[f"boxes.with_superpixels={share}"])
    assert sum(len(pool) > 0 for pool in batch.pools) == with_pools
    assert 0 < losses["objectness"] < 10


@pytest.mark.parametrize("name", ["default", "paper"])
def test_the_joint_loss_reaches_every_weight(tmp_path, name):
    network, _, losses = losses_of(tmp_path, name)
    sum(losses.values()).backward()
    assert [key for key, weight in network.named_parameters() if weight.ndim > 1 and not weight.grad.any()] == []


@pytest.mark.parametrize(
    ("layout", "silent"),
    [
        ({"columns": ("path", "label", "box")}, {"mask"}),
        ({"columns": ("path", "label")}, {"mask", "box", "offsets"}),
        ({"kinds": ("tumor", "no_tumor")}, {"type"}),
    ],
    ids=["boxes", "classes", "untyped"],
)
def test_each_label_trains_what_it_can(tmp_path, layout, silent):
    assert {name for name, loss in losses_of(tmp_path, **layout)[2].items() if loss == 0} == silent


def test_tumour_slices_alone_still_give_negatives(tmp_path):
    manifest = write_set(tmp_path, 2, kinds=("disc",))
    for number in range(2):  # move each lesion's mask to one side
        mask = np.zeros((100, 84), np.uint8)
        mask[40:50, 15:25] = 255
        cv2.imwrite(str(tmp_path / f"{number}_mask.png"), mask)
    batch = Batches(load_config("default", TINY), ["disc"], examples_of(manifest))(
        [np.random.default_rng(n) for n in range(40)], 0
    )
    free = batch.has_tumour == 0
    assert 4 <= free.sum() <= 20
    assert not batch.tumour_map[free].any()
    assert (batch.lesion_type[free] == NO_TYPE).all()
