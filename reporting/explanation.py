"""Pictures of why and how the model answered: the heat map, and the stages on the way."""

from collections.abc import Mapping

import numpy as np

from tumordet.datasets.scan import Scan
from tumordet.detector.results import ScanResult, SliceResult
from tumordet.detector.stages import Stage
from tumordet.reporting.lettering import GREY, INK, WHITE, captioned, draw_tag, tiled
from tumordet.reporting.masks import covered
from tumordet.reporting.overlay import PALETTE, caption, draw_box, draw_heat, draw_slice
from tumordet.reporting.view import PICTURE_SIDE, View, resized
from tumordet.reporting.wording import percent

STAGE_SIDE = 448


def heat_inside(heat: np.ndarray, result: SliceResult) -> float | None:
    """The share of the heat that lies inside the findings; None without findings or without heat."""
    total = float(heat.sum())
    return round(float(heat[covered(result)].sum()) / total, 4) if result.findings and total > 0 else None


def draw_explanation(scan: Scan, result: ScanResult, heats: dict[int, np.ndarray], masked: bool) -> np.ndarray:
    """The heat over each slice that `heats` has a map for. `masked` shows only the heat inside the findings."""
    view = View.of(scan, PICTURE_SIDE if len(heats) == 1 else 512)
    tiles = []
    details = [
        "Where the model sees evidence of a tumour, "
        + ("cut to the outline, which hides any heat elsewhere." if masked else "over the whole slice. Red is most.")
    ]
    for index, heat in sorted(heats.items()):
        one = result.slices[index]
        tiles.append(draw_slice(view, one, heat * covered(one) if masked else heat))
        if len(scan) > 1:
            draw_tag(tiles[-1], f"slice {index + 1}", (0, view.height), 14, WHITE)
        if (share := heat_inside(heat, one)) is not None:
            details.append(
                f"{f'Slice {index + 1}: ' if len(scan) > 1 else ''}{percent(share)} of the heat lies in the outline."
            )
    return captioned(tiled(tiles, 3), caption(result, [*details, *map(str, scan.notes)]))


def _draw_stage(stage: Stage, title: str) -> np.ndarray:
    rows, columns = stage.image.shape
    scale = STAGE_SIDE / max(rows, columns)
    width, height = max(1, round(columns * scale)), max(1, round(rows * scale))
    grey = (resized(stage.image.astype(np.float32), width, height).clip(0, 1) * 255).astype(np.uint8)
    picture = np.dstack([grey] * 3)
    if stage.heat is not None:
        draw_heat(picture, resized(stage.heat.astype(np.float32), width, height))
    if stage.regions is not None:
        regions = stage.regions[np.ix_(np.arange(height) * rows // height, np.arange(width) * columns // width)]
        border = (regions[:-1, :-1] != regions[1:, :-1]) | (regions[:-1, :-1] != regions[:-1, 1:])
        picture[:-1, :-1][border] = picture[:-1, :-1][border] // 2 + np.array(PALETTE[3], np.uint8) // 2
    if stage.boxes is not None:
        for rank, box in reversed(list(enumerate(stage.boxes * scale))):
            draw_box(picture, box, PALETTE[1 if rank else 0], 1 if rank else 2)
    tile = np.full((STAGE_SIDE + 30, STAGE_SIDE, 3), INK, np.uint8)
    left, top = (STAGE_SIDE - width) // 2, 30 + (STAGE_SIDE - height) // 2
    tile[top : top + height, left : left + width] = picture
    draw_tag(tile, title, (4, 4), 16, WHITE)
    return tile


def draw_stages(stages: Mapping[str, Stage], index: int) -> np.ndarray:
    """The steps side by side, in order."""
    tiles = [_draw_stage(stage, f"{number}. {title}") for number, (title, stage) in enumerate(stages.items(), 1)]
    legend = f"Slice {index + 1}, as the model sees it."
    if any(stage.boxes is not None for stage in stages.values()):
        legend += " The best box of each step is orange, and the others are blue."
    return captioned(tiled(tiles, 2 if len(tiles) == 4 else 3), [(legend, 15, GREY)])
