"""Peak memory of the web process and its worker, on Linux. Run `python -m benchmarks.memory`."""

import io
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from tests.support.cases import CASES, picture, post_case
from tests.support.servers import Server

LIMIT_MB = 1000
CLIENTS = 16


def peak_mb(pid: int) -> float:
    [kibibytes] = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def enlarged_frame(size: tuple[int, int]) -> bytes:
    file = io.BytesIO()
    Image.open(io.BytesIO(picture())).convert("RGB").resize(size).save(file, "JPEG")
    return file.getvalue()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server, server.client() as client:

        def report(after: str) -> float:
            web, worker = peak_mb(server.process.pid), peak_mb(server.local_worker_pid())
            print(f"{after:<36} web {web:4.0f} MB   worker {worker:4.0f} MB   together {web + worker:4.0f} MB")
            return web + worker

        def send(content: object) -> None:
            client.post(CASES, params={"wait": 120}, files={"files": ("file", content)}).raise_for_status()

        report("Started")
        for cases in (50, 500):
            with ThreadPoolExecutor(CLIENTS) as pool:
                statuses = set(pool.map(lambda _: post_case(client, wait=120)["status"], range(cases)))
            assert statuses == {"done"}, statuses
            report(f"{cases} cases from {CLIENTS} clients")
        with tempfile.TemporaryFile() as large:
            large.truncate(500 * 10**6)
            send(large)
        report("An upload of 500 MB")
        send(enlarged_frame((5600, 4200)))
        total = report("A colour frame of 23.5 megapixels")
    sys.exit(f"That is over the limit of {LIMIT_MB} MB." if total > LIMIT_MB else 0)


if __name__ == "__main__":
    main()
