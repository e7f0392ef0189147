"""What the reading page needs to draw a scan. It sets window and level itself, so it gets real pixel values."""

import cv2
import numpy as np
from pydantic import BaseModel, Field

from tumordet.core.messages import Message
from tumordet.datasets.orientation import orientation_for, plane_of
from tumordet.datasets.scan import Geometry, Scan
from tumordet.detector.results import Finding, ScanResult
from tumordet.reporting.lesion_list import Row, lesion_list
from tumordet.reporting.overlay import colour_of, draw_heat
from tumordet.reporting.view import View, window_of
from tumordet.reporting.wording import headline, tier_words
from tumordet.server.review.review import review_labels
from tumordet.server.store.grids import even_affine

Contour = list[tuple[float, float]]
Vector = tuple[float, float, float]

FEWEST_TO_RESLICE = 4


class Plane(BaseModel):
    """A cut across one of the axes (slice, row, column). Of the other two, the earlier is its y and the later its x."""

    name: str = Field(description="Axial, coronal or sagittal; empty where the file gives no orientation.")
    width: int = Field(description="Of the upright view, whose pixels are square.")
    height: int
    matrix: list[float] = Field(description="From the pixels as given to the view, in the order of CSS's matrix().")
    marks: dict[str, str] = Field(description="The patient's directions at the view's edges, where they are known.")
    steps: tuple[Vector, Vector] | None = Field(description="One pixel along x, and along y, in mm; null if unknown.")


class Display(Plane):
    """The slices as acquired, and the model's own answer in words."""

    other_planes: list[Plane] = Field(description="Across the rows, then the columns, of an evenly spaced volume.")
    shape: tuple[int, int, int] = Field(description="Slices, rows and columns.")
    voxel_type: str
    range: tuple[float, float] = Field(description="The values first shown as black and white.")
    extent: str
    headline: str
    tier: str
    rows: list[Row]
    types: list[str] = Field(description="The labels that a review may give.")
    colours: dict[str, str]
    no_heat: str | None = Field(description="Why no heat map can be made.")


def display_of(scan: Scan, result: ScanResult, classes: list[str], no_heat: Message | None) -> Display:
    plane, types = _plane(scan), review_labels(classes)
    count, rows, columns = scan.pixels.shape
    spacing = f"{scan.spacing[1]:.2f} x {scan.spacing[0]:.2f} mm" if scan.spacing else "Pixel size not known"
    return Display(
        **dict(plane),
        other_planes=[_plane(cut) for cut in _other_cuts(scan)],
        shape=(count, rows, columns),
        voxel_type=sent_type(scan.pixels).name,
        range=_range(scan.pixels),
        extent=f"{columns} x {rows}\n{spacing}" + ("" if plane.marks else "\nLeft and right not known"),
        headline=headline(result),
        tier=tier_words(result),
        rows=lesion_list(result),
        types=types,
        colours={label: f"#{bytes(colour_of(label, result)).hex()}" for label in types},
        no_heat=str(no_heat) if no_heat else None,
    )


def sent_type(pixels: np.ndarray) -> np.dtype:
    """The scan's own type where that is small, as a whole volume is sent."""
    return np.dtype(pixels.dtype.name if pixels.dtype.name in ("uint8", "int16", "uint16") else "float32")


def _plane(scan: Scan) -> Plane:
    view, geometry, steps = View.of(scan), scan.geometry, None
    if scan.spacing:
        flat = np.diag([scan.spacing[1], scan.spacing[0], 0])[:2]
        steps = (np.stack([geometry.across, geometry.down]) if geometry else flat).tolist()
    name = plane_of(geometry.down, geometry.across) if geometry and view.marks else ""
    return Plane(name=name, width=view.width, height=view.height, matrix=_matrix(view), marks=view.marks, steps=steps)


def _other_cuts(scan: Scan) -> list[Scan]:
    """The volume as if it had been acquired across its rows, and across its columns."""
    geometry, affine = scan.geometry, even_affine(scan)
    if geometry is None or not geometry.oriented or affine is None or len(scan) < FEWEST_TO_RESLICE:
        return []
    cuts, onward = [], affine[:3, 2]
    for axis, across in ((1, geometry.across), (2, geometry.down)):
        spacing = float(np.linalg.norm(onward)), float(np.linalg.norm(across))
        placed, upright = Geometry(geometry.origins[:1], onward, across, None), orientation_for(onward, across)
        cuts.append(Scan(scan.source, np.moveaxis(scan.pixels, axis, 0)[:1], spacing, placed, upright))
    return cuts


def _matrix(view: View) -> list[float]:
    origin, across, down = (np.array(view.box((x, y, x, y))[:2]) for x, y in ((0, 0), (1, 0), (0, 1)))
    return np.concatenate([across - origin, down - origin, origin]).tolist()


def _range(pixels: np.ndarray) -> tuple[float, float]:
    """The window of the pictures with some room above it, so that a bright tumour keeps its detail."""
    black, white = window_of(pixels)
    return black, max(white, min(white + (white - black) / 10, float(pixels.max())))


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
