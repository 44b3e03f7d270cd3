"""A physician's way through the pages, in Chromium, against `isthmus serve` and the shipped model."""

import csv
import io
import re
import sqlite3
from contextlib import closing

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.needs import shared_data
from tests.support.browsers import LAPTOP, TABLET, admin_link, create_first_admin, strict_context, try_sample
from tests.support.cases import picture
from tests.support.people import PASSWORD
from tests.support.servers import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory, browser):
    """Has an admin, who has tried the sample."""
    with Server(tmp_path_factory.mktemp("pages")) as server, browser.new_context() as context:
        page = context.new_page()
        create_first_admin(page, server)
        try_sample(page)
        yield server


@pytest.fixture
def page(browser, server):
    """Signed in by keyboard."""
    with strict_context(browser, server.url) as context:
        page = context.new_page()
        page.goto("/")
        expect(page.get_by_label("Name")).to_be_focused()
        for text, key in (("admin", "Tab"), (PASSWORD, "Enter")):
            page.keyboard.type(text)
            page.keyboard.press(key)
        page.wait_for_url("/")
        yield page


def in_memory(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def choose_by_keyboard(page, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").press("Enter")
    chooser.value.set_files(files)


def test_the_sample_is_marked_and_fits_a_laptop_and_a_tablet(page):
    page.get_by_role("link", name="Simulated sample.png").click()

    expect(page.get_by_text("Simulated image: it shows no patient")).to_be_visible()
    expect(page.locator(".plot .this-case")).to_have_count(2)
    expect(page.get_by_text("Of 100 nodules in this zone")).to_have_count(2)
    for viewport in (LAPTOP, TABLET):
        page.set_viewport_size(viewport)
        expect(page.locator(".outline").first).to_be_in_viewport(ratio=0.999)
        expect(page.locator(".reading .verdict")).to_be_in_viewport(ratio=0.999)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.get_by_label("Outlines").uncheck()
    expect(page.locator(".outline").first).to_be_hidden()


def test_the_admin_link_is_printed_and_never_logged(server):
    assert "GET /welcome" in server.output()
    assert server.output().count(admin_link(server).partition("#")[2]) == 1


def test_a_dropped_real_frame_gets_the_opinion_that_rest_gives(page):
    folder = shared_data("tn5000")
    with (folder / "labels.csv").open() as labels:
        frame = next(row["file"] for row in csv.DictReader(labels) if row["split"] == "test")
    transfer = page.evaluate_handle(
        """bytes => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "frame.jpg"));
            return transfer;
        }""",
        list((folder / frame).read_bytes()),
    )

    page.dispatch_event("#upload", "drop", {"dataTransfer": transfer})

    expect(page.locator(".probability")).to_be_visible()
    [result] = page.request.get(page.url.replace("/cases/", "/api/v1/cases/")).json()["results"]
    shown = float(page.locator(".probability").inner_text().strip("<>%"))
    assert shown == pytest.approx(100 * result["p_malignant"], abs=1)
    expect(page.locator(".verdict").first).to_contain_text(f"in the {result['zone']} zone")
    expect(page.locator(".outline")).to_have_count(len(result["nodules"]))
    expect(page.get_by_role("img", name=re.compile("Ultrasound frame"))).to_be_visible()


def test_the_result_fills_in_without_a_reload(page, server):
    path = page.get_by_role("link", name="Simulated sample.png").get_attribute("href")
    case_id = path.rpartition("/")[2]

    # Holds a finished job open, since a real one ends before any test could look.
    def set_state(state):
        with closing(sqlite3.connect(server.data_dir / "isthmus.db", timeout=30)) as database, database:
            database.execute(
                "UPDATE jobs SET state = ?, lease_until = '9999-01-01 00:00:00' WHERE case_id = ?", (state, case_id)
            )

    page.route(re.compile(r"/results/\d+/"), lambda route: route.abort())  # Only a job that is done has pictures.
    set_state("running")
    page.goto(path)
    expect(page.get_by_text("A new opinion is on its way")).to_be_visible()
    page.evaluate("window.sameDocument = true")
    set_state("done")

    expect(page.locator(".probability")).to_be_visible()
    assert page.evaluate("window.sameDocument")


def test_a_loop_and_a_bad_file_make_one_case_by_keyboard(page):
    still, loop = Image.open(io.BytesIO(picture())), io.BytesIO()
    still.save(loop, "TIFF", save_all=True, append_images=[still.rotate(2), still.rotate(4)])

    choose_by_keyboard(page, [in_memory("loop.tif", loop.getvalue()), in_memory("notes.txt", b"No picture.")])

    expect(page.get_by_text("Looked at 3 of 3 frames")).to_be_visible()
    page.get_by_text("Frame 1", exact=True).click()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("img", name=re.compile("Ultrasound frame"))).to_have_accessible_name(re.compile("frame 2 "))
    page.get_by_role("link", name="notes.txt").press("Enter")
    expect(page.get_by_text("This file could not be read.")).to_be_visible()


def test_an_upload_that_cannot_be_sent_says_why(page):
    choose_by_keyboard(page, [in_memory(f"{n}.png", b"x") for n in range(1001)])
    expect(page.get_by_role("alert")).to_contain_text("a case takes up to 1000")

    page.context.set_offline(True)
    choose_by_keyboard(page, [in_memory("frame.png", picture())])
    expect(page.get_by_role("alert")).to_contain_text("The upload was cut off")
    expect(page.get_by_role("button", name="Choose files")).to_be_focused()


def test_an_ended_session_takes_the_case_off_the_screen(page):
    page.clock.install()
    page.get_by_role("link", name="Simulated sample.png").click()
    page.wait_for_load_state()
    case_url = page.url

    page.context.clear_cookies()
    page.clock.fast_forward("01:00")

    expect(page.get_by_text("Your session has ended")).to_be_visible()
    page.get_by_label("Name").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page).to_have_url(case_url)


def test_the_rest_docs_work_under_the_security_policy(page):
    page.goto("/docs")

    expect(page.get_by_text("/api/v1/cases").first).to_be_visible()
