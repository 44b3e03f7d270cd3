"""Streams a form into an upload. Starlette's parser would copy each file through the temporary folder."""

import json
from typing import Any

from fastapi import Request
from pydantic import JsonValue, TypeAdapter
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool

from isthmus.app.cases.uploads import Upload, too_large
from isthmus.app.problems import Problem
from isthmus.models.inputs.limits import MAX_FILES, MAX_UPLOAD_BYTES

MAX_BODY_BYTES = MAX_UPLOAD_BYTES + 1024 * MAX_FILES  # With room for each part's headers.
MAX_LABS_BYTES = 64 * 1024
MAX_NAME_LENGTH = 255
BATCH_BYTES = 2**20  # Handing each small chunk to a thread would cost more than writing it.
LABS = TypeAdapter(dict[str, JsonValue])


class FormReader:
    def __init__(self, upload: Upload, boundary: bytes) -> None:
        self._upload = upload
        self._header_name = self._header_value = self._disposition = b""
        self._labs: bytearray | None = None
        self._in_file = self._ended = False
        self._parser = MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header_name,
                "on_header_value": self._on_header_value,
                "on_header_end": self._on_header_end,
                "on_headers_finished": self._on_headers_finished,
                "on_part_data": self._on_data,
                "on_end": self._on_end,
            },
        )

    def feed(self, data: bytes, *, last: bool) -> None:
        self._parser.write(data)
        if last and not self._ended:
            raise Problem(400, "The form ends before its closing boundary, so the upload is incomplete.")
        if last and self._labs:
            self._upload.labs = _read_labs(self._labs)

    def _on_header_name(self, data: bytes, start: int, end: int) -> None:
        self._header_name += data[start:end]

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._header_value += data[start:end]

    def _on_header_end(self) -> None:
        if self._header_name.lower() == b"content-disposition":
            self._disposition = self._header_value
        self._header_name = self._header_value = b""

    def _on_headers_finished(self) -> None:
        _, options = parse_options_header(self._disposition)
        self._disposition = b""
        field = options.get(b"name")
        self._in_file = field == b"files" and b"filename" in options
        if self._in_file:
            name = options[b"filename"].decode(errors="replace")[-MAX_NAME_LENGTH:]
            self._upload.begin_file(name or "unnamed file")
        elif field == b"labs" and self._labs is None:
            self._labs = bytearray()
        else:
            raise Problem(422, "The form takes files in `files`, repeated, and optionally JSON in one `labs`.")

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._in_file:
            self._upload.write(data[start:end])
        elif self._labs is not None:
            self._labs += data[start:end]
            if len(self._labs) > MAX_LABS_BYTES:
                raise Problem(413, f"`labs` holds at most {MAX_LABS_BYTES // 1024} KiB.")

    def _on_end(self) -> None:
        self._ended = True


def _read_labs(text: bytearray) -> dict[str, Any]:
    try:
        labs = LABS.validate_json(text)
        json.dumps(labs, allow_nan=False)
    except ValueError:
        raise Problem(422, "`labs` must be a JSON object.") from None
    return labs


async def receive_form(request: Request, upload: Upload) -> None:
    media_type, options = parse_options_header(request.headers.get("content-type"))
    if media_type.lower() != b"multipart/form-data" or not options.get(b"boundary"):
        raise Problem(415, "Send multipart/form-data, with each file in a field called `files`.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large()
    try:
        reader = FormReader(upload, options[b"boundary"])
        batch, received = bytearray(), 0
        async for chunk in request.stream():
            batch += chunk
            received += len(chunk)
            if received > MAX_BODY_BYTES:
                raise too_large()
            if len(batch) >= BATCH_BYTES:
                await run_in_threadpool(reader.feed, bytes(batch), last=False)
                batch.clear()
        await run_in_threadpool(reader.feed, bytes(batch), last=True)
    except FormParserError:
        raise Problem(400, "The body is not a well-formed multipart form.") from None
