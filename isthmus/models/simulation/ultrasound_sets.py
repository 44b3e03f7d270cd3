"""Simulated data sets for the ultrasound questions. Each class is drawn to differ plainly, and not as disease does."""

import csv
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from isthmus.models.geometry import Box
from isthmus.models.simulation.ultrasound import simulate_thyroid_frame

# By task and class: what to draw.
LOOKS: Mapping[str, Mapping[str, Mapping[str, Any]]] = {
    "nodule": {
        "benign": {"echogenicity": "hypoechoic"},
        "malignant": {
            "echogenicity": "very_hypoechoic",
            "margin": "irregular",
            "microcalcifications": 8,
            "size_px": 170,
        },
    },
    "gland_pattern": {
        "autoimmune": {"echogenicity": None, "gland": "patchy"},
        "micro-nodular": {"echogenicity": None, "gland": "micro_nodular"},
        "nodular": {"echogenicity": "very_hypoechoic", "size_px": 150},
        "normal": {"echogenicity": None},
    },
    "subtype": {
        "anaplastic": {"echogenicity": "very_hypoechoic", "margin": "irregular", "size_px": 190},
        "follicular": {"echogenicity": "hyperechoic", "size_px": 170},
        "medullary": {"margin": "lobulated", "size_px": 90},
        "papillary": {
            "echogenicity": "anechoic",
            "shape": "taller_than_wide",
            "microcalcifications": 40,
            "size_px": 170,
        },
    },
}


def simulate_class(task: str, label: str, seed: int) -> tuple[np.ndarray, Box]:
    """A frame of this class, and its nodule's box. The box is empty where there is none."""
    look = dict(LOOKS[task][label])
    look["size_px"] = round(look.get("size_px", 115) * np.random.default_rng(seed).uniform(0.9, 1.05))
    return simulate_thyroid_frame(seed, **look)


def write_dataset(folder: Path, task: str, cases_per_class: int = 16, seed: int = 0, *, boxes: bool = True) -> Path:
    """Each frame is a patient. A quarter of them is `val` and a quarter is `test`."""
    folder.mkdir(parents=True, exist_ok=True)
    labels = list(LOOKS[task])
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["file", "label", "patient", "split", *Box._fields])
        for number in range(cases_per_class * len(labels)):
            turn, label = number // len(labels), labels[number % len(labels)]
            pixels, box = simulate_class(task, label, (seed + 1) * 1_000_000 + number)
            (folder / f"{number}.png").write_bytes(cv2.imencode(".png", pixels)[1].tobytes())
            split = ("train", "val", "train", "test")[turn % 4]
            table.writerow([f"{number}.png", label, number, split, *(box if boxes and box.area else [""] * 4)])
    source = {"name": "Simulated frames", "use": "Training and evidence", "credit": "Isthmus", "terms": "No patients"}
    (folder / "about.json").write_text(json.dumps({"simulated": True, "sources": [source]}), encoding="utf-8")
    return folder
