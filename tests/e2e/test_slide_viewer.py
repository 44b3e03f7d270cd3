"""A slide's way through the pages, in Chromium."""

import json
import re

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from isthmus.models.simulation.slides import simulate_field, write_whole_slide
from tests.support.cases import CASES
from tests.support.slides import OTHER_FINDINGS, install, photograph, trained

COLOUR_IN_THE_MIDDLE = "c => [...c.getContext('2d').getImageData(c.width / 2, c.height / 2, 1, 1).data]"


@pytest.fixture
def site(site, tmp_path_factory):
    install(site, *(trained(tmp_path_factory, task) for task in ("histology", "fusion")))
    return site


def test_a_whole_slide_is_explored_and_a_region_judged(page, tmp_path):
    pixels = simulate_field(0, papillary_share=0.9, size=(2048, 2048))
    pixels[:, 1024:] = simulate_field(1, papillary_share=0.05, size=(1024, 2048))
    write_whole_slide(tmp_path / "slide.tiff", pixels, size=(4096, 2048), microns_per_pixel=0.125)
    page.locator("#files").set_input_files(tmp_path / "slide.tiff")
    canvas = page.locator("slide-viewer canvas")
    expect(canvas).to_have_attribute("aria-busy", "false")
    expect(page.locator(".scale-bar")).to_have_text("50 µm")

    with page.expect_response(re.compile(r"/tiles/1/\d+/\d+$")) as tile:
        page.get_by_role("button", name="Most like papillary, tile 1").click()
    assert tile.value.ok
    expect(canvas).to_have_attribute("aria-busy", "false")
    expect(page.locator(".scale-bar")).to_have_text("10 µm")
    plain = canvas.evaluate(COLOUR_IN_THE_MIDDLE)
    page.get_by_label("Heat map").check()
    canvas.evaluate("() => new Promise(requestAnimationFrame)")
    assert canvas.evaluate(COLOUR_IN_THE_MIDDLE)[2] < plain[2]

    canvas.press("-")
    canvas.press("-")
    expect(page.locator(".scale-bar")).to_have_text("20 µm")
    page.get_by_role("button", name="Judge the region in view").click()
    expect(page.get_by_role("heading", name="The chosen region")).to_be_visible()
    expect(page.locator(".probability")).to_be_visible()


def test_a_photograph_is_given_its_scale_and_fused_with_findings_that_disagree(page, app, bearer):
    sent = {"files": {"files": ("field.png", photograph(0.9))}, "data": {"labs": json.dumps(OTHER_FINDINGS)}}
    case = TestClient(app, headers=bearer()).post(CASES, **sent).json()
    page.goto(f"/cases/{case['id']}")
    expect(page.get_by_text("State the microns per pixel").first).to_be_visible()
    expect(page.locator(".probability")).to_have_count(0)

    page.get_by_label("Microns per pixel").fill("0.5")
    page.keyboard.press("Enter")

    expect(page.locator(".probability")).to_have_count(2)
    expect(page.get_by_text("The slide and the findings disagree.")).to_be_visible()
    expect(page.get_by_role("row", name="Conflict")).to_contain_text(re.compile(r"0\.[5-9]\d"))
