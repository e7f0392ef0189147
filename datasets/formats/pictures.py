"""PNG, JPEG, TIFF, BMP and WebP, in grey at full depth, turned as their EXIF says."""

import io
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import BmpImagePlugin, Image, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from tumordet.core.errors import InputError
from tumordet.core.limits import MAX_PIXELS, check_size
from tumordet.core.messages import Message
from tumordet.core.messages.files import BadPicture, Unreadable
from tumordet.datasets.formats.colour import not_mri
from tumordet.datasets.formats.decoding import decoding, finite, grey, working_type
from tumordet.datasets.formats.identify import JPEG, PNG, TIFF
from tumordet.datasets.formats.quiet import quiet_opencv
from tumordet.datasets.scan import Scan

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
        raise InputError(path, BadPicture.SEVERAL_PAGES(count=len(pages)))
    return pages[0]


def read_pages(path: Path) -> np.ndarray:
    """(pages, rows, columns). Only a TIFF has more than one page."""
    return _read(path, with_colour=False)[0]


def read_picture_scan(path: Path) -> Scan:
    """The pages, and whether their colours show that this is no MRI."""
    pixels, colours = _read(path, with_colour=True)
    return Scan(str(path), pixels, not_mri=colours)


def _read(path: Path, *, with_colour: bool) -> tuple[np.ndarray, Message | None]:
    with decoding(path, "a picture"), quiet_opencv(), path.open("rb") as file:
        start = file.read(8)
        file.seek(0)
        if start.startswith(TIFF):
            return _read_tiff(path, file)
        parse = next((parse for magic, parse in HEADERS.items() if start.startswith(magic)), None)
        if parse is None:
            raise InputError(path, BadPicture.UNKNOWN_FORMAT() if start else Unreadable.EMPTY())
        try:
            header = parse(file)
        except Image.DecompressionBombError as error:  # Pillow's own limit, which is above ours
            raise InputError(path, Unreadable.TOO_MANY_PIXELS(limit=MAX_PIXELS)) from error
        check_size(path, (header.height, header.width))
        if getattr(header, "is_animated", False):
            raise InputError(path, BadPicture.ANIMATION())
        header_end = file.tell()
        file.seek(0)
        content = file.read()
        # Decoders fill in for a lost end, or print their own complaint.
        if any(start.startswith(magic) and content.rfind(end) < header_end for magic, end in ENDS.items()):
            raise EOFError
        encoded = np.frombuffer(content, np.uint8)
        if not start.startswith(JPEG):
            decoded = cv2.imdecode(encoded, FULL_DEPTH)
            return _grey(decoded)[None], _colours(decoded) if with_colour else None
        # A JPEG stores its luma apart, and gives its colours at an eighth of the size for little work.
        luma = _grey(cv2.imdecode(encoded, cv2.IMREAD_ANYDEPTH))[None]
        if not with_colour or header.mode == "L":
            return luma, None
        return luma, _colours(cv2.imdecode(encoded, cv2.IMREAD_REDUCED_COLOR_8))


def _colours(decoded: np.ndarray | None) -> Message | None:
    return None if decoded is None or decoded.ndim == 2 else not_mri(decoded[..., 2::-1])


def _grey(decoded: np.ndarray | None) -> np.ndarray:
    if decoded is None:
        raise ValueError("OpenCV could not decode it")
    return decoded if decoded.ndim == 2 else grey(decoded[..., 2::-1])


def _read_tiff(path: Path, file: io.BufferedReader) -> tuple[np.ndarray, Message | None]:
    import tifffile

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
            raise InputError(path, BadPicture.MIXED_PAGES())
        stack = tiff.series[0]
        stacked = [side for side, axis in zip(stack.shape, stack.axes, strict=True) if axis not in "YXS" and side > 1]
        if len(stacked) > 1:
            raise InputError(path, BadPicture.HYPERSTACK())
        if stacked and stacked[0] > len(kept):
            raise InputError(path, BadPicture.SLICES_IN_ONE_PAGE())
    file.seek(0)
    _, decoded = cv2.imdecodemulti(np.frombuffer(file.read(), np.uint8), FULL_DEPTH)
    pixels = np.stack([_grey(decoded[page.index]) for page in kept])
    # OpenCV inverts white-is-zero pages only up to 8 bits.
    if kept[0].photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype == np.uint16:
        pixels = 2 ** kept[0].bitspersample - 1 - pixels
    return finite(pixels.astype(working_type(pixels.dtype), copy=False)), _colours(decoded[kept[len(kept) // 2].index])
