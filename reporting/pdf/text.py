"""Text for the PDF, in any script and never read as markup.

ReportLab draws one font, left to right, a glyph a character. Text that needs more (Arabic, Hebrew, Indic scripts,
Chinese) is shaped by Matplotlib with this machine's fonts and drawn as outlines, over an invisible copy that can be
searched and copied.
"""

import re
import unicodedata
from functools import cache
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import FILL_NON_ZERO
from reportlab.platypus import Flowable, Paragraph

from tumordet.reporting.lettering import font_file

REGULAR, BOLD = "DejaVuSans", "DejaVuSans-Bold"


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
        Paragraph(escape(line) or "&nbsp;", style) if all(map(is_simple, line)) else Shaped(line, style)
        for line in lines
    ]


def _families(line: str) -> list[str]:
    """Installed font families that between them hold as many of the line's characters as can be had."""
    from matplotlib import font_manager, ft2font

    families, missing = [], set(map(ord, line))
    regular = [font for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400]
    for font in sorted(regular, key=lambda font: (font.name != "DejaVu Sans", "Sans" not in font.name, font.name)):
        if missing and not font.name.startswith("Last Resort") and Path(font.fname).exists():
            face = ft2font.FT2Font(font.fname)
            if held := {code for code in missing if face.get_char_index(code)}:
                families.append(font.name)
                missing -= held
    return [*families, "Last Resort High-Efficiency"] if missing else families


class Shaped(Flowable):
    """A line that is wrapped to the width given, and may be split between pages."""

    def __init__(self, line: str, style: ParagraphStyle) -> None:
        from matplotlib.font_manager import FontProperties

        super().__init__()
        self.line, self.style = line, style
        self.font = FontProperties(family=_families(line), size=style.fontSize)
        self.rows: list[str] = []

    def _width(self, words: str) -> float:
        from matplotlib.textpath import text_to_path

        return text_to_path.get_text_width_height_descent(words, self.font, ismath=False)[0]

    def wrap(self, width: float, height: float) -> tuple[float, float]:
        self.rows, used = [""], 0.0
        for word in re.findall(r"\S{1,16} ?", self.line):  # scripts without spaces break every few characters
            needed = self._width(word)
            if used and used + needed > width:
                self.rows, used = [*self.rows, ""], 0.0
            self.rows[-1] += word
            used += needed
        self.width, self.height = width, len(self.rows) * self.style.leading
        return self.width, self.height

    def split(self, width: float, height: float) -> list[Flowable]:
        self.wrap(width, height)
        fitting = int(height // self.style.leading)
        parts = ["".join(self.rows[:fitting]), "".join(self.rows[fitting:])]
        return [Shaped(part, self.style) for part in parts if part] if fitting else []

    def draw(self) -> None:
        self.canv.setFillColor(self.style.textColor)
        for position, row in enumerate(self.rows):
            baseline = self.height - self.style.fontSize - position * self.style.leading
            self.canv.drawPath(self._outlines(row, baseline), stroke=0, fill=1, fillMode=FILL_NON_ZERO)
            self.canv.saveState()
            self.canv.addLiteral(f"/Span <</ActualText <FEFF{row.encode('utf-16-be').hex()}>>> BDC")
            self.canv.setFont(REGULAR, self.style.fontSize)
            self.canv.drawString(0, baseline, "x" * len(row), mode=3)
            self.canv.addLiteral("EMC")
            self.canv.restoreState()

    def _outlines(self, row: str, baseline: float) -> Any:
        from matplotlib.path import Path as Curves
        from matplotlib.textpath import text_to_path

        points, codes = text_to_path.get_text_path(self.font, row, ismath=False)
        path = self.canv.beginPath()
        path.moveTo(0, baseline)
        segments: Any = Curves(points, codes).iter_bezier() if len(codes) else ()
        for curve, code in segments:
            control = curve.control_points * self.style.fontSize / text_to_path.FONT_SCALE + (0, baseline)
            if code == Curves.MOVETO:
                path.moveTo(*control[0])
            elif code == Curves.CURVE3:  # PDF has only cubic curves
                path.curveTo(*(control[0] + 2 * control[1]) / 3, *(control[2] + 2 * control[1]) / 3, *control[2])
            elif code == Curves.CURVE4:
                path.curveTo(*control[1:].ravel())
            else:
                path.lineTo(*control[-1])
        return path
