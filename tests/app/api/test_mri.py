import nibabel
import numpy as np
import pytest
from sqlalchemy import func, select

from isthmus.app.cases.tables import StoredResult
from tests.support.cases import CASES, post_case
from tests.support.databases import on_both_databases
from tests.support.mri import BLOCK, block_mask, nifti_bytes, paper_exam, rectangle, uploads


@pytest.fixture
def exam_url(api, tmp_path):
    case = api.post(f"{CASES}?wait=60", files=uploads(paper_exam(tmp_path / "exam")[::-1])).json()
    [result] = case["results"]
    assert (result["kind"], result["b_values"], result["nodule"]) == ("mri", [0, 500, 1000], None)
    return f"{CASES}/{case['id']}/inputs/{case['inputs'][0]['id']}"


def volume_after(api, url, **body):
    reply = api.post(f"{url}?wait=60", **body)
    assert reply.status_code == 202, reply.text
    nodule = reply.json()["results"][0]["nodule"]
    return nodule and round(nodule["volume_ml"], 6)


@on_both_databases
def test_each_mark_adds_a_result_and_lasts_until_it_is_replaced(api, site, exam_url):
    assert volume_after(api, f"{exam_url}/runs", json={"mark": rectangle([0], (0, 10), (0, 10))}) == 0.3
    assert volume_after(api, f"{exam_url}/runs") == 0.3
    assert volume_after(api, f"{exam_url}/mask", content=nifti_bytes(block_mask())) == 0.288
    assert volume_after(api, f"{exam_url}/runs", json={"dwi": 1}) == 0.288
    assert volume_after(api, f"{exam_url}/runs", json={"mark": None}) is None
    with site.database.read() as session:
        assert session.scalar(select(func.count()).select_from(StoredResult)) == 6


def test_what_is_sent_back_leaves_the_mark_as_it_was(api, exam_url, bearer):
    volume_after(api, f"{exam_url}/runs", json={"mark": BLOCK})
    misplaced = nifti_bytes(nibabel.Nifti1Image(block_mask().get_fdata(), np.eye(4)))
    scaled = nibabel.Nifti1Header()
    scaled.set_data_shape((512, 512, 100))
    scaled["datatype"], scaled["scl_slope"], scaled["scl_inter"], scaled["vox_offset"] = 2, 0.5, 0, 352
    for route, body, status, reason in [
        ("mask", {"content": misplaced}, 422, "not its place"),
        ("mask", {"content": scaled.binaryblock}, 422, "once unpacked"),
        ("mask", {"content": b"text"}, 422, "no NIfTI file"),
        ("mask", {"content": nifti_bytes(block_mask())[:-30]}, 422, "damaged"),
        ("mask", {"content": nifti_bytes(block_mask()), "headers": bearer()}, 404, "no such case"),
        ("runs", {"json": {"mark": {"outlines": BLOCK["outlines"]}}}, 422, "`series`"),
        ("runs", {"json": {"mark": rectangle([0], (-1, 5), (0, 5))}}, 422, "mark.outlines.0.points"),
        ("runs", {"json": {"tasks": ["subtype"]}}, 422, "are: none"),
        ("runs", {"json": [1]}, 422, "JSON object"),
        ("runs", {"content": b" " * (2**20 + 1)}, 413, "1 MiB"),
    ]:
        reply = api.post(f"{exam_url}/{route}", **body)
        assert reply.status_code == status and reason in reply.json()["detail"], reply.text
    assert volume_after(api, f"{exam_url}/runs") == 0.288


def test_only_mri_takes_a_mark(api):
    case = post_case(api)
    url = f"{CASES}/{case['id']}/inputs/{case['inputs'][0]['id']}"
    assert api.post(f"{url}/runs", json={"mark": BLOCK}).status_code == 422
    assert api.post(f"{url}/mask", content=nifti_bytes(block_mask())).status_code == 404
