from collections.abc import Iterator
from contextlib import contextmanager

from isthmus.app.service import Service


@contextmanager
def sending(service: Service) -> Iterator[None]:
    yield
