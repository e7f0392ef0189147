"""Masks with named segments: RTSTRUCT and 3D Slicer's, and NRRD and MetaImage in general."""

import numpy as np
import pytest
import SimpleITK
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from scipy.spatial.transform import Rotation

from support.labelled import by_source, faults, only_mask, put
from support.scans import ORIGIN, SPACING, STEP, dicom_series, phantom, save_dicom
from tumordet.core.errors import InputError
from tumordet.datasets.labelled.masks.segments import tumor_segments, tumor_structures
from tumordet.datasets.labelled.reading import read_sets

VOLUME, MASK = phantom(lesion_slices=(1, 2))
ACROSS, DOWN, NORMAL = Rotation.from_euler("xyz", (14, -9, 21), degrees=True).as_matrix().T


def block(slices, rows, columns):
    mask = np.zeros(VOLUME.shape, bool)
    mask[slice(*slices), slice(*rows), slice(*columns)] = True
    return mask


def in_patient(index, row, column):
    return ORIGIN + index * STEP * NORMAL + row * SPACING[0] * DOWN + column * SPACING[1] * ACROSS


def contours(slices, rows, columns):
    """Rectangles along the edges of the pixels of `block`."""
    corners = [(rows[a] - 0.5, columns[b] - 0.5) for a, b in ((0, 0), (0, 1), (1, 1), (1, 0))]
    return [[in_patient(index, *corner) for corner in corners] for index in range(*slices)]


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def write_plan(folder, structures, series_uid=None):
    """An oblique MR series and an RTSTRUCT with these contours by name."""
    images = dicom_series(VOLUME, orientation=(*ACROSS, *DOWN))
    save_dicom(folder / "mr", images)
    series = [item(SeriesInstanceUID=series_uid or images[0].SeriesInstanceUID)]
    frame = item(
        FrameOfReferenceUID=images[0].FrameOfReferenceUID,
        RTReferencedStudySequence=[item(RTReferencedSeriesSequence=series)],
    )
    drawn = [
        [item(ContourGeometricType="CLOSED_PLANAR", ContourData=np.ravel(one).round(4).tolist()) for one in own]
        for own in structures.values()
    ]
    plan = item(
        SOPClassUID=uid.RTStructureSetStorage,
        SOPInstanceUID="1.2.3",
        SeriesInstanceUID="1.2.4",
        StudyInstanceUID=images[0].StudyInstanceUID,
        Modality="RTSTRUCT",
        ReferencedFrameOfReferenceSequence=[frame],
        StructureSetROISequence=[item(ROINumber=n, ROIName=name) for n, name in enumerate(structures, 1)],
        ROIContourSequence=[item(ReferencedROINumber=n, ContourSequence=own) for n, own in enumerate(drawn, 1)],
    )
    plan.file_meta = FileMetaDataset()
    plan.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    save_dicom(folder, [plan], "RS.dcm")


GTV, HOLE = ((1, 4), (20, 44), (12, 30)), ((2, 3), (26, 31), (16, 24))
STEM, BODY = ((0, 2), (60, 70), (35, 45)), ((0, 6), (4, 92), (4, 76))


@pytest.mark.parametrize("series_uid", [None, "1.2.9"], ids=["on the MRI", "on a CT that is not here"])
def test_an_rtstruct_gives_its_gtv_with_its_hole_on_an_oblique_scan(tmp_path, series_uid):
    gtv = contours(*GTV) + contours(*HOLE) + contours(*GTV)[:1]
    write_plan(tmp_path, {"BODY": contours(*BODY), "Brainstem": contours(*STEM), "GTV_1": gtv, "GTV_2": []}, series_uid)
    assert by_source("label", tmp_path) == {"mr": "tumor"}
    assert np.array_equal(only_mask(tmp_path), block(*GTV) & ~block(*HOLE))


def test_contours_in_other_planes_than_the_scan(tmp_path):
    (first, last), rows, (left, right) = GTV
    corners = [
        (first - 0.5, left - 0.5),
        (first - 0.5, right - 0.5),
        (last - 0.5, right - 0.5),
        (last - 0.5, left - 0.5),
    ]
    coronal = [[in_patient(index, row + 0.5, column) for index, column in corners] for row in range(*rows, 2)]
    write_plan(tmp_path, {"GTV": coronal})
    assert np.array_equal(only_mask(tmp_path), block(*GTV))


