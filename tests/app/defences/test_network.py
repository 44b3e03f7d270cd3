import ssl

import httpx
import pytest
from fastapi import Request
from fastapi.testclient import TestClient

from isthmus.app import server
from isthmus.app.problems import SetupError
from isthmus.app.settings import Settings, read_settings
from tests.support.loopback import idle_app, self_signed, serving, shared_site
from tests.support.people import add_user, sign_in

PUBLIC = "https://isthmus.hospital.example"
PROXY, STRANGER = "192.0.2.10", "198.51.100.7"
FORWARDED = {"X-Forwarded-For": "203.0.113.1, 203.0.113.2", "X-Forwarded-Proto": "https"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with shared_site(tmp_path_factory) as site:
        add_user(site, "physician")
        yield site


def with_probes(app):
    def seen(request: Request):
        return [request.client.host, request.url.scheme]

    app.add_api_route("/docs/seen", seen)
    app.add_api_route("/docs/broken", lambda: 1 / 0)
    return app


@pytest.fixture(scope="module")
def proxied(site):
    settings = {"public_url": PUBLIC, "trusted_proxies": "192.0.2.8/30", "allowed_hosts": "Web:8000, thyroid"}
    return with_probes(idle_app(site, **settings))


def client_at(app, address=PROXY):
    """Calls the app in this process; `address` is only what the app is told."""
    return TestClient(app, client=(address, 1), follow_redirects=False, raise_server_exceptions=False)


def test_only_known_host_names_are_served(proxied):
    known = ["isthmus.hospital.example", "ISTHMUS.hospital.example:443", "web:8000", "thyroid"]
    known += ["localhost:8000", "127.0.0.1:8000", "[::1]:8000"]
    unknown = ["other.example", "isthmus.hospital.example.other.example", "localhost.other.example", "[", ""]
    replies = {host: client_at(proxied).get("/docs/seen", headers={"Host": host}) for host in known + unknown}

    assert [host for host, reply in replies.items() if reply.status_code == 200] == known
    assert all("ISTHMUS_PUBLIC_URL" in replies[host].json()["detail"] for host in unknown)


def test_only_the_declared_proxy_is_believed_and_only_about_its_own_client(proxied):
    assert client_at(proxied).get("/docs/seen", headers=FORWARDED).json() == ["203.0.113.2", "https"]
    assert client_at(proxied, "127.0.0.1").get("/docs/seen", headers=FORWARDED).json() == ["127.0.0.1", "http"]


def test_nobody_goes_around_the_proxy_but_a_health_check(proxied):
    stranger = client_at(proxied, STRANGER)

    assert stranger.get("/sign-in", headers={"X-Forwarded-For": PROXY}).status_code == 403
    assert stranger.get("/healthz").status_code == 503  # There is no worker.


def test_under_the_public_name_cookies_are_secure_even_if_the_proxy_is_silent(proxied):
    browser = client_at(proxied)
    browser.headers["Host"] = "isthmus.hospital.example"
    reply = sign_in(browser, "physician")

    assert [each.endswith("; Secure") for each in reply.headers.get_list("Set-Cookie")] == [True, True]
    assert reply.headers["Strict-Transport-Security"] == "max-age=31536000"
    assert "Strict-Transport-Security" not in client_at(proxied).get("/sign-in").headers


def test_failures_carry_the_content_security_policy_too(proxied):
    client = client_at(proxied)
    replies = [client.get("/docs/broken"), client.get("/api/v1/me"), client.get("/", headers={"Host": "other.example"})]

    assert [reply.status_code for reply in replies] == [500, 401, 400]
    for reply in replies:
        policy = reply.headers["Content-Security-Policy"]
        assert {word for rule in policy.split("; ") for word in rule.split()[1:]} == {"'none'", "'self'"}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1"])
def test_beyond_loopback_it_does_not_even_listen_without_tls_or_a_proxy(host):
    with pytest.raises(SetupError, match=r"ISTHMUS_TLS_CERTIFICATE.*ISTHMUS_TRUSTED_PROXIES"):
        server.listen(host, 0, Settings())


def test_it_serves_tls_itself_and_believes_no_undeclared_proxy(site, tmp_path):
    certificate, key = self_signed(tmp_path)
    with pytest.raises(SetupError, match="its own private key"):
        server.listen("127.0.0.1", 0, Settings(tls_certificate=certificate))

    app, trust = (
        idle_app(site, tls_certificate=certificate, tls_key=key),
        ssl.create_default_context(cafile=certificate),
    )
    with serving(with_probes(app)) as url, httpx.Client(base_url=url, verify=trust, trust_env=False) as client:
        assert client.get("/docs/seen", headers=FORWARDED).json() == ["127.0.0.1", "https"]
        assert client.get("/docs/seen", headers={"Host": "other.example"}).status_code == 400
        assert sign_in(client, "physician").headers["Set-Cookie"].endswith("; Secure")


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("PUBLIC_URL", "isthmus.hospital.example", "a scheme and a host"),
        ("PUBLIC_URL", "https://hospital.example/isthmus", "no path"),
        ("TRUSTED_PROXIES", "proxy.example", "does not appear to be an IPv4 or IPv6 network"),
        ("TRUSTED_PROXIES", "0.0.0.0/0", "trust everyone"),
        ("ALLOWED_HOSTS", "*.hospital.example", "whole host names"),
        ("TLS_KEY", "key.pem", "also needs ISTHMUS_TLS_CERTIFICATE"),
        ("OIDC_ISSUER", "http://login.hospital.example", "starts with https://"),
        ("OIDC_ISSUER", "https://login.hospital.example", "also needs ISTHMUS_OIDC_CLIENT_ID and ISTHMUS_OIDC_ROLES"),
        ("OIDC_ROLES", "radiology=physician", "Give JSON"),
        ("OIDC_ROLES", '{"radiology": "doctor"}', "'physician' or 'admin'"),
    ],
)
def test_a_wrong_setting_is_named_with_its_remedy(monkeypatch, variable, value, words):
    monkeypatch.setenv(f"ISTHMUS_{variable}", value)
    with pytest.raises(SetupError, match=f"^ISTHMUS_{variable}.*{words}"):
        read_settings()
