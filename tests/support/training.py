"""A synthetic labelled set that a tiny network can learn in seconds, and the settings of that network."""

import csv

import cv2
import numpy as np

TINY = [
    "size=64",
    "holdout=0.15",
    "network.backbone=tiny",
    "network.pretrained=false",
    "training.batch=8",
    "training.small_share=0",
    "training.learning_rate=0.003",
    "augment.appearance=0",
    "augment.stripped=0",
    "mix.not_heads=0",
    "mix.pasted=0",
    "mix.mirrored=0",
    "mix.healed=0",
    "mix.transplanted=0",
    "mix.tumour_free=0.25",
]
KINDS = ("disc", "ring", "no_tumor")


def synthetic_slice(rng, kind, lesions=1):
    """A 100 x 84 textured oval with bright discs or rings: (uint8 pixels, uint8 mask)."""
    head = cv2.ellipse(np.zeros((100, 84), np.uint8), (42, 50), (38, 46), 0, 0, 360, 1, -1)
    pixels = head * (70 + 40 * cv2.GaussianBlur(rng.standard_normal(head.shape), (0, 0), 1))
    cv2.ellipse(pixels, (42, 50), (38, 46), 0, 0, 360, 200, 3)
    mask = np.zeros_like(head)
    for row in rng.permutation([32, 68])[: 0 if kind == "no_tumor" else lesions]:
        centre, radius = (int(rng.integers(30, 55)), int(row + rng.integers(-3, 4))), int(rng.integers(9, 14))
        cv2.circle(mask, centre, radius, 255, -1)
        cv2.circle(pixels, centre, radius, 220, -1)
        if kind == "ring":
            cv2.circle(pixels, centre, radius - 4, 20, -1)
    return pixels.clip(0, 255).astype(np.uint8), mask


def write_set(folder, count=45, kinds=KINDS, seed=0, columns=("path", "label", "mask", "patient")):
    """Pictures, masks and a manifest with these columns. Returns the manifest."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, rows = np.random.default_rng(seed), []
    for number in range(count):
        kind = kinds[number % len(kinds)]
        pixels, mask = synthetic_slice(rng, kind, 1 + ("mask" in columns and number % 4 == 0))
        cv2.imwrite(str(folder / f"{number}.png"), pixels)
        row = {"path": f"{number}.png", "label": kind, "patient": f"p{number}"}
        if mask.any():
            x, y, width, height = cv2.boundingRect(mask)
            row |= {"mask": f"{number}_mask.png", "box": f"{x} {y} {x + width} {y + height}"}
            if "mask" in columns:
                cv2.imwrite(str(folder / row["mask"]), mask)
        rows.append(row)
    with (folder / "labels.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return folder / "labels.csv"


def train_arguments(data, out, *more, epochs=1, overrides=()):
    settings = [word for setting in (*TINY, f"training.epochs={epochs}", *overrides) for word in ("--set", setting)]
    return ["--data", str(data), "-o", str(out), "--device", "cpu", *settings, *map(str, more)]


def train(*arguments, **options):
    """Run the command in this process. Returns its exit status."""
    from tumordet.tools.cli import run
    from tumordet.tools.train import command

    try:
        run(command, train_arguments(*arguments, **options))
    except SystemExit as stop:
        return stop.code
