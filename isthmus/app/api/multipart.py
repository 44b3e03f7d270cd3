"""Streams a form into an upload. Starlette's parser would copy each file through the temporary folder."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial

from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool

from isthmus.app.cases.uploads import Upload, too_large
from isthmus.app.patients.typed import TypedIdentity
from isthmus.app.problems import Problem
from isthmus.models.inputs.labs.json_entry import MAX_JSON_BYTES, read_json
from isthmus.models.inputs.labs.numbers import LabsError
from isthmus.models.inputs.labs.values import Labs
from isthmus.models.inputs.limits import MAX_FILES, MAX_UPLOAD_BYTES

MAX_BODY_BYTES = MAX_UPLOAD_BYTES + 1024 * MAX_FILES  # With room for each part's headers.
MAX_NAME_LENGTH = 255
BATCH_BYTES = 2**20  # Handing each small chunk to a thread would cost more than writing it.


class PartReader(ABC):
    """Splits a multipart body into its parts."""

    def __init__(self, upload: Upload, boundary: bytes) -> None:
        self._upload = upload
        self._header_name = self._header_value = b""
        self._headers: dict[bytes, bytes] = {}
        self._ended = False
        self._parser = MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header_name,
                "on_header_value": self._on_header_value,
                "on_header_end": self._on_header_end,
                "on_headers_finished": self._on_headers_finished,
                "on_part_data": lambda data, start, end: self._take(data[start:end]),
                "on_end": self._on_end,
            },
        )

    @abstractmethod
    def _begin_part(self, headers: Mapping[bytes, bytes]) -> None:
        """The headers' names are in lower case."""

    @abstractmethod
    def _take(self, data: bytes) -> None: ...

    def feed(self, data: bytes, *, last: bool) -> None:
        self._parser.write(data)
        if last and not self._ended:
            raise Problem(400, "The form ends before its closing boundary, so the upload is incomplete.")

    def _on_header_name(self, data: bytes, start: int, end: int) -> None:
        self._header_name += data[start:end]

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._header_value += data[start:end]

    def _on_header_end(self) -> None:
        self._headers[self._header_name.lower()] = self._header_value
        self._header_name = self._header_value = b""

    def _on_headers_finished(self) -> None:
        headers, self._headers = self._headers, {}
        self._begin_part(headers)

    def _on_end(self) -> None:
        self._ended = True


class FormReader(PartReader):
    def __init__(self, upload: Upload, boundary: bytes) -> None:
        super().__init__(upload, boundary)
        self._texts: dict[bytes, bytearray] = {}
        self._field = b""

    def feed(self, data: bytes, *, last: bool) -> None:
        super().feed(data, last=last)
        if last and (labs := self._texts.get(b"labs")):
            self._upload.labs = read_labs(bytes(labs))
        if last and (patient := self._texts.get(b"patient")):
            self._upload.identity = TypedIdentity.read(bytes(patient)).identity

    def _begin_part(self, headers: Mapping[bytes, bytes]) -> None:
        _, options = parse_options_header(headers.get(b"content-disposition"))
        field = self._field = options.get(b"name", b"")
        if field == b"files" and b"filename" in options:
            name = options[b"filename"].decode(errors="replace")[-MAX_NAME_LENGTH:]
            self._upload.begin_file(name or "unnamed file")
        elif field in (b"labs", b"patient") and field not in self._texts:
            self._texts[field] = bytearray()
        else:
            raise Problem(
                422, "The form takes files in `files`, repeated, and optionally JSON in `labs` and `patient`."
            )

    def _take(self, data: bytes) -> None:
        if self._field == b"files":
            self._upload.write(data)
        else:
            self._texts[self._field] += data
            if len(self._texts[self._field]) > MAX_JSON_BYTES:
                raise Problem(413, f"`{self._field.decode()}` holds at most {MAX_JSON_BYTES // 1024} KiB.")


def read_labs(content: bytes) -> Labs | None:
    try:
        return read_json(content)
    except LabsError as error:
        raise Problem(422, str(error)) from None


async def receive_form(request: Request, upload: Upload) -> None:
    media_type, options = parse_options_header(request.headers.get("content-type"))
    if media_type.lower() != b"multipart/form-data" or not options.get(b"boundary"):
        raise Problem(415, "Send multipart/form-data, with each file in a field called `files`.")
    await receive_parts(request, partial(FormReader, upload, options[b"boundary"]))


async def receive_parts(request: Request, new_reader: Callable[[], PartReader]) -> None:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large()
    try:
        reader = new_reader()  # A boundary may be malformed too.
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
