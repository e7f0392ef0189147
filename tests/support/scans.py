"""Builders of synthetic DICOM, NIfTI, MATLAB and zip files. Volumes are (slices, rows, columns)."""

import tracemalloc
import zipfile

import h5py
import nibabel
import numpy as np
import pytest
import scipy.io
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from support.fakes import head
from tumordet.core.errors import InputError
from tumordet.datasets.reading import read_scan

AXIAL, CORONAL, SAGITTAL = (1, 0, 0, 0, 1, 0), (1, 0, 0, 0, 0, -1), (0, 1, 0, 0, 0, -1)
NAME, BORN = "Quillfeather^Zebedee", "19570314"
SPACING, STEP, ORIGIN = (0.9, 0.7), 4.0, (-28.0, -43.0, 10.0)


def phantom(slices=6, rows=96, columns=80, lesion=(30, 25, 8), lesion_slices=(2, 3, 4)):
    """(uint16 volume, bool mask). Laid out as axial, the default lesion is at the front on the patient's right."""
    heads = [head(rows, columns, [lesion] if index in lesion_slices else [], seed=index) for index in range(slices)]
    return np.stack([pixels for pixels, _ in heads]).astype(np.uint16) * 8, np.stack([mask for _, mask in heads])


def whole_head(slices=26, rows=96, columns=80, lesion=None):
    """A uint16 head that tapers off on every side, so that it can be cleared. `lesion` is (slice, row, column, radius).

    It has the proportions of a head with the default SPACING and a STEP of 4 mm or more, also with only 16 slices.
    """
    z, y, x = np.ogrid[:slices, :rows, :columns]
    inside = (
        sum(((at - (side - 1) / 2) / (0.46 * side)) ** 2 for at, side in ((z, slices), (y, rows), (x, columns))) <= 1
    )
    volume = inside * np.random.default_rng(0).integers(720, 816, inside.shape, np.uint16)
    if lesion:
        volume[(abs(z - lesion[0]) <= 1) & (np.hypot(y - lesion[1], x - lesion[2]) <= lesion[3])] = 1920
    return volume


def _uid(*parts):
    return uid.generate_uid(entropy_srcs=[repr(parts)])


def _image(pixels, storage, key, patient, study, number, description, tags):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.set_pixel_data(pixels, "MONOCHROME2", 8 * pixels.itemsize, generate_instance_uid=False)
    dataset.update(
        {
            "SOPClassUID": storage,
            "SOPInstanceUID": _uid(patient, study, number, key),
            "StudyInstanceUID": _uid(patient, study),
            "SeriesInstanceUID": _uid(patient, study, number),
            "FrameOfReferenceUID": _uid(patient, study, "frame"),
            "Modality": "MR",
            "ImageType": ["ORIGINAL", "PRIMARY", "OTHER"],
            "PatientID": patient,
            "PatientName": NAME,
            "PatientBirthDate": BORN,
            "PatientSex": "O",
            "StudyID": str(study),
            "StudyDate": "20240102",
            "StudyTime": "101500",
            "AccessionNumber": "",
            "ReferringPhysicianName": "",
            "SeriesNumber": number,
            "SeriesDescription": description,
        }
        | {keyword: value for keyword, value in tags.items() if value is not None}
    )
    for keyword in (keyword for keyword, value in tags.items() if value is None):
        dataset.pop(keyword, None)
    return dataset


def _position(index, orientation, step, origin):
    return [round(float(x), 5) for x in origin + index * step * np.cross(orientation[:3], orientation[3:])]


def dicom_series(
    volume, *, description="T1 post", number=5, patient="P1", study=1, orientation=AXIAL, spacing=SPACING, step=STEP,
    origin=ORIGIN, **tags,
):  # fmt: skip
    """One dataset a slice. `tags` are DICOM keywords to set, or to leave out where None."""
    return [
        _image(
            pixels, uid.MRImageStorage, (index, orientation, tags), patient, study, number, description,
            {
                "InstanceNumber": index + 1,
                "PixelSpacing": spacing and list(spacing),
                "SliceThickness": step,
                "ImageOrientationPatient": [round(float(x), 8) for x in orientation],
                "ImagePositionPatient": _position(index, orientation, step, origin),
            } | tags,
        )
        for index, pixels in enumerate(volume)
    ]  # fmt: skip


def _group(**sequences):
    group = Dataset()
    for name, values in sequences.items():
        item = Dataset()
        item.update(values)
        setattr(group, name, [item])
    return group


