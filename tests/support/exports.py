"""Reading exports back with other libraries than those that wrote them."""

import io

import numpy as np
import pydicom
from scipy.spatial.transform import Rotation

from support.fakes import fake_detector
from support.scans import phantom
from tumordet.datasets.reading import read_scan
from tumordet.reporting.masks import mask_files


def outputs(source, **options):
    """The fake model's result, the files by their endings, and the notes on them."""
    detector, scan = fake_detector(), read_scan(source)
    result = detector.predict(scan)
    return result, *mask_files(scan, result, detector.info, **options)


def two_lesions():
    """A volume that is not square, and each voxel's lesion number."""
    volume, mask = phantom(rows=95, columns=81)
    volume[1:3, 60:66, 50:58] = volume.max()
    numbers = mask.astype(np.uint8)
    numbers[1:3, 60:66, 50:58] = 2
    return volume, numbers


def turned(*degrees):
    """ImageOrientationPatient of axial slices turned about x, y and z."""
    return tuple(Rotation.from_euler("xyz", degrees, degrees=True).as_matrix().T[:2].ravel())


def dicom(content):
    return pydicom.dcmread(io.BytesIO(content))


def centres(position, orientation, spacing, plane):
    """(N, 3) LPS centres of a plane's non-zero pixels."""
    across, down = np.array(orientation, float).reshape(2, 3)
    return np.array(position, float) + np.argwhere(plane) * np.array(spacing, float) @ np.stack([down, across])


def seg_lesions(content):
    """Each segment's ml and LPS centre, from the SEG alone, as a viewer works them out."""
    seg = dicom(content)
    shared, points = seg.SharedFunctionalGroupsSequence[0], {}
    measures, orientation = shared.PixelMeasuresSequence[0], shared.PlaneOrientationSequence[0].ImageOrientationPatient
    assert measures.SliceThickness == measures.SpacingBetweenSlices
    for frame, plane in zip(
        seg.PerFrameFunctionalGroupsSequence, seg.pixel_array.reshape(-1, seg.Rows, seg.Columns), strict=True
    ):
        (segment,) = frame.get("SegmentIdentificationSequence") or shared.SegmentIdentificationSequence
        found = centres(frame.PlanePositionSequence[0].ImagePositionPatient, orientation, measures.PixelSpacing, plane)
        points.setdefault(segment.ReferencedSegmentNumber, []).extend(found)
    voxel_ml = np.prod(measures.PixelSpacing) * measures.SpacingBetweenSlices / 1000
    return {number: (len(found) * voxel_ml, np.mean(found, 0)) for number, found in points.items()}


def sr_volumes(content):
    items = (item for element in dicom(content).iterall() if element.VR == "SQ" for item in element.value)
    return [
        float(item.MeasuredValueSequence[0].NumericValue)
        for item in items
        if "MeasuredValueSequence" in item and item.ConceptNameCodeSequence[0].CodeMeaning == "Volume"
    ]


def area(polygon):
    x, y = polygon.T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def rtstruct_contours(content, datasets):
    """For each contour: its structure's number, its dataset's index, and its (N, 2) x and y in that one's pixels."""
    uids = [dataset.SOPInstanceUID for dataset in datasets]
    for structure in dicom(content).ROIContourSequence:
        for contour in structure.get("ContourSequence", ()):
            index = uids.index(contour.ContourImageSequence[0].ReferencedSOPInstanceUID)
            across, down = np.array(datasets[index].ImageOrientationPatient, float).reshape(2, 3)
            offsets = np.array(contour.ContourData, float).reshape(-1, 3) - datasets[index].ImagePositionPatient
            assert (
                len(offsets) == contour.NumberOfContourPoints and np.abs(offsets @ np.cross(across, down)).max() < 1e-3
            )
            yield (
                structure.ReferencedROINumber,
                index,
                offsets @ np.transpose([across, down]) / datasets[index].PixelSpacing[::-1],
            )


def itk_lesions(path):
    """Each label's ml and LPS centre, by SimpleITK."""
    import SimpleITK as sitk

    shapes = sitk.LabelShapeStatisticsImageFilter()
    shapes.Execute(sitk.ReadImage(str(path)))
    return {label: (shapes.GetPhysicalSize(label) / 1000, shapes.GetCentroid(label)) for label in shapes.GetLabels()}
