"""How the PDF looks: page, styles, tables and rows of pictures."""

import threading
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image as Picture
from reportlab import rl_config
from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.platypus import BaseDocTemplate, Flowable, Frame, Image, PageTemplate, Spacer, Table

from tumordet.reporting.pdf.text import BOLD, REGULAR, text
from tumordet.reporting.wording import NOTICE

MARGIN = 17 * mm
WIDTH = A4[0] - 2 * MARGIN
INK, MUTED, RULE = HexColor("#1b2028"), HexColor("#5b6572"), HexColor("#d3d8df")
TIER_TINTS = {"high": HexColor("#e9f0f7"), "moderate": HexColor("#fdf2d5"), "low": HexColor("#fde3df")}

one_at_a_time = threading.Lock()  # held while a PDF is made, as ReportLab's fonts cannot serve two at once

BODY = ParagraphStyle("body", fontName=REGULAR, fontSize=9, leading=12.5, textColor=INK)
SMALL = ParagraphStyle("small", BODY, fontSize=7.5, leading=10.5, textColor=MUTED)
NAME = ParagraphStyle("name", BODY, fontSize=11, leading=16)
ANSWER = ParagraphStyle("answer", BODY, fontName=BOLD, fontSize=12, leading=17)
TITLE = ParagraphStyle("title", ANSWER, fontSize=17, leading=24)
HEADING = ParagraphStyle("heading", ANSWER, fontSize=9.5, leading=13, spaceBefore=11, spaceAfter=3, keepWithNext=True)


def banner(answer: str, detail: str, confidence: str | None) -> Table:
    style = [
        ("BACKGROUND", (0, 0), (-1, -1), TIER_TINTS[confidence or "low"]),
        *((f"{edge}PADDING", (0, 0), (-1, -1), 9) for edge in ("LEFT", "RIGHT", "TOP", "BOTTOM")),
    ]
    return Table([[text(answer, ANSWER) + text(detail, BODY)]], [WIDTH], style=style, spaceBefore=3, spaceAfter=6)


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], shares: Sequence[float]) -> Table:
    """Columns in which every row is empty are left out."""
    used = [column for column in range(len(headings)) if any(row[column] for row in rows)]
    cells = [[text(headings[column], SMALL) for column in used]]
    cells += [[text(row[column], BODY) for column in used] for row in rows]
    shares = [shares[column] for column in used]
    style = [
        ("LINEBELOW", (0, 0), (-1, -1), 0.4, RULE),
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("LEFTPADDING", (0, 0), (-1, -1), 0),
    ]
    return Table(cells, [WIDTH * share / sum(shares) for share in shares], style=style, repeatRows=1)


def panels(pictures: dict[str, np.ndarray]) -> Table:
    """A row of RGB pictures of one size, each above its title."""
    column = WIDTH / len(pictures)
    cells = []
    for title, picture in pictures.items():
        encoded = BytesIO()
        Picture.fromarray(picture).save(encoded, "JPEG", quality=92, subsampling=0)
        image = Image(encoded, column - 1.5 * mm, 1.25 * column, kind="proportional", hAlign="LEFT")
        cells.append([image, Spacer(0, 2), *text(title, SMALL)])
    style = [("VALIGN", (0, 0), (-1, -1), "TOP"), *((f"{e}PADDING", (0, 0), (-1, -1), 0) for e in ("LEFT", "RIGHT"))]
    return Table([cells], [column] * len(cells), style=style)


def build(story: list[Flowable], title: str) -> bytes:
    def footer(canvas: Any, document: BaseDocTemplate) -> None:
        canvas.setFont(REGULAR, SMALL.fontSize)
        canvas.setFillColor(MUTED)
        canvas.drawString(MARGIN, 10 * mm, f"This is not a diagnosis. {NOTICE}")
        canvas.drawRightString(MARGIN + WIDTH, 10 * mm, f"Page {document.page}")

    output = BytesIO()
    page = PageTemplate(frames=[Frame(MARGIN, MARGIN, WIDTH, A4[1] - 2 * MARGIN, 0, 0, 0, 0)], onPage=footer)
    document = BaseDocTemplate(output, pagesize=A4, pageTemplates=[page], title=title, author="tumordet", lang="en-GB")
    usual, rl_config.useA85 = rl_config.useA85, False  # ReportLab's ASCII85 encoder is slow, and only adds bytes
    try:
        document.build(story)
    finally:
        rl_config.useA85 = usual
    return output.getvalue()
