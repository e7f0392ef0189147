"""What the reading page needs to draw a scan. It sets window and level itself, so it gets real pixel values."""

import cv2
import numpy as np
from pydantic import BaseModel, Field

from tumordet.datasets.labelled.labels import UNTYPED
from tumordet.datasets.scan import Scan
from tumordet.detector.results import Finding, ScanResult
from tumordet.reporting.lesion_list import Row, lesion_list
from tumordet.reporting.overlay import colour_of, draw_heat
from tumordet.reporting.view import View
from tumordet.reporting.wording import headline, tier_words

Contour = list[tuple[float, float]]


class Display(BaseModel):
    width: int = Field(description="Of the upright view, whose pixels are square.")
    height: int
    matrix: list[float] = Field(description="From the pixels as given to the view, in the order of CSS's matrix().")
    marks: dict[str, str] = Field(description="The patient's directions at the view's edges, where they are known.")
    range: tuple[float, float] = Field(description="The values first shown as black and white.")
    extent: str
    headline: str
    tier: str
    rows: list[Row]
    types: list[str] = Field(description="The labels that a review may give.")
    colours: dict[str, str]
    no_heat: str | None = Field(description="Why no heat map can be made.")


def display_of(scan: Scan, result: ScanResult, classes: list[str], no_heat: str | None) -> Display:
    view = View.of(scan)
    _, rows, columns = scan.pixels.shape
    spacing = f"{scan.spacing[1]:.2f} x {scan.spacing[0]:.2f} mm" if scan.spacing else "Pixel size not known"
    types = list(dict.fromkeys([*classes, UNTYPED]))
    return Display(
        width=view.width,
        height=view.height,
        matrix=_matrix(view),
        marks=view.marks,
        range=_range(scan.pixels),
        extent=f"{columns} x {rows}\n{spacing}" + ("" if view.marks else "\nLeft and right not known"),
        headline=headline(result),
        tier=tier_words(result),
        rows=lesion_list(result),
        types=types,
        colours={label: f"#{bytes(colour_of(label, result)).hex()}" for label in types},
        no_heat=no_heat,
    )


def _matrix(view: View) -> list[float]:
    origin, across, down = (np.array(view.box((x, y, x, y))[:2]) for x, y in ((0, 0), (1, 0), (0, 1)))
    return np.concatenate([across - origin, down - origin, origin]).tolist()


def _range(pixels: np.ndarray) -> tuple[float, float]:
    sample = pixels[tuple(slice(None, None, max(1, length // 96)) for length in pixels.shape)].astype(np.float32)
    black, white = float(sample.min()), float(np.percentile(sample, 99.9))
    return black, white if white > black else max(float(sample.max()), black + 1)


def contours_of(finding: Finding) -> list[Contour]:
    """The borders of a finding's mask, through the centres of its outermost pixels as given."""
    if finding.mask is None:
        return []
    mask = np.ascontiguousarray(finding.mask.decode(), np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [(contour[:, 0] + 0.5).tolist() for contour in contours]


def heat_layer(heat: np.ndarray) -> bytes:
    """A transparent PNG that, laid over any picture, gives what `draw_heat` would."""
    on_black, on_white = (np.full((*heat.shape, 3), ground, np.uint8) for ground in (0, 255))
    for picture in (on_black, on_white):
        draw_heat(picture, np.ascontiguousarray(heat))
    alpha = 255 - (on_white[..., :1].astype(np.float32) - on_black[..., :1])
    layer = np.dstack([on_black[..., ::-1] / np.maximum(alpha, 1) * 255, alpha])
    return cv2.imencode(".png", layer.clip(0, 255).round().astype(np.uint8))[1].tobytes()
