"""PNG, JPEG, TIFF, BMP and WebP, in grey at full depth, turned as their EXIF says."""

import io
import logging
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import BmpImagePlugin, Image, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from tumordet.core.errors import InputError
from tumordet.core.limits import MAX_PIXELS, check_size
from tumordet.datasets.formats.arrays import working_type
from tumordet.datasets.formats.decoding import decoding, finite, grey
from tumordet.datasets.formats.identify import JPEG, PNG, TIFF

FULL_DEPTH = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
ENDS = {JPEG: b"\xff\xd9", PNG: b"IEND"}
# Pillow reads only the header. Its classes are called directly, as `Image.open` would try every format it knows.
HEADERS: dict[bytes, Callable[[io.BufferedReader], Image.Image]] = {
    JPEG: JpegImagePlugin.JpegImageFile,
    PNG: PngImagePlugin.PngImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"RIFF": WebPImagePlugin.WebPImageFile,
}


def read_picture(path: Path) -> np.ndarray:
    """(rows, columns). It may be blank, as a mask can be."""
    pages = read_pages(path)
    if len(pages) > 1:
        raise InputError(path, f"has {len(pages)} pages where one picture is expected")
    return pages[0]


def read_pages(path: Path) -> np.ndarray:
    """(pages, rows, columns). Only a TIFF has more than one page."""
    with decoding(path, "a picture"), path.open("rb") as file:
        start = file.read(8)
        file.seek(0)
        if start.startswith(TIFF):
            return _read_tiff(path, file)
        parse = next((parse for magic, parse in HEADERS.items() if start.startswith(magic)), None)
        if parse is None:
            raise InputError(path, "not a PNG, JPEG, TIFF, BMP or WebP picture" if start else "the file is empty")
        try:
            header = parse(file)
        except Image.DecompressionBombError as error:  # Pillow's own limit, which is above ours
            raise InputError(path, f"too large: it is over the limit of {MAX_PIXELS:,} pixels a slice") from error
        check_size(path, (header.height, header.width))
        if getattr(header, "is_animated", False):
            raise InputError(path, "is an animation; save its frames as pictures or as one TIFF")
        header_end = file.tell()
        file.seek(0)
        content = file.read()
        # Decoders fill in for a lost end, or print their own complaint.
        if any(start.startswith(magic) and content.rfind(end) < header_end for magic, end in ENDS.items()):
            raise EOFError
        # A JPEG stores its luma apart, so asking for grey skips the colour planes.
        flags = cv2.IMREAD_ANYDEPTH if start.startswith(JPEG) else FULL_DEPTH
        return _grey(cv2.imdecode(np.frombuffer(content, np.uint8), flags))[None]


def _grey(decoded: np.ndarray | None) -> np.ndarray:
    if decoded is None:
        raise ValueError("OpenCV could not decode it")
    return decoded if decoded.ndim == 2 else grey(decoded[..., 2::-1])


def _read_tiff(path: Path, file: io.BufferedReader) -> np.ndarray:
    import tifffile

    # Both would print a line for every private tag and every fault; a fault is reported once, as an error.
    logging.getLogger("tifffile").disabled = True
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    with tifffile.TiffFile(file) as tiff:
        pages = [page.aspage() for page in tiff.pages]
        file.seek(tiff.pages.next_page_offset or 0)
        chain_ends = file.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize)
        end = max(at + size for page in pages for at, size in zip(page.dataoffsets, page.databytecounts, strict=True))
        kept = [page for page in pages if not page.is_reduced] or pages  # without thumbnails
        check_size(path, (len(kept), max(p.imagelength for p in pages), max(p.imagewidth for p in pages)))
        if not chain_ends or end > tiff.filehandle.size:
            raise EOFError
        if len({(page.shape, page.dtype) for page in kept}) > 1:
            raise InputError(path, "its pages differ in size or depth; save each as a file of its own")
        stack = tiff.series[0]
        stacked = [side for side, axis in zip(stack.shape, stack.axes, strict=True) if axis not in "YXS" and side > 1]
        if len(stacked) > 1:
            raise InputError(path, "is a hyperstack of several channels or times; save one of them as a stack")
        if stacked and stacked[0] > len(kept):
            raise InputError(path, "stores several slices in one page; save it with one page a slice")
    file.seek(0)
    _, decoded = cv2.imdecodemulti(np.frombuffer(file.read(), np.uint8), FULL_DEPTH)
    pixels = np.stack([_grey(decoded[page.index]) for page in kept])
    # OpenCV inverts white-is-zero pages only up to 8 bits.
    if kept[0].photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype == np.uint16:
        pixels = 2 ** kept[0].bitspersample - 1 - pixels
    return finite(pixels.astype(working_type(pixels.dtype), copy=False))
