"""Routes that compare a case with an earlier visit of the same patient."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from tumordet.reporting.follow_up.picture import draw_follow_up
from tumordet.reporting.follow_up.table import table_bytes
from tumordet.reporting.lettering import png_bytes
from tumordet.reporting.pdf.follow_up import follow_up_pdf
from tumordet.server.review.comparison import Comparison, Pairing, compare_cases, in_words
from tumordet.server.routes.common import Client, Served, attachment, binary

router = APIRouter(prefix="/cases/{case_id}", tags=["comparing"])
FILE_TYPES = {"png": "image/png", "pdf": "application/pdf", "csv": "text/csv"}

Paired = Annotated[Pairing, Query()]


@router.get("/comparison", responses={422: {"description": "Different patients, or scans that cannot be compared."}})
def get_comparison(case_id: str, pairing: Paired, service: Served, client: Client) -> Comparison:
    """How each lesion has changed since the earlier case, going by the current answers of both."""
    *_, follow_up = compare_cases(service, case_id, pairing)
    for one, other in ((case_id, pairing.earlier), (pairing.earlier, case_id)):
        service.store.log("compare", one, client, f"with case {other}")
    return in_words(follow_up)


@router.get("/comparison.{ending}", **binary(*FILE_TYPES.values()))
def get_comparison_file(
    case_id: str, ending: Literal["png", "pdf", "csv"], pairing: Paired, service: Served, client: Client
) -> Response:
    """The side-by-side picture, the report or the table."""
    shown = compare_cases(service, case_id, pairing)
    if ending == "csv":
        content = table_bytes(shown[-1])
    else:
        content = follow_up_pdf(*shown) if ending == "pdf" else png_bytes(draw_follow_up(*shown))
    for one in (case_id, pairing.earlier):
        service.store.log("export", one, client, f"comparison as {ending}")
    return Response(content, headers=attachment(f"comparison-{case_id[:6]}.{ending}"), media_type=FILE_TYPES[ending])
