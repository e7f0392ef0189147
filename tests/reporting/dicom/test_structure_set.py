import numpy as np
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays
from skimage.measure import grid_points_in_poly

from support.exports import area, dicom, outputs, rtstruct_contours, turned, two_lesions
from support.scans import NAME, dicom_series, enhanced_dicom, phantom, save_dicom
from tumordet.reporting.dicom.contours import pixel_contours


def filled(polygon, shape):
    return grid_points_in_poly(shape, polygon[:, ::-1])


@settings(max_examples=150, deadline=None, derandomize=True)
@given(arrays(bool, (7, 9)))
def test_contours_enclose_exactly_the_mask_with_its_holes_and_islands(mask):
    for shape in (mask, ~mask, np.pad(mask, 1, constant_values=True)):
        polygons = pixel_contours(shape)
        assert np.array_equal(sum((filled(one, shape.shape) for one in polygons), np.zeros(shape.shape)), shape)
        assert sum(map(area, polygons)) == shape.sum()


def test_a_structure_set_is_read_back_on_oblique_slices(tmp_path):
    volume, numbers = two_lesions()
    datasets = dicom_series(volume, orientation=turned(25, -10, 40), spacing=(1.1, 0.7))
    save_dicom(tmp_path, datasets[::-1])
    content = outputs(tmp_path, rtstruct=True)[1][".rtstruct.dcm"]
    found = np.zeros_like(numbers)
    for number, index, polygon in rtstruct_contours(content, datasets):
        found[index][filled(polygon, numbers.shape[1:])] = number
    written = dicom(content)
    assert np.array_equal(found, numbers)
    assert [one.ROIName for one in written.StructureSetROISequence] == ["Lesion 1: glioma", "Lesion 2: glioma"]
    assert (written.PatientName, written.PatientID, written.ApprovalStatus) == (NAME, "P1", "UNAPPROVED")
    assert written.ReferencedFrameOfReferenceSequence[0].FrameOfReferenceUID == datasets[0].FrameOfReferenceUID


def test_contours_name_the_frames_of_a_multi_frame_file(tmp_path):
    order = [4, 1, 0, 5, 3, 2]
    files = outputs(save_dicom(tmp_path, [enhanced_dicom(phantom()[0], order=order)])[0], rtstruct=True)[1]
    contours = dicom(files[".rtstruct.dcm"]).ROIContourSequence[0].ContourSequence
    assert [order[one.ContourImageSequence[0].ReferencedFrameNumber - 1] for one in contours] == [2, 3, 4]
