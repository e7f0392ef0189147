"""Routes for reviews, and for what leaves the server as a file."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO, Annotated, Literal

from fastapi import APIRouter, Body, Response
from fastapi.responses import StreamingResponse

from tumordet.server.cases import Case
from tumordet.server.intake.scratch import renewed
from tumordet.server.review.changes import Change
from tumordet.server.review.files import case_report, scan_mask
from tumordet.server.review.review import Review
from tumordet.server.review.training_set import write_training_set
from tumordet.server.routes.common import Client, Served, attachment, binary

router = APIRouter(tags=["reviews and files"])
MASK_TYPES = {"png": "image/png", "tif": "image/tiff", "gz": "application/gzip"}


@router.put("/cases/{case_id}/review", responses={409: {"description": "The review has a later revision."}})
def put_review(case_id: str, review: Review, service: Served, client: Client) -> Review:
    """Replace the case's review."""
    return service.replace_review(case_id, review, client).review


@router.patch("/cases/{case_id}/review")
def change_review(
    case_id: str, changes: Annotated[list[Change], Body(max_length=200)], service: Served, client: Client
) -> Case:
    """Apply a list of changes to the latest review, all or none. It needs no revision, and is safe to send again."""
    return service.change_review(case_id, changes, client)


@router.get("/cases/{case_id}/report.pdf", **binary("application/pdf"))
def get_report(case_id: str, service: Served, client: Client) -> Response:
    report = case_report(service, service.read_case(case_id))
    service.store.log("export", case_id, client, "report")
    return Response(report, headers=attachment(f"report-{case_id[:6]}.pdf"), media_type="application/pdf")


@router.get("/cases/{case_id}/scans/{number}/mask", **binary(*MASK_TYPES.values()))
def get_mask(
    case_id: str, number: int, service: Served, client: Client, answer: Literal["current", "model"] = "current"
) -> Response:
    """The mask of the current answer, or of the model's own: PNG for a picture, NIfTI for a volume, else TIFF."""
    ending, content = scan_mask(service.store, service.read_case(case_id), number, reviewed=answer == "current")
    service.store.log("export", case_id, client, f"mask of scan {number}")
    name = f"{case_id[:6]}-{number + 1}{ending}"
    return Response(content, headers=attachment(name), media_type=MASK_TYPES[name.rpartition(".")[2]])


@router.get("/reviews.zip", **binary("application/zip"))
def export_reviews(service: Served, client: Client) -> Response:
    """Every reviewed slice, as a set that `tumordet train --data` takes. 409 if there is none."""
    file = TemporaryFile(dir=renewed(service.scratch))  # noqa: SIM115 (it outlives this call)
    try:
        write_training_set(file, service.store, client)
    except BaseException:
        file.close()
        raise
    return StreamingResponse(_chunks(file), headers=attachment("reviews.zip"), media_type="application/zip")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(2**20):
            yield chunk
