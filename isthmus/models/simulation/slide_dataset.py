"""A data set of simulated sections, with or without findings, for the recipe `resnet-rf-ds`."""

import csv
import json
from pathlib import Path

import numpy as np
from PIL import Image

from isthmus.models.simulation.slides import MICRONS_PER_PIXEL, simulate_field, simulate_section, write_whole_slide

# Small tiles and few steps, which give a working model in seconds, even from random weights.
QUICK_SETTINGS = {"tile_px": 64, "steps": 30}
_WHOLE_SLIDE_EVERY = 7


def simulate_findings(seed: int, *, papillary: bool) -> dict[str, str]:
    """By column heading. Papillary carcinoma tends to a small nodule, a high TI-RADS level, raised Tg and nodes."""
    rng = np.random.default_rng([seed, 1])
    return {
        "age": str(rng.integers(22, 78)),
        "Tg (ng/mL)": f"{rng.lognormal(4.7 if papillary else 3.2, 0.7):.1f}",
        "TgAb (IU/mL)": f"{rng.lognormal(4.2 if papillary else 3.4, 0.9):.1f}",
        "TPOAb (IU/mL)": f"{rng.lognormal(3.0, 0.9):.1f}",
        "left_node_mm": f"{rng.uniform(0, 16 if papillary else 9):.1f}",
        "right_node_mm": f"{rng.uniform(0, 16 if papillary else 9):.1f}",
        "size_mm": f"{rng.lognormal(2.4 if papillary else 3.0, 0.4):.1f}",
        "tirads": str(rng.choice(["3", "4", "5"], p=[0.1, 0.3, 0.6] if papillary else [0.6, 0.3, 0.1])),
    }


def write_slide_dataset(
    folder: Path,
    *,
    patients: int = 90,
    paired: bool = False,
    whole_slides: bool = False,
    side: int = 128,
    seed: int = 0,
) -> None:
    """One field a patient, `side` pixels square. With `whole_slides`, every seventh is a small pyramidal TIFF."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, rows = np.random.default_rng(seed), []
    for number in range(patients):
        papillary, own_seed = number % 5 < 3, int(rng.integers(2**31))
        share = rng.beta(5, 2) if papillary else rng.beta(1.5, 6)
        if whole_slides and number % _WHOLE_SLIDE_EVERY == 0:
            name = f"slide-{number}.tiff"
            write_whole_slide(folder / name, simulate_section(own_seed, papillary_share=share, side=max(2 * side, 256)))
        else:
            name = f"field-{number}.png"
            Image.fromarray(simulate_field(own_seed, papillary_share=share, size=(side, side))).save(folder / name)
        label = "papillary" if papillary else "other"
        findings = simulate_findings(own_seed, papillary=papillary) if paired else {}
        rows.append(
            {"file": name, "label": label, "patient": number, "microns_per_pixel": MICRONS_PER_PIXEL} | findings
        )
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    (folder / "about.json").write_text(json.dumps({"simulated": True}), encoding="utf-8")
