import zipfile

from playwright.sync_api import expect

from tests.support.datasets import frames, written


def test_a_folder_is_imported_checked_reviewed_and_downloaded(page, tmp_path):
    files = frames(8)
    files["labels.csv"] += b"<b>gone</b>.png,benign,P-9\n"
    page.goto("/admin/datasets")
    page.get_by_label("Or a folder").set_input_files(written(tmp_path / "Clinic 2026", files))
    expect(page.locator("#dataset-name")).to_have_value("Clinic 2026")
    page.get_by_role("button", name="Import").click()

    expect(page.locator("#rows")).to_contain_text("There is no file <b>gone</b>.png")
    expect(page.get_by_role("row", name="malignant").get_by_role("cell").last).to_have_text("4")
    page.get_by_role("link", name="Export").click()
    page.get_by_role("button", name="Prepare the export").click()
    expect(page.get_by_role("img", name="Row")).to_have_count(8)
    expect(page.get_by_role("link", name="Download")).to_have_count(0)
    page.get_by_label("Leave out row 3").check()
    page.get_by_label("I have looked at every row").check()
    page.get_by_role("button", name="Finish the review").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the zip").click()

    with zipfile.ZipFile(download.value.path()) as archive:
        assert [name.split("/")[1] for name in archive.namelist()[2:]] == list("1245678")
