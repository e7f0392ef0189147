"""Builders of synthetic labelled sets."""

import json

import cv2
import numpy as np

from support.fakes import head
from tumordet.datasets.labelled.reading import list_sets, read_sets

ROWS, COLUMNS = 96, 80
PIXELS, DISC = head(ROWS, COLUMNS, [(30, 25, 8)])
DISC_BOX = (17, 22, 34, 39)


def put(path, content=PIXELS):
    """Write a picture (a bool mask as 0 and 255), JSON, text or bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        content = cv2.imencode(path.suffix, content * np.uint8(255) if content.dtype == bool else content)[1].tobytes()
    elif isinstance(content, dict):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def texture(seed):
    """A smooth picture unlike that of any other seed."""
    coarse = np.random.default_rng(seed).integers(0, 256, (12, 10), np.uint8)
    return cv2.resize(coarse, (COLUMNS, ROWS), interpolation=cv2.INTER_CUBIC)


def rectangle(x0, y0, x1, y1):
    mask = np.zeros((ROWS, COLUMNS), bool)
    mask[y0:y1, x0:x1] = True
    return mask


def by_source(attribute, *paths):
    return {scan.source: getattr(scan, attribute) for scan in read_sets(paths).scans}


def truths(path):
    return {source: load()[1] for source, load in by_source("load", path).items()}


def faults(path):
    """The messages of listing, with the folder left out."""
    return [str(error).replace(f"{path}/", "") for error in list_sets([path])[1]]


def volume_of(scan, known):
    """The truths of a scan as one (slices, rows, columns) mask."""
    mask = np.zeros(scan.pixels.shape, bool)
    for truth in known:
        for region in truth.regions:
            mask[truth.index] |= region.mask
    return mask


def only_mask(path):
    """The mask of a set's one scan."""
    (scan,) = read_sets([path]).scans
    return volume_of(*scan.load())


def regions(path):
    """Each picture's (label, box) pairs."""
    return {source: [(one.label, one.box) for one in found.regions] for source, (found,) in truths(path).items()}
