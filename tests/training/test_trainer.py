import pytest
import torch

from support.training import TINY, write_set
from tumordet.core.errors import UsageError
from tumordet.datasets.labelled.folds import people
from tumordet.datasets.labelled.reading import read_sets
from tumordet.detector.two_stage.network.assembly import TwoStageNetwork
from tumordet.training.device import Device
from tumordet.training.examples import prepare_examples
from tumordet.training.recipes import load_config
from tumordet.training.trainer import Trainer
from tumordet.training.two_stage.system import make_plan


@pytest.fixture(scope="module")
def loop_on(tmp_path_factory):
    labelled = read_sets([write_set(tmp_path_factory.mktemp("set"), 8)])
    examples = [one for scan in prepare_examples(labelled.scans, people(labelled), 64) for one in scan]
    config = load_config("default", [*TINY, "training.epochs=2", "training.accelerate=false"])

    def build(**device):
        plan = make_plan(TwoStageNetwork(config.network, 2), config, labelled.classes, examples)
        return Trainer(plan, config.training, config.seed, Device(torch.device("cpu"), **device))

    return build


def images(loop):
    return torch.stack([batch.images for batch in loop._loader()])


def test_epochs_differ_and_processes_share_out_the_same_images(loop_on):
    alone = images(loop_on())
    assert not torch.equal(alone[0], alone[1])
    assert torch.equal(images(loop_on(rank=1, processes=2)), alone[:, 1::2])


def test_loading_processes_give_the_same_images(loop_on):
    assert torch.equal(images(loop_on(loaders=1)), images(loop_on()))


def test_a_loss_that_is_not_a_number_stops_training(loop_on):
    loop = loop_on()
    loop.plan.objective.network.slice_head.bias.data.fill_(torch.nan)
    with pytest.raises(UsageError, match="diverged at step 0"):
        next(loop.run())
