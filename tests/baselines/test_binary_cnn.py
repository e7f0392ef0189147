import cv2
import numpy as np
import pytest
import torch
from scipy import ndimage, signal

from support.baselines import LABELS, QUICK, synthetic_head, train
from tumordet.baselines.binary_cnn.network import Network, Signs, packed
from tumordet.baselines.binary_cnn.preprocessing import Preprocessing, erode_and_dilate, wiener
from tumordet.detector import Detector
from tumordet.tools import train as train_command
from tumordet.training.export import read_weights


def test_the_wiener_filter_is_scipys():
    image = np.random.default_rng(0).integers(0, 256, (30, 44), np.uint8)
    np.testing.assert_allclose(wiener(image, 5), signal.wiener(image.astype(float), 5), atol=0.01)


@pytest.mark.parametrize("side", [21, 22])
def test_erosion_and_dilation_are_scipys_opening(side):
    binary = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(90, 130)), 12) > 0
    expected = ndimage.binary_opening(binary, np.ones((side, side)))
    assert expected.any()
    np.testing.assert_array_equal(erode_and_dilate(binary.view(np.uint8), side), expected)


def test_a_wide_bright_patch_survives_and_a_thin_one_does_not():
    image = np.full((300, 300), 80, np.uint8)
    image[50:80, 100:140] = image[200:208, 50:250] = 200
    cleaned = Preprocessing().steps(image)["Eroded and dilated"]
    assert cleaned.shape == (600, 600)
    assert cleaned[100:160, 200:280].all()
    assert np.count_nonzero(cleaned) < 1.15 * 60 * 80


def test_signs_and_their_stochastic_form():
    torch.manual_seed(0)
    signs = Signs(4, 5000)
    signs.real.data.view(4, -1)[:] = torch.tensor([-1, -0.5, 0, 0.8])[:, None]
    assert signs().mean(1).tolist() == [-1, -1, 1, 1]
    signs.stochastic = True
    drawn = signs()
    assert drawn.unique().tolist() == [-1, 1]
    assert (drawn > 0).float().mean(1).tolist() == pytest.approx([0, 0.25, 0.5, 0.9], abs=0.02)
    drawn.sum().backward()
    assert (signs.real.grad == 1).all()
    assert signs.eval()().mean(1).tolist() == [-1, -1, 1, 1]


def test_packing_changes_no_output():
    network, images = Network(24, 11).eval(), torch.rand(2, 1, 24, 24).round()
    torch.testing.assert_close(packed(network)(images), network(images))


def test_a_weight_takes_one_bit_on_disk(trained):
    weights = sum(module.real.numel() for module in Network(40, 3).modules() if isinstance(module, Signs))
    stored = read_weights(trained("binary-cnn"))
    assert sum(x.nbytes for name, x in stored.items() if name.endswith(".bits")) == weights / 8
    assert sum(x.nbytes for x in stored.values()) < weights / 8 + 3000


def test_stochastic_training_learns(tmp_path):
    detector = Detector.load(train(tmp_path, "binary-cnn", "binarisation=stochastic", "training.epochs=14"))
    assert [detector.predict(synthetic_head(label, 100)[0]).label for label in LABELS] == list(LABELS)


def test_grades_are_learned_from_class_folders(tmp_path):
    def picture(grade, seed):
        """Synthetic: as many patches as the grade, with the same area in all."""
        rng = np.random.default_rng(seed)
        image = cv2.circle(np.zeros((120, 140), np.uint8), (70, 60), 55, (90,), -1)
        for at in range(grade):
            cv2.circle(
                image, (70 + int(rng.integers(-2, 3)), 73 - 13 * grade + 26 * at), round(14 / grade**0.5), (220,), -1
            )
        return image + rng.integers(0, 6, image.shape, np.uint8)

    names = {"Healthy": "no_tumor", **{f"Grade {n} Tumor": f"grade_{n.lower()}" for n in ("I", "II", "III", "IV")}}
    for grade, folder in enumerate(names):
        (tmp_path / "data" / folder).mkdir(parents=True)
        for seed in range(8):
            cv2.imwrite(tmp_path / "data" / folder / f"{seed}.png", picture(grade, seed))
    overrides = ["size=64", *QUICK["binary-cnn"], "training.epochs=12"]
    train_command.command(tmp_path / "run", [tmp_path / "data"], "binary-cnn", overrides, fold="none", device="cpu")
    detector = Detector.load(tmp_path / "run")
    assert [detector.predict(picture(grade, 100)).label for grade in range(5)] == list(names.values())
