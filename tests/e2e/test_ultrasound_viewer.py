"""The ultrasound viewer's gestures in Chromium."""

import re

import numpy as np
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from tests.models.inputs.samples import dicom, encoded, region, scan
from tests.support.cases import CASES

HEIGHT, WIDTH = scan().shape
FAR = (20, 200, 90, 250)  # Away from the simulated nodule.
ON_SCREEN = """(viewer, point) => {
    const [{ left, top }, [x, y]] = [viewer.stage.canvas.getBoundingClientRect(), viewer.stage.onScreen(point)];
    return [left + x, top + y];
}"""
SHADE_AT = (
    """({ stage }, point) => stage.canvas.getContext("2d").getImageData(...stage.onScreen(point), 1, 1).data[0]"""
)


@pytest.fixture
def page(page, app, bearer):
    page.api = TestClient(app, headers=bearer())
    return page


class Viewer:
    def __init__(self, page, *contents):
        self.page, self.element = page, page.locator("ultrasound-viewer")
        files = [("files", (f"frame-{number}", each)) for number, each in enumerate(contents, 1)]
        self.id = page.api.post(f"{CASES}?wait=90", files=files).json()["id"]
        page.goto(f"/cases/{self.id}")
        self.canvas = page.get_by_role("img", name="Ultrasound frame")
        self.drawn()

    def drawn(self):
        self.page.evaluate("() => new Promise(requestAnimationFrame)")
        expect(self.canvas).to_have_attribute("aria-busy", "false")

    def at(self, *point):
        return self.element.evaluate(ON_SCREEN, point)

    def drag(self, start, end, **options):
        start, end = self.at(*start), self.at(*end)
        self.page.mouse.move(*start)
        self.page.mouse.down(**options)
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up(**options)

    def touch(self, *moments):
        """Each moment lists the fingers' places on the screen."""
        session = self.page.context.new_cdp_session(self.page)
        for kind, fingers in zip(
            ["touchStart", *["touchMove"] * (len(moments) - 1), "touchEnd"], [*moments, []], strict=True
        ):
            points = [{"id": finger, "x": x, "y": y} for finger, (x, y) in enumerate(fingers)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def result(self, number):
        expect(self.page.locator(".runs summary")).to_have_text(f"{number} results of this file")
        expect(self.page.locator("[data-pending]")).to_have_count(0)
        return self.page.api.get(f"{CASES}/{self.id}").json()["results"][0]

    def boxes(self, number):
        return [each["box"] for each in self.result(number)["nodules"] if each["drawn"]]


def near(*box):
    return [pytest.approx(box, abs=2)]


def test_zoom_pan_and_light_follow_the_mouse_fingers_and_keys(page):
    viewer = Viewer(page, encoded(scan()))
    (x, y), (right, _) = viewer.at(WIDTH / 2, HEIGHT / 2), viewer.at(WIDTH / 2 + 20, 0)

    viewer.touch([(x, y), (x + 30, y)], [(x, y), (x + 60, y)], [(x, y), (x + 90, y)])
    viewer.drawn()
    assert viewer.at(WIDTH / 2 + 20, 0)[0] - x == pytest.approx(3 * (right - x), rel=0.05)
    viewer.drag((WIDTH / 2, HEIGHT / 2), (WIDTH / 2, HEIGHT / 2 + 20))
    assert viewer.at(0, HEIGHT / 2)[1] - y == pytest.approx(3 * (right - x), rel=0.05)
    viewer.drag((WIDTH / 2, HEIGHT / 2), (WIDTH / 2 + 10, HEIGHT / 2 - 10), button="right")
    assert min(int(page.get_by_role("slider", name=name).input_value()) for name in ("Brightness", "Contrast")) > 0

    viewer.canvas.press("r")
    expect(viewer.canvas).to_have_css("filter", "brightness(1) contrast(1)")
    assert viewer.at(WIDTH / 2 + 20, 0)[0] == pytest.approx(right)
    viewer.canvas.press("?")
    expect(page.get_by_role("dialog", name="Help for the viewer")).to_be_visible()


def test_a_box_is_drawn_moved_resized_and_deleted_and_each_result_is_kept(page):
    viewer = Viewer(page, encoded(scan()))
    viewer.canvas.press("b")
    viewer.drag(FAR[:2], FAR[2:])
    assert viewer.boxes(2) == near(*FAR)
    expect(page.locator(".caveat")).to_contain_text("measured with the finder's own boxes")
    expect(page.locator(".overlay.drawn")).to_contain_text("Physician's")

    viewer.canvas.press("Escape")
    viewer.drag((55, 225), (65, 235))  # Only pans.
    page.mouse.click(*viewer.at(55, 225))
    viewer.drag((55, 225), (75, 215))
    assert viewer.boxes(3) == near(40, 190, 110, 240)
    viewer.touch(*([viewer.at(110 + step, 240 + step)] for step in (0, 15, 30)))
    assert viewer.boxes(4) == near(40, 190, 140, 270)
    for key in (*["Shift+ArrowRight"] * 5, "Enter"):
        viewer.canvas.press(key)
    assert viewer.boxes(5) == near(40, 190, 150, 270)

    with page.expect_response(re.compile("/heat-maps/0$")) as heat:
        viewer.canvas.press("h")
    assert heat.value.ok
    expect(page.get_by_text("orange speaks for cancer")).to_be_visible()
    viewer.canvas.press("h")
    page.get_by_role("button", name="Delete the box").click()
    assert viewer.boxes(6) == []

    page.locator(".runs summary").click()
    page.get_by_role("link", name="Result 2").click()
    expect(page.get_by_text("An earlier result.")).to_be_visible()
    expect(page.locator(".overlay.drawn")).to_have_count(1)
    expect(page.get_by_role("radio", name="Box")).to_be_disabled()


def test_callipers_use_each_panes_scale_and_fill_a_diameter(page):
    regions = [
        region(0, 0, WIDTH - 1, HEIGHT - 1, cm=(0.01, 0.02)),
        region(WIDTH, 0, 2 * WIDTH - 1, HEIGHT - 1, cm=(0.02, 0.04)),
    ]
    viewer = Viewer(page, dicom(np.hstack([scan(), scan(1)]), SequenceOfUltrasoundRegions=regions))
    page.get_by_role("button", name="Add a nodule").click()
    expect(page.get_by_role("textbox", name="Length")).to_be_visible()
    length = page.locator("[data-part=length]")
    page.get_by_role("radio", name="Callipers").click()

    viewer.drag((WIDTH - 60, 40), (WIDTH + 60, 40))
    expect(length).to_have_text("Both ends must lie in the same scan.")
    viewer.drag((100, 100), (190, 160))  # 9 mm across and 12 mm down.
    expect(length).to_have_text(re.compile(r"^(14\.9|15\.[01]) mm$"))
    viewer.drag((WIDTH + 100, 100), (WIDTH + 190, 160))
    expect(length).to_have_text(re.compile(r"^(29\.[89]|30\.[0-2]) mm$"))

    page.get_by_role("button", name="Length").click()
    expect(page.get_by_role("textbox", name="Length")).to_have_value(length.inner_text().removesuffix(" mm"))


def test_an_uncalibrated_picture_measures_nothing_until_it_is_given_a_scale(page):
    viewer = Viewer(page, encoded(scan()))
    viewer.canvas.press("c")
    viewer.drag((100, 100), (200, 100))
    expect(page.locator("[data-part=length]")).to_contain_text("The scale is unknown")

    viewer.canvas.press("s")
    viewer.drag((30, 20), (30, 220))
    page.get_by_label("The line is").fill("2,5")
    page.keyboard.press("Enter")

    assert viewer.result(2)["mm_per_pixel"] == pytest.approx([0.125, 0.125], rel=0.01)
    expect(page.locator(".calliper")).to_have_text(re.compile(r"12\.[4-6] mm"))
    expect(page.locator(".viewer-bar")).to_contain_text("set by a physician")


def test_the_scrubber_reaches_frames_that_were_not_judged(page):
    frames = np.stack([scan()] * 40)
    frames[:, :32, :32] = 5 * np.arange(40)[:, None, None]
    viewer = Viewer(page, dicom(frames))

    page.get_by_role("slider", name="Frame of the loop").fill("35")
    viewer.canvas.press(".")
    viewer.drawn()

    assert viewer.element.evaluate(SHADE_AT, [12, 12]) == pytest.approx(5 * 36, abs=1)
    expect(page.get_by_text("The model has not looked at this frame.")).to_be_visible()
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".cine")).not_to_contain_text("37 of 40")


def test_grouping_a_finding_of_another_file_brings_that_file_s_picture_and_leaves_no_calliper(page):
    smaller = scan()[:, 20:].copy()
    smaller[:12, :12] = 255
    viewer = Viewer(page, encoded(scan()), encoded(smaller))
    viewer.canvas.press("c")
    viewer.drag((40, 100), (140, 100))
    expect(page.locator(".calliper")).to_have_count(1)

    page.get_by_role("group", name="Where File 2").first.get_by_role("button", name="New nodule").click()
    expect(page.locator(".viewer-bar .name")).to_have_text("frame-2")
    viewer.drawn()
    assert viewer.element.evaluate("viewer => viewer.stage.size") == [WIDTH - 20, HEIGHT]
    assert viewer.element.evaluate(SHADE_AT, (6, 6)) > 250
    expect(page.locator(".calliper")).to_have_count(0)
