"""What a physician does in the browser."""

from playwright.sync_api import expect


def send_files(page, *files):
    """Each is a name and its bytes. Ends on the case's page, once all are analysed."""
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").click()
    chooser.value.set_files([{"name": name, "mimeType": "", "buffer": content} for name, content in files])
    page.wait_for_url("**/cases/*")
    expect(page.get_by_text("The analysis has ended.")).to_be_attached(timeout=120_000)


def pick(page, *names, role="radio"):
    for name in names:
        page.get_by_role(role, name=name, exact=True).click()


def confirm_size(page, *millimetres):
    page.get_by_role("textbox", name="Length").click()
    for each in millimetres:
        page.keyboard.type(str(each))
        page.keyboard.press("Tab")
    page.get_by_role("button", name="Confirm").click()


def describe_nodule(page, *millimetres, place="Right middle", echogenicity="Hypoechoic", foci="Punctate"):
    """The shape follows from the width and the depth."""
    pick(page, place)
    confirm_size(page, *millimetres)
    pick(page, "Solid", echogenicity, "Smooth")
    pick(page, foci, role="checkbox")


def open_report(page):
    page.get_by_role("link", name="Report", exact=True).click()
    page.wait_for_url("**/report")


def sign_report(page):
    page.get_by_role("button", name="Sign as").click()
    expect(page.get_by_text("Signed by")).to_be_visible()
