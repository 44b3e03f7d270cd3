"""Joins the public sets behind the shipped nodule model into one data set, with links instead of copies.

Usage: python scripts/assemble_nodule_data.py PUBLIC_DATA OUT
"""

import csv
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import skimage

from isthmus.models.training.dataset import ABOUT, LABELS

Row = dict[str, str]
COLUMNS = ["file", "label", "source", "split", "patient", "mask", "xmin", "ymin", "xmax", "ymax"]
# These DDTI cases share images, so each group counts as one patient.
DDTI_SAME_PATIENT = {"233": "150", "323": "150", "326": "150", "349": "150", "396": "353"}
# Pictures that come with scikit-image and are CC0 or in the public domain.
PHOTOGRAPHS = {
    "train": "astronaut.png brick.png camera.png chelsea.png coffee.png grass.png gravel.png retina.jpg ihc.png",
    "test": "rocket.jpg coins.png hubble_deep_field.jpg text.png",
}
# Scanner samples of an elbow, a pelvis, a pancreas and two hearts.
OTHER_ORGANS = ["esaote-*", "aloka-*16.dcm", "philips-iu22-*", "philips-epiq-*", "sonosite-*"]


def labelled_rows(public: Path, folder: str) -> Iterator[Row]:
    with (public / folder / LABELS).open(newline="") as file:
        for row in csv.DictReader(file):
            paths = {column: f"{folder}/{row[column]}" for column in ("file", "mask") if row.get(column)}
            yield row | paths | {"source": folder.upper()}


def ddti_rows(public: Path, out: Path) -> Iterator[Row]:
    (out / "ddti-masks").mkdir()
    for description in sorted((public / "ddti").glob("*.xml")):
        for mark in ElementTree.parse(description).iter("mark"):
            picture = public / "ddti" / f"{description.stem}_{mark.findtext('image')}.jpg"
            try:
                shapes = json.loads(mark.findtext("svg") or "")
            except json.JSONDecodeError:
                continue  # Eight outlines are cut off.
            if not picture.exists():
                continue
            mask = np.zeros(cv2.imread(str(picture)).shape[:2], np.uint8)
            for shape in shapes:
                if points := [(point["x"], point["y"]) for point in shape.get("points", [])]:
                    cv2.fillPoly(mask, [np.array(points, np.int32)], 255)
            if mask.any():
                cv2.imwrite(str(out / "ddti-masks" / f"{picture.stem}.png"), mask)
                yield {
                    "file": f"ddti/{picture.name}",
                    "mask": f"ddti-masks/{picture.stem}.png",
                    "label": "nodule",
                    "source": "DDTI",
                    "patient": DDTI_SAME_PATIENT.get(description.stem, description.stem),
                }


def gate_rows(public: Path, folder: str, label: str, source: str) -> Iterator[Row]:
    """Neighbouring files are alike, so they are split in runs of five."""
    for index, path in enumerate(sorted((public / "not-a-nodule" / folder).iterdir())):
        split = {3: "test", 6: "val"}.get(index // 5 % 8, "train")
        yield {"file": f"not-a-nodule/{folder}/{path.name}", "label": label, "source": source, "split": split}


def other_organ_rows(public: Path) -> Iterator[Row]:
    """Too few to spare any: as one patient, they stay together in training."""
    for pattern in OTHER_ORGANS:
        (path,) = (public / "formats" / "ultrasound").glob(pattern)
        yield {"file": f"formats/ultrasound/{path.name}", "label": "not_thyroid", "source": "samples", "patient": "all"}


def photograph_rows(out: Path) -> Iterator[Row]:
    (out / "photographs").mkdir()
    for split, names in PHOTOGRAPHS.items():
        for name in names.split():
            grey = cv2.imread(str(Path(skimage.data_dir) / name), cv2.IMREAD_GRAYSCALE)
            file = f"photographs/{Path(name).stem}.png"
            cv2.imwrite(str(out / file), grey)
            yield {"file": file, "label": "not_thyroid", "source": "scikit-image", "split": split}


def main(public: Path, out: Path) -> None:
    out.mkdir(parents=True)
    for folder in ("tn5000", "tn3k", "ddti", "not-a-nodule", "formats"):
        (out / folder).symlink_to((public / folder).resolve())
    with (out / LABELS).open("w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(labelled_rows(public, "tn5000"))
        writer.writerows(labelled_rows(public, "tn3k"))
        writer.writerows(ddti_rows(public, out))
        writer.writerows(gate_rows(public, "gland", "no_nodule", "TG3K"))
        writer.writerows(gate_rows(public, "breast", "not_thyroid", "BUSI"))
        writer.writerows(gate_rows(public, "fetal", "not_thyroid", "HC18"))
        writer.writerows(other_organ_rows(public))
        writer.writerows(photograph_rows(out))
    (out / ABOUT).write_bytes(Path(__file__).with_name("nodule-about.json").read_bytes())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
