"""Makes pynetdicom write what it receives into an upload's scratch folder.

On its own it holds an object in memory, or writes it to the system's temporary folder without a limit and leaves it
there when the transfer breaks off. It has no setting for the place, so `spooling` replaces the maker of that file.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from pynetdicom import _config, dimse_messages

from isthmus.app.cases.uploads import Upload
from isthmus.app.problems import Problem
from isthmus.app.site import Site


class Spool:
    """As much of a temporary file as pynetdicom uses. It keeps an error back, so that the sender gets a status."""

    def __init__(self, site: Site) -> None:
        self.name = ""
        self._upload: Upload | None = None
        self._error: OSError | Problem | None = None
        try:
            self._upload = Upload(site)
            self._upload.begin_file("")
            self.name = str(self._upload.files[0].path)
        except OSError as error:
            self._error = error

    @property
    def file(self) -> Self:
        return self

    def write(self, data: bytes) -> None:
        try:
            if self._upload and not self._error:
                self._upload.write(data)
        except (OSError, Problem) as error:
            self._error = error
            self.close()

    def flush(self) -> None:
        """Nothing reads it before `finished`."""

    def finished(self) -> Path:
        """Raises the error that writing met."""
        if self._error:
            raise self._error
        assert self._upload
        self._upload.end_file()
        return Path(self.name)

    def close(self) -> None:
        upload, self._upload = self._upload, None
        if upload:
            upload.close()


@contextmanager
def spooling(site: Site) -> Iterator[None]:
    changes = [
        (_config, "STORE_RECV_CHUNKED_DATASET", True),
        (dimse_messages, "NamedTemporaryFile", lambda **_: Spool(site)),
    ]
    with ExitStack() as undoing:
        for module, name, value in changes:
            undoing.callback(setattr, module, name, getattr(module, name))
            setattr(module, name, value)
        yield
