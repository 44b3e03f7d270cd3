import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy import delete, insert

from isthmus.app.erasure import removal, scrubbing
from isthmus.app.erasure.retention import tend
from isthmus.app.patients.tables import Patient
from isthmus.app.storage import Storage
from isthmus.worker import runner
from tests.support import reports
from tests.support.cases import CASES
from tests.support.databases import on_both_databases
from tests.support.datasets import stored_dataset
from tests.support.findings import finish_next
from tests.support.patients import BEN, add_nodule, change, header, link, refile, search, upload
from tests.support.servers import free_port
from tests.support.studies import stow
from tests.support.traces import PLANTED, files_with_planted, planted_scan, tables_with

ADMIN = "/api/v1/admin"
CONFIRMED = {"confirm": PLANTED["PatientID"]}


def erasure_url(case):
    return f"{ADMIN}/patients/{case['patient']['id']}/erasure"


def erase(admin, case, **more):
    reply = admin.post(erasure_url(case), json=CONFIRMED | more)
    assert reply.status_code == 202, reply.text
    return reply.json()


def exists(admin, case):
    return admin.get(f"{CASES}/{case['id']}").status_code == 200


def assert_no_trace(site):
    assert tables_with(site) == set()
    assert files_with_planted(site.storage.root) == set()


def described_exam(admin, service, day, **tags):
    files = {"files": ("Plantedsurname.dcm", header(**tags, StudyDate=day))}
    case = admin.post(CASES, files=files).json()
    finish_next(service, [])
    add_nodule(admin, case, 12)
    return case


