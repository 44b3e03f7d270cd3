"""Exports of an exam with one nodule and with ten, and the memory that they take: `python -m benchmarks.exports`."""

import io
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from benchmarks.memory import peak_mb
from tests.models.inputs.samples import dicom
from tests.support.cases import CASES, picture
from tests.support.patients import ANNA, EXAMS, change, describe_nodule, upload
from tests.support.servers import Server

EXPORTS = ("report.pdf", "fhir", "sr", "dicom.zip")


def main() -> None:
    pixels = np.asarray(Image.open(io.BytesIO(picture())).convert("L"))
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server, server.client("physician") as client:

        def exam_with(nodules: int) -> dict:
            case = upload(client, *(dicom(pixels, **ANNA) for _ in range(nodules)), wait=120)
            for view in client.get(f"{EXAMS}/{case['id']}").json()["ungrouped"]:
                found = {key: view["picture"][key] for key in ("result_id", "finding")}
                change(client, "POST", case, "nodules", {"view": found}).raise_for_status()
            for number in range(1, nodules + 1):
                describe_nodule(client, case, number, 16, 12, 9)
            return case

        def milliseconds(case: dict, name: str) -> float:
            started = time.perf_counter()
            client.get(f"{CASES}/{case['id']}/{name}").raise_for_status()
            return 1000 * (time.perf_counter() - started)

        cases = exam_with(1), exam_with(10)
        milliseconds(cases[0], "report.pdf")
        before = peak_mb(server.process.pid)
        print(f"The first SR, which loads highdicom: {milliseconds(cases[0], 'sr'):.0f} ms")
        for name in EXPORTS:
            one, ten = (median(milliseconds(case, name) for _ in range(5)) for case in cases)
            print(f"{name:<12} one nodule {one:5.0f} ms   ten {ten:5.0f} ms   {ten / one:.1f} times as long")
        web, worker = peak_mb(server.process.pid), peak_mb(server.local_worker_pid())
        print(f"Peak memory: web {before:.0f} MB before and {web:.0f} MB after, worker {worker:.0f} MB")


if __name__ == "__main__":
    main()
