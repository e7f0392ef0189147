"""A result's mask and label map, as arrays and in the input's own type. Findings that were set aside are in neither."""

from typing import Any

import cv2
import numpy as np

from tumordet.core.boxes import filled_box
from tumordet.core.messages import Message
from tumordet.core.messages.exports import Export
from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.datasets.native import ArraySource, DicomSource, ItkSource, NiftiSource, PillowSource
from tumordet.datasets.scan import Scan
from tumordet.detector.results import INDETERMINATE, Finding, ModelInfo, ScanResult, SliceResult
from tumordet.reporting import names
from tumordet.reporting.encoding import converted_nifti, itk_file, nifti_file, nifti_image, picture_file
from tumordet.reporting.grid import Grid, UnfitSourceError

# All that places a NIfTI grid. The rest of a header is left behind, since its text can name the patient.
GRID_FIELDS = (
    *("pixdim", "xyzt_units", "dim_info", "qform_code", "quatern_b", "quatern_c", "quatern_d"),
    *("qoffset_x", "qoffset_y", "qoffset_z", "sform_code", "srow_x", "srow_y", "srow_z"),
)


def covered(result: SliceResult, findings: list[Finding] | None = None) -> np.ndarray:
    """(rows, columns) of bool: the union of these findings, or else of the slice's own. A bare box is filled."""
    union = np.zeros((result.width, result.height), np.uint8)  # decoded masks are column-major
    for finding in result.findings if findings is None else findings:
        union |= _pixels_of(finding, result).T.view(np.uint8)
    return cv2.transpose(union).view(bool)


def _pixels_of(finding: Finding, one: SliceResult) -> np.ndarray:
    return finding.mask.decode() if finding.mask else filled_box(finding.box, (one.height, one.width))


def mask_volume(result: ScanResult) -> np.ndarray:
    """(slices, rows, columns) of uint8: 1 in a finding and 0 elsewhere."""
    volume = np.zeros((len(result.slices), result.slices[0].height, result.slices[0].width), np.uint8)
    for one in result.slices:
        if one.findings:
            volume[one.index] = covered(one)
    return volume


def numbered_findings(result: ScanResult) -> list[tuple[int, SliceResult, Finding]]:
    """Each finding with its slice, under its lesion's number. Those of a picture are numbered from 1 in their order."""
    found = [(one, finding) for one in result.slices for finding in one.findings]
    return [(finding.lesion or position, one, finding) for position, (one, finding) in enumerate(found, 1)]


def label_volume(result: ScanResult) -> np.ndarray:
    """(slices, rows, columns): each lesion's number where it lies, and 0 elsewhere. uint8, or uint16 where needed.

    A picture's findings are numbered from 1 in their order. Where two overlap, the lower number shows.
    """
    numbered = numbered_findings(result)
    kind = np.min_scalar_type(max((number for number, _, _ in numbered), default=0))
    volume = np.zeros((len(result.slices), result.slices[0].height, result.slices[0].width), kind)
    for number, one, finding in sorted(numbered, key=lambda entry: -entry[0]):
        window = finding.mask.window() if finding.mask else np.s_[:, :]
        volume[one.index][window][_pixels_of(finding, one)[window]] = number
    return volume


def is_outlined(result: ScanResult) -> bool:
    """Whether a mask can show the result. It cannot show a classifier's tumour, nor a box."""
    findings = [finding for one in result.slices for finding in one.findings]
    return all(finding.mask for finding in findings) if findings else result.label in (NO_TUMOR, INDETERMINATE)


def in_input_form(scan: Scan, volume: np.ndarray) -> Any:
    """A (slices, rows, columns) mask or label map, on the input's own grid and in its own type.

    NIfTI gives a nibabel image; NRRD, MetaImage and SimpleITK a SimpleITK image; a Pillow image another; and an array
    an array in the same axis order. A picture file gives (rows, columns), and DICOM an array in `scan.pixels`' order.
    """
    volume = volume.view(np.uint8) if volume.dtype == bool else volume
    match scan.native:
        case NiftiSource() as source:
            return _nifti_image(source, volume)
        case ItkSource() | PillowSource() as source:
            return source.image_of(volume)
        case ArraySource() as source:
            return source.array_of(volume)
    return volume[0] if len(volume) == 1 else volume


def _nifti_image(source: NiftiSource, volume: np.ndarray) -> Any:
    """With the input's shape, affines and codes."""
    header = source.image.header_class()
    voxels = source.on_grid(volume)
    header.set_data_shape(voxels.shape)
    header.set_data_dtype(voxels.dtype)
    for name in GRID_FIELDS:
        header[name] = source.image.header[name]
    header["cal_max"] = max(int(volume.max()), 1)
    return type(source.image)(voxels, header.get_best_affine(), header)


def mask_files(
    scan: Scan, result: ScanResult, model: ModelInfo, nifti: bool = False, rtstruct: bool = False
) -> tuple[dict[str, bytes], list[str]]:
    """The content of each file by the ending of its name, and notes on any that could not be made.

    The label map and the mask are in the input's format, and the mask comes last. For DICOM they are one SEG, with an
    SR. `nifti` adds a DICOM series with both on one NIfTI grid, and `rtstruct` a structure set.
    """
    if not is_outlined(result):
        return {}, [str(Export.NO_OUTLINE())]
    labels, files, notes = label_volume(result), dict[str, bytes](), list[Message]()
    is_dicom = isinstance(scan.native, DicomSource)
    if nifti and is_dicom:
        try:
            files |= _converted(scan, Grid.of(scan, result), labels, notes)
        except UnfitSourceError as error:
            notes.append(Export.NO_NIFTI(reason=error.reason))
    if rtstruct:
        from tumordet.reporting.dicom.structure_set import structure_set

        try:
            files[names.RTSTRUCT] = structure_set(scan, result, labels, model)
        except UnfitSourceError as error:
            notes.append(Export.NO_RTSTRUCT(reason=error.reason))
    if is_dicom:
        from tumordet.reporting.dicom.segmentation import seg_and_sr

        try:
            return files | seg_and_sr(scan, result, labels, model), [*map(str, notes)]
        except UnfitSourceError as error:
            notes.append(Export.NO_SEG(reason=error.reason))
    return files | _in_input_format(scan, labels), [*map(str, notes)]


def _in_input_format(scan: Scan, labels: np.ndarray) -> dict[str, bytes]:
    files = {}
    for kind, volume in ((names.LABELS, labels), (names.MASK, (labels > 0).view(np.uint8))):
        match scan.native:
            case NiftiSource() as source:
                ending, content = nifti_file(_nifti_image(source, volume))
            case ArraySource() as source:
                ending, content = nifti_file(nifti_image(source.array_of(volume), source.affine))
            case ItkSource() as source:
                ending, content = itk_file(source.image_of(volume), source.suffix or names.NRRD)
            case _:
                ending, content = picture_file(volume * 255 if kind == names.MASK else volume)
        files[kind + ending] = content
    return files


def _converted(scan: Scan, grid: Grid, labels: np.ndarray, notes: list[Message]) -> dict[str, bytes]:
    notes += [Export.BLANK_SLICES(count=grid.missing)] if grid.missing else []
    notes += [Export.SHEARED_NIFTI()] if grid.is_sheared else []
    volumes = {"": scan.pixels, names.LABELS: labels, names.MASK: (labels > 0).view(np.uint8)}
    return {names.CONVERTED + kind + names.NIFTI: converted_nifti(volume, grid) for kind, volume in volumes.items()}
