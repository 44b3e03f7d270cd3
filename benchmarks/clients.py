"""Bare HTTP clients with ready bodies, since they share the server's cores."""

import http.client
import itertools
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import httpx

from tests.support.cases import CASES
from tests.support.servers import Server


def poster(url: str, pictures: Iterable[bytes], headers: Mapping[str, str]) -> Callable[[], Any]:
    """Each call posts the next of the pictures in the form field `files`, and returns the reply's JSON."""
    forms = [httpx.Request("POST", url, files={"files": ("frame", each)}, headers=headers) for each in pictures]
    requests, target = itertools.cycle([(form.read(), dict(form.headers)) for form in forms]), forms[0].url

    def post() -> Any:
        connection = http.client.HTTPConnection(target.host, target.port)
        connection.request("POST", target.raw_path.decode(), *next(requests))
        reply = connection.getresponse()
        assert reply.status == 201, reply.status
        content = json.load(reply)
        connection.close()
        return content

    return post


def upload_to_result(server: Server, pictures: Iterable[bytes]) -> Callable[[], None]:
    post = poster(f"{server.url}{CASES}?wait=120", pictures, {"Authorization": f"Bearer {server.token()}"})

    def upload() -> None:
        assert post()["results"][0]["model"]

    return upload
