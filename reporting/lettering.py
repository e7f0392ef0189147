"""Text on pictures, which are RGB uint8 arrays."""

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]
Line = tuple[str, int, Colour]  # text, size and colour

WHITE, GREY, INK = (240, 240, 240), (165, 170, 178), (20, 22, 26)
MARGIN = 12


def font_file(name: str) -> Path:
    """One of the DejaVu fonts, from matplotlib's files but without the time that importing it takes."""
    spec = find_spec("matplotlib")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / f"{name}.ttf"


@lru_cache(maxsize=16)
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_file("DejaVuSans"), size)


def _drawable(text: str) -> str:
    """Characters that the font lacks would all look alike, so they are spelt as escapes."""
    if text.isascii() and text.isprintable():
        return text
    lacking = bytes(_font(12).getmask("\uffff"))
    return "".join(
        letter if letter.isprintable() and bytes(_font(12).getmask(letter)) != lacking else ascii(letter)[1:-1]
        for letter in text
    )


def tag_size(text: str, size: int) -> tuple[int, int]:
    """The width and height that `draw_tag` covers."""
    return round(_font(size).getlength(_drawable(text))) + 2 * (size // 4), round(size * 1.4)


@lru_cache(maxsize=128)
def _lettered(text: str, size: int, colour: Colour, background: Colour) -> np.ndarray:
    image = Image.new("RGB", tag_size(text, size), background)
    ImageDraw.Draw(image).text((size // 4, image.height / 2), _drawable(text), colour, _font(size), anchor="lm")
    return np.asarray(image)


def draw_tag(
    picture: np.ndarray, text: str, at: tuple[float, float], size: int, colour: Colour, background: Colour = INK
) -> None:
    """Write on a solid ground whose top left corner is `at`, moved as far as it takes to stay in the picture."""
    tag = _lettered(text, size, colour, background)[: picture.shape[0], : picture.shape[1]]
    x = int(min(max(at[0], 0), picture.shape[1] - tag.shape[1]))
    y = int(min(max(at[1], 0), picture.shape[0] - tag.shape[0]))
    picture[y : y + tag.shape[0], x : x + tag.shape[1]] = tag


def _wrapped(text: str, size: int, width: int) -> list[str]:
    rows, rest = [], _drawable(text)
    while _font(size).getlength(rest) > width:
        fits = max(1, int(len(rest) * width / _font(size).getlength(rest) * 0.95))
        cut = space if (space := rest.rfind(" ", 0, fits + 1)) > 0 else fits
        rows.append(rest[:cut])
        rest = rest[cut:].lstrip()
    return [*rows, rest]


def captioned(picture: np.ndarray, lines: list[Line], least_width: int = 560) -> np.ndarray:
    """The picture above its lines of text, which hide none of it and wrap as needed."""
    spare = max(least_width - picture.shape[1], 0)
    width = picture.shape[1] + spare
    rows = [(row, size, colour) for text, size, colour in lines for row in _wrapped(text, size, width - 3 * MARGIN)]
    heights = [round(size * 1.4) for _, size, _ in rows]
    page = cv2.copyMakeBorder(
        picture, 0, sum(heights) + 2 * MARGIN, spare // 2, spare - spare // 2, cv2.BORDER_CONSTANT, value=INK
    )
    top = picture.shape[0] + MARGIN
    for (text, size, colour), height in zip(rows, heights, strict=True):
        draw_tag(page, text, (MARGIN - size // 4, top), size, colour)
        top += height
    return page


def tiled(tiles: list[np.ndarray], columns: int, gap: int = 4) -> np.ndarray:
    """Pictures in rows, each in the middle of a cell that would hold any of them."""
    height, width = (max(tile.shape[axis] for tile in tiles) + gap for axis in (0, 1))
    columns = min(columns, len(tiles))
    sheet = np.full((-(-len(tiles) // columns) * height - gap, columns * width - gap, 3), INK, np.uint8)
    for position, tile in enumerate(tiles):
        top = position // columns * height + (height - gap - tile.shape[0]) // 2
        left = position % columns * width + (width - gap - tile.shape[1]) // 2
        sheet[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    return sheet


def png_bytes(picture: np.ndarray) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()
