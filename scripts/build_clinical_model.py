"""Makes the shipped clinical model from the table of Xi, Wang and Yang (2022).

python scripts/build_clinical_model.py XI2022_CSV OUT
"""

import csv
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from isthmus.models.bundle import TrainingData
from isthmus.models.training.dataset import ABOUT, LABELS, About

VERSION = "clinical-1"
ADULT_YEARS = 18
OVER_1000 = 1001

# Each column's heading here, and the number that its authors filled in where it was not measured.
LAB_COLUMNS = {
    "FT3": ("FT3 (pmol/L)", 4),
    "FT4": ("FT4 (pmol/L)", 14),
    "TSH": ("TSH (mIU/L)", 0.421),
    "TPO": ("TPOAb (IU/mL)", 5),
    "TGAb": ("TgAb (IU/mL)", 4),
}
# `multilateral` and `site` are left out: they reflect who was operated on, and would flatter the model.
CODED_COLUMNS = {
    "mal": ("label", ["benign", "malignant"]),
    "gender": ("sex", ["male", "female"]),
    "echo_pattern": ("gland", ["even", "uneven"]),
    "multifocality": ("multifocal", ["no", "yes"]),
    "shape": ("shape", ["regular", "irregular"]),
    "margin": ("margin", ["smooth", "ill_defined"]),
    "calcification": ("calcification", ["none", "present"]),
    "echo_strength": ("echogenicity", ["anechoic", "isoechoic", "isoechoic", "hyperechoic", "hypoechoic"]),
    "blood_flow": ("blood_flow", ["normal", "increased"]),
    "composition": ("composition", ["cystic", "mixed", "solid"]),
}


def _row(given: dict[str, str]) -> dict[str, str]:
    row = {"patient": given["id"], "source": "Xi 2022", "age": given["age"]}
    row["size (cm)"] = given["size"] if float(given["size"]) else ""
    for column, (heading, filler) in LAB_COLUMNS.items():
        row[heading] = {filler: "", OVER_1000: ">1000"}.get(float(given[column]), given[column])
    return row | {heading: words[int(given[column])] for column, (heading, words) in CODED_COLUMNS.items()}


def _about(rows: list[dict[str, str]]) -> About:
    patients = {row["patient"] for row in rows}
    with_cancer = {row["patient"] for row in rows if row["label"] == "malignant"}
    return About(
        cohort=f"Learned from a surgical cohort: {len(rows):,} operated nodules of {len(patients)} adults at one "
        f"hospital, {len(with_cancer)} of whom had a cancer. It is for nodules already chosen for surgery, and "
        "is untested in a clinic or in screening.",
        sources=[
            TrainingData(
                name="Xi 2022",
                use="Training, and calibration, zone edges and evidence by cross-validation",
                credit="Xi, Wang and Yang, Scientific Reports (2022), doi 10.1038/s41598-022-15342-z",
                terms="Public data; no licence came with the file",
            )
        ],
        limits=[
            "The benign nodules are mostly bystanders, removed together with a cancer.",
            "There is no evidence from another hospital.",
            "Even its cystic nodules were often malignant, so the model overrates a harmless nodule in a clinic.",
            "The table has no code book. Its codes were matched to the paper's description from memory.",
            "It tells no kinds of calcification apart, takes spongiform as mixed, and does not know taller than wide.",
            "Antibody results from different assays cannot be compared.",
        ],
    )


def write_dataset(table: Path, folder: Path) -> None:
    with table.open(newline="", encoding="utf-8") as file:
        rows = [_row(given) for given in csv.DictReader(file) if float(given["age"]) >= ADULT_YEARS]
    with (folder / LABELS).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    (folder / ABOUT).write_text(_about(rows).model_dump_json(), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with TemporaryDirectory() as scratch:
        write_dataset(Path(sys.argv[1]), Path(scratch))
        isthmus = Path(sys.executable).with_name("isthmus")
        sys.exit(subprocess.call([isthmus, "train", "clinical", scratch, "--out", sys.argv[2], "--version", VERSION]))
