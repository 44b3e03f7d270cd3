"""A served installation that holds one of most things, for a test that walks every route."""

import socket
from contextlib import contextmanager

from fastapi.testclient import TestClient

from isthmus.app.accounts.tokens import create_token
from isthmus.app.factory import create_app
from isthmus.app.jobs.tables import CHORE_LANES
from tests.models.inputs.samples import scan
from tests.support.datasets import stored_dataset
from tests.support.loopback import serving, shared_site
from tests.support.studies import image, send_case, studies
from tests.support.versions import CLINICAL, write_labs
from tests.support.workers import ThreadDispatcher, run_chores

_FIRST_ROWS = "number place dataset_id job_id validation_id destination_id delivery_id sender_id outcome_id"


class CasesOnly(ThreadDispatcher):
    """So that no request sets off a training."""

    def announce(self, lane, jobs):
        if lane not in CHORE_LANES:
            super().announce(lane, jobs)


class Installation:
    def __init__(self, app, url, folder, refusing_port):
        self.app, self.url, site = app, url, app.state.service
        with site.database.write() as session:
            self.headers = {"Authorization": f"Bearer {create_token(session, name=folder.name, role='admin')}"}
        self._admin = TestClient(app, headers=self.headers)
        case = send_case(self._admin, image(1, pixels=scan()))
        self._exam = f"exams/{case['id']}"
        case = self._look_up(f"cases/{case['id']}?wait=90")
        self._post(f"{self._exam}/nodules?revision={self._look_up(self._exam)['revision']}")
        self._post("admin/senders", title="SCANNER", address="127.0.0.1")
        webhook = {"kind": "webhook", "url": f"http://127.0.0.1:{refusing_port}/"}
        self._post("admin/destinations", name="nowhere", target=webhook)
        dataset_id = stored_dataset(site, write_labs(folder / "labs", 40))
        self._post("admin/validations", version=CLINICAL, dataset_id=dataset_id)
        run_chores(site)
        self._values = dict.fromkeys([*_FIRST_ROWS.split(), "first", "second"], 1) | {
            "case_id": case["id"],
            "input_id": case["inputs"][0]["id"],
            "result_id": case["inputs"][0]["result_id"],
            "patient_id": case["patient"]["id"],
            "study_id": studies(self._admin)[0]["id"],
            "user_id": self._post("admin/users", name="Test physician")["id"],
            "token_id": self._post("admin/tokens", name="spare")["id"],
            "index": 0,
            "version": CLINICAL,
            "task": "nodule",
            "test": "tsh",
        }

    def _look_up(self, path):
        """An earlier request may have erased it."""
        return self._admin.get(f"/api/v1/{path}").json()

    def _post(self, path, **body):
        return self._admin.post(f"/api/v1/{path}", json=body).raise_for_status().json()

    def real_value(self, name, path, otherwise):
        """For a parameter or field of the route with this path."""
        if name == "revision":
            patient = f"patients/{self._values['patient_id']}"
            return self._look_up(patient if "{patient_id}" in path else self._exam).get("revision", otherwise)
        if name == "seen":
            return self._look_up(f"{self._exam}/report").get("fingerprint", otherwise)
        return self._values.get(name, otherwise)


@contextmanager
def furnished(tmp_path_factory, database_url):
    with shared_site(tmp_path_factory, database_url) as site, socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        with serving(app := create_app(site, CasesOnly(site))) as url:
            yield Installation(app, url, tmp_path_factory.mktemp("furnishing"), refusing.getsockname()[1])
