"""An admin's way from a new hospital's real frames to a recalibrated model and back, in Chromium."""

import csv
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from sklearn.metrics import roc_auc_score

from tests.needs import shared_data
from tests.support.browsers import create_first_admin, strict_context
from tests.support.cases import CASES
from tests.support.servers import Server, eventually
from tests.support.versions import MODELS, VALIDATIONS

SHIPPED, RECALIBRATED = "nodule-1", "nodule-1-local-1"
# The shipped model was calibrated on `val`, so it must recognise those frames.
FRAMES_OF_EACH_CLASS = {"test": 38, "val": 3}


def zip_frames(source, path):
    """With no splits and new names, as a hospital would send them. Returns the frames that are left."""
    with (source / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    chosen = [
        row
        for split, count in FRAMES_OF_EACH_CLASS.items()
        for label in ("benign", "malignant")
        for row in [each for each in rows if (each["split"], each["label"]) == (split, label)][:count]
    ]
    with zipfile.ZipFile(path, "w") as archive:
        for number, row in enumerate(chosen):
            archive.write(source / row["file"], f"{row['label']}/{number}.jpg")
    return [(source / row["file"]).read_bytes() for row in rows if row not in chosen]


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as server:
        yield server


@pytest.fixture
def page(browser, server):
    with strict_context(browser, server.url) as context:
        context.set_default_timeout(240_000)
        page = context.new_page()
        create_first_admin(page, server)
        yield page


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


def send(client, frame):
    case = client.post(CASES, params={"wait": 60}, files={"files": ("frame.jpg", frame)}).json()
    assert case["status"] == "done", case
    return case


def keep_sending(client, frames, cases, stop):
    while not stop.wait(0.5):
        cases.append(send(client, frames[len(cases) % len(frames)]))


def model_of(case):
    return case["results"][0]["model"]


def test_a_new_hospital_validates_recalibrates_promotes_and_rolls_back(server, page, tmp_path):
    others, admin = zip_frames(shared_data("tn3k"), tmp_path / "frames.zip"), server.client("admin")
    cases = [send(admin, frame) for frame in others[:4]]

    page.goto("/admin/models")
    page.get_by_label("Add a version").set_input_files(tmp_path / "frames.zip")
    click(page, "Upload")
    expect(page.get_by_role("alert")).to_contain_text("This zip is no bundle")

    page.goto("/admin/datasets")
    page.locator("#dataset-zip").set_input_files(tmp_path / "frames.zip")
    page.locator("#dataset-name").fill("New hospital")
    click(page, "Import")
    page.wait_for_url("/admin/datasets/1")
    eventually(lambda: admin.get("/api/v1/admin/datasets/1").json()["state"] != "checking", "the import", 240)

    page.goto("/admin/validations")
    click(page, "Validate")
    click(page, f"{SHIPPED} on New hospital", "link")
    expect(page.get_by_role("status").first).to_contain_text("76 cases")
    expect(page.get_by_role("status").first).to_contain_text("Left out: 6 cases")
    expect(page.locator("svg.plot")).to_have_count(6)
    (worst := page.locator(".errors img").first).scroll_into_view_if_needed()
    expect(worst).not_to_have_js_property("naturalWidth", 0)
    [validation], priors = admin.get(VALIDATIONS).json(), admin.get(f"/api/v1/models/{SHIPPED}").json()["priors"]
    scores = admin.get(f"{VALIDATIONS}/{validation['id']}/scores").json()
    malignant = [(each["outcome"]["probabilities"] or priors)[1] for each in scores]
    auc = roc_auc_score([each["label"] == "malignant" for each in scores], malignant)
    expect(page.locator("figcaption").first).to_contain_text(f"AUC {auc:.2f}")

    click(page, "Recalibrate")
    click(page, RECALIBRATED, "link")
    click(page, f"Compare with {SHIPPED}", "link")
    held_out = sum(each["split"] == "test" for each in scores)
    expect(page.locator(".card-head").first).to_contain_text(f"{held_out} cases that neither has seen")
    click(page, RECALIBRATED, "link")
    click(page, "Try on recent cases")
    page.get_by_text(f"On 4 inputs, against {SHIPPED}").wait_for()

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(keep_sending, admin, others, cases, stop := threading.Event())

        def answered_by(version):
            since = len(cases)
            eventually(lambda: sending.done() or version in map(model_of, cases[since:]), f"a case of {version}")

        try:
            answered_by(SHIPPED)
            page.locator("#reason").fill("Fitted to our own outcomes.")
            click(page, "Activate")
            page.get_by_text("It answers every new case").wait_for()
            answered_by(RECALIBRATED)
            click(page, "Roll back")
            expect(page.get_by_role("row", name=RECALIBRATED)).to_contain_text("Retired")
            answered_by(SHIPPED)
        finally:
            stop.set()
    sending.result()

    models = list(map(model_of, cases))
    assert [each for at, each in enumerate(models) if each not in models[at - 1 : at]] == [
        SHIPPED,
        RECALIBRATED,
        SHIPPED,
    ]
    assert admin.get(f"{MODELS}/{RECALIBRATED}/history").json()[1]["note"].startswith("Passed its self-test")
    page.goto(f"/models/{RECALIBRATED}")
    expect(page.locator(".card-head").first).to_contain_text(f"New hospital, {held_out} cases")
    judged = next(each for each in cases if each["results"][0]["zone"])
    page.goto(f"/cases/{judged['id']}")
    expect(page.locator(".cohort .card-head").first).to_have_text("This hospitalNew hospital, 76 cases")
