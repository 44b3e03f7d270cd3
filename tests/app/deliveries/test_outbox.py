import base64
import hashlib
import hmac
import ssl
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from sqlalchemy import delete, update

from isthmus.app.cases.creation import create_sample_case
from isthmus.app.cases.tables import Case
from isthmus.app.database import now
from isthmus.app.deliveries import outbox, sending, webhooks
from isthmus.app.deliveries.errors import TryAgain
from isthmus.app.deliveries.tables import Delivery
from isthmus.app.own_reads.hiding import set_own_read_first
from isthmus.app.reports import changes
from isthmus.app.site import Site
from tests.support.cases import PHYSICIAN, store_case
from tests.support.databases import on_both_databases
from tests.support.exports import (
    DELIVERIES,
    DESTINATIONS,
    add_destination,
    deliveries,
    described_exam,
    exam,
    scanned,
    send_due,
    signed_exam,
    webhook,
)
from tests.support.findings import finish_next
from tests.support.loopback import self_signed
from tests.support.patients import BEN, EXAMS, refile
from tests.support.reports import add_addendum, report_of, sign
from tests.support.servers import eventually


def fall_due(site, **values):
    with site.database.write() as session:
        session.execute(update(Delivery).values(due_at=now(), **values))


def test_a_webhook_gets_ids_only_under_a_signature_and_only_once_signed(desk, admin, site, receiver):
    secret = add_destination(admin, webhook(receiver))["new_secret"]
    case = described_exam(desk)
    send_due(site)
    assert receiver.calls == []

    add_addendum(desk, sign(desk, report_of(desk, case)).json(), "Seen again.").raise_for_status()
    send_due(site)
    send_due(site)
    assert receiver.events == [
        {"type": "report.signed", "data": {"case_id": case["id"], "edition": 1}},
        {"type": "report.amended", "data": {"case_id": case["id"], "edition": 2}},
    ]
    for _, headers, body in receiver.calls:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        digest = hmac.new(base64.b64decode(secret.removeprefix("whsec_")), signed, hashlib.sha256).digest()
        assert headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"
    assert secret not in admin.get(DESTINATIONS).text
    assert [each["state"] for each in desk.get(f"{EXAMS}/{case['id']}/deliveries").json()["deliveries"]] == ["sent"] * 2


def test_over_https_a_webhook_is_called_only_once_the_machine_trusts_it(
    desk, admin, site, receivers, tmp_path, monkeypatch
):
    certificate, key = self_signed(tmp_path)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    add_destination(admin, webhook(receiver := receivers(tls)))
    signed_exam(desk)

    send_due(site)
    assert "certificate is not trusted" in deliveries(admin)[0]["error"]
    assert receiver.calls == []

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    fall_due(site)
    send_due(site)
    assert [each["type"] for each in receiver.events] == ["report.signed"]


def test_a_signature_and_its_delivery_last_together_or_not_at_all(desk, admin, receiver, monkeypatch):
    def crash(*arguments):
        outbox.queue_signed(*arguments)
        arguments[0].flush()
        raise RuntimeError

    add_destination(admin, webhook(receiver))
    case = described_exam(desk)
    monkeypatch.setattr(changes, "queue_signed", crash)
    with pytest.raises(RuntimeError):
        sign(desk, report_of(desk, case))
    assert (report_of(desk, case)["signature"], deliveries(admin)) == (None, [])


def test_it_backs_off_keeps_its_order_gives_up_and_can_be_retried(desk, admin, site, receiver):
    add_destination(admin, webhook(receiver))
    receiver.status = 503
    add_addendum(desk, report_of(desk, signed_exam(desk)), "Later.").raise_for_status()
    for attempts, pause in ((0, 10), (1, 20), (2, 40), (20, 3600)):
        fall_due(site, attempts=attempts)
        before = now()
        send_due(site)
        [failing] = deliveries(admin, state="failing")
        assert before <= datetime.fromisoformat(failing["due_at"]) - timedelta(seconds=pause) <= now()
    assert (failing["error"], len(receiver.calls)) == ("It answered with status 503.", 4)
    assert len({headers["webhook-id"] for _, headers, _ in receiver.calls}) == 1

    fall_due(site, attempts=outbox.MOST_ATTEMPTS - 1)
    send_due(site)
    assert [each["state"] for each in deliveries(admin)] == ["failed"] * 2
    with site.database.read() as session:
        assert outbox.count_by_state(session) == {"pending": 0, "sent": 0, "failed": 2, "dropped": 0}
    receiver.status = 200
    assert admin.post(f"{DELIVERIES}/retry").json() == {"count": 2}
    send_due(site)
    assert [each["data"]["edition"] for each in receiver.events[-2:]] == [1, 2]
    assert [(each["state"], each["error"]) for each in deliveries(admin)] == [("sent", None)] * 2

    newest = admin.get(DELIVERIES, params={"limit": 1}).json()
    assert [each["edition"] for each in deliveries(admin, cursor=newest["next_cursor"])] == [1]