def dataset_with_planted(site, folder):
    folder.mkdir()
    lines = ["file,label,patient"]
    for number in range(4):
        tags = BEN | {"PatientID": f"B-{number}"} if number else PLANTED
        name = f"{tags['PatientName'][:14]}-{number}.dcm"
        (folder / name).write_bytes(planted_scan(number, **tags))
        lines.append(f"{name},{('benign', 'malignant')[number % 2]},{tags['PatientID']}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return stored_dataset(site, folder)


@on_both_databases
def test_nothing_of_an_erased_patient_stays_in_any_table_or_file(admin, idle_service, tmp_path):
    site = idle_service
    target = {"kind": "webhook", "url": f"http://127.0.0.1:{free_port()}/"}
    admin.post(f"{ADMIN}/destinations", json={"name": "Ward", "target": target, "paused": True}).raise_for_status()
    earlier, later = (described_exam(admin, site, day, **PLANTED) for day in ("20250101", "20260101"))
    link(admin, later, earlier).raise_for_status()
    outcome = {"kind": "cytology", "result": "II", "note": "Told Wilhelmina"}
    change(admin, "POST", earlier, "nodules/1/outcomes", outcome).raise_for_status()
    draft = reports.write(admin, reports.report_of(admin, later), {"impression": "Wilhelmina is well."}).json()
    reports.add_addendum(admin, reports.sign(admin, draft).json(), "Mrs Plantedsurname phoned.").raise_for_status()
    misfiled = upload(admin, header(), patient={"identifier": PLANTED["PatientID"]})
    refile(admin, misfiled, identifier="B-200", name="Sample Ben").raise_for_status()
    stow(admin, planted_scan()).raise_for_status()
    dataset_with_planted(site, tmp_path / "dataset")
    ids = earlier["id"], later["id"], later["patient"]["id"]

    def tables_with_their_ids():
        return tables_with(site, lambda rows: any(each in rows for each in ids))

    assert tables_with(site) >= {
        *("patients", "cases", "inputs", "search_terms", "outcomes", "refilings", "studies", "dataset_rows"),
        *("report_texts", "signed_reports", "addenda"),
    }
    assert tables_with_their_ids() >= {"deliveries", "follow_ups", "nodule_links", "jobs"}
    assert {path.partition("/")[0] for path in files_with_planted(site.storage.root)} >= {"cases", "datasets"}

    erasure = erase(admin, later)

    assert (erasure["state"], set(erasure["case_ids"])) == ("done", set(ids[:2]))
    assert_no_trace(site)
    assert tables_with_their_ids() == {"audit_events", "erasures"}
    assert [path.name for path in site.storage.cases.glob("*/*")] == [misfiled["id"]]
    assert search(admin, "Ben") == [misfiled["id"]]
    assert admin.get(f"/cases/{misfiled['id']}").status_code == 200
    trail = admin.get(f"{ADMIN}/audit", params={"patient_id": ids[2], "action": "erased"}).json()["events"]
    assert {each["case_id"] for each in trail} == {None, *ids[:2]}


def test_it_takes_the_right_confirmation(admin, bearer):
    case = upload(admin, header(**PLANTED))
    url = erasure_url(case)

    assert admin.get(url).json()["confirm"] == PLANTED["PatientID"]
    assert admin.post(url, json=CONFIRMED, headers=bearer("physician")).status_code == 403
    assert admin.post(url, json={"confirm": "QZX-77124"}).status_code == 422
    assert admin.post(url, json=CONFIRMED | {"also": ["a" * 32]}).status_code == 409
    assert admin.post(f"{ADMIN}/cases/{case['id']}/erasure", json={"confirm": case["id"][:8]}).status_code == 409
    page = admin.post(f"/admin/erasure/patients/{case['patient']['id']}", data={"confirm": "no"})
    assert (page.status_code, "Nothing was erased" in page.text) == (422, True)
    assert exists(admin, case)
    assert admin.get(f"{ADMIN}/erasures").json() == []


def test_a_case_with_no_patient_is_erased_on_its_own(admin, site):
    case, other = upload(admin, header(PatientName=PLANTED["PatientName"])), upload(admin, header())

    reply = admin.post(f"/admin/erasure/cases/{case['id']}", data={"confirm": case["id"][:8]})

    assert "Erased 1 case." in reply.text
    assert (exists(admin, case), exists(admin, other)) == (False, True)
    assert_no_trace(site)


def test_an_upload_that_was_split_goes_and_the_other_patient_keeps_everything(admin, site, tmp_path):
    dataset_with_planted(site, tmp_path / "dataset")
    [bens_file] = [path.read_bytes() for path in (tmp_path / "dataset").glob("*-1.dcm")]
    mixed = upload(admin, header(**PLANTED), bens_file)
    hers, his = sorted(
        admin.post(f"/api/v1/exams/{mixed['id']}/split").json()["cases"], key=lambda each: each["patient"]["name"]
    )

    erase(admin, hers)

    assert [exists(admin, each) for each in (mixed, hers, his)] == [False, False, True]
    assert [path.read_bytes() for path in site.storage.case_folder(his["id"]).iterdir()] == [bens_file]
    assert tables_with(site, lambda rows: "Sample^Ben-1.dcm" in rows) == {"dataset_rows"}
    assert_no_trace(site)


@on_both_databases
def test_cases_that_only_state_the_id_go_when_they_are_chosen(admin):
    case = upload(admin, header(**PLANTED, IssuerOfPatientID="North"))
    disputed = PLANTED | {"PatientID": "qzx-77123", "PatientBirthDate": "19990101", "IssuerOfPatientID": "North"}
    chosen, left, moved = (upload(admin, header(**disputed)) for _ in range(3))
    refile(admin, moved, identifier="B-200").raise_for_status()
    elsewhere = upload(admin, header(**PLANTED, IssuerOfPatientID="South"))

    plan = admin.get(erasure_url(case)).json()
    assert [each["id"] for each in plan["mentions"]] == [moved["id"], left["id"], chosen["id"]]
    assert admin.get(f"/admin/erasure/patients/{case['patient']['id']}").text.count('name="also"') == 3
    assert admin.post(erasure_url(case), json=CONFIRMED | {"also": [moved["id"]]}).status_code == 409
    erase(admin, case, also=[chosen["id"]])

    assert [exists(admin, each) for each in (case, chosen, left, moved, elsewhere)] == [False, False, True, True, True]


def test_an_erasure_that_stops_at_any_step_is_taken_up_again(admin, site, monkeypatch):
    def fail(*_, **__):
        raise OSError

    steps = (removal, "erase_from_datasets"), (removal, "_forget_misfilings"), (Storage, "discard"), (removal, "scrub")
    for step in steps:
        case = upload(admin, header(**PLANTED))
        with monkeypatch.context() as patch:
            patch.setattr(*step, fail)
            erasure = erase(admin, case)
        assert erasure["state"] != "done", step
        assert files_with_planted(site.storage.root), step

        tend(site)

        assert admin.get(f"{ADMIN}/erasures/{erasure['id']}").json()["state"] == "done", step
        assert_no_trace(site)
    assert len(admin.get(f"{ADMIN}/audit?action=erased").json()["events"]) == 2 * len(steps)


def test_a_job_that_is_running_leaves_nothing_behind(admin, site, monkeypatch):
    case, real_analyse = upload(admin, planted_scan()), runner.analyse

    def analyse(source, models, request):
        result = real_analyse(source, models, request)
        erase(admin, case)
        with pytest.raises(FileNotFoundError):
            (request.derived_folder / "late.jpg").write_text("Wilhelmina")
        return result

    monkeypatch.setattr(runner, "analyse", analyse)
    worker = runner.Runner(site, "quick", "test", lambda _: None)
    worker.run_next()
    worker.stop()

    assert not exists(admin, case)
    assert list(site.storage.cases.glob("*/*")) == []
    assert_no_trace(site)


def test_it_is_not_called_done_while_a_backup_or_a_reader_holds_on(admin, site, monkeypatch):
    monkeypatch.setattr(scrubbing, "WAIT_FOR_READERS_MS", 10)
    monkeypatch.setattr(scrubbing, "SECONDS_BEFORE_REWRITE", 0)
    case = upload(admin, header(**PLANTED))

    def state():
        tend(site)
        return admin.get(f"{ADMIN}/erasures").json()[0]["state"]

    with closing(sqlite3.connect(site.storage.sqlite_file, isolation_level=None)) as reader:
        with site.storage.keeping_discarded():
            assert erase(admin, case)["state"] == state() == "scrubbing"
            reader.execute("BEGIN").execute("SELECT * FROM cases").fetchall()
        admin.get(CASES)
        assert state() == "scrubbing"
    assert state() == "done"
    assert_no_trace(site)


def test_scrubbing_outwaits_a_short_read(site, monkeypatch):
    with closing(sqlite3.connect(site.storage.sqlite_file, isolation_level=None)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM cases").fetchall()
        monkeypatch.setattr(scrubbing, "WAIT_FOR_READERS_MS", 10)
        monkeypatch.setattr(scrubbing, "time", SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: reader.rollback()))

        assert scrubbing.scrub(site.database)
        assert not reader.in_transaction


def test_scrubbing_clears_old_copies_within_the_file(site):
    """SQLite leaves one now and then when it moves a row between pages. Without `secure_delete` it always does."""
    with site.database.write() as session:
        session.connection().exec_driver_sql("PRAGMA secure_delete = OFF")
        session.execute(insert(Patient).values(id="1", identifier="Wilhelmina", identifier_key="", issuer_key=""))
        session.execute(delete(Patient))
    with site.database.engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    assert files_with_planted(site.storage.root) == {"isthmus.db"}

    assert scrubbing.scrub(site.database)

    assert_no_trace(site)
