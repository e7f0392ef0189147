"""Reading a volume at any points in the patient, whether its slices are oblique, sheared or unevenly spaced.

Points are (..., 3) LPS millimetres. Every function needs a geometry of two slices or more.
"""

from dataclasses import dataclass
from itertools import permutations, product

import numpy as np

from tumordet.datasets.orientation import UPRIGHT
from tumordet.datasets.scan import Geometry, Scan

GAP_FROM = 0.75  # of the usual step: a point this far from every slice lies in a gap


@dataclass(frozen=True)
class Voxels:
    """Where some points fall in a scan."""

    indices: np.ndarray  # (3, ...): slice, row and column, with fractions
    imaged: np.ndarray  # (...) of bool: false outside the scan and in its gaps

    @classmethod
    def at(cls, scan: Scan, points: np.ndarray) -> Voxels:
        geometry = geometry_of(scan)
        count, rows, columns = scan.pixels.shape
        step, normal = geometry.step or 1.0, normal_of(geometry)
        to_axes = np.linalg.inv(np.stack([normal, geometry.down, geometry.across]))
        starts = (geometry.origins - geometry.origins[0]) @ to_axes
        depth, row, column = np.moveaxis((points - geometry.origins[0]) @ to_axes, -1, 0)
        depths = starts[:, 0]
        index = np.interp(depth, [-step, *depths, depths[-1] + step], np.arange(-1, count + 1))
        row, column = row - np.interp(depth, depths, starts[:, 1]), column - np.interp(depth, depths, starts[:, 2])
        imaged = np.abs(depth - depths[index.round().astype(int).clip(0, count - 1)]) <= GAP_FROM * step
        for position, length in ((index, count), (row, rows), (column, columns)):
            imaged &= (position >= -0.5) & (position <= length - 0.5)
        return cls(np.stack([index, row, column]), imaged)

    def nearest(self, volume: np.ndarray) -> np.ndarray:
        """The value of the voxel that holds each point, as for a label map; 0 where nothing was imaged."""
        whole = tuple(
            position.round().astype(int).clip(0, length - 1)
            for position, length in zip(self.indices, volume.shape, strict=True)
        )
        return volume[whole] * self.imaged

    def linear(self, volume: np.ndarray, outside: float = 0.0) -> np.ndarray:
        """Interpolated values, as float32."""
        from scipy.ndimage import map_coordinates

        values = map_coordinates(volume, self.indices, np.float32, order=1, mode="nearest")
        return np.where(self.imaged, values, np.float32(outside))


def geometry_of(scan: Scan) -> Geometry:
    if scan.geometry is None:
        raise ValueError("the scan does not place its slices in the patient")
    return scan.geometry


def normal_of(geometry: Geometry) -> np.ndarray:
    """The unit normal of the slices, pointing from the first to the last."""
    normal = np.cross(geometry.across, geometry.down)
    onward = (geometry.origins[-1] - geometry.origins[0]) @ normal
    return normal / np.linalg.norm(normal) * (-1 if onward < 0 else 1)


def voxel_centres(geometry: Geometry, slices: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(N, 3) points for N voxels."""
    return geometry.origins[slices] + np.outer(rows, geometry.down) + np.outer(columns, geometry.across)


def transformed(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points moved by a 4 x 4 matrix."""
    return points @ transform[:3, :3].T + transform[:3, 3]


def own_axes(geometry: Geometry) -> np.ndarray:
    """The scan's three directions as unit rows, ordered and signed to lie closest to the patient's x, y and z."""
    normal, across = normal_of(geometry), geometry.across / np.linalg.norm(geometry.across)
    directions = np.stack([across, np.cross(normal, across), normal])
    closest = max((directions[list(order)] for order in permutations(range(3))), key=lambda axes: np.abs(axes).trace())
    return closest * np.sign(closest.diagonal())[:, None]


def bounds(scan: Scan, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest coordinate that the scan reaches along each of three axes."""
    geometry = geometry_of(scan)
    half_slice = normal_of(geometry) * (geometry.step or 0) / 2
    edges = [(-0.5, length - 0.5) for length in scan.pixels.shape[1:]]
    corners = [
        geometry.origins + side * half_slice + row * geometry.down + column * geometry.across
        for side, row, column in product((-1, 1), *edges)
    ]
    reach = np.concatenate(corners) @ axes.T
    return reach.min(0), reach.max(0)


def middle_of(scan: Scan) -> np.ndarray:
    axes = own_axes(geometry_of(scan))
    return np.mean(bounds(scan, axes), axis=0) @ axes


@dataclass(frozen=True)
class Cut:
    """A square picture's place in the patient: upright, with square pixels, as a radiologist views that plane."""

    centre: np.ndarray
    down: np.ndarray  # from one row of the picture to the next, in mm
    across: np.ndarray
    side: int  # pixels

    @classmethod
    def through(cls, scan: Scan, plane: str, point: np.ndarray, side: int) -> Cut:
        """The "axial", "coronal" or "sagittal" cut through a point. All three have one scale.

        Cuts follow the scan's own axes, so that one of them is a slice as acquired however oblique the scan is.
        """
        axes = own_axes(geometry_of(scan))
        least, greatest = bounds(scan, axes)
        down, across = np.array(UPRIGHT[plane]) @ axes
        normal, middle = np.cross(across, down), middle_of(scan)
        pixel_mm = (greatest - least).max() / side
        return cls(middle + normal * ((point - middle) @ normal), down * pixel_mm, across * pixel_mm, side)

    def points(self) -> np.ndarray:
        """(side, side, 3): the centre of each pixel."""
        offsets = np.arange(self.side) - (self.side - 1) / 2
        return self.centre + offsets[:, None, None] * self.down + offsets[None, :, None] * self.across
