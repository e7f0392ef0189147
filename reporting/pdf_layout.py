"""How the PDF looks: page, styles, tables and rows of pictures."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image as Picture
from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.platypus import BaseDocTemplate, Flowable, Frame, Image, PageTemplate, Table

from tumordet.reporting.pdf_text import BOLD, REGULAR, text
from tumordet.reporting.wording import NOTICE

MARGIN = 17 * mm
WIDTH = A4[0] - 2 * MARGIN
INK, MUTED, RULE = HexColor("#1b2028"), HexColor("#5b6572"), HexColor("#d3d8df")
TIER_TINTS = {"high": HexColor("#e9f0f7"), "moderate": HexColor("#fdf2d5"), "low": HexColor("#fde3df")}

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
    return Table([[text(answer, ANSWER) + text(detail, BODY)]], [WIDTH], style=style, spaceBefore=8, spaceAfter=6)


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], shares: Sequence[float]) -> Table:
    cells = [[text(cell, SMALL) for cell in headings], *([text(cell, BODY) for cell in row] for row in rows)]
    style = [
        ("LINEBELOW", (0, 0), (-1, -1), 0.4, RULE),
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("LEFTPADDING", (0, 0), (-1, -1), 0),
    ]
    return Table(cells, [WIDTH * share / sum(shares) for share in shares], style=style, repeatRows=1)


def panels(pictures: dict[str, np.ndarray], across: int) -> Table:
    """RGB pictures of one size, each above its title, `across` to a row."""
    side = min(WIDTH / across - 2 * mm, 62 * mm)
    cells: list[Any] = []
    for title, picture in pictures.items():
        encoded = BytesIO()
        Picture.fromarray(picture).save(encoded, "JPEG", quality=92, subsampling=0)
        height, width = (length * side / max(picture.shape[:2]) for length in picture.shape[:2])
        cells.append([Image(encoded, width, height, hAlign="LEFT"), *text(title, SMALL)])
    cells += [""] * (-len(cells) % across)
    rows = [cells[start : start + across] for start in range(0, len(cells), across)]
    style = [("VALIGN", (0, 0), (-1, -1), "TOP"), *((f"{e}PADDING", (0, 0), (-1, -1), 0) for e in ("LEFT", "RIGHT"))]
    return Table(rows, [width + 2 * mm] * across, style=style, hAlign="LEFT")


def build(story: list[Flowable], title: str) -> bytes:
    def footer(canvas: Any, document: BaseDocTemplate) -> None:
        canvas.setFont(REGULAR, SMALL.fontSize)
        canvas.setFillColor(MUTED)
        canvas.drawString(MARGIN, 10 * mm, f"This is not a diagnosis. {NOTICE}")
        canvas.drawRightString(MARGIN + WIDTH, 10 * mm, f"Page {document.page}")

    output = BytesIO()
    page = PageTemplate(frames=[Frame(MARGIN, MARGIN, WIDTH, A4[1] - 2 * MARGIN, 0, 0, 0, 0)], onPage=footer)
    BaseDocTemplate(output, pagesize=A4, pageTemplates=[page], title=title, author="tumordet", lang="en-GB").build(
        story
    )
    return output.getvalue()
