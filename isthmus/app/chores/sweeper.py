from collections.abc import Iterator
from contextlib import contextmanager

from isthmus.app.service import Service


@contextmanager
def tending(service: Service) -> Iterator[None]:
    yield
