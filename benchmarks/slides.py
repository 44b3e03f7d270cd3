"""A huge slide through `isthmus serve`, with ultrasound sent meanwhile. Run `python -m benchmarks.slides [SIDE]`."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks.memory import peak_mb
from isthmus.app.installation import open_site
from isthmus.app.settings import Settings
from isthmus.models.simulation.slides import simulate_section, write_whole_slide
from tests.support.cases import CASES, post_case
from tests.support.servers import Server
from tests.support.slides import install, train_on_simulated_slides

LIMIT_MB = 2000
MOST_SLOWDOWN = 10
MICRONS_PER_PIXEL = 0.25


def ultrasound_seconds(client: httpx.Client) -> float:
    started = time.perf_counter()
    assert post_case(client, wait=600)["status"] == "done"
    return time.perf_counter() - started


def prepare(server: Server, slide: Path, side: int) -> None:
    """The model has the recipe's real tile size. What it has learnt does not matter to its speed."""
    site = open_site(Settings(data_dir=server.data_dir, database_url=None, broker_url=None))
    install(site, train_on_simulated_slides(server.folder / "model", "histology", tile_px=224, steps=10))
    site.database.close()
    pixels = simulate_section(0, papillary_share=0.8, side=4096)
    write_whole_slide(slide, pixels, size=(side, side), microns_per_pixel=MICRONS_PER_PIXEL)


def main(side: int = 40_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        server, slide = Server(Path(folder)), Path(folder, "slide.tiff")
        prepare(server, slide, side)
        with server, server.client() as client, slide.open("rb") as file:
            idle = statistics.median(ultrasound_seconds(client) for _ in range(11))
            started = time.perf_counter()
            case = client.post(CASES, files={"files": file}).raise_for_status().json()
            uploaded, busy, progress = time.perf_counter(), [], set()
            while case["status"] in ("queued", "running"):
                busy.append(ultrasound_seconds(client))
                case = client.get(f"{CASES}/{case['id']}", params={"wait": 2}).json()
                progress.add(case["inputs"][0]["progress"])
            seconds = time.perf_counter() - uploaded
            pids = {"web": server.process.pid} | {lane: server.local_worker_pid(lane) for lane in ("quick", "slow")}
            peaks = {name: peak_mb(pid) for name, pid in pids.items()}
        print(f"{side:,} pixels square, {slide.stat().st_size / 1e6:.0f} MB, uploaded in {uploaded - started:.1f} s")

    tiles, slowdown = case["results"][0]["tile_map"], statistics.median(busy) / idle
    print(f"{tiles['judged']:,} tiles judged in {seconds:.0f} s, with {len(progress)} readings of progress")
    print("Peak memory:", ", ".join(f"{name} {mb:.0f} MB" for name, mb in peaks.items()))
    print(f"{len(busy)} ultrasound cases meanwhile: {slowdown:.1f} times their idle time, {max(busy):.2f} s at most")
    if sum(peaks.values()) > LIMIT_MB or slowdown > MOST_SLOWDOWN or len(progress) < 3:
        sys.exit(f"Expected under {LIMIT_MB} MB in all, progress, and ultrasound under {MOST_SLOWDOWN} times slower.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
