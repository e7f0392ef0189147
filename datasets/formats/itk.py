"""NRRD and MetaImage files, and SimpleITK's images."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tumordet.core.errors import InputError
from tumordet.core.limits import check_size
from tumordet.core.messages.files import BadHeader, Unreadable
from tumordet.datasets.formats.colour import not_mri
from tumordet.datasets.formats.decoding import choose_frame, decoding, finite, grey, working_type
from tumordet.datasets.formats.grids import frame_notes, scan_on_grid, with_sequence
from tumordet.datasets.formats.isolation import run_isolated
from tumordet.datasets.native import ItkSource
from tumordet.datasets.scan import Scan

if TYPE_CHECKING:
    import SimpleITK

NRRD, METAIMAGE = ".nrrd", ".mha"
READERS = {NRRD: "NrrdImageIO", METAIMAGE: "MetaImageIO"}
WHAT = {NRRD: "an NRRD file", METAIMAGE: "a MetaImage file"}
HEADER_BYTES = 1_000_000
HEADER_END = {NRRD: rb"\n\r?\n", METAIMAGE: rb"(?m)^ElementDataFile.*\n"}
DATA_FIELD = {NRRD: rb"(?i)[\r\n]\s*data ?file(?!:=)(.*)", METAIMAGE: rb"ElementDataFile(.*)"}
# Without these fields ITK assumes an orientation, and the side would be a guess.
ORIENTED = {
    NRRD: rb"(?im)^space: *(?:left|right|LPS|RAS|LAS)",
    METAIMAGE: rb"(?m)^(?:TransformMatrix|Rotation|Orientation)\b",
}
ONE_NAME = re.compile(r"[ \t]*[:=][ \t]*(?:\./)?(?!LIST)([\w(+#][^/\\%:=\r\0]*?)\s*")
ATTACHED = ("LOCAL", "Local", "local")


def read_itk(path: Path, frame: int | None = None) -> Scan:
    """It may be blank, as a mask can be. ITK's parsers print and can crash, so they run in a worker."""
    suffix = _suffix(path)
    with decoding(path, WHAT[suffix]):
        data_files(path)
        oriented = bool(re.search(ORIENTED[suffix], _header(path)))
        scan = run_isolated(_read_file, path.absolute(), str(path), frame, oriented)
    return with_sequence(scan, path.name)


def data_files(path: Path) -> tuple[Path, ...]:
    """The file that holds a detached header's voxels. Raises InputError unless it lies beside the header."""
    suffix, found = _suffix(path), []
    with decoding(path, WHAT[suffix]):
        for field in re.findall(DATA_FIELD[suffix], _header(path)):
            if not (name := ONE_NAME.fullmatch(field.decode())):
                raise InputError(path, BadHeader.DATA_ELSEWHERE())
            if suffix == METAIMAGE and name[1] in ATTACHED:
                continue
            data = path.parent / name[1]
            if data.resolve().parent != path.parent.resolve():
                raise InputError(path, BadHeader.DATA_ELSEWHERE())
            if not data.is_file():
                raise InputError(path, BadHeader.DATA_MISSING(name=name[1]))
            found.append(data)
    return tuple(found)


def read_itk_image(image: SimpleITK.Image, source: str, frame: int | None, *, oriented: bool = True) -> Scan:
    """A fourth axis, or components that are not colour, are frames."""
    import SimpleITK

    size, count = image.GetSize(), min(image.GetDimension(), 3)
    check_size(source, size[count - 1 :: -1])
    stored = SimpleITK.GetArrayViewFromImage(image)
    if stored.dtype.kind == "c":
        raise InputError(source, Unreadable.COMPLEX())
    components = image.GetNumberOfComponentsPerPixel()
    volumes = stored.reshape(-1, *(*size, 1)[2::-1], components)  # frames, z, y, x, components
    is_colour = components in (3, 4) and stored.dtype == np.uint8
    frames = len(volumes) * (1 if is_colour else components)
    chosen = choose_frame(source, frames, frame)
    voxels = grey(volumes[chosen]) if is_colour else volumes[chosen // components, ..., chosen % components]

    direction = np.reshape(image.GetDirection(), (len(size), len(size)))[:count, :count]
    origin, spacing = image.GetOrigin()[:count], image.GetSpacing()[:count]
    affine = np.eye(3, 4)
    affine[:count, :count], affine[:count, 3] = direction * spacing, origin
    copied = finite(np.array(voxels, working_type(voxels.dtype)))
    scan, axes = scan_on_grid(source, copied.T, affine, oriented=oriented and count == 3)
    return replace(
        scan,
        notes=(*frame_notes(chosen, frames), *scan.notes),
        not_mri=not_mri(volumes[chosen, len(voxels) // 2]) if is_colour else None,
        native=ItkSource(origin, spacing, tuple(direction.ravel().tolist()), axes),
    )


def _suffix(path: Path) -> str:
    return NRRD if path.suffix.lower() in (NRRD, ".nhdr") else METAIMAGE


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(HEADER_BYTES)
    suffix = _suffix(path)
    end = re.search(HEADER_END[suffix], start)
    if not end and len(start) == HEADER_BYTES:
        raise ValueError("the header does not end")
    return start[: end.end()] if end else start


def _read_file(path: Path, source: str, frame: int | None, oriented: bool) -> Scan:
    import SimpleITK

    reader, suffix = SimpleITK.ImageFileReader(), _suffix(path)
    reader.SetImageIO(READERS[suffix])
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    columns, rows, *rest = reader.GetSize()
    components = reader.GetNumberOfComponents()
    check_size(source, (*([components] if components > 1 else []), *rest[::-1], rows, columns))  # all of it is loaded
    scan = read_itk_image(reader.Execute(), source, frame, oriented=oriented)
    assert isinstance(scan.native, ItkSource)
    return replace(scan, native=replace(scan.native, suffix=suffix))
