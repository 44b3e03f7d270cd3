"""What the service adds to the analysis itself, on SQLite. Run `python -m benchmarks.service`."""

import http.client
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from isthmus.models.analysis import analyse
from isthmus.models.bundle import shipped_bundles
from isthmus.models.inputs.intake import files_under, gather_sources
from isthmus.models.request import Request
from isthmus.models.runtime import load_model
from tests.support.cases import CASES, picture
from tests.support.servers import Server

RUNS = 100
CLIENTS = 16


def median_ms(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(RUNS):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return 1000 * statistics.median(seconds)


def analysis_alone(folder: Path) -> Callable[[], object]:
    (folder / "frame.png").write_bytes(picture())
    [source] = gather_sources(files_under([folder / "frame.png"]), folder)
    models = {bundle.manifest.task: load_model(bundle) for bundle in shipped_bundles()}
    return lambda: analyse(source, models, Request(derived_folder=folder))


def upload_to_result(server: Server) -> Callable[[], object]:
    """A bare client with a ready body, since it shares the server's cores."""
    form = httpx.Request("POST", server.url, files={"files": ("frame.png", picture())})
    body, headers = form.read(), {**form.headers, "Authorization": f"Bearer {server.token()}"}

    def send() -> None:
        connection = http.client.HTTPConnection(form.url.host, form.url.port)
        connection.request("POST", f"{CASES}?wait=120", body, headers)
        reply = connection.getresponse()
        assert reply.status == 201, reply.status
        assert json.load(reply)["results"][0]["model"]
        connection.close()

    return send


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        send = upload_to_result(server)
        alone, served = median_ms(analysis_alone(Path(folder))), median_ms(send)
        started = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(lambda _: send(), range(3 * RUNS)))
        loaded = 1000 * (time.perf_counter() - started) / (3 * RUNS)
    print(f"Analysis alone           {alone:6.1f} ms")
    print(f"Upload to stored result  {served:6.1f} ms   {served / alone:.2f} times the analysis")
    print(f"A case, with {CLIENTS} clients  {loaded:6.1f} ms   {loaded / alone:.2f} times the analysis")


if __name__ == "__main__":
    main()
