"""MRI, a slide and lab values through both kinds of worker, as real processes."""

import json
from contextlib import ExitStack

import pytest

from isthmus.models.simulation.mri import write_mri_exam
from isthmus.models.simulation.slides import simulate_section, write_whole_slide
from tests.needs import need_torch
from tests.support.cases import CASES, finished
from tests.support.labs import SUSPICIOUS
from tests.support.servers import Redis, Server, ServerWithoutWorker


@pytest.fixture(params=["local", "celery"])
def server(request, tmp_path):
    with ExitStack() as running:
        if request.param == "local":
            yield running.enter_context(Server(tmp_path))
            return
        database_url = request.getfixturevalue("postgres").new_database()
        broker_url = running.enter_context(Redis(tmp_path)).url
        server = ServerWithoutWorker(tmp_path, ISTHMUS_DATABASE_URL=database_url, ISTHMUS_BROKER_URL=broker_url)
        for process in (server, server.celery_worker("quick"), server.celery_worker("slow")):
            running.enter_context(process)
        yield server


def test_each_gets_its_result(server, tmp_path):
    need_torch()  # Its extra brings tifffile.
    paths = [*write_mri_exam(tmp_path / "exam", 1, malignant=True, t2_pixel_mm=1.5), tmp_path / "slide.tiff"]
    write_whole_slide(paths[-1], simulate_section(1, papillary_share=0.9, side=512))

    with server.client() as client:
        files = [("files", (path.name, path.read_bytes())) for path in paths]
        case = finished(client, client.post(CASES, files=files, data={"labs": json.dumps(SUSPICIOUS)}).json())
        result = {each["kind"]: each for each in case["results"]}
        slide_files = next(each["files_url"] for each in case["inputs"] if each["kind"] == "slide")
        overview = client.get(slide_files + result["slide"]["picture"])

    assert {kind: each["status"] for kind, each in result.items()} == {"mri": "ok", "slide": "ok", "labs": "ok"}
    assert result["mri"]["b_values"] == [0, 500, 1000, 1500] and 1 < result["mri"]["nodule"]["volume_ml"] < 6
    assert result["slide"]["microns_per_pixel"] == pytest.approx(0.5) and result["slide"]["tissue_mm2"] > 0.02
    assert overview.headers["content-type"] == "image/jpeg"
    assert [(each["task"], each["zone"]) for each in result["labs"]["opinions"]] == [("clinical_risk", "high")]
