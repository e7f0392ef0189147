"""MATLAB files of version 5 and 7.3: Figshare's `cjdata` structs, and plain arrays. Upright as MATLAB shows them."""

import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tumordet.core.errors import InputError
from tumordet.core.limits import MAX_STRUCT_BYTES, MIN_SIDE, check_size, shape_text
from tumordet.core.messages.files import BadMatlab, Unreadable
from tumordet.datasets.formats.arrays import scan_of
from tumordet.datasets.formats.decoding import decoding
from tumordet.datasets.formats.isolation import run_isolated
from tumordet.datasets.scan import Scan

FIGSHARE_CLASSES = {1: "meningioma", 2: "glioma", 3: "pituitary"}
FIGSHARE_FOLDS = "cvind.mat"
FIGSHARE_SHAPE, FIGSHARE_SPACING = (512, 512), (0.49, 0.49)  # the set's description gives it; no file does
STRUCT = "cjdata"
IMAGE, MASK, LABEL, PATIENT = (f"{STRUCT}.{field}" for field in ("image", "tumorMask", "label", "PID"))
HEADER_BYTES, COMPRESSED = 128, 15  # of version 5


@dataclass(frozen=True)
class _Variable:
    shape: tuple[int, ...]  # as in MATLAB
    matlab_class: str
    load: Callable[[], np.ndarray]


def read_mat(path: Path) -> Scan:
    """The image of a Figshare struct, or the file's only picture or rows x columns x slices volume."""
    with _variables(path) as variables:
        return _scan(path, variables)


def read_figshare(path: Path) -> tuple[Scan, np.ndarray, str, str]:
    """The slice, its bool mask, its class name and its patient ID."""
    with _variables(path) as variables:
        label, patient = _labels(path, variables)
        return _scan(path, variables), variables[MASK].load() > 0, label, patient


def read_figshare_labels(path: Path) -> tuple[str, str]:
    """The class name and the patient ID, without unpacking any pixels."""
    with _variables(path) as variables:
        return _labels(path, variables)


def read_variable(path: Path, name: str) -> np.ndarray:
    """One array by name, such as `cvind`."""
    with _variables(path) as variables:
        if name not in variables:
            raise InputError(path, BadMatlab.NO_VARIABLE(name=name))
        check_size(path, variables[name].shape)
        return variables[name].load()


def _labels(path: Path, variables: dict[str, _Variable]) -> tuple[str, str]:
    if missing := [name for name in (IMAGE, MASK, LABEL, PATIENT) if name not in variables]:
        raise InputError(path, BadMatlab.NOT_FIGSHARE(field=missing[0]))
    if variables[MASK].shape != variables[IMAGE].shape:
        sizes = [shape_text(variables[name].shape) for name in (MASK, IMAGE)]
        raise InputError(path, BadMatlab.MASK_SIZE(mask=sizes[0], image=sizes[1]))
    label = variables[LABEL].load().item()
    if label not in FIGSHARE_CLASSES:
        raise InputError(path, BadMatlab.LABEL(label=float(label)))
    return FIGSHARE_CLASSES[label], _text(variables[PATIENT])


def _text(variable: _Variable) -> str:
    values = variable.load().ravel()
    if variable.matlab_class != "char":
        return str(int(values.item()))
    return "".join(values if values.dtype.kind == "U" else map(chr, values)).strip()


def _scan(path: Path, variables: dict[str, _Variable]) -> Scan:
    names = [IMAGE] if IMAGE in variables else [name for name, variable in variables.items() if _is_image(variable)]
    if not names:
        raise InputError(path, Unreadable.NO_IMAGE())
    if len(names) > 1:
        raise InputError(path, BadMatlab.SEVERAL_IMAGES(names=tuple(names)))
    variable = variables[names[0]]
    rows, columns, *rest = variable.shape
    check_size(path, (*rest, rows, columns))
    array = variable.load()
    is_volume = array.ndim == 3 and array.shape[2] != 3  # three planes are RGB
    scan = scan_of(np.moveaxis(array, 2, 0) if is_volume else array, str(path))
    is_figshare = names == [IMAGE] and variable.shape == FIGSHARE_SHAPE
    return replace(scan, spacing=FIGSHARE_SPACING) if is_figshare else scan


def _is_image(variable: _Variable) -> bool:
    numeric = variable.matlab_class not in ("logical", "char", "cell", "struct")
    return numeric and len(variable.shape) >= 2 and min(variable.shape[:2]) >= MIN_SIDE


@contextmanager
def _variables(path: Path) -> Iterator[dict[str, _Variable]]:
    """The file's arrays and the fields of its Figshare struct, by name."""
    import h5py

    with decoding(path, "a MATLAB file"):
        if not h5py.is_hdf5(path):
            yield _version_5(path)
            return
        with h5py.File(path, "r", locking=False) as file:
            nodes = dict(file)
            if isinstance(nodes.get(STRUCT), h5py.Group):
                nodes = {f"{STRUCT}.{name}": node for name, node in nodes[STRUCT].items()}
            # MATLAB stores columns first, so HDF5 has every array transposed.
            yield {
                name: _Variable(node.shape[::-1], _hdf5_class(node), partial(_hdf5_array, node))
                for name, node in nodes.items()
                if isinstance(node, h5py.Dataset)
            }


def _hdf5_array(node: Any) -> np.ndarray:
    return node[()].T


def _hdf5_class(node: Any) -> str:
    return np.bytes_(node.attrs.get("MATLAB_class", "")).decode()


def _version_5(path: Path) -> dict[str, _Variable]:
    """SciPy's parser crashes on some damaged files, so it runs in a worker."""
    from scipy.io import loadmat, whosmat

    where = str(path.absolute())

    def load(name: str) -> np.ndarray:
        return run_isolated(partial(loadmat, appendmat=False, variable_names=[name]), where)[name]

    listed = {
        name: _Variable(shape, matlab_class, partial(load, name))
        for name, shape, matlab_class in run_isolated(partial(whosmat, appendmat=False), where)
    }
    if STRUCT not in listed or listed[STRUCT].matlab_class != "struct":
        return listed
    # A struct's fields cannot be listed without loading it, so its stated size stands in for their shapes.
    if max(_stated_sizes(path)) > MAX_STRUCT_BYTES:
        raise InputError(path, BadMatlab.LARGE_STRUCT(megabytes=MAX_STRUCT_BYTES // 10**6))
    record = load(STRUCT)[0, 0]
    return {
        f"{STRUCT}.{name}": _Variable(field.shape, "char" if field.dtype.kind == "U" else "double", field.view)
        for name, field in zip(record.dtype.names, record, strict=True)
    }


def _stated_sizes(path: Path) -> Iterator[int]:
    """The unpacked bytes of each variable of a version 5 file."""
    with path.open("rb") as file:
        tag = struct.Struct("<II" if file.read(HEADER_BYTES).endswith(b"IM") else ">II")
        while start := file.read(tag.size):
            element, stored = tag.unpack(start)
            following = file.tell() + stored
            if element == COMPRESSED:
                start = zlib.decompressobj().decompress(file.read(1024), tag.size)
            yield tag.unpack(start)[1]
            file.seek(following)
