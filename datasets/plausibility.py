"""Dropping geometry that cannot be true of a head, so that no side or size is stated from it."""

from dataclasses import replace

import numpy as np

from tumordet.core.messages import Message
from tumordet.core.messages.scans import Doubt, ScanNote, UntrueGeometry
from tumordet.datasets.head import coarse_head_mask, depth_in
from tumordet.datasets.scan import Geometry, Scan
from tumordet.datasets.sequences import MIP

NARROWEST_HEAD, WIDEST_HEAD = 35.0, 270.0  # mm; a newborn's is 90 and a large adult's 180
FINE_PIXEL = 0.3  # mm; with coarser pixels, something narrower than a head is a true crop of one
FINEST_STEP = 0.1  # mm
FLATTEST_HEAD = 50.0  # mm; a stack no deeper than this is a slab, or its step is wrong
FLATTEST_CURVE = 120.0  # mm; no part of a skull has a larger radius
SAMPLED_SLICES = 16
_WRAPPED_FROM = 0.08  # of neighbouring voxels in the head


def with_plausible_geometry(scan: Scan) -> Scan:
    """The scan itself, or one without its geometry and with a note that says why."""
    if scan.other_sequence == MIP and scan.geometry:
        return replace(scan, geometry=None, notes=(*scan.notes, UntrueGeometry.PROJECTION()))
    if scan.geometry and _is_default_grid(scan.geometry):
        notes = tuple(note for note in scan.notes if note.kind is not ScanNote.NO_UNIT)
        return replace(scan, spacing=None, geometry=None, notes=(*notes, UntrueGeometry.DEFAULT_GRID()))
    fault = scan.spacing and (_untrue_width(scan, scan.spacing) or _untrue_step(scan, scan.spacing))
    return without_geometry(scan, fault) if fault else scan


def without_geometry(scan: Scan, why: Message) -> Scan:
    notes = tuple(note for note in scan.notes if note.kind not in (ScanNote.NO_UNIT, ScanNote.WIDE_STEP))
    doubts = (*scan.doubts, Doubt.UNTRUE_GEOMETRY())
    return replace(scan, spacing=None, geometry=None, notes=(*notes, why), doubts=doubts)


def _is_default_grid(geometry: Geometry) -> bool:
    """What nibabel's `np.eye(4)` and SimpleITK's `GetImageFromArray` give."""
    steps = [*np.abs([geometry.down, geometry.across]).max(1), geometry.step or 1]
    return geometry.oriented and np.allclose(steps, 1) and not geometry.origins[0].any()


def _widths(scan: Scan, spacing: tuple[float, float], every: int = 1) -> np.ndarray:
    """In mm, the widest circle that fits into the head on each slice. Neck and shoulders do not add to it."""
    masks, stride = coarse_head_mask(scan.pixels[every // 2 :: every])
    return np.array([2 * float(depth_in(mask).max()) for mask in masks]) * stride * np.sqrt(np.prod(spacing))


def _untrue_width(scan: Scan, spacing: tuple[float, float]) -> Message | None:
    """Metres or centimetres called mm, or a default of 1 mm on a fine matrix. Ordinary headers cost nothing."""
    may_be_narrow = max(spacing) <= FINE_PIXEL
    if not may_be_narrow and min(np.multiply(scan.pixels.shape[1:], spacing)) <= WIDEST_HEAD:
        return None
    width = float(_widths(scan, spacing, max(1, len(scan) // SAMPLED_SLICES)).max())
    is_untrue = width > WIDEST_HEAD or (may_be_narrow and 0 < width < NARROWEST_HEAD)
    return UntrueGeometry.HEAD_SIZE(width=width) if is_untrue else None


def _untrue_step(scan: Scan, spacing: tuple[float, float]) -> Message | None:
    """A step in another unit, or one so short that the head would be a pancake."""
    step = scan.geometry.step if scan.geometry else None
    if step is None:
        return None
    if step < FINEST_STEP:
        return UntrueGeometry.STEP(step=step)
    if step * len(scan) > FLATTEST_HEAD:
        return None
    widths = _widths(scan, spacing)
    seen = np.flatnonzero(widths)
    if len(seen) < 2:
        return None
    # A ball of radius R widens from a circle of radius a to one of radius b over no less than (b² - a²) / 2R.
    radii, depths = widths[seen] / 2, seen * step
    spread = radii.max() ** 2 - radii**2 - 2 * FLATTEST_CURVE * (np.abs(depths - depths[radii.argmax()]) + step)
    return UntrueGeometry.STEP(step=step) if spread.max() > 0 and len(seen) >= SAMPLED_SLICES else None


def has_wrapped_values(volume: np.ndarray) -> bool:
    """Whether larger values were cast to eight bits without scaling. Neighbouring voxels then often differ by over
    half of the range, which in a true scan they almost never do."""
    middle = volume[[len(volume) * sixth // 6 for sixth in (2, 3, 4)]].astype(np.float32)
    if middle.min() < 0 or middle.max() > 255:
        return False
    jumps = (np.abs(np.diff(middle)) > 128)[middle[..., 1:] > 30]
    return bool(jumps.size and jumps.mean() > _WRAPPED_FROM)
