import io
import json

import numpy as np
import pytest
from PIL import Image

from isthmus.models.evidence.fusion import fuse
from isthmus.models.simulation.slides import simulate_field, write_whole_slide
from tests.needs import need_torch
from tests.support.cases import CASES
from tests.support.slides import OTHER_FINDINGS, PAPILLARY_FINDINGS, install, photograph, trained

need_torch()
CALIBRATED = {"dpi": (50_800, 50_800)}


def post(api, content, labs=None):
    data = {"labs": json.dumps(labs)} if labs else {}
    reply = api.post(CASES, params={"wait": 120}, files={"files": ("slide", content)}, data=data)
    assert reply.status_code == 201, reply.text
    return reply.json()


def slide_of(case):
    return next(result for result in case["results"] if result["kind"] == "slide")


def test_a_photograph_gets_its_opinion_once_its_pixel_size_is_stated(site, api, tmp_path_factory):
    install(site, trained(tmp_path_factory, "histology"))

    case = post(api, photograph(0.9))
    runs = f"{CASES}/{case['id']}/inputs/{case['inputs'][0]['id']}/runs?wait=120"

    assert (case["inputs"][0]["kind"], slide_of(case)["microns_per_pixel"]) == ("slide", None)
    assert not slide_of(case)["opinions"]
    assert "State the microns per pixel" in slide_of(case)["unanswered"][0]["reason"]
    for odd in ({"microns_per_pixel": 264}, {"microns_per_pixel": True}, {"region": [5, 5, 5, 9]}):
        assert api.post(runs, json=odd).status_code == 422

    case = api.post(runs, json={"microns_per_pixel": 0.5}).json()

    [opinion] = slide_of(case)["opinions"]
    assert (opinion["task"], opinion["simulated"], slide_of(case)["pixel_size_stated"]) == ("histology", True, True)
    assert opinion["probabilities"]["papillary"] > 0.7
    assert api.get(case["inputs"][0]["files_url"] + slide_of(case)["tile_map"]["picture"]).status_code == 200
    assert slide_of(api.post(runs, json={"region": [900, 0, 999, 99]}).json())["status"] == "refused"


def test_fusion_follows_dempsters_rule_and_shows_the_conflict(site, api, tmp_path_factory):
    install(site, bundle := trained(tmp_path_factory, "fusion"))

    agreeing, opposed, sparse = (
        slide_of(post(api, photograph(0.9, **CALIBRATED), labs))
        for labs in (PAPILLARY_FINDINGS, OTHER_FINDINGS, {"size_mm": 9})
    )

    assert (agreeing["fusion"]["disagree"], opposed["fusion"]["disagree"]) == (False, True)
    assert agreeing["fusion"]["conflict"] < 0.5 < opposed["fusion"]["conflict"]
    assert agreeing["opinions"][0]["probabilities"]["papillary"] > opposed["opinions"][0]["probabilities"]["papillary"]
    sources = [list(each.values()) for each in opposed["fusion"]["sources"].values()]
    assert list(opposed["fusion"]["combined"].values()) == pytest.approx(
        fuse(sources, bundle.manifest.priors).probabilities
    )
    assert opposed["fusion"]["missing"] == ["TPOAb", "right lymph node"]
    assert not sparse["opinions"] and "at least 4 of" in sparse["unanswered"][1]["reason"]


def test_histology_and_clinical_risk_are_never_fused(site, api, tmp_path_factory):
    install(site, trained(tmp_path_factory, "histology"))

    result = slide_of(post(api, photograph(0.9, **CALIBRATED), PAPILLARY_FINDINGS))

    assert [each["task"] for each in result["opinions"]] == ["histology"]
    assert result["fusion"] is None


def test_a_colour_photograph_of_anything_else_is_refused(api):
    from skimage import data

    Image.fromarray(data.astronaut()).save(file := io.BytesIO(), "JPEG")

    [result] = post(api, file.getvalue())["results"]

    assert (result["kind"], result["status"], result["opinions"]) == ("ultrasound", "refused", [])


def test_tiles_show_the_slide_to_its_owner_alone(api, bearer, tmp_path):
    pixels = simulate_field(0, papillary_share=0.5, size=(1024, 512))
    write_whole_slide(path := tmp_path / "slide", pixels, size=(6000, 700))
    case = post(api, path.read_bytes())
    tiles = f"{CASES}/{case['id']}/inputs/{case['inputs'][0]['id']}/tiles"

    def tile(place):
        return np.asarray(Image.open(io.BytesIO(api.get(f"{tiles}/{place}").content))).astype(int)

    assert slide_of(case)["zoom_steps"] == [1, 2]
    assert np.abs(tile("1/1/0") - pixels[:, 512:]).mean() < np.abs(tile("1/0/0") - pixels[:, 512:]).mean() / 3
    assert tile("2/5/0").shape == (350, 440, 3)
    assert {api.get(f"{tiles}/{place}").status_code for place in ("1/12/0", "3/0/0", "0/0/0", "512/0/0")} == {404}
    assert api.get(f"{tiles}/1/0/0", headers=bearer()).status_code == 404
