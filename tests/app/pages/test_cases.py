"""The pages' words, for results that are stored as a worker would store them."""

import html
import re

import numpy as np
import pytest

from isthmus.app import wording
from isthmus.app.pages import charts, worklist
from isthmus.app.registry.prevalence import set_prevalence
from isthmus.app.registry.versions import active_bundles, add_version
from isthmus.models.bundle import seal
from isthmus.models.evidence.calibration import Calibration
from isthmus.models.evidence.cohort import Outcome, summarise_cohort
from isthmus.models.evidence.summary import Evidence
from tests.support.cases import store_case
from tests.support.findings import finding, finish_next
from tests.support.people import signed_in


@pytest.fixture
def browser(app):
    return signed_in(app)


@pytest.fixture
def bundle(site):
    return active_bundles(site)["nodule"]


@pytest.fixture
def case_with(idle_service):
    def store(name="frame.png", *, nodules=(), **fields):
        case_id = store_case(idle_service, name)
        finish_next(idle_service, nodules, file=name, **fields)
        return f"/cases/{case_id}"

    return store


def words(reply):
    assert reply.status_code == 200, reply.text
    return " ".join(html.unescape(re.sub(r"<.*?>", "", reply.text, flags=re.DOTALL)).split())


def test_a_number_comes_with_its_evidence(browser, case_with, bundle):
    reply = browser.get(case_with(nodules=[finding(0.9, "high", size_mm=(6.04, 3.9))]))
    text = words(reply)

    # Odds of 9 at even odds are odds of 1 at a prevalence of 10%.
    assert "For this nodule, the probability of malignancy is 50%, in the high zone." in text
    assert "prevalence of 10%. In the training cohort, where 50% were cancer, it would be 90%." in text
    assert "First 50% Second 10%" in text
    assert "6.0 × 3.9 mm" in text
    assert bundle.manifest.version in text
    assert '"outline": [[100, 140], [130, 120], [160, 160]]' in reply.text
    assert reply.text.count('class="this-case"') == len(bundle.evidence.cohorts) == 2
    for cohort in bundle.evidence.cohorts:
        cancers, share = cohort.classes["malignant"], cohort.zones["high"].positive_share(0.1)
        x, y = charts.place(*cancers.roc.place_of(0.9))
        assert f'class="this-case" transform="translate({x} {y})"' in reply.text
        assert f"Of 100 nodules in this zone, {wording.of_hundred(share.value)} cancer." in text
        assert f"Of {cancers.cases} cancers, refused: {cancers.refused or 'none'}" in text


def test_another_prevalence_changes_the_number_and_not_the_zone(site, browser, case_with):
    url = case_with(nodules=[finding(0.9, "high")])
    set_prevalence(site, "nodule", 0.25)

    assert "is 75%, in the high zone" in words(browser.get(url))


@pytest.mark.parametrize(("p", "zone", "shown"), [(0.0, "low", "<0.1%"), (1.0, "high", ">99%")])
def test_no_page_shows_certainty(browser, case_with, bundle, p, zone, shown):
    case = words(browser.get(case_with(nodules=[finding(p, zone)])))

    assert f"malignancy is {shown}" in case
    assert not re.search(r"(?<![\d.])(0|100)%", case)


def test_no_nodule_is_not_called_benign(browser, case_with):
    text = words(browser.get(case_with())) + words(browser.get("/"))

    assert text.count("No nodule found") == 2
    assert "does not rule out" in text
    assert not re.search("benign|low zone|probability of", text, re.IGNORECASE)


@pytest.mark.parametrize(("status", "has_picture"), [("refused", True), ("unreadable", False)])
def test_a_file_without_an_opinion_shows_why(browser, case_with, status, has_picture):
    reply = browser.get(case_with(status=status, reason="The cause."))

    assert "The cause." in words(reply)
    assert "%" not in words(reply)
    assert ("<ultrasound-viewer" in reply.text) == has_picture


