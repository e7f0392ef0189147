"""Laying a mask volume over a scan by their places in the patient, whatever their axis order or voxel size."""

import numpy as np

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import Masks
from tumordet.datasets.scan import Geometry

_MOST_OUTSIDE = 0.1  # of a mask's voxels; more means that it belongs to another scan


def grid_coordinates(points: np.ndarray, grid: Geometry) -> tuple[np.ndarray, np.ndarray]:
    """For (N, 3) points: the nearest slice, and as (N, 3) the mm from it, the row and the column, unrounded."""
    normal = np.cross(grid.across, grid.down)
    to_grid = np.linalg.inv(np.array([normal / np.linalg.norm(normal), grid.down, grid.across]))
    places, corners = points @ to_grid, grid.origins @ to_grid
    order = np.argsort(corners[:, 0])
    depths = corners[order, 0]
    nearest = order[np.searchsorted((depths[1:] + depths[:-1]) / 2, places[:, 0])]
    return nearest, places - corners[nearest]


def _voxels(points: np.ndarray, grid: Geometry, shape: tuple[int, ...], reach: float) -> tuple[np.ndarray, np.ndarray]:
    """For (N, 3) points: the nearest (slice, row, column) as (3, N), and whether that voxel holds the point."""
    nearest, offsets = grid_coordinates(points, grid)
    depth, row, column = offsets.T
    row, column = np.floor(row + 0.5001).astype(int), np.floor(column + 0.5001).astype(int)
    inside = (abs(depth) <= reach) & (row >= 0) & (row < shape[1]) & (column >= 0) & (column < shape[2])
    return np.array([nearest, row, column]), inside


def _points(voxels: np.ndarray, grid: Geometry) -> np.ndarray:
    return grid.origins[voxels[0]] + voxels[1, :, None] * grid.down + voxels[2, :, None] * grid.across


def aligned(mask: np.ndarray, mask_grid: Geometry, shape: tuple[int, ...], grid: Geometry) -> np.ndarray:
    """`mask` (slices, rows, columns) on a scan with `shape` and `grid`. InputError if it lies elsewhere."""
    result = np.zeros(shape, bool)
    if not mask.any():
        return result
    reach = (mask_grid.step or grid.step or 1) * 0.5001
    scan_reach = max(reach, (grid.step or 0) * 0.5001)
    voxels, inside = _voxels(_points(np.array(mask.nonzero()), mask_grid), grid, shape, scan_reach)
    if inside.mean() >= 1 - _MOST_OUTSIDE:
        # Only the scan's voxels round the tumour are looked up, with room for one mask voxel's extent.
        extent = max(2 * reach, *np.linalg.norm([mask_grid.down, mask_grid.across], axis=1))
        margin = np.ceil(extent / np.array([grid.step or extent, *np.linalg.norm([grid.down, grid.across], axis=1)]))
        low = (voxels[:, inside].min(1) - margin).clip(0).astype(int)
        high = np.minimum(voxels[:, inside].max(1) + margin + 1, shape).astype(int)
        for index in range(low[0], high[0]):
            near = np.mgrid[index : index + 1, low[1] : high[1], low[2] : high[2]].reshape(3, -1)
            found, held = _voxels(_points(near, grid), mask_grid, mask.shape, reach)
            result[tuple(near[:, held])] = mask[tuple(found[:, held])]
    if not result.any():
        raise InputError("", Masks.ELSEWHERE())
    return result
