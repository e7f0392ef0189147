import gzip
import io

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from pycocotools import mask as coco_mask

from support.exports import outputs, turned, two_lesions
from support.fakes import fake_detector, head
from support.phantoms import answer, axial_scan, patch, prediction
from support.scans import NAME, dicom_series, nifti_image, phantom
from tumordet.datasets.reading import read_scan
from tumordet.datasets.scan import Scan
from tumordet.detector.results import Rle
from tumordet.reporting.masks import in_input_form, label_volume, mask_files, mask_volume
from tumordet.reporting.names import KINDS


@pytest.mark.parametrize("axes", ["LPS", "RAS", "PIL", "SRA"])
def test_a_nifti_mask_lies_on_the_inputs_grid(tmp_path, axes):
    volume, mask = phantom()
    image = nifti_image(volume.astype(np.float32), axes=axes)
    image.set_qform(image.affine, code=1)
    image.set_sform(image.affine + np.eye(4, k=3), code=4)
    image.header["descrip"] = image.header["db_name"] = NAME[:12]
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", NAME.encode()))
    image.to_filename(tmp_path / "a.nii")
    result, files, _ = outputs(tmp_path / "a.nii")
    content = gzip.decompress(files[".mask.nii.gz"])
    written = nibabel.Nifti1Image.from_bytes(content)
    assert written.get_data_dtype() == np.uint8 and NAME[:12].encode() not in content
    assert np.array_equal(written.dataobj, nifti_image(mask, axes=axes).dataobj)
    assert np.allclose(written.get_sform(), image.get_sform()) and np.allclose(written.get_qform(), image.get_qform())
    assert (written.header["qform_code"], written.header["sform_code"]) == (1, 4)
    assert written.header.get_zooms() == image.header.get_zooms()
    assert (result.lesions[0].side, result.lesions[0].volume_ml) == ("right", round(mask.sum() * 0.9 * 0.7 * 4e-3, 3))


def test_findings_set_aside_are_in_no_mask():
    result = answer(axial_scan(), {index: prediction(patch()) for index in (3, 4, 5, 12)})
    assert list(np.flatnonzero(mask_volume(result).any((1, 2)))) == [3, 4, 5]
    assert np.array_equal(mask_volume(result)[4], patch())


def oblique_image(volume):
    image = sitk.GetImageFromArray(volume)
    across, down = np.reshape(turned(15, -10, 20), (2, 3))
    image.SetDirection(np.transpose([across, down, np.cross(across, down)]).ravel())
    image.SetSpacing((0.7, 1.1, 4.0))
    image.SetOrigin((-20, 15, 30))
    return image


@pytest.mark.parametrize(
    ("ending", "written"), [(".nrrd", ".nrrd"), (".nhdr", ".nrrd"), (".mha", ".mha"), (".mhd", ".mha")]
)
def test_nrrd_and_metaimage_get_masks_in_their_own_format(tmp_path, ending, written):
    volume, numbers = two_lesions()
    image = sitk.PermuteAxes(oblique_image(volume), (2, 0, 1))
    image.SetMetaData("patient", NAME)
    sitk.WriteImage(image, str(tmp_path / f"a{ending}"))
    _, files, _ = outputs(tmp_path / f"a{ending}")
    assert list(files) == [f".labels{written}", f".mask{written}"] and set(files) <= set(KINDS)
    for (name, content), expected in zip(files.items(), (numbers, numbers > 0), strict=True):
        (tmp_path / f"b{name}").write_bytes(content)
        mask = sitk.ReadImage(str(tmp_path / f"b{name}"))
        assert mask.IsSameImageGeometryAs(image) and NAME.encode() not in content
        assert np.array_equal(sitk.GetArrayFromImage(mask), expected.transpose(1, 2, 0))


def test_a_label_map_comes_back_in_the_type_and_axis_order_that_was_given():
    volume, numbers = two_lesions()

    def label_map(given, **options):
        scan = read_scan(given, **options)
        return in_input_form(scan, label_volume(fake_detector().predict(scan)))

    given = nifti_image(volume, axes="SRA")
    image = label_map(given)
    assert np.array_equal(image.dataobj, nifti_image(numbers, axes="SRA").dataobj)
    assert np.allclose(image.affine, given.affine) and image.get_data_dtype() == np.uint8
    assert np.array_equal(label_map(np.asarray(given.dataobj), affine=given.affine), image.dataobj)
    assert np.array_equal(label_map(volume, spacing=(4, 0.9, 0.7)), numbers)
    assert np.array_equal(label_map(dicom_series(volume)), numbers)
    image = label_map(oblique_image(volume))
    assert image.IsSameImageGeometryAs(oblique_image(volume)) and np.array_equal(sitk.GetArrayFromImage(image), numbers)
    pixels, mask = head()
    assert np.array_equal(label_map(pixels), mask)
    assert label_map(Image.fromarray(pixels)).tobytes() == mask.tobytes()


def test_a_pictures_findings_are_numbered_in_order_even_past_255():
    scan = Scan("a", axial_scan(1).pixels)
    masks = [patch(3 * (place // 20), 4 * (place % 20), 2, 3) for place in range(260)]
    result = answer(scan, {0: prediction(*masks)})
    files, _ = mask_files(scan, result, fake_detector().info)
    labels = np.asarray(Image.open(io.BytesIO(files[".labels.png"])))
    assert np.array_equal(labels, sum(number * mask for number, mask in enumerate(masks, 1)))
    assert np.array_equal(Image.open(io.BytesIO(files[".mask.png"])), (labels > 0) * 255)


def test_a_structure_set_is_refused_with_a_note_for_what_is_not_dicom():
    _, files, notes = outputs(nifti_image(phantom()[0]), nifti=True, rtstruct=True)
    assert list(files) == [".labels.nii.gz", ".mask.nii.gz"]
    assert notes == ["No RTSTRUCT is written, as the input is not DICOM."]


@pytest.mark.parametrize("seed", range(8))
def test_a_masks_runs_and_window_are_cocos(seed):
    mask = np.random.default_rng(seed).random((5, 7)) < (0, 0.05, 0.5, 1)[seed % 4]
    encoded = Rle.encode(mask)
    assert encoded.counts == coco_mask.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
    assert mask[encoded.window()].sum() == mask.sum()