def test_each_nodule_has_its_own_opinion(browser, case_with):
    url = case_with(nodules=[finding(0.9, "high"), finding(0.5, "low")])

    assert "most suspicious of 2 nodules, the probability of malignancy is 50%" in words(browser.get(url))
    second = words(browser.get(url, params={"finding": 2}))
    assert "For finding B, the probability of malignancy is 10%, in the low zone" in second
    assert "60 × 40 px" in second
    assert "Pixel size unknown" in second


def test_a_loop_shows_which_frames_were_judged(browser, case_with):
    reply = browser.get(case_with(nodules=[finding(0.9, "high", frame=10)], reasons=("Blank.", None, None), frames=21))

    assert "3 of 21 frames Frame 1 Left out Frame 11 1 nodule Frame 21 None found" in words(reply)
    assert '"first": 10,' in reply.text


def test_a_file_name_stays_text_and_out_of_the_title(browser, case_with):
    url = case_with('<img src="x">Surname.png', nodules=[finding(0.9, "high")])

    for page in (browser.get(url).text, browser.get("/").text):
        assert "&lt;img src=&#34;x&#34;&gt;Surname.png" in page
        assert '<img src="x">' not in page
        assert "Surname" not in re.search("<title>.*?</title>", page)[0]


def test_the_list_leads_to_older_cases(browser, idle_service, monkeypatch):
    monkeypatch.setattr(worklist, "CASES_PER_PAGE", 1)
    for name in ("older.png", "newer.png"):
        store_case(idle_service, name)

    first = browser.get("/")
    second = browser.get(re.search(r'href="(/\?cursor=.*?)"', first.text)[1])

    assert [re.findall(r"\w+\.png", words(page)) for page in (first, second)] == [["newer.png"], ["older.png"]]


def test_the_card_gives_use_limits_credits_and_plots(browser, bundle):
    manifest = bundle.manifest
    reply = browser.get(f"/models/{manifest.version}")

    for fact in (manifest.intended_use, *manifest.limits, *(data.credit for data in manifest.training_data)):
        assert fact in words(reply)
    assert reply.text.count('class="plot"') == 3 * len(bundle.evidence.cohorts)


def test_a_simulated_model_of_three_classes_has_a_marked_card(site, browser, bundle, tmp_path):
    classes, priors = ["normal", "goitre", "thyroiditis"], [1 / 3] * 3
    labels = np.arange(30) % 3
    outcomes = [Outcome(status="ok", probabilities=p) for p in np.random.default_rng(0).dirichlet([1, 1, 1], 30)]
    cohort = summarise_cohort(labels, outcomes, name="Made up", role="same_hospital", classes=classes, priors=priors)
    changes = {"task": "gland_pattern", "version": "gland-1", "simulated": True, "classes": classes, "priors": priors}
    manifest = bundle.manifest.model_copy(
        update={
            **changes,
            "positive_class": None,
            "zone_edges": None,
            "calibration": Calibration(scale=1, biases=priors),
        }
    )
    (folder := tmp_path / "gland").mkdir()
    add_version(site, seal(folder, manifest, Evidence(cohorts=[cohort])))

    card = browser.get("/models/gland-1")

    assert "Simulated model" in words(card)
    assert card.text.count('class="plot"') == 9
    assert "gland-1" in words(browser.get("/models"))
    assert "This site has simulated models" in words(browser.get("/"))


def test_every_page_carries_the_disclaimer_and_no_inline_code(app, case_with):
    admin = signed_in(app, "admin")
    pages = ["/", "/sign-in", "/welcome", "/account", "/models", "/missing", case_with(nodules=[finding(0.9, "high")])]

    for url in (*pages, "/admin/users", "/admin/tokens", "/admin/prevalence"):
        reply = admin.get(url, follow_redirects=True)
        assert reply.status_code == (404 if url == "/missing" else 200)
        assert "For research use, not a cleared medical device" in reply.text
        assert reply.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
        assert not re.search(r"<style|\s(style|on\w+)=|<script(?![^>]* src=)", reply.text)
