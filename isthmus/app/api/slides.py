from typing import Annotated

from fastapi import APIRouter, Path, Response

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.cases import RowId
from isthmus.app.cases.slide_tiles import slide_tile
from isthmus.app.service import CurrentService

Index = Annotated[int, Path(ge=0, lt=2**20)]

router = APIRouter(prefix="/api/v1/cases", tags=["Cases"])


@router.get(
    "/{case_id}/inputs/{input_id}/tiles/{step}/{column}/{row}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
def get_slide_tile(
    service: CurrentService,
    caller: CurrentCaller,
    case_id: str,
    input_id: RowId,
    step: Index,
    column: Index,
    row: Index,
) -> Response:
    """A tile of a whole slide, 512 pixels square, reduced by `step`, which is one of the result's `zoom_steps`."""
    jpeg = slide_tile(service, caller, case_id, input_id, step=step, column=column, row=row)
    return Response(jpeg, media_type="image/jpeg")
