"""Stores a small installation of made-up patients in this release's format. Run `python -m tests.releases.store`.

Do so once for each release, and never change an earlier one's file: it stands for the hospitals that run that release.
"""

import json
import lzma
import socket
import tempfile
from importlib.metadata import version
from pathlib import Path

from fastapi.testclient import TestClient

from isthmus.app.accounts.tokens import create_token
from isthmus.app.backups.making import make_backup
from isthmus.app.factory import create_app
from isthmus.app.installation import open_site
from isthmus.models.simulation.labs import simulate_labs
from tests.models.inputs.samples import scan
from tests.support import mri, patients, reports
from tests.support.cases import CASES, finished
from tests.support.datasets import stored_dataset
from tests.support.installations import settings_for
from tests.support.observations import observation
from tests.support.slides import photograph
from tests.support.studies import image, send_case, stow
from tests.support.versions import CLINICAL, write_labs
from tests.support.workers import ThreadDispatcher, run_chores

FOLDER = Path(__file__).parent
EXPECTED = "expected.json"  # It travels in the data directory.
# Pages and reports need only these of a model.
KEPT_OF_MODELS = ("manifest.json", "evidence.json", "checksums.txt")


def furnish(admin, site, scratch, refusing_port):
    """Returns the paths whose replies must stay, and those that must still answer."""

    def send(method, path, **body):
        admin.request(method, f"/api/v1/{path}", json=body).raise_for_status()

    send("POST", "admin/users", name="Simulated physician")
    send("POST", "admin/senders", title="SCANNER", address="127.0.0.1")
    send(
        "POST",
        "admin/destinations",
        name="nowhere",
        target={"kind": "webhook", "url": f"http://127.0.0.1:{refusing_port}/"},
    )
    send("PUT", "prevalence/nodule", value=0.2)

    earlier = finished(
        admin, send_case(admin, image(1, pixels=scan()[::2, ::2].copy(), study="1.2.3", StudyDate="20250327"))
    )
    patients.add_nodule(admin, earlier, 12, 10, 8)
    patients.change(
        admin, "POST", earlier, "nodules/1/outcomes", {"kind": "cytology", "result": "II"}
    ).raise_for_status()
    signed = reports.sign(admin, reports.report_of(admin, earlier)).raise_for_status().json()
    reports.add_addendum(admin, signed, "Größe unverändert.").raise_for_status()

    later = finished(admin, send_case(admin, image(2)))
    patients.add_nodule(admin, later, 16, 13, 9)
    patients.link(admin, later, earlier).raise_for_status()
    send("POST", f"cases/{later['id']}/labs/fhir", **observation())

    exam = [path.read_bytes() for path in mri.paper_exam(scratch, **patients.BEN)]
    others = [
        patients.upload(admin, *exam),
        patients.upload(admin, photograph(0.5, file_format="JPEG"), b"No picture."),
        patients.upload(admin, json.dumps(simulate_labs(1, malignant=True)).encode()),
    ]
    cases = [finished(admin, case) for case in (earlier, later, *others)]
    stow(admin, image(3, study="1.2.9")).raise_for_status()  # No case yet.

    dataset_id = stored_dataset(site, write_labs(scratch / "labs", 40))
    send("POST", "admin/validations", version=CLINICAL, dataset_id=dataset_id)
    run_chores(site)

    staying = [f"{CASES}/{case['id']}" for case in cases] + [f"{patients.EXAMS}/{earlier['id']}/report"]
    answering = [f"{patients.EXAMS}/{case['id']}{end}" for case in cases for end in ("", "/report")]
    answering += [f"{CASES}/{earlier['id']}/{end}" for end in ("report.pdf", "fhir", "sr")]
    answering += [f"/api/v1/patients/{earlier['patient']['id']}", "/api/v1/models"]
    lists = "users", "senders", "destinations", "deliveries", "jobs", "audit", "datasets/1", "validations/1"
    return staying, answering + [f"/api/v1/admin/{each}" for each in lists]


def main():
    with tempfile.TemporaryDirectory() as folder, socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        scratch = Path(folder)
        site = open_site(settings_for(scratch / "data"))
        with site.database.write() as session:
            headers = {"Authorization": f"Bearer {create_token(session, name='admin', role='admin')}"}
        with TestClient(create_app(site, ThreadDispatcher(site)), headers=headers) as admin:
            staying, answering = furnish(admin, site, scratch, refusing.getsockname()[1])
            replies = {path: admin.get(path).raise_for_status().json() for path in staying}
        (site.storage.root / EXPECTED).write_text(
            json.dumps({"headers": headers, "replies": replies, "paths": answering})
        )
        for path in site.storage.models.glob("*/*"):
            if path.name not in KEPT_OF_MODELS:
                path.unlink()
        make_backup(site, scratch / "backup.tar")
        with lzma.open(FOLDER / f"{version('isthmus-cds')}.tar.xz", "xb") as file:
            file.write((scratch / "backup.tar").read_bytes())


if __name__ == "__main__":
    main()
