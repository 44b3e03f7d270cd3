import re

from tests.support.exports import DESTINATIONS, add_destination, deliveries, node, send_due, signed_exam, webhook
from tests.support.patients import EXAMS
from tests.support.people import signed_in

PAGE = "/admin/destinations"


def test_a_bad_destination_is_refused_with_its_cause(desk, admin, receiver, bearer):
    port = receiver.server_port
    for target, cause in [
        (node(port, host="127.0.0.1:104"), "without a scheme or a port"),
        (node(0), "port"),
        (node(port, "A" * 17), "AE title"),
        (node(port, objects=[]), "objects"),
        ({"kind": "webhook", "url": receiver.url.replace("http", "ftp")}, "scheme"),
        ({"kind": "webhook", "url": receiver.url.replace("//", "//name:word@")}, "password"),
    ]:
        reply = admin.post(DESTINATIONS, json={"name": "x", "target": target})
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text

    url, other = f"{DESTINATIONS}/{add_destination(admin, node(port))['id']}", {"target": webhook(receiver)}
    assert admin.post(DESTINATIONS, json={"name": "PACS", **other}).status_code == 409
    assert [admin.put(url, json={"name": "x", **other}).status_code, admin.post(f"{url}/secret").status_code] == [
        409
    ] * 2
    assert desk.get(DESTINATIONS).status_code == 403
    assert desk.get(f"{EXAMS}/{signed_exam(desk)['id']}/deliveries", headers=bearer()).status_code == 403
    assert [admin.delete(url).status_code, admin.get(url).status_code] == [204, 404]
    assert (deliveries(admin), receiver.calls) == ([], [])


def test_an_admin_sets_up_a_webhook_sees_it_fail_and_retries_in_the_browser(desk, site, receiver):
    def secret_in(reply):
        return re.findall(r"whsec_[^\"]+", reply.text)

    browser = signed_in(desk.app, "admin")
    refused = browser.post(PAGE, data={"name": "<i>RIS", "kind": "webhook", "url": "nowhere"})
    assert (refused.status_code, "Address: " in refused.text, 'value="nowhere"' in refused.text) == (422, True, True)
    [secret] = secret_in(browser.post(PAGE, data={"name": "<i>RIS", **webhook(receiver)}))
    assert secret_in(browser.get(PAGE)) == secret_in(browser.get(f"{PAGE}/1")) == []
    assert secret_in(browser.post(f"{PAGE}/1/secret")) not in ([], [secret])
    assert "&lt;i&gt;RIS</bdi> works" in browser.post(f"{PAGE}/1/test").text

    receiver.status = 500
    case = signed_exam(desk)
    send_due(site)
    for url in (PAGE, f"{PAGE}/deliveries?state=failing", f"/cases/{case['id']}/report"):
        assert "It answered with status 500." in browser.get(url).text
    assert "has not reached &lt;i&gt;RIS" in browser.get(f"/cases/{case['id']}/report").text
    receiver.status = 200
    browser.post(f"{PAGE}/deliveries/1/retry")
    send_due(site)
    assert ("Not delivered" in (page := browser.get(PAGE).text), "Send again" in page) == (False, True)


def test_the_form_of_a_node_shows_and_keeps_what_is_ticked(desk, admin, receiver):
    browser, fields = signed_in(desk.app, "admin"), {"name": "PACS", **node(receiver.server_port)}
    assert "tick at least one" in browser.post(PAGE, data=fields).text
    browser.post(PAGE, data=fields | {"pdf": "on", "paused": "on"})
    assert re.findall(r'name="(\w+)" checked', browser.get(f"{PAGE}/1").text) == ["pdf", "paused"]
    browser.post(f"{PAGE}/1", data=fields | {"sr": "on"})
    stored = admin.get(f"{DESTINATIONS}/1").json()
    assert (stored["target"]["objects"], stored["paused"], stored["preliminary"]) == (["sr"], False, False)
