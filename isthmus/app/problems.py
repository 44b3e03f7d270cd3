"""Expected failures, and their form in REST: RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus

from pydantic import BaseModel
from starlette.responses import Response

MEDIA_TYPE = "application/problem+json"


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


class Problem(Exception):
    """`detail` gives the caller the cause and the remedy. It may quote their data, so it is never logged."""

    def __init__(self, status: int, detail: str, *, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(detail)
        self.status, self.detail, self.headers = status, detail, headers

    def response(self) -> Response:
        document = ProblemDocument(title=HTTPStatus(self.status).phrase, status=self.status, detail=self.detail)
        return Response(document.model_dump_json(), self.status, self.headers, MEDIA_TYPE)


class SetupError(Exception):
    """Tells the operator why Isthmus cannot start."""
