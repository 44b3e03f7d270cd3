"""Every failure leaves as a `Problem`, through `app.state.render_problem`."""

import errno

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from isthmus.app.problems import MEDIA_TYPE, Problem, ProblemDocument

PROBLEM_RESPONSES: dict[int | str, dict] = {
    "default": {
        "description": "An RFC 9457 problem document",
        "content": {MEDIA_TYPE: {"schema": ProblemDocument.model_json_schema()}},
    }
}


def as_problem(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case HTTPException():
            return Problem(error.status_code, error.detail, headers=error.headers)
        case RequestValidationError():
            faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:10])
            return Problem(422, "; ".join(faults))
        case ClientDisconnect():
            return Problem(400, "The request was cut off.")
        case OperationalError() | PoolTimeoutError():
            return Problem(503, "The database is not available. Try again shortly.", headers={"Retry-After": "5"})
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return Problem(507, "The server's disk is full, so nothing was stored. Tell your administrator.")
    return Problem(500, "Something went wrong on the server. Its log says where.")


def install(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        return app.state.render_problem(request, as_problem(error))

    app.state.render_problem = lambda request, problem: problem.response()
    # Starlette raises whatever reaches the handler of `Exception` again, for the server to log.
    for kind in (Problem, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, handle)
