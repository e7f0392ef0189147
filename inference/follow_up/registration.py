"""Rigid registration of two heads, and how well their anatomy agrees afterwards.

A transform is a 4 x 4 matrix that takes LPS millimetres in the earlier scan to those in the later.
"""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from tumordet.datasets.scan import Scan
from tumordet.inference.follow_up.smoothing import gaussian, local_mean
from tumordet.reporting.reslicing import Voxels, bounds, geometry_of, own_axes

VOXEL_MM = 2.5  # of the copies that are registered; thicker slices stay as they are
SAMPLES = 6000  # points at which the metric is taken
LEVER_MM = 35.0  # a turn counts as much as the shift that it gives this far from the head's middle
PITCHES = (0.0, -0.35, 0.35)  # radians of nodding to start from, which is how heads differ most between visits
TISSUE_FROM = 0.12  # of the head's bright tissue
DETAIL_MM = (2.0, 6.0)  # the band in which folds and ventricles tell one brain from another
PLAIN_BELOW = 0.012  # detail fainter than this is a phantom's noise; a brain has three times as much
RIM_MM = 8.0  # left out at the head's surface, whose edge is alike in everyone


@dataclass(frozen=True)
class Head:
    """A small copy of a scan on an orthogonal grid. Arrays are indexed by z, y, x."""

    image: sitk.Image  # from 0 (air) to 1
    imaged: np.ndarray
    inside: np.ndarray  # within the head's outline
    lesions: np.ndarray

    @classmethod
    def of(cls, scan: Scan, labels: np.ndarray) -> Head:
        geometry = geometry_of(scan)
        axes = own_axes(geometry)
        given = np.array([geometry.step, np.linalg.norm(geometry.down), np.linalg.norm(geometry.across)])
        normal = np.cross(geometry.across, geometry.down)
        spacing = np.where(np.arange(3) == np.abs(axes @ normal).argmax(), max(VOXEL_MM, given[0]), VOXEL_MM)
        least, greatest = bounds(scan, axes)
        counts = np.maximum(((greatest - least) / spacing).round().astype(int), 1)
        start = (least + greatest - (counts - 1) * spacing) / 2
        voxels = Voxels.at(scan, (start + np.indices(counts[::-1])[::-1].transpose(1, 2, 3, 0) * spacing) @ axes)
        widths = np.maximum(VOXEL_MM / given, 1).round().astype(int) // 2 * 2 + 1  # odd, so that nothing shifts
        values = voxels.linear(local_mean(scan.pixels, widths))
        imaged = voxels.imaged & voxels.nearest(np.broadcast_to(has_content(scan)[:, None, None], scan.pixels.shape))
        air, bright = np.percentile(values[imaged], (2, 99)) if imaged.any() else (0, 1)
        values = np.where(imaged, (values - air) / ((bright - air) or 1), 0).clip(0, 1).astype(np.float32)
        image = sitk.GetImageFromArray(values)
        image.SetSpacing(spacing.tolist())
        image.SetDirection(axes.T.ravel().tolist())
        image.SetOrigin((start @ axes).tolist())
        inside = np.stack([ndimage.binary_fill_holes(plane > TISSUE_FROM) for plane in values])
        return cls(image, imaged, inside, voxels.nearest(labels) > 0)

    def placed(self, array: np.ndarray) -> sitk.Image:
        image = sitk.GetImageFromArray(array.astype(np.uint8) if array.dtype == bool else array)
        image.CopyInformation(self.image)
        return image

    def landmarks(self) -> tuple[np.ndarray, np.ndarray]:
        """The middle of the head, and the middle of its top 60 mm, which a long neck or a short slab does not move."""
        indices = np.argwhere(self.inside)[:, ::-1] * self.image.GetSpacing()
        points = self.image.GetOrigin() + indices @ np.reshape(self.image.GetDirection(), (3, 3)).T
        return points.mean(0), points[points[:, 2] >= np.percentile(points[:, 2], 99.5) - 60].mean(0)


@dataclass(frozen=True)
class Alignment:
    transform: np.ndarray
    overlap: float  # the share of the smaller head that both scans show
    outline_agreement: float  # Dice of the two heads, where both were imaged
    detail_agreement: float | None  # correlation of their fine anatomy, lesions apart; None where neither shows any

    @property
    def merit(self) -> float:
        """For choosing among starts. A sliver of overlap can agree by chance."""
        if self.detail_agreement is None:
            return self.outline_agreement * self.overlap
        return self.detail_agreement * min(self.overlap, 0.5) / 0.5


def has_content(scan: Scan) -> np.ndarray:
    """Which slices are more than blank padding."""
    return scan.pixels.max((1, 2)) > scan.pixels.min((1, 2))


