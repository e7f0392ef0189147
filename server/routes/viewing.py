"""Routes that give the reading page its pictures."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response

from tumordet.core.messages.server import Storing
from tumordet.server.errors import ConflictError, NotFoundError
from tumordet.server.routes.common import Served, binary
from tumordet.server.routes.display import Contour, Display, contours_of, display_of, heat_layer, sent_type
from tumordet.server.service import Service

router = APIRouter(prefix="/cases/{case_id}", tags=["viewing"])
SLICE = "/scans/{number}/slices/{index}"
BYTES = "application/octet-stream"


def _slices(service: Service, case_id: str, number: int, index: int, count: int = 1) -> np.ndarray:
    if not 0 <= index < service.store.input(case_id, number).slices:
        raise NotFoundError(Storing.NO_SLICE())
    return service.store.pixels.slices(case_id, number, index, index + count)


@router.get("/display")
def get_display(case_id: str, service: Served) -> list[Display | None]:
    """How to show each scan; null for one that could not be read."""
    case = service.read_case(case_id)
    no_heat = service.no_heat(case)
    return [
        None if result.error else display_of(service.store.scan(case_id, number), result, case.model.classes, no_heat)
        for number, result in enumerate(case.scans)
    ]


@router.get(f"{SLICE}/pixels", **binary(BYTES))
def get_pixels(case_id: str, number: int, index: int, service: Served) -> Response:
    """The slice as given, row after row, in little-endian float32."""
    return Response(_slices(service, case_id, number, index).astype("<f4").tobytes(), media_type=BYTES)


@router.get(f"{SLICE}/voxels", **binary(BYTES))
def get_voxels(
    case_id: str, number: int, index: int, service: Served, count: Annotated[int, Query(ge=1, le=64)] = 1
) -> Response:
    """`count` slices from this one on, as given, in little-endian values of the display's `voxel_type`."""
    slices = _slices(service, case_id, number, index, count)
    return Response(slices.astype(sent_type(slices).newbyteorder("<")).tobytes(), media_type=BYTES)


@router.get(f"{SLICE}/outlines")
def get_outlines(case_id: str, number: int, index: int, service: Served) -> list[list[Contour]]:
    """For each of the model's findings on the slice, its contours as [x, y] points in the pixels as given."""
    _slices(service, case_id, number, index, 0)
    slices = service.read_case(case_id).scans[number].slices
    return [contours_of(finding) for one in slices[index : index + 1] for finding in one.findings]


@router.get(f"{SLICE}/heat.png", **binary("image/png"))
def get_heat(case_id: str, number: int, index: int, service: Served) -> Response:
    """The heat map as a transparent layer over the slice. 204 if the model has none; 409 if it is not loaded."""
    if cause := service.no_heat(service.read_case(case_id)):
        raise ConflictError(cause)
    _slices(service, case_id, number, index, 0)
    heat = service.detector.heat(service.store.scan(case_id, number), index)
    return Response(status_code=204) if heat is None else Response(heat_layer(heat), media_type="image/png")
