"""Synthetic heads whose class shows in a lesion's shape, and short training runs on them."""

import cv2
import numpy as np
import torch

from tumordet.datasets.labelled.labels import NO_TUMOR, LabelledScan, LabelledSet, SliceLabels
from tumordet.datasets.labelled.names import class_order
from tumordet.datasets.scan import Scan
from tumordet.training.cross_validation import CrossValidation
from tumordet.training.device import Device
from tumordet.training.recipes import load_config

ROWS, COLUMNS, SPACING = 96, 140, (1.5, 1.0)
LABELS = ("meningioma", "glioma", NO_TUMOR)
QUICK = {
    "fuzzy-cnn": ["training.epochs=12", "training.batch=8", "training.learning_rate=0.003"],
    "binary-cnn": ["training.epochs=18", "training.batch=8", "training.learning_rate=0.1", "preprocessing.stride=15"],
    "fuzzy-elm": [],
    "ensemble": [
        "network={backbones: tiny, pretrained: false}",
        "warm_up={epochs: 2, views: 1}",
        "training={epochs: 2, batch: 8}",
    ],
}


def synthetic_head(label, seed):
    """The scan and its lesion: a disc for a meningioma, a tall bar for a glioma."""
    rng = np.random.default_rng(seed)
    y, x = np.ogrid[:ROWS, :COLUMNS]
    y, x = (y - ROWS / 2) * SPACING[0], (x - COLUMNS / 2) * SPACING[1]
    radius = np.hypot(y / 66, x / 58)
    pixels = np.select([radius < 0.92, radius < 1], [90.0, 230.0])
    y, x = y - rng.uniform(-8, 8), x - rng.uniform(6, 14)
    lesion = {"meningioma": np.hypot(y, x) < 17, "glioma": (abs(y) < 26) & (abs(x) < 5), NO_TUMOR: radius < 0}[label]
    pixels[lesion] = 220
    noisy = pixels + cv2.GaussianBlur(rng.normal(0, 4, pixels.shape), (3, 3), 0) * (radius < 1)
    return Scan(f"{label}/{seed}", noisy.astype(np.uint8)[None], SPACING), lesion


def synthetic_set(labels=LABELS, each=12):
    def labelled(label, seed):
        scan = synthetic_head(label, seed)[0]
        return LabelledScan(scan.source, label, lambda: (scan, [SliceLabels(0, label)]), (), person=scan.source)

    return LabelledSet([labelled(label, seed) for label in labels for seed in range(each)], class_order(labels), [])


def train(folder, name, *overrides, labelled=None, init=None):
    """The folder of a model trained on a whole synthetic set."""
    config = load_config(name, ["size=64", *QUICK[name], *overrides])
    device = Device(torch.device("cpu"))
    return CrossValidation.open(folder, config, [], labelled or synthetic_set(), "person", device, init).train(None)


def autograd_cam(maps, logits_of):
    """Grad-CAM as Selvaraju et al. define it, for every logit: (labels, rows, columns), before the ReLU."""
    maps = maps.detach().requires_grad_()
    gradients = [torch.autograd.grad(logit, maps, retain_graph=True)[0] for logit in logits_of(maps)[0]]
    return torch.stack([(gradient.mean((2, 3), keepdim=True) * maps).sum(1)[0] for gradient in gradients]).detach()
