"""Routes that give the reading page its pictures."""

from fastapi import APIRouter, HTTPException, Response

from tumordet.datasets.scan import Scan
from tumordet.server.display import Contour, Display, contours_of, display_of, heat_layer
from tumordet.server.service import Served, Service, binary

router = APIRouter(prefix="/cases/{case_id}", tags=["viewing"])
SLICE = "/scans/{number}/slices/{index}"


def _scan_with(service: Service, case_id: str, number: int, index: int) -> Scan:
    scan = service.store.scan(case_id, number)
    if not 0 <= index < len(scan):
        raise HTTPException(404, "the scan has no such slice")
    return scan


@router.get("/display")
def get_display(case_id: str, service: Served) -> list[Display | None]:
    """How to show each scan; null for one that could not be read."""
    case = service.read_case(case_id)
    return [
        None
        if result.error
        else display_of(service.store.scan(case_id, number), result, case.model.classes, service.no_heat(case))
        for number, result in enumerate(case.scans)
    ]


@router.get(f"{SLICE}/pixels", **binary("application/octet-stream"))
def get_pixels(case_id: str, number: int, index: int, service: Served) -> Response:
    """The slice as given, row after row, in little-endian float32."""
    pixels = _scan_with(service, case_id, number, index).pixels[index]
    return Response(pixels.astype("<f4").tobytes(), media_type="application/octet-stream")


@router.get(f"{SLICE}/outlines")
def get_outlines(case_id: str, number: int, index: int, service: Served) -> list[list[Contour]]:
    """For each finding of the slice, its contours as [x, y] points in the pixels as given."""
    _scan_with(service, case_id, number, index)
    return [contours_of(finding) for finding in service.read_case(case_id).scans[number].slices[index].findings]


@router.get(f"{SLICE}/heat.png", **binary("image/png"))
def get_heat(case_id: str, number: int, index: int, service: Served) -> Response:
    """Grad-CAM as a transparent layer over the slice as given. 204 if the model has none; 409 if it is not loaded."""
    if cause := service.no_heat(service.read_case(case_id)):
        raise HTTPException(409, cause)
    heat = service.detector.heat(_scan_with(service, case_id, number, index), index)
    return Response(status_code=204) if heat is None else Response(heat_layer(heat), media_type="image/png")