def align(earlier: Head, later: Head) -> Alignment | None:
    """The best of several starts at low resolution, refined. None where no start leads anywhere.

    The metric is mutual information, which does not mind another scanner's contrast. Its points are seeded and it
    runs on one thread, so the same scans always give the same transform.
    """
    if not (earlier.inside.any() and later.inside.any()):
        return None
    (middle, top), (later_middle, later_top) = earlier.landmarks(), later.landmarks()
    starts = [(0.0, np.zeros(3)), (0.0, later_middle - middle), *((pitch, later_top - top) for pitch in PITCHES)]
    rough = []
    for pitch, shift in starts:
        transform = sitk.Euler3DTransform(middle.tolist(), pitch, 0, 0, shift.tolist())
        if _optimise(earlier, later, transform, blur_mm=4.0, first_step=4.0, last_step=0.2, samples=SAMPLES // 3):
            rough.append((_judged(earlier, later, transform), transform))
    if not rough:
        return None
    _, best = max(rough, key=lambda pair: pair[0].merit)
    if not _optimise(earlier, later, best, blur_mm=0.0, first_step=2.0, last_step=0.02, samples=3 * SAMPLES):
        return None
    return _judged(earlier, later, best)


def _optimise(
    earlier: Head,
    later: Head,
    transform: sitk.Euler3DTransform,
    *,
    blur_mm: float,
    first_step: float,
    last_step: float,
    samples: int,
) -> bool:
    """Improve `transform` in place. False where the heads lose each other."""
    region = ndimage.binary_dilation(earlier.inside, iterations=2) & earlier.imaged & ~earlier.lesions
    method = sitk.ImageRegistrationMethod()
    method.SetNumberOfWorkUnits(1)
    method.SetMetricAsMattesMutualInformation(24)
    method.SetMetricFixedMask(earlier.placed(region))
    method.SetMetricMovingMask(later.placed(later.imaged & ~later.lesions))
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(samples / max(region.sum(), 1), 1.0), seed=1)
    method.SetMetricUseFixedImageGradientFilter(False)
    method.SetMetricUseMovingImageGradientFilter(False)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(first_step, last_step, 120, 0.6, gradientMagnitudeTolerance=1e-9)
    method.SetOptimizerScales([LEVER_MM**2] * 3 + [1.0] * 3)
    method.SetInitialTransform(transform, inPlace=True)
    try:
        method.Execute(
            *(head.placed(_blurred(head, sitk.GetArrayViewFromImage(head.image), blur_mm)) for head in (earlier, later))
        )
    except RuntimeError:
        return False
    return bool(np.isfinite(transform.GetParameters()).all())


def _blurred(head: Head, values: np.ndarray, mm: float) -> np.ndarray:
    return gaussian(values, mm / np.array(head.image.GetSpacing()[::-1]))


def _judged(earlier: Head, later: Head, transform: sitk.Euler3DTransform) -> Alignment:
    def moved(image: sitk.Image, interpolator: int = sitk.sitkNearestNeighbor) -> np.ndarray:
        return sitk.GetArrayFromImage(sitk.Resample(image, earlier.image, transform, interpolator))

    flags = moved(later.placed((later.imaged + 2 * later.inside + 4 * later.lesions).astype(np.uint8)))
    shared = earlier.imaged & (flags & 1 > 0)
    first, second = earlier.inside & shared, (flags & 2 > 0) & shared
    sizes = [head.inside.sum() * np.prod(head.image.GetSpacing()) for head in (earlier, later)]
    both = int((first & second).sum())
    spacing = np.array(earlier.image.GetSpacing()[::-1])
    rim = ndimage.maximum_filter(shared & ~(first & second), 2 * (RIM_MM / spacing).round().astype(int) + 1)
    core = shared & ~rim & ~ndimage.binary_dilation(earlier.lesions | (flags & 4 > 0), iterations=2)
    details = [
        _detail(earlier, values, core)[core]
        for values in (sitk.GetArrayFromImage(earlier.image), moved(later.image, sitk.sitkLinear))
    ]
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = np.reshape(transform.GetMatrix(), (3, 3)), transform.TransformPoint((0, 0, 0))
    lengths = np.linalg.norm(details, axis=1)
    is_plain = core.any() and lengths.max() < PLAIN_BELOW * np.sqrt(core.sum())
    return Alignment(
        matrix,
        float(both * spacing.prod() / min(sizes)),
        float(2 * both / max(first.sum() + second.sum(), 1)),
        None if is_plain else float(details[0] @ details[1] / max(lengths.prod(), 1e-9)),
    )


def _detail(head: Head, values: np.ndarray, where: np.ndarray) -> np.ndarray:
    """A band-pass of the values that ignores what lies outside `where`."""
    weights = where.astype(np.float32)
    fine, coarse = (
        _blurred(head, values * weights, mm) / np.maximum(_blurred(head, weights, mm), 1e-3) for mm in DETAIL_MM
    )
    return fine - coarse
