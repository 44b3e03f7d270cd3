"""Simulated lab values and findings, in which the findings carry a planted signal and the lab values none."""

import csv
from pathlib import Path

import numpy as np

from isthmus.models.training.dataset import ABOUT, LABELS, About


def simulate_labs(seed: int, *, malignant: bool) -> dict[str, str]:
    """By heading, as the `labs` field or a table takes them."""
    generator = np.random.default_rng(seed)

    def finding(suspicious: str, other: str) -> str:
        return suspicious if generator.random() < (0.75 if malignant else 0.2) else other

    return {
        "age": str(generator.integers(20, 80)),
        "sex": str(generator.choice(["female", "male"], p=[0.75, 0.25])),
        "TSH (mIU/L)": f"{generator.lognormal(0.4, 0.7):.2f}",
        "FT4 (pmol/L)": f"{generator.lognormal(2.8, 0.15):.1f}",
        "TPOAb (IU/mL)": f"{generator.lognormal(2.5, 1):.1f}" if generator.random() < 0.7 else "",
        "size_mm": f"{generator.lognormal(2.6, 0.5):.1f}",
        "composition": finding("solid", "mixed"),
        "echogenicity": finding("hypoechoic", "isoechoic"),
        "shape": finding("irregular", "regular"),
        "margin": finding("ill_defined", "smooth"),
        "calcification": finding("punctate", "none"),
    }


def write_labs_dataset(folder: Path, *, patients: int = 200, seed: int = 0) -> Path:
    rows = [
        {"patient": number, "label": ("benign", "malignant")[number % 2]}
        | simulate_labs(seed * patients + number, malignant=bool(number % 2))
        for number in range(patients)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / LABELS).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    (folder / ABOUT).write_text(About(simulated=True).model_dump_json(), encoding="utf-8")
    return folder
