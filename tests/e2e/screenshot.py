"""Retakes the docs' pictures of the simulated sample: `.venv/bin/python -m tests.e2e.screenshot`."""

import io
import tempfile
from pathlib import Path

from PIL import Image

from tests.needs import ROOT
from tests.support.browsers import LAPTOP, chromium, create_first_admin, try_sample
from tests.support.physician import describe_nodule, open_report, pick
from tests.support.servers import Server


def take(page, name, **options):
    page.wait_for_load_state("networkidle")
    path = ROOT / "docs" / "images" / f"{name}.png"
    picture = Image.open(io.BytesIO(page.screenshot(**options))).convert("RGB")
    # A palette makes the file a third of the size.
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(path, optimize=True)
    print(f"Wrote {path}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server, chromium() as browser:
        page = browser.new_page(viewport=LAPTOP)
        create_first_admin(page, server)
        try_sample(page)
        page.locator("canvas[aria-busy=false]").wait_for()
        # The guidelines' bar sticks to the window's lower edge, which a picture of the whole page does not have.
        page.locator(".categories").evaluate("each => each.style.position = 'static'")
        end = page.get_by_role("heading", name="Further questions").bounding_box()["y"]
        take(page, "sample-case", full_page=True, clip={"x": 0, "y": 0, "width": LAPTOP["width"], "height": end})
        page.reload()

        pick(page, "Transverse", "None suspicious")
        describe_nodule(page, 16, 12, 9)
        page.get_by_text("FNA of nodule 1").wait_for()
        page.locator(".place-and-size").evaluate("each => each.scrollIntoView()")
        take(page, "guide-exam")
        open_report(page)
        take(page, "guide-report")
