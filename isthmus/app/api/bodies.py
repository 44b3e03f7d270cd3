"""Small request bodies. FastAPI would read one of any size into memory."""

from fastapi import Request
from pydantic import JsonValue, TypeAdapter, ValidationError

from isthmus.app.problems import Problem

_OBJECT = TypeAdapter(dict[str, JsonValue])


async def receive_bytes(request: Request, *, max_bytes: int) -> bytes:
    too_large = Problem(413, f"The body holds at most {max_bytes / 2**20:g} MiB.")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            raise too_large
    return bytes(body)


async def receive_object(request: Request, *, max_bytes: int) -> dict[str, JsonValue]:
    """No body counts as an empty object."""
    try:
        return _OBJECT.validate_json(await receive_bytes(request, max_bytes=max_bytes) or b"{}")
    except ValidationError:
        raise Problem(422, "The body must be a JSON object.") from None
