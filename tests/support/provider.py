"""An OpenID Connect provider on loopback. It holds its client to the protocol, and can be told to misbehave."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey, KeySet

CLIENT_ID, CLIENT_SECRET = "isthmus", "a-secret-for-this-test-and-no-other"


def new_key():
    return ECKey.generate_key("P-256", auto_kid=True)


def base64url(content):
    return base64.urlsafe_b64encode(content).rstrip(b"=").decode()


class Provider(ThreadingHTTPServer):
    """Whoever comes is signed in at once, with `claims`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.grants = {}
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def reset(self):
        self.key, self.claims, self.userinfo, self.is_down = new_key(), {}, {}, False
        self.sign = lambda claims: jwt.encode({"alg": "ES256", "kid": self.key.kid}, claims, self.key)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def discovery(self):
        endpoints = {f"{name}_endpoint": f"{self.issuer}/{name}" for name in ("authorization", "token", "userinfo")}
        algorithms = {"id_token_signing_alg_values_supported": ["ES256", "HS256", "none"]}
        return {"issuer": self.issuer, "jwks_uri": f"{self.issuer}/keys", **endpoints, **algorithms}

    def redeem(self, form, authorization):
        if authorization != f"Basic {base64.b64encode(f'{CLIENT_ID}:{CLIENT_SECRET}'.encode()).decode()}":
            return 401, {"error": "invalid_client"}
        asked = self.grants.pop(form["code"], None)
        proof = ("S256", base64url(hashlib.sha256(form["code_verifier"].encode()).digest()), form["redirect_uri"])
        if not asked or proof != (asked["code_challenge_method"], asked["code_challenge"], asked["redirect_uri"]):
            return 400, {"error": "invalid_grant"}
        now = int(time.time())
        claims = {"iss": self.issuer, "aud": asked["client_id"], "iat": now, "exp": now + 60, "nonce": asked["nonce"]}
        return 200, {"access_token": "opaque", "token_type": "Bearer", "id_token": self.sign(claims | self.claims)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if provider.is_down:
            self.reply(503, {})
        elif url.path == "/authorization":
            asked, code = dict(parse_qsl(url.query)), secrets.token_hex()
            provider.grants[code] = asked
            self.reply(
                303, {}, Location=f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            )
        elif url.path == "/userinfo" and self.headers["Authorization"] == "Bearer opaque":
            self.reply(200, {"sub": provider.claims["sub"]} | provider.userinfo)
        elif url.path == "/keys":
            self.reply(200, KeySet([provider.key]).as_dict(private=False))
        elif url.path == "/.well-known/openid-configuration":
            self.reply(200, provider.discovery())
        else:
            self.reply(404, {})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.reply(*self.server.redeem(form, self.headers["Authorization"]))

    def reply(self, status, document, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass
