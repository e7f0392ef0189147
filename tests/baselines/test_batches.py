import cv2
import numpy as np

from tumordet.baselines.training.batches import Augment, Batches
from tumordet.baselines.training.data import Slices


def test_each_image_keeps_its_label_and_a_binary_one_stays_binary(tmp_path):
    files = [tmp_path / f"{radius}.npy" for radius in (4, 10)]
    for file in files:
        np.save(file, cv2.circle(np.zeros((40, 40), np.uint8), (20, 20), int(file.stem), (255,), -1))
    batches = Batches(Slices(files, np.array([1, 0])), Augment(turn=25, zoom=0.2, shift=0.1), cv2.INTER_NEAREST)
    images, targets = batches([np.random.default_rng(seed) for seed in range(20)], 0)
    assert images.unique().tolist() == [0, 1]
    assert (images.sum((1, 2, 3)) < 120).tolist() == (targets == 1).tolist()
    assert set(targets.tolist()) == {0, 1}


def test_images_are_turned_upside_down_only_where_asked():
    image, rng = np.zeros((8, 8), np.uint8), np.random.default_rng(0)
    image[0, 0] = 255
    assert {Augment().apply(rng, image).argmax() for _ in range(30)} == {0, 7}
    assert {Augment(upside_down=True).apply(rng, image).argmax() for _ in range(30)} == {0, 7, 56, 63}
