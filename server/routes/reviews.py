"""Routes for reviews, and for what leaves the server as a file."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import StreamingResponse

from tumordet.server.export import write_export
from tumordet.server.masks import mask_file
from tumordet.server.report import case_report
from tumordet.server.reviews import Review, check_review
from tumordet.server.service import Client, Served, attachment, binary

router = APIRouter(tags=["reviews and files"])
MASK_TYPES = {"png": "image/png", "tif": "image/tiff", "gz": "application/gzip"}


@router.put("/cases/{case_id}/review", responses={409: {"description": "The review has a later revision."}})
def put_review(case_id: str, review: Review, service: Served, client: Client) -> Review:
    """Replace the case's review."""
    case = service.read_case(case_id)
    try:
        check_review(review, case.scans, case.model.classes)
    except ValueError as error:
        raise HTTPException(422, str(error)) from error
    return service.store.save_review(case, review, client)


@router.get("/cases/{case_id}/report.pdf", **binary("application/pdf"))
def get_report(case_id: str, service: Served, client: Client) -> Response:
    report = case_report(service, service.read_case(case_id))
    service.store.log("export", case_id, client, "report")
    return Response(report, headers=attachment(f"report-{case_id[:6]}.pdf"), media_type="application/pdf")


@router.get("/cases/{case_id}/scans/{number}/mask", **binary(*MASK_TYPES.values()))
def get_mask(case_id: str, number: int, service: Served, client: Client) -> Response:
    """The model's mask: PNG for a picture, NIfTI for NIfTI and DICOM, and TIFF for other stacks."""
    case = service.read_case(case_id)
    scan = service.store.scan(case_id, number)
    ending, content = mask_file(scan, service.store.inputs(case_id)[number].grid, case.scans[number], case.model)
    service.store.log("export", case_id, client, f"mask of scan {number}")
    name = f"{case_id[:6]}-{number + 1}{ending}"
    return Response(content, headers=attachment(name), media_type=MASK_TYPES[name.rpartition(".")[2]])


@router.get("/reviews.zip", **binary("application/zip"))
def export_reviews(service: Served, client: Client) -> Response:
    """Every reviewed slice, as a set that `tumordet train --data` takes. 409 if there is none."""
    file = TemporaryFile()  # noqa: SIM115 (it outlives this call)
    try:
        write_export(file, service.store, client)
    except BaseException:
        file.close()
        raise
    return StreamingResponse(_chunks(file), headers=attachment("reviews.zip"), media_type="application/zip")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(2**20):
            yield chunk
