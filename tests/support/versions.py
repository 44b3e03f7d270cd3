"""Model versions made from a shipped one, and data sets that the clinical model can read in an instant."""

import csv
import shutil

from safetensors.numpy import load_file, save_file

from isthmus.models.bundle import SHIPPED_FOLDER, Bundle, seal, write_seen
from isthmus.models.simulation.labs import simulate_labs

CLINICAL = "clinical-1"
MODELS, VALIDATIONS = "/api/v1/admin/models", "/api/v1/admin/validations"


def variant(folder, of=CLINICAL, *, edit=lambda folder: None, evidence=None, **changes):
    """Named after its folder. `edit` may change its files before it is sealed."""
    shipped = Bundle.open(SHIPPED_FOLDER / of)
    edit(shutil.copytree(shipped.folder, folder))
    manifest = shipped.manifest.model_copy(update={"version": folder.name, **changes})
    return seal(folder, manifest, evidence or shipped.evidence)


def swap_classes(folder):
    """Makes the clinical forest rank cases upside down."""
    forest = load_file(folder / "forest.safetensors")
    save_file(forest | {"class_shares": forest["class_shares"][:, ::-1].copy()}, folder / "forest.safetensors")


def having_seen(fingerprints):
    return lambda folder: write_seen(folder, fingerprints)


def write_labs(folder, cases=120, *, per_patient=1, columns=lambda number: {}):
    """Made-up findings that are not marked as simulated. Every second patient has a cancer."""
    rows = []
    for number in range(cases):
        malignant = number // per_patient % 2
        described = {"patient": number // per_patient, "label": ("benign", "malignant")[malignant]}
        rows.append(described | simulate_labs(number, malignant=malignant) | columns(number))
    folder.mkdir()
    with (folder / "labels.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return folder


def done(reply):
    """The result of a job that was waited for."""
    assert reply.status_code == 202, reply.text
    assert reply.json()["state"] == "done", reply.json()["error"]
    return reply.json()["result"]


def validate(admin, version, dataset_id, **fields):
    body = {"version": version, "dataset_id": dataset_id, **fields}
    return done(admin.post(VALIDATIONS, params={"wait": 60}, json=body))["validation_id"]


def activate(admin, version, **body):
    return admin.post(f"{MODELS}/{version}/activation", params={"wait": 60}, json=body or None)


def states(admin, task="clinical_risk"):
    return {each["version"]: each["state"] for each in admin.get("/api/v1/models").json() if each["task"] == task}
