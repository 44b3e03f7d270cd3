"""Marking a nodule in Chromium, on an exam whose answers `paper_exam` gives."""

import nibabel
import numpy as np
from playwright.sync_api import expect

from tests.support.browsers import TABLET
from tests.support.mri import block_mask, paper_exam


def wait_for_viewer(page):
    """Its picture loads after the page."""
    expect(page.locator("mri-exam")).to_have_attribute("aria-busy", "false")


def on_screen(page, x_mm, y_mm, zoom=1):
    """The exam is 40 mm square, and fits the canvas."""
    wait_for_viewer(page)
    page.locator("canvas").scroll_into_view_if_needed()
    box = page.locator("canvas").bounding_box()
    scale = zoom * min(box["width"], box["height"]) / 40
    return box["x"] + box["width"] / 2 + (x_mm - 20) * scale, box["y"] + box["height"] / 2 + (y_mm - 20) * scale


def drag(page, *points, zoom=1):
    page.mouse.move(*on_screen(page, *points[0], zoom))
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*on_screen(page, *point, zoom), steps=3)
    page.mouse.up()


def grey_in_the_middle(page):
    return page.locator("canvas").evaluate(
        "c => c.getContext('2d').getImageData(c.width / 2, c.height / 2, 1, 1).data[0]"
    )


def test_a_physician_views_draws_and_uploads(page, tmp_path):
    page.locator("#files").set_input_files(paper_exam(tmp_path / "exam"))
    expect(page.get_by_text("There is no model for this question.")).to_be_visible()
    expect(page.locator(".edge.at-right")).to_have_text("L")

    for picture, x_mm, value in [("T2", 31.5, "900"), ("ADC, fit", 31.5, "1.00 ×"), ("ADC, fit", 32.5, "2.00 ×")]:
        page.get_by_label("Picture").select_option(picture)
        page.mouse.move(*on_screen(page, x_mm, 4.5))
        expect(page.locator(".readout")).to_contain_text(value)
    assert grey_in_the_middle(page) == 146  # An ADC of 2 in a window from 0 to 3.5.
    page.get_by_role("slider", name="Level").fill("2.875")
    assert grey_in_the_middle(page) == 64

    page.get_by_label("Picture").select_option("T2")
    block = (24, 4), (32, 4), (32, 10), (24, 10)
    drag(page, *block)
    drag(page, (2, 30), (9, 30), (9, 38))
    page.get_by_role("button", name="Undo").click()
    page.locator("canvas").press("ArrowDown")
    page.get_by_role("slider", name="Zoom").fill("1.2")
    drag(page, *block, zoom=1.2)
    expect(page.get_by_text("Not measured yet: outlines on slices 2 to 3.")).to_be_visible()
    page.get_by_role("button", name="Measure").click()
    expect(page.locator(".measures dd")).to_have_text(["0.29 ml", "1.00 × 10⁻³ mm²/s"])

    wait_for_viewer(page)
    page.get_by_role("button", name="Clear slice").click()
    page.get_by_role("button", name="Measure").click()
    expect(page.locator(".measures dd").first).to_have_text("0.14 ml")

    nibabel.save(nibabel.Nifti1Image(block_mask().get_fdata(), np.eye(4)), tmp_path / "wrong.nii")
    nibabel.save(block_mask(), tmp_path / "right.nii.gz")
    wait_for_viewer(page)
    page.locator("[name=mask]").set_input_files(tmp_path / "wrong.nii")
    expect(page.get_by_role("alert")).to_contain_text("not its place in the patient")
    page.locator("[name=mask]").set_input_files(tmp_path / "right.nii.gz")
    expect(page.locator(".measures dd").first).to_have_text("0.29 ml")

    page.set_viewport_size(TABLET)
    assert page.evaluate("document.documentElement.scrollWidth") <= TABLET["width"]
