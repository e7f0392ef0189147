"""The one rule for when a scan in which nothing was found may be answered `no_tumor`.

That answer must be earned. It needs one plausible head, of plausible size in mm, in a sequence that the model reads,
with no sign that part of the series is missing. A lone slice is cleared as that slice, and needs no millimetres.
"""

import numpy as np

from tumordet.core.messages import Message
from tumordet.core.messages.scans import Doubt
from tumordet.datasets.coverage import is_whole_head, shows_several_heads
from tumordet.datasets.head import find_head
from tumordet.datasets.plausibility import has_wrapped_values
from tumordet.datasets.scan import Scan

SHORTEST_HEAD = 50.0  # mm


def doubts_about(scan: Scan) -> list[Message]:
    """Why finding nothing in this scan would not clear it. Empty where an all-clear can be earned."""
    doubts = list(scan.doubts)
    if scan.other_sequence:
        doubts.append(Doubt.OTHER_SEQUENCE(sequence=scan.other_sequence))
    if scan.has_gaps:
        doubts.append(Doubt.GAPS())
    if doubts:
        return doubts
    doubt = _about_slice(scan) if len(scan) == 1 else _about_volume(scan)
    return [doubt] if doubt else []


def _about_slice(scan: Scan) -> Message | None:
    plane = scan.pixels[0]
    if shows_several_heads(plane):
        return Doubt.SEVERAL_HEADS()
    if scan.spacing:
        x0, y0, x1, y1 = find_head(plane)
        length = float(np.multiply((y1 - y0, x1 - x0), scan.spacing).max())
        if length < SHORTEST_HEAD:
            return Doubt.SMALL_HEAD(length=length)
    return None


def _about_volume(scan: Scan) -> Message | None:
    if scan.geometry is None:
        return Doubt.UNPLACED()
    if has_wrapped_values(scan.pixels):
        return Doubt.WRAPPED()
    # A head may fall into two bodies on a few slices, but in a stack of montages most slices show several.
    if sum(shows_several_heads(scan.pixels[len(scan) * third // 6]) for third in (2, 3, 4)) > 1:
        return Doubt.SEVERAL_HEADS()
    return None if is_whole_head(scan.pixels, scan.geometry) else Doubt.SLAB()
