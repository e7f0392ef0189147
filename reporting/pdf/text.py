"""Text for the PDF, in any script and never read as markup.

ReportLab draws one font, left to right, a glyph a character. Text that needs more (Arabic, Hebrew, Indic scripts,
Chinese) is shaped by Matplotlib with this machine's fonts and drawn as outlines, over an invisible copy that can be
searched and copied.
"""

import re
import unicodedata
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from xml.sax.saxutils import escape

import numpy as np
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable, Paragraph

from tumordet.reporting.lettering import font_file

if TYPE_CHECKING:
    from matplotlib.ft2font import FT2Font

REGULAR, BOLD = "DejaVuSans", "DejaVuSans-Bold"
LAST_RESORT = "Last Resort High-Efficiency"  # Matplotlib's placeholders
SQUARE = re.compile(r"[\u2e80-\u9fff][\u3001\u3002\uff0c]?")  # Chinese or Japanese, each character an em wide
WORDS = re.compile(rf"{SQUARE.pattern}|\S{{1,16}} ?| ")  # a line may break after each


@cache
def register_fonts() -> None:
    for name in (REGULAR, BOLD):
        pdfmetrics.registerFont(TTFont(name, font_file(name)))


def text(content: str, style: ParagraphStyle) -> list[Flowable]:
    """One flowable for each line of `content`."""
    # A file name's undecodable bytes arrive as lone surrogates, which no PDF string can hold.
    content = unicodedata.normalize("NFC", content.encode(errors="replace").decode())
    glyphs = pdfmetrics.getFont(style.fontName).face.charToGlyph

    def is_simple(character: str) -> bool:
        code = ord(character)
        return code in glyphs and code <= 0xFFFF and unicodedata.bidirectional(character) not in ("R", "AL", "NSM")

    lines = [" ".join(line.split()) for line in content.splitlines()]
    return [
        Paragraph(escape(line) or "&nbsp;", style)
        if all(map(is_simple, line))
        else Shaped(WORDS.findall(line), _fonts(line), style)
        for line in lines
    ]


@cache
def _installed() -> list[tuple[str, frozenset[int]]]:
    """Each regular font's file and characters, the plainest first."""
    from matplotlib import font_manager, ft2font

    regular = [font for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400]
    regular.sort(key=lambda font: (font.name == LAST_RESORT, font.name != "DejaVu Sans", "Sans" not in font.name))
    files = dict.fromkeys(font.fname for font in regular if Path(font.fname).exists())
    return [(file, frozenset(ft2font.FT2Font(file).get_charmap())) for file in files]


def _fonts(line: str) -> list[str]:
    """Font files that between them hold as many of the line's characters as can be had."""
    files, missing = list[str](), set(map(ord, line))
    for file, characters in _installed():
        if not files or not missing.isdisjoint(characters):
            files.append(file)
            missing -= characters
    return files


class Shaped(Flowable):
    """A line that is wrapped to the width given, and may be split between pages. Each glyph is stored once."""

    def __init__(self, words: list[str], fonts: list[str], style: ParagraphStyle) -> None:
        super().__init__()
        self.words, self.fonts, self.style = words, fonts, style
        self.rows: list[list[str]] = []
        self.widths: dict[str, float] = {}

    def _font(self) -> FT2Font:
        """At 1000 units to the em. Matplotlib shares its fonts, so the size is set each time."""
        from matplotlib.font_manager import get_font

        font = get_font(self.fonts)
        font.set_size(1000, 72)
        return font

    def wrap(self, width: float, height: float) -> tuple[float, float]:
        from matplotlib.ft2font import LoadFlags

        font = self._font()
        for word in set(self.words) - set(self.widths):
            ems: float = len(word)
            if not SQUARE.fullmatch(word):
                font.set_text(word, flags=LoadFlags.NO_HINTING)  # which measures ink alone, so some space is added
                ems = font.get_width_height()[0] / 64_000 + (0.4 if word.endswith(" ") else 0.1)
            self.widths[word] = ems * self.style.fontSize
        self.rows, used = [[]], 0.0
        for word in self.words:
            if used and used + self.widths[word] > width:
                self.rows.append([])
                used = 0
            self.rows[-1].append(word)
            used += self.widths[word]
        self.width, self.height = width, len(self.rows) * self.style.leading
        return self.width, self.height

    def split(self, width: float, height: float) -> list[Flowable]:
        self.wrap(width, height)
        fitting = sum(map(len, self.rows[: int(height // self.style.leading)]))
        parts = [
            Shaped(words, self.fonts, self.style) for words in (self.words[:fitting], self.words[fitting:]) if words
        ]
        for part in parts:
            part.widths = self.widths
        return [*parts] if fitting else []

    def draw(self) -> None:
        canvas, size = self.canv, self.style.fontSize
        canvas.setFillColor(self.style.textColor)
        for position, row in enumerate(map("".join, self.rows)):
            canvas.saveState()
            canvas.translate(0, self.height - size - position * self.style.leading)
            canvas.addLiteral(f"/Span <</ActualText <FEFF{row.encode('utf-16-be').hex()}>>> BDC")
            canvas.setFont(REGULAR, size)
            canvas.drawString(0, 0, "x" * len(row), mode=3)
            canvas.addLiteral("EMC")
            canvas.scale(size / 1000, size / 1000)
            self._draw_glyphs(row)
            canvas.restoreState()

    def _draw_glyphs(self, row: str) -> None:
        from matplotlib.textpath import text_to_path

        canvas = self.canv
        placed, outlines, _ = text_to_path.get_glyphs_with_font(self._font(), row)
        forms = {glyph: re.sub(r"\W", "_", glyph) for glyph in outlines}
        for glyph, form in forms.items():
            if not canvas.hasForm(form):
                canvas.beginForm(form, -3000, -3000, 9000, 3000)
                canvas.addLiteral(_filled(*outlines[glyph]))
                canvas.endForm()
        for glyph, x, y, _ in placed:
            canvas.addLiteral(f"q 1 0 0 1 {x:.0f} {y:.0f} cm")
            canvas.doForm(forms[glyph])
            canvas.addLiteral("Q")


def _filled(points: np.ndarray, codes: np.ndarray) -> str:
    """PDF's operators that fill one of Matplotlib's paths."""
    from matplotlib.path import Path as Curves

    operators, steps, (x0, y0) = [], zip(points.round().astype(int).tolist(), codes.tolist(), strict=True), (0, 0)
    for (x, y), code in steps:
        if code == Curves.CURVE3:  # PDF has only cubic curves
            (x1, y1), ((x, y), _) = (x, y), next(steps)
            operators.append(
                f"{(x0 + 2 * x1) // 3} {(y0 + 2 * y1) // 3} {(x + 2 * x1) // 3} {(y + 2 * y1) // 3} {x} {y} c"
            )
        elif code == Curves.CURVE4:
            (x1, y1), ((x2, y2), _), ((x, y), _) = (x, y), next(steps), next(steps)
            operators.append(f"{x1} {y1} {x2} {y2} {x} {y} c")
        elif code != Curves.CLOSEPOLY:
            operators.append(f"{x} {y} {'m' if code == Curves.MOVETO else 'l'}")
        x0, y0 = x, y
    return " ".join([*operators, "f"]) if operators else ""
