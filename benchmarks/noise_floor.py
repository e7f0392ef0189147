"""Measure the noise floor of `tumordet compare`: how much it reports between a head and a copy that has not changed.

Each copy is moved, resampled and given new noise, as if the patient had got up and been scanned again.

    python benchmarks/noise_floor.py HEADS --copies 3 -o noise_floor.csv
"""

import argparse
import csv
import zlib
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from tumordet.core.errors import InputError
from tumordet.datasets.labelled.reading import read_sets
from tumordet.datasets.scan import Scan
from tumordet.detector.predictor import Predictor
from tumordet.detector.results import ScanResult
from tumordet.inference.follow_up import FollowUp, compare
from tumordet.inference.follow_up.checks import check_scans
from tumordet.reporting.reslicing import Voxels, geometry_of, middle_of, transformed

MOST_DEGREES, MOST_MM = 6.0, 20.0  # about and along each axis
NOISE = 0.02  # of the bright tissue
SMALL_BELOW_ML = 2.0  # the floor in ml is for these lesions, and the one in percent for the rest


@dataclass(frozen=True)
class Row:
    """One lesion of one pair; or the pair itself, where it has none or was refused."""

    head: str
    copy: int
    status: str
    earlier_ml: float | None = None
    later_ml: float | None = None
    product_change_percent: float | None = None
    registration_error_mm: float | None = None


def rescanned(scan: Scan, random: np.random.Generator) -> tuple[Scan, np.ndarray]:
    """The copy, and the true 4 x 4 transform to it. The slices follow the head, as a radiographer would plan them,
    but not its turn, and they fall between the old ones."""
    geometry, middle = geometry_of(scan), middle_of(scan)
    shift, transform = random.uniform(-MOST_MM, MOST_MM, 3), np.eye(4)
    transform[:3, :3] = Rotation.from_rotvec(random.uniform(-MOST_DEGREES, MOST_DEGREES, 3), degrees=True).as_matrix()
    transform[:3, 3] = middle + shift - transform[:3, :3] @ middle
    steps = np.stack([geometry.origins[1] - geometry.origins[0], geometry.down, geometry.across])
    origins = geometry.origins + shift + random.uniform(-0.5, 0.5, 3) @ steps

    splines = ndimage.spline_filter(scan.pixels - np.float32(scan.pixels.min()), 3, np.float32, mode="nearest")
    flat = np.moveaxis(np.indices(scan.pixels.shape[1:]), 0, -1) @ steps[1:]
    spread, pixels = NOISE * np.percentile(splines, 99), np.empty(scan.pixels.shape, np.float32)
    for plane, origin in zip(pixels, origins, strict=True):
        voxels = Voxels.at(scan, transformed(np.linalg.inv(transform), origin + flat))
        signal = ndimage.map_coordinates(splines, voxels.indices, mode="nearest", prefilter=False) * voxels.imaged
        real, imaginary = random.normal(0, spread, (2, *plane.shape))
        plane[:] = np.hypot(signal.clip(0) + real, imaginary)  # Rician, as in a magnitude image
    return replace(scan, pixels=pixels, geometry=replace(geometry, origins=origins), native=None), transform


def registration_error(follow_up: FollowUp, scan: Scan, truth: np.ndarray) -> float:
    """The worst error, in mm, of six points 60 mm from the middle of the scan."""
    points = middle_of(scan) + 60 * np.vstack([np.eye(3), -np.eye(3)])
    found = transformed(np.array(follow_up.registration.transform), points)
    return round(float(np.linalg.norm(found - transformed(truth, points), axis=1).max()), 2)


def pair_rows(name: str, copy: int, scan: Scan, result: ScanResult, predictor: Predictor) -> list[Row]:
    try:
        check_scans(scan, scan, ignore_headers=True)
        later, truth = rescanned(scan, np.random.default_rng([zlib.crc32(name.encode()), copy]))
        follow_up = compare(scan, result, later, predictor.predict(later))
    except InputError as error:
        return [Row(name, copy, f"refused: {error.cause.kind.name}")]
    error_mm = registration_error(follow_up, scan, truth)
    return [
        Row(name, copy, one.status, one.earlier_ml, one.later_ml, one.product_change_percent, error_mm)
        for one in follow_up.lesions
    ] or [Row(name, copy, "no lesion", registration_error_mm=error_mm)]


def summary(rows: list[Row]) -> list[str]:
    def spread(what: str, values: list[float], unit: str) -> str:
        if not values:
            return f"{what}: none"
        median, most = np.percentile(np.abs(values), (50, 95))
        return f"{what} ({len(values)}): median {median:.2f}{unit}, 95th percentile {most:.2f}{unit}"

    pairs = {(row.head, row.copy): row for row in rows}
    refusals = Counter(row.status for row in pairs.values() if row.status.startswith("refused"))
    compared = len(pairs) - refusals.total()
    matched = [row for row in rows if row.status in ("changed", "within_noise")]
    volumes = [(row.earlier_ml or 0, row.later_ml or 0) for row in matched]
    lines = [
        f"Pairs: {len(pairs)}, refused: {refusals.total()}",
        *(f"  {why}: {count}" for why, count in refusals.items()),
        spread("Volume difference, all matched lesions", [100 * (b - a) / a for a, b in volumes], "%"),
        spread(f"  from {SMALL_BELOW_ML:g} ml", [100 * (b - a) / a for a, b in volumes if a >= SMALL_BELOW_ML], "%"),
        spread(f"  below {SMALL_BELOW_ML:g} ml", [b - a for a, b in volumes if a < SMALL_BELOW_ML], " ml"),
        spread("Difference in the product of diameters", [row.product_change_percent or 0 for row in matched], "%"),
        spread(
            "Registration error", [e for row in pairs.values() if (e := row.registration_error_mm) is not None], " mm"
        ),
    ]
    for status in ("new", "gone", "not_comparable", "changed"):
        without = compared - len({(row.head, row.copy) for row in rows if row.status == status})
        lines.append(
            f"Pairs without a lesion that is {status}: {without} of {compared} ({without / (compared or 1):.0%})"
        )
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("heads", type=Path, help="a labelled folder of volumes")
    parser.add_argument("--model", help="a model folder; by default the bundled model")
    parser.add_argument("--copies", type=int, default=1, help="of each head")
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="heads whose names hold one of these")
    parser.add_argument("--out", "-o", type=Path, help="a CSV file for the rows")
    options = parser.parse_args()

    predictor, rows = Predictor.load(options.model), list[Row]()
    for labelled in read_sets([options.heads]).scans:
        if any(text in labelled.source for text in options.only):
            scan = labelled.load()[0]
            result = predictor.predict(scan)
            for copy in range(options.copies):
                rows += (found := pair_rows(labelled.source, copy, scan, result, predictor))
                print(*found, sep="\n", flush=True)
    if options.out:
        with options.out.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, Row.__dataclass_fields__)
            writer.writeheader()
            writer.writerows(map(asdict, rows))
    print(*summary(rows), sep="\n")


if __name__ == "__main__":
    main()
