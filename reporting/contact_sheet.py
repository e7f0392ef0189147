"""One picture for a whole volume: three planes through each lesion, and a contact sheet of its slices."""

import numpy as np

from tumordet.core.boxes import box_area
from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.datasets.scan import Scan
from tumordet.detector.results import ScanResult, SliceResult
from tumordet.reporting.lettering import GREY, WHITE, captioned, draw_tag, tiled
from tumordet.reporting.masks import label_volume
from tumordet.reporting.overlay import caption, colour_of, draw_findings, draw_marks, text_size
from tumordet.reporting.planes import draw_cut, point_inside
from tumordet.reporting.reslicing import Cut
from tumordet.reporting.view import View
from tumordet.reporting.wording import label_words, lesion_lines

TILES, COLUMNS, TILE_SIDE = 12, 4, 384
PLANES = ("axial", "coronal", "sagittal")
CUT_LESIONS, SLICES_UNDER_CUTS = 20, 6


def key_slices(result: ScanResult) -> list[int]:
    """Each lesion's largest slice, or without lesions the one slice most like a tumour."""
    if result.lesions:
        return list(dict.fromkeys(lesion.key_slice for lesion in result.lesions))
    middle_first = sorted(result.slices, key=lambda one: abs(one.index - len(result.slices) // 2))
    return [min(middle_first, key=lambda one: (one.note is not None, one.probabilities[NO_TUMOR])).index]


def shown_slices(result: ScanResult, most: int = TILES) -> list[int]:
    """The key slices, those of a few findings set aside, an even spread of the lesions, then of the whole volume."""
    chosen = list(dict.fromkeys(key_slices(result) + [lesion.key_slice for lesion in result.set_aside[:3]]))[:most]
    found = [one.index for one in result.slices if one.findings]
    for pool in (found, [one.index for one in result.slices if not one.note], range(len(result.slices))):
        rest = [index for index in pool if index not in chosen]
        room = min(most - len(chosen), len(rest))
        chosen += [rest[int((place + 0.5) * len(rest) / room)] for place in range(room)]
    return sorted(chosen)


def draw_tile(view: View, result: ScanResult, one: SliceResult) -> np.ndarray:
    """A slice whose lesions bear their number and type, once each. Findings set aside are grey."""
    picture = view.image(one.index)
    draw_marks(picture, view.marks)
    draw_tag(picture, f"slice {one.index + 1}", (0, view.height), text_size(picture), WHITE)
    labels: dict[int | None, str] = {lesion.number: lesion.label for lesion in result.lesions}
    drawn, named = [], set()
    for finding in sorted(one.findings, key=lambda finding: finding.area_px or box_area(finding.box), reverse=True):
        label = labels[finding.lesion]
        text = "" if finding.lesion in named else f"{finding.lesion}: {label_words(label)}"
        drawn.append((finding, colour_of(label, result), text))
        named.add(finding.lesion)
    draw_findings(picture, view, drawn + [(finding, GREY, "set aside") for finding in one.set_aside])
    return picture


def draw_contact_sheet(scan: Scan, result: ScanResult) -> np.ndarray:
    view = View.of(scan, TILE_SIDE)
    tiles = [draw_tile(view, result, result.slices[index]) for index in shown_slices(result)]
    shown = f"{len(tiles)} of {len(scan)} slices are shown, counted from 1."
    return captioned(tiled(tiles, COLUMNS), caption(result, [*lesion_lines(result), *result.notes, shown]))


def draw_overview(scan: Scan, result: ScanResult) -> np.ndarray:
    """A row of three planes through each lesion, in true proportions, above some of the volume's slices.

    Without lesions, or where the slices' distances are not known, it is the contact sheet alone.
    """
    if not result.lesions or scan.geometry is None or not scan.geometry.step:
        return draw_contact_sheet(scan, result)
    labels, tiles = label_volume(result), []
    outlines = {
        lesion.number: (colour_of(lesion.label, result), f"{lesion.number}: {label_words(lesion.label)}")
        for lesion in result.lesions
    }
    for lesion in result.lesions[:CUT_LESIONS]:
        point = point_inside(scan, result, lesion)
        for plane in PLANES:
            cut = Cut.through(scan, plane, point, TILE_SIDE)
            title = f"lesion {lesion.number}" + (f", {plane}" if scan.geometry.oriented else "")
            tiles.append(draw_cut(scan, labels, cut, outlines, title))
    view, indices = View.of(scan, TILE_SIDE), shown_slices(result, SLICES_UNDER_CUTS)
    tiles += [draw_tile(view, result, result.slices[index]) for index in indices]
    which = "each lesion" if len(result.lesions) <= CUT_LESIONS else f"the first {CUT_LESIONS} lesions"
    shown = f"Three planes through {which}, then {len(indices)} of {len(scan)} slices, counted from 1."
    lines = [*lesion_lines(result, CUT_LESIONS), *result.notes, shown]
    return captioned(tiled(tiles, len(PLANES)), caption(result, lines))
