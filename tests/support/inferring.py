"""Running `infer` and its kin inside the test's process, with the stand-in model."""

import json
from dataclasses import replace

import cv2
import pytest

from support.fakes import BrightSpots, fake_detector, head
from tumordet.detector import Detector
from tumordet.tools import infer, merge
from tumordet.tools.cli import run


class Counting(BrightSpots):
    """Counts the slices that it reads, and is interrupted at the one after `stop_after`."""

    def __init__(self):
        self.slices, self.stop_after = [], None

    def read(self, image, detail):
        if self.stop_after is not None and len(self.slices) >= self.stop_after:
            raise KeyboardInterrupt
        self.slices.append(detail)
        return super().read(image, detail)


class Commands:
    """Each command returns its exit status."""

    def __init__(self, monkeypatch):
        self.model = Counting()
        self.info = fake_detector().info
        monkeypatch.setattr(Detector, "load", self.load)

    def load(self, model=None, threshold=0.5):
        return replace(fake_detector(), model=self.model, info=self.info.model_copy(update={"threshold": threshold}))

    def infer(self, *arguments):
        return status_of(infer.command, *arguments)

    def merge(self, *arguments):
        return status_of(merge.command, *arguments)


def status_of(command, *arguments):
    with pytest.raises(SystemExit) as exit_:
        run(command, list(map(str, arguments)))
    return exit_.value.code


def write_head(path, **options):
    """Save a synthetic head in the format that the name gives. Returns its mask."""
    pixels, mask = head(**options)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, pixels)[1].tobytes())
    return mask


def write_mask(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, head()[1].view("uint8") * 255)[1].tobytes())


def write_heads(folder, count):
    """Each has a lesion of its own size."""
    return [write_head(folder / f"{number}.png", lesions=[(40, 35, 3 + number)]) for number in range(count)]


def scans_in(out):
    return json.loads((out / "results.json").read_text(encoding="utf-8"))["scans"]


def mask_in(out, scan):
    return cv2.imread(str(out / scan["files"]["mask"]), cv2.IMREAD_UNCHANGED)


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
