"""Make harder volumes from a few real heads, to calibrate and stress the reading of whole volumes.

    python benchmarks/harder_heads.py HEADS OUT

HEADS holds NIfTI volumes named core_* and lgg_*, each with a _mask, and healthy_*. OUT gets a labelled set for each
kind of change. The anatomy and the tumours are real; what is done to them here is synthetic.

    OUT/core, lgg, healthy    the heads as they are
    OUT/thick       6 mm slices, in each plane that the head's voxels allow
    OUT/noisy       with noise and an uneven gain
    OUT/mirrored    tumour-free: the healthy half of a head with a tumour, and its mirror image
    OUT/small_<D>   a real tumour core, shrunk to D mm across and pasted into a tumour-free head; also as thick slices
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import nibabel
import numpy as np
import typer
from scipy import ndimage

from tumordet.datasets.plausibility import has_wrapped_values

THICK_MM = 6
DIAMETERS_MM = (5, 8, 12, 20)


@dataclass(frozen=True)
class Head:
    name: str
    voxels: np.ndarray  # float32, in RAS order
    mask: np.ndarray
    steps: np.ndarray

    def save(self, folder: Path, variant: str = "") -> None:
        """Write the volume and its mask, and add its row to the folder's manifest."""
        folder.mkdir(parents=True, exist_ok=True)
        stem = f"{self.name}{variant}_{folder.name}"
        affine = nibabel.affines.from_matvec(np.diag(self.steps), -self.steps * self.voxels.shape / 2)
        files = {stem: self.voxels.clip(0, 255)} | ({f"{stem}_mask": self.mask} if self.mask.any() else {})
        for name, values in files.items():
            image = nibabel.Nifti1Image(np.rint(values).astype(np.uint8), affine)
            image.header.set_xyzt_units("mm")
            nibabel.save(image, folder / f"{name}.nii.gz")
        manifest = folder / "manifest.csv"
        header = "" if manifest.exists() else "path,label,mask,patient\n"
        label = f"tumor,{stem}_mask.nii.gz" if self.mask.any() else "no_tumor,"
        with manifest.open("a") as file:
            file.write(f"{header}{stem}.nii.gz,{label},{self.name}\n")


def read_heads(folder: Path) -> Iterator[Head]:
    for path in sorted(folder.glob("*.nii.gz")):
        if not path.name.endswith("_mask.nii.gz"):
            name = path.name.removesuffix(".nii.gz")
            image, mask = (_canonical(file) for file in (path, folder / f"{name}_mask.nii.gz"))
            voxels = image.get_fdata(dtype=np.float32)
            inside = np.zeros(voxels.shape, bool) if mask is None else mask.get_fdata() > 0
            yield Head(name, voxels * (255 / voxels.max()), inside, np.array(image.header.get_zooms(), float))


def _canonical(path: Path) -> nibabel.Nifti1Image:
    return nibabel.as_closest_canonical(nibabel.load(path)) if path.exists() else None  # type: ignore[return-value]


def thickened(head: Head, axis: int) -> Head:
    factor = round(THICK_MM / head.steps[axis])

    def means(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values.astype(np.float32), np.arange(0, values.shape[axis], factor), axis) / factor

    steps = head.steps * np.where(np.arange(3) == axis, factor, 1)
    mask = means(head.mask)
    return Head(head.name, means(head.voxels), mask > mask.max() * 0.499, steps)


def thick_views(head: Head) -> Iterator[tuple[str, Head]]:
    for axis, plane in enumerate(("sagittal", "coronal", "axial")):
        if head.steps[axis] <= THICK_MM / 2 + 0.2 and np.delete(head.steps, axis).max() < 2.1:
            yield f"_{plane}", thickened(head, axis)


def noisy(head: Head, rng: np.random.Generator) -> Head:
    gain = np.exp(ndimage.zoom(rng.normal(0, 0.12, (3, 3, 3)), np.divide(head.voxels.shape, 3), order=1))
    noise = rng.normal(0, 0.08 * np.median(head.voxels[head.voxels > 20]), (2, *head.voxels.shape))
    return replace(head, voxels=np.hypot(head.voxels * gain + noise[0], noise[1]) * (head.voxels > 0))


def mirrored(head: Head) -> Head | None:
    """None where the tumour comes within 3 mm of the midline."""
    middle = round(ndimage.center_of_mass(head.voxels > head.voxels.mean())[0])
    columns = np.flatnonzero(head.mask.any((1, 2)))
    if columns[0] - 3 < middle < columns[-1] + 3:
        return None
    half = head.voxels[:middle] if columns[0] > middle else head.voxels[: middle - 1 : -1]
    voxels = np.concatenate([half, half[::-1]])
    return Head(head.name, voxels, np.zeros(voxels.shape, bool), head.steps)


def pasted(host: Head, donor: Head, diameter: float, rng: np.random.Generator) -> Head:
    """The lesion keeps its contrast to the brain, and lies in the upper half of the head, well inside it."""
    radius = (donor.mask.sum() * donor.steps.prod() * 3 / (4 * np.pi)) ** (1 / 3)
    zoom = host.steps / donor.steps * radius / (diameter / 2)
    brain = ndimage.uniform_filter(host.voxels, np.rint(8 / host.steps).astype(int))
    level = np.median(host.voxels[host.voxels > host.voxels.mean()])
    depth = ndimage.distance_transform_edt(brain > 0.6 * level, host.steps)
    places = np.argwhere(depth > min(diameter / 2 + 8, depth.max() - 2))
    centre = rng.choice(places[places[:, 2] >= np.median(places[:, 2])])
    offset = np.array(ndimage.center_of_mass(donor.mask)) - zoom * centre

    def moved(values: np.ndarray) -> np.ndarray:
        blurred = ndimage.gaussian_filter(values.astype(np.float32), (zoom / 3).clip(0, 4))
        return ndimage.affine_transform(blurred, zoom, offset, host.voxels.shape, order=1)

    alpha, gain = moved(donor.mask), level / np.median(donor.voxels[donor.voxels > 0])
    voxels = host.voxels + (2 * alpha).clip(0, 1) * (moved(donor.voxels) * gain - host.voxels)
    return replace(host, voxels=voxels * min(1, 255 / voxels.max()), mask=alpha > min(0.5, alpha.max() / 2))


def command(heads: Path, out: Path) -> None:
    if out.exists():
        raise typer.BadParameter(f"{out} exists")
    rng, hosts, donors = np.random.default_rng(0), [], []
    for head in read_heads(heads):
        if has_wrapped_values(head.voxels):
            typer.echo(f"Left out, as its values wrapped round: {head.name}")
            continue
        head.save(out / head.name.partition("_")[0])
        noisy(head, rng).save(out / "noisy")
        for variant, thick in thick_views(head):
            thick.save(out / "thick", variant)
        healthy = mirrored(head) if head.mask.any() else head
        if healthy is not None and healthy is not head:
            for variant, view in [("", healthy), *thick_views(healthy)]:
                view.save(out / "mirrored", variant)
        hosts += [healthy] if healthy is not None and healthy.steps.max() <= 3.2 else []
        donors += [head] if head.name.startswith("core_") else []
    for number, diameter in enumerate(DIAMETERS_MM):
        for turn, host in enumerate(hosts, number):
            head = pasted(host, donors[turn % len(donors)], diameter, rng)
            for variant, view in [("", head), *thick_views(head)]:
                view.save(out / f"small_{diameter}", variant)


if __name__ == "__main__":
    typer.run(command)
