"""Every export of one result gives the same millilitres at the same place, whatever the geometry."""

import csv
import io
import re

import nrrd
import numpy as np
import pypdf
import pytest
import SimpleITK as sitk
from hypothesis import example, given, settings
from hypothesis import strategies as st

from support.exports import (
    area,
    centres,
    itk_lesions,
    outputs,
    rtstruct_contours,
    seg_lesions,
    sr_volumes,
    turned,
    two_lesions,
)
from support.fakes import fake_detector
from support.scans import dicom_series, save_dicom
from tumordet.datasets.reading import read_scan
from tumordet.detector.result_files import read_results
from tumordet.reporting.masks import mask_files
from tumordet.reporting.pdf.report import Section, report_bytes
from tumordet.reporting.tables import write_tables

ANGLES, LENGTHS = st.integers(-180, 180), st.integers(70, 160).map(lambda hundredths: hundredths / 100)


def column(path, name):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [float(row[name]) for row in csv.DictReader(file)]


@settings(max_examples=6, deadline=None, derandomize=True)
@given(
    angles=st.tuples(ANGLES, ANGLES, ANGLES),
    spacing=st.tuples(LENGTHS, LENGTHS),
    step=st.sampled_from([3.3, -4.0, 5.5]),
    stated_step=st.sampled_from([None, 1.0, -4.0]),
)
@example(angles=(20, -15, 10), spacing=(1.2, 0.7), step=3.3, stated_step=1.0)
def test_every_export_gives_the_same_ml_in_the_same_place(tmp_path_factory, angles, spacing, step, stated_step):
    folder, detector, (volume, _) = tmp_path_factory.mktemp("exports"), fake_detector(), two_lesions()
    tags = {"SliceThickness": 0.8 * abs(step), "SpacingBetweenSlices": stated_step}
    datasets = dicom_series(volume, orientation=turned(*angles), spacing=spacing, step=step, **tags)
    save_dicom(folder / "study", datasets)
    scan = read_scan(folder / "study")
    result = detector.predict(scan)
    files, notes = mask_files(scan, result, detector.info, nifti=True, rtstruct=True)
    for ending, content in files.items():
        (folder / f"a{ending}").write_bytes(content)
    write_tables(folder, detector.info, lambda: [result])

    stated = [lesion.volume_ml for lesion in read_results(folder / "results.json").scans[0].lesions]
    same = pytest.approx(stated, abs=0.001)
    seg, nifti = seg_lesions(files[".seg.dcm"]), itk_lesions(folder / "a.converted.labels.nii.gz")
    contours = list(rtstruct_contours(files[".rtstruct.dcm"], datasets))
    outlined = [sum(area(points) for of, _, points in contours if of == number) for number in (1, 2)]
    assert not notes and len(stated) == 2
    assert column(folder / "lesions.csv", "volume_ml") == stated == sr_volumes(files[".sr.dcm"])
    assert [seg[number][0] for number in (1, 2)] == same and [nifti[number][0] for number in (1, 2)] == same
    assert list(np.multiply(outlined, np.prod(spacing) * abs(step) / 1000)) == same
    whole = itk_lesions(folder / "a.converted.mask.nii.gz")[1][0]
    assert column(folder / "results.csv", "volume_ml") == pytest.approx([whole], abs=0.002)

    pdf = pypdf.PdfReader(io.BytesIO(report_bytes([Section(scan, result, lambda index: None)], detector.info)))
    printed = re.findall(r"(\d+\.\d+)\s+ml", " ".join(page.extract_text() for page in pdf.pages))
    assert all(any(abs(float(ml) - one) <= 0.0501 for ml in printed) for one in stated)

    bright = [
        centres(one.ImagePositionPatient, one.ImageOrientationPatient, spacing, plane[:50] == volume.max())
        for one, plane in zip(datasets, volume, strict=True)
    ]
    assert seg[1][1] == pytest.approx(np.concatenate(bright).mean(0), abs=0.5)
    assert nifti[1][1] == pytest.approx(seg[1][1], abs=0.01)

    # The NIfTI copy as an NRRD input: its own label map, read by pynrrd, says the same again.
    sitk.WriteImage(sitk.ReadImage(str(folder / "a.converted.nii.gz")), str(folder / "b.nrrd"))
    stream = io.BytesIO(outputs(folder / "b.nrrd")[1][".labels.nrrd"])
    header = nrrd.read_header(stream)
    labels, directions = nrrd.read_data(header, stream), header["space directions"]
    assert [(labels == number).sum() * abs(np.linalg.det(directions)) / 1000 for number in (1, 2)] == same
    assert header["space origin"] + np.argwhere(labels == 1).mean(0) @ directions == pytest.approx(seg[1][1], abs=0.01)
