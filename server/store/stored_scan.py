"""All that is kept of a scan besides its pixels. Nothing is copied that is not named here."""

from typing import Any

import numpy as np
from pydantic import BaseModel

from tumordet.datasets.scan import Geometry, Orientation, Scan
from tumordet.reporting.masks import GRID_FIELDS
from tumordet.server.intake.anonymous import safe_others, without_quotes

Vector = tuple[float, float, float]


class StoredGeometry(BaseModel):
    origins: list[Vector]
    down: Vector
    across: Vector
    step: float | None


class Grid(BaseModel):
    """The numbers of a NIfTI header that a mask needs in order to lie on its scan."""

    shape: list[int]
    axes: tuple[int, int, int]
    fields: dict[str, Any]


class StoredScan(BaseModel):
    source: str
    error: str | None = None
    slices: int = 0
    spacing: tuple[float, float] | None = None
    geometry: StoredGeometry | None = None
    turn: Orientation = Orientation()
    other_sequence: str | None = None
    notes: tuple[str, ...] = ()
    not_assessed: tuple[str, ...] = ()
    has_gaps: bool = False
    grid: Grid | None = None

    @classmethod
    def of(cls, scan: Scan, source: str) -> StoredScan:
        geometry = scan.geometry and {key: np.asarray(value).tolist() for key, value in vars(scan.geometry).items()}
        return cls(
            source=source,
            slices=len(scan),
            spacing=scan.spacing,
            geometry=StoredGeometry(**geometry) if geometry else None,
            turn=scan.orientation,
            other_sequence=scan.other_sequence,
            notes=tuple(map(without_quotes, scan.notes)),
            not_assessed=safe_others(scan.not_assessed),
            has_gaps=scan.has_gaps,
            grid=_grid(scan.native) if hasattr(scan.native, "on_grid") else None,
        )

    def restore(self, pixels: np.ndarray) -> Scan:
        kept, geometry = self.geometry, None
        if kept:
            vectors = (np.array(kept.origins), np.array(kept.down), np.array(kept.across))
            geometry = Geometry(*vectors, kept.step)
        return Scan(
            self.source,
            pixels,
            self.spacing,
            geometry,
            self.turn,
            self.other_sequence,
            self.notes,
            self.not_assessed,
            self.has_gaps,
        )


def _grid(native: Any) -> Grid:
    fields = {name: np.nan_to_num(native.image.header[name]).tolist() for name in GRID_FIELDS}
    return Grid(shape=native.image.shape, axes=native.axes, fields=fields)
