"""Lab values in Chromium, with the shipped models."""

from playwright.sync_api import expect

from tests.support.browsers import try_sample

BLAND = {
    "Composition": "Cystic",
    "Echogenicity": "Anechoic",
    "Shape": "Regular",
    "Margin": "Smooth",
    "Calcification": "None",
    "Blood flow": "Normal",
    "Several nodules": "Yes",
}


def field(page, label):
    return page.get_by_label(label, exact=True)


def save(page):
    page.get_by_role("button", name="Save and analyse").click()


def describe_a_bland_nodule(page):
    field(page, "Nodule size").fill("30")
    for label, option in BLAND.items():
        field(page, label).select_option(label=option)


def test_values_are_typed_sent_back_mended_and_completed(page):
    page.get_by_role("link", name="Enter lab values").click()
    field(page, "TSH").fill("<0,01")
    field(page, "FT4").fill("1,20")
    save(page)
    expect(page.get_by_text("FT4: the unit is missing")).to_be_visible()
    field(page, "FT4 unit").select_option("ng/dL")
    save(page)

    expect(page.get_by_text("TSH is low")).to_be_visible()
    expect(page.get_by_text("15.444 pmol/L")).to_be_visible()
    expect(page.get_by_text("too few inputs")).to_be_visible()
    expect(page.locator(".probability")).to_have_count(0)

    page.get_by_role("link", name="Correct lab values").click()
    describe_a_bland_nodule(page)
    save(page)

    expect(page.locator(".opinion").get_by_text("surgical cohort")).to_be_visible()
    expect(page.locator(".influences")).to_contain_text("Calcification: none")
    expect(page.get_by_text("entered as 1,20 ng/dL")).to_be_visible()


def test_opinions_stand_side_by_side_until_a_childs_age_ends_both(page):
    try_sample(page)
    page.get_by_role("link", name="Add lab values").click()
    describe_a_bland_nodule(page)
    save(page)
    expect(page.locator(".compared li")).to_contain_text(["Nodule malignancy", "Clinical risk"])

    page.get_by_role("link", name="Correct lab values").click()
    field(page, "Age").fill("12")
    save(page)

    expect(page.locator(".files")).to_contain_text("Refused")
    expect(page.locator(".compared, .probability")).to_have_count(0)


def test_a_table_is_imported_and_judged_by_the_sites_range(page):
    page.goto("/admin/ranges")
    field(page, "TSH low").fill("0,27")
    field(page, "TSH high").fill("4,2")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()

    page.goto("/labs/import")
    table = b"Export\n\nPatient;TSH (mU/l)\n<b>A</b>;0,3\nB;-2\n" + b";\n" * 10_000
    page.get_by_label("A CSV or xlsx table").set_input_files({"name": "t.csv", "mimeType": "text/csv", "buffer": table})
    page.get_by_role("button", name="Import").click()

    expect(page.get_by_text("1 new case, 1 sent back.")).to_be_visible()
    expect(page.get_by_role("row", name="Line 5")).to_contain_text("negative")
    page.get_by_role("row", name="<b>A</b>").get_by_role("link").click()
    expect(page.get_by_role("row", name="TSH")).to_contain_text("In range")