def test_the_user_names_the_structure_where_none_is_named_as_tumour(tmp_path):
    write_plan(
        tmp_path, {"BODY": contours(*BODY), "PTV 18": contours(*STEM), "Left frontal": contours(*GTV), "GTV": []}
    )
    (message,) = faults(tmp_path)
    assert message.startswith("RS.dcm: none of its segments (BODY, PTV 18, Left frontal) is a tumour")
    put(tmp_path / "tumordet.yaml", "tumor_labels: [left*]")
    assert np.array_equal(only_mask(tmp_path), block(*GTV))


def test_contours_that_lie_elsewhere_are_not_a_scan_without_tumour(tmp_path):
    write_plan(tmp_path, {"GTV": np.add(contours(*GTV), 300 * ACROSS)})
    with pytest.raises(InputError, match="lies elsewhere"):
        only_mask(tmp_path)


def test_names_of_structures():
    tumours = {
        "GTV",
        "GTVp",
        "gtv_brainstem",
        "Tumour",
        "Met 3",
        "Ring-enhancing lesion",
        "Optic glioma",
        "Brain-Tumor",
    }
    others = {"BODY", "BrainStem", "Pituitary", "PTV_meningioma", "CTV1", "Brain-GTV", "GTV+2mm", "GTV ring", "Lt Eye"}
    others |= {"Tumor bed", "Peritumoral edema", "Amygdala_L", "OpticNerve_R", "Struct1"}
    assert tumor_structures([*tumours, *others]) == tumours
    assert tumor_structures(["BODY", "ROI-1"]) == {"ROI-1"}
    assert tumor_structures(["BODY", "Amygdala_L"]) == set()


def test_an_unknown_segment_counts_unless_anatomy_is_outlined_too():
    assert tumor_segments(["Segment_1", "left side", "Oedema"], with_oedema=False) == {"Segment_1", "left side"}
    with pytest.raises(InputError, match="Putamen"):
        tumor_segments(["Tumor", "Putamen", "White matter"], with_oedema=False)


def write_itk(path, voxels, corner=(0, 0, 0), **fields):
    image = SimpleITK.GetImageFromArray(voxels, isVector=voxels.ndim == 4)
    image.SetSpacing((SPACING[1], SPACING[0], STEP))
    image.SetDirection(np.transpose([ACROSS, DOWN, NORMAL]).ravel())
    image.SetOrigin(in_patient(*corner))
    for key, value in fields.items():
        image.SetMetaData(key, str(value))
    path.parent.mkdir(parents=True, exist_ok=True)
    SimpleITK.WriteImage(image, path)


@pytest.mark.parametrize(("scan", "mask"), [("c1.nrrd", "c1-label.nrrd"), ("images/c1.mhd", "labels/c1.mha")])
def test_nrrd_and_metaimage(tmp_path, scan, mask):
    write_itk(tmp_path / scan, VOLUME)
    write_itk(tmp_path / mask, MASK.astype(np.uint8))
    assert by_source("person", tmp_path) == {scan: "c1"}
    assert np.array_equal(only_mask(tmp_path), MASK)
    assert read_sets([tmp_path]).unread == []


@pytest.mark.parametrize("layers", [1, 3])
def test_a_cropped_slicer_segmentation_by_the_names_of_its_segments(tmp_path, layers):
    for name in ("7 AX T1 POST", "4 AX FLAIR"):
        write_itk(tmp_path / f"p1/{name}.nrrd", VOLUME)
    voxels, fields = np.zeros((*VOLUME.shape, layers), np.uint8), {}
    for at, (name, mask) in enumerate({"Edema": block(*GTV), "Tumor": MASK, "Brainstem": block(*STEM)}.items()):
        layer, value = (0, at + 1) if layers == 1 else (at, 1)
        voxels[mask, layer] = value
        fields |= {f"Segment{at}_Name": name, f"Segment{at}_Layer": layer, f"Segment{at}_LabelValue": value}
    write_itk(tmp_path / "p1/Segmentation.seg.nrrd", voxels[1:4, 18:72, 10:50].squeeze(), (1, 18, 10), **fields)
    assert by_source("person", tmp_path) == {"p1/7 AX T1 POST.nrrd": "p1"}
    assert np.array_equal(only_mask(tmp_path), MASK)
    put(tmp_path / "tumordet.yaml", "tumor_labels: tumor, edema")
    assert np.array_equal(only_mask(tmp_path), MASK | block(*GTV))
