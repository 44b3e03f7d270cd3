"""Retakes the README's picture of the simulated sample: `.venv/bin/python -m tests.e2e.screenshot`."""

import tempfile
from pathlib import Path

from tests.needs import ROOT
from tests.support.browsers import LAPTOP, chromium, create_first_admin, try_sample
from tests.support.servers import Server

PICTURE = ROOT / "docs" / "images" / "sample-case.png"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server, chromium() as browser:
        page = browser.new_page(viewport=LAPTOP)
        create_first_admin(page, server)
        try_sample(page)
        page.wait_for_load_state("networkidle")
        page.screenshot(path=PICTURE, full_page=True)
    print(f"Wrote {PICTURE}")
