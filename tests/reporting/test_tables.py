import csv

import numpy as np

from support.exports import two_lesions
from support.fakes import fake_detector
from support.phantoms import SPACING, answer, axial_scan, patch, prediction
from support.scans import nifti_image
from tumordet.core.boxes import box_of
from tumordet.datasets.reading import read_scan
from tumordet.datasets.scan import Scan
from tumordet.detector.results import ScanResult
from tumordet.reporting.masks import label_volume, mask_volume
from tumordet.reporting.tables import LESION_COLUMNS, LESIONS, SPREADSHEET, lesion_rows, write_tables


def tables(folder, *results):
    write_tables(folder, fake_detector().info, lambda: results)
    return [
        list(csv.DictReader((folder / name).read_text("utf-8-sig").splitlines())) for name in (SPREADSHEET, LESIONS)
    ]


def test_a_lesions_row_describes_its_number_in_the_label_map():
    result = fake_detector().predict(read_scan(nifti_image(two_lesions()[0])))
    rows, labels = lesion_rows(result), label_volume(result)
    assert [(row["lesion"], row["side"]) for row in rows] == [(1, "right"), (2, "left")]
    for row in rows:
        mask = labels == row["lesion"]
        assert tuple(row) == LESION_COLUMNS and row["area_px"] == mask[row["key_slice"]].sum()
        assert (row["x0"], row["y0"], row["x1"], row["y1"]) == box_of(mask[row["key_slice"]])
        assert [row["first_slice"], row["last_slice"]] == list(np.flatnonzero(mask.any((1, 2)))[[0, -1]])


def test_findings_that_overlap_count_once_in_a_pictures_area(tmp_path):
    result = answer(Scan("=1+1.png", axial_scan(1).pixels, SPACING), {0: prediction(patch(), patch(23))})
    (scan, failed), lesions = tables(tmp_path, result, ScanResult(source="b", error="cut off"))
    assert (float(scan["area_px"]), float(scan["area_mm2"])) == (mask_volume(result).sum(), 90 * 1.2)
    assert [(row["source"], row["lesion"], row["area_px"], row["volume_ml"]) for row in lesions] == [
        ("'=1+1.png", number, "60", "") for number in "12"
    ]
    assert failed["lesions"] == ""