def enhanced_dicom(volume, *, order=None, rescales=None, orientation=AXIAL, description="T1 post", **tags):
    """One multi-frame dataset that stores the slices in `order`, each with its (slope, intercept)."""
    order = list(range(len(volume)) if order is None else order)
    tags = {"InstanceNumber": 1} | tags
    dataset = _image(volume[order], uid.EnhancedMRImageStorage, "enhanced", "P1", 1, 5, description, tags)
    dataset.SharedFunctionalGroupsSequence = [
        _group(
            PixelMeasuresSequence={"PixelSpacing": list(SPACING), "SliceThickness": STEP},
            PlaneOrientationSequence={"ImageOrientationPatient": list(orientation)},
        )
    ]
    rescales = rescales or [(1, 0)] * len(volume)
    dataset.PerFrameFunctionalGroupsSequence = [
        _group(
            PlanePositionSequence={"ImagePositionPatient": _position(index, orientation, STEP, ORIGIN)},
            PixelValueTransformationSequence={
                "RescaleSlope": rescales[index][0],
                "RescaleIntercept": rescales[index][1],
                "RescaleType": "US",
            },
        )
        for index in order
    ]
    return dataset


def save_dicom(folder, datasets, name="{}.dcm"):
    """Save each dataset under `name`, which takes its position. Returns the paths."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / name.format(position) for position in range(len(datasets))]
    for dataset, path in zip(datasets, paths, strict=True):
        dataset.save_as(path, enforce_file_format=True)
    return paths


def write_dicom(folder, volume, *, name="{}.dcm", **options):
    """Save `dicom_series(volume, **options)`. Returns the paths."""
    return save_dicom(folder, dicom_series(volume, **options), name)


def nifti_image(volume, *, spacing=SPACING, step=STEP, axes="LPS"):
    """The volume in the same place in the patient as `dicom_series` puts it, stored with these axis codes."""
    affine = np.diag([-spacing[1], -spacing[0], step, 1.0])
    affine[:3, 3] = np.multiply(ORIGIN, (-1, -1, 1))
    codes = nibabel.orientations.axcodes2ornt
    image = nibabel.Nifti1Image(volume.T.astype(np.uint8) if volume.dtype == bool else volume.T, affine)
    image = image.as_reoriented(nibabel.orientations.ornt_transform(codes("LPS"), codes(axes)))
    image.header.set_xyzt_units("mm")
    return image


def write_nifti(path, volume, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    nifti_image(volume, **options).to_filename(path)
    return path


def write_mat(path, variables, version="7.3"):
    """Save arrays, text and dicts (as structs) as MATLAB does."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if version == "5":
        scipy.io.savemat(path, variables, do_compression=True)
        return path

    def store(group, name, value):
        if isinstance(value, dict):
            node, matlab_class = group.create_group(name), "struct"
            for field, content in value.items():
                store(node, field, content)
        elif isinstance(value, str):
            node, matlab_class = group.create_dataset(name, data=np.uint16([[ord(c)] for c in value])), "char"
        else:
            array = np.atleast_2d(value)
            matlab_class = {"bool": "logical", "float64": "double"}.get(array.dtype.name, array.dtype.name)
            node = group.create_dataset(name, data=array.T.astype(np.uint8) if array.dtype == bool else array.T)
        node.attrs["MATLAB_class"] = np.bytes_(matlab_class)

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            store(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


def write_figshare(path, pixels, mask, label=2, patient="100360", version="7.3"):
    fields = {"label": float(label), "PID": patient, "image": pixels.astype(np.int16), "tumorMask": mask.astype(bool)}
    return write_mat(path, {"cjdata": fields}, version)


def write_zip(path, content):
    """Zip a folder, or a dict from member name to bytes."""
    if not isinstance(content, dict):
        content = {f.relative_to(content).as_posix(): f.read_bytes() for f in sorted(content.rglob("*")) if f.is_file()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in content.items():
            archive.writestr(name, member)
    return path


def refusal(given, **options):
    """The one-line message with which `read_scan` refuses this."""
    with pytest.raises(InputError) as raised:
        read_scan(given, **options)
    assert "\n" not in str(raised.value)
    return str(raised.value)


def said(messages):
    """Notes or entries of `not_assessed`, in words."""
    return tuple(map(str, messages))


def centre_in_patient(scan, mask):
    """The LPS centre of a (slices, rows, columns) mask, by the scan's geometry."""
    slices, rows, columns = np.nonzero(mask)
    geometry = scan.geometry
    return geometry.origins[slices].mean(0) + rows.mean() * geometry.down + columns.mean() * geometry.across


def peak_memory(function):
    """The most bytes that Python and NumPy held while `function` ran."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