def test_no_redirect_is_followed_and_no_answer_is_waited_for_for_ever(admin, receiver, monkeypatch):
    url = f"{DESTINATIONS}/{add_destination(admin, webhook(receiver))['id']}/test"
    assert admin.post(url).json()["ok"]
    receiver.status = 307
    assert "redirect" in admin.post(url).json()["detail"]
    assert [path for path, _, _ in receiver.calls] == ["/hook"] * 2
    receiver.ready.clear()
    monkeypatch.setattr(webhooks, "TIMEOUT_SECONDS", 0.1)
    assert "no answer" in admin.post(url).json()["detail"]


@on_both_databases
def test_several_processes_send_each_report_once_and_take_over_from_one_that_died(desk, admin, site, receiver):
    destination = add_destination(admin, webhook(receiver))
    cases = [exam(desk, (scanned(number), [])) for number in range(6)]
    for case in cases:
        sign(desk, report_of(desk, case)).raise_for_status()
    abandoned, _ = outbox.claim(site, destination["id"])

    others = [Site.connect(site.settings) for _ in range(3)]  # Each has its own connections and locks.
    with ThreadPoolExecutor() as pool:
        list(pool.map(send_due, others))
    for each in others:
        each.database.close()
    assert len(receiver.calls) == 5

    fall_due(site)
    send_due(site)
    outbox.settle(site, abandoned, TryAgain("Too late."))
    assert sorted(each["data"]["case_id"] for each in receiver.events) == sorted(each["id"] for each in cases)
    assert {each["state"] for each in deliveries(admin)} == {"sent"}


def test_the_server_sends_by_itself_and_a_hanging_destination_holds_up_no_other(
    desk, admin, site, receivers, monkeypatch
):
    monkeypatch.setattr(sending, "PAUSE_SECONDS", 0.05)
    hanging, healthy = receivers(), receivers()
    hanging.ready.clear()
    add_destination(admin, webhook(hanging), "Hanging")
    add_destination(admin, webhook(healthy), "Healthy")
    with sending.sending(site):
        for number in (1, 2):
            signed_exam(desk, scanned(number))
        eventually(lambda: len(deliveries(admin, state="sent")) == 2, "both deliveries")
        assert {each["destination"] for each in deliveries(admin, state="sent")} == {"Healthy"}
        hanging.ready.set()


def test_a_paused_destination_keeps_its_deliveries_and_an_erased_case_loses_them(desk, admin, site, receiver):
    destination = add_destination(admin, webhook(receiver), paused=True)
    kept, erased = signed_exam(desk), signed_exam(desk, scanned(2))
    send_due(site)
    with site.database.write() as session:
        session.execute(delete(Case).filter_by(id=erased["id"]))
    admin.put(f"{DESTINATIONS}/{destination['id']}", json={"name": "PACS", "target": webhook(receiver)})
    send_due(site)
    assert [each["data"]["case_id"] for each in receiver.events] == [kept["id"]]


def test_simulated_cases_are_never_sent(desk, admin, idle_service, receiver):
    add_destination(admin, webhook(receiver), preliminary=True)
    sample = {"id": create_sample_case(idle_service, PHYSICIAN)}
    finish_next(idle_service, [])
    drawn = exam(desk, (scanned(), []), result={"simulated_input": True})
    send_due(idle_service)
    for case in (sample, drawn):
        add_addendum(desk, sign(desk, report_of(desk, case)).json(), "More.").raise_for_status()
    send_due(idle_service)
    assert (receiver.calls, {each["state"] for each in deliveries(admin)}) == ([], {"dropped"})


@on_both_databases
def test_drafts_go_once_where_they_are_asked_for_unless_physicians_read_first(desk, admin, idle_service, receiver):
    exam(desk, (scanned(), []))  # From before the destination.
    add_destination(admin, webhook(receiver), preliminary=True)
    exam(desk, (scanned(), []), (scanned(2, **BEN), []))
    case = exam(desk, (scanned(3), []))
    store_case(idle_service)
    set_own_read_first(idle_service, True)
    send_due(idle_service)
    assert receiver.calls == []

    set_own_read_first(idle_service, False)
    send_due(idle_service)
    send_due(idle_service)
    assert receiver.events == [{"type": "report.preliminary", "data": {"case_id": case["id"], "edition": 0}}]


def test_a_report_that_is_known_to_name_the_wrong_patient_stays_but_its_correction_follows_it(
    desk, admin, site, receiver
):
    add_destination(admin, webhook(receiver))
    gone = signed_exam(desk)
    send_due(site)
    waiting = signed_exam(desk, scanned(2))
    for case in (gone, waiting):
        refile(desk, case, identifier="B-200").raise_for_status()
    add_addendum(desk, report_of(desk, gone), "This is another patient's.").raise_for_status()
    send_due(site)
    assert [each["data"] for each in receiver.events] == [{"case_id": gone["id"], "edition": n} for n in (1, 2)]
    assert [each["case_id"] for each in deliveries(admin, state="failed")] == [waiting["id"]]
