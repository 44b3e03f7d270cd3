"""Tell a program that a report is ready, signed as the Standard Webhooks specification says. Only ids go out."""

import asyncio
import base64
import hmac
import json
import secrets
import ssl
import time
import uuid

from isthmus.app.deliveries.errors import TryAgain
from isthmus.app.deliveries.views import Webhook
from isthmus.app.reports.coded import derived_id

TIMEOUT_SECONDS = 15.0
_SECRET_PREFIX = "whsec_"


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def announce_report(webhook: Webhook, secret: str, case_id: str, edition: int) -> None:
    kind = ("preliminary", "signed", "amended")[min(edition, 2)]
    event = {"type": f"report.{kind}", "data": {"case_id": case_id, "edition": edition}}
    _call(webhook, secret, derived_id(case_id, "webhook", edition), event)


def announce_test(webhook: Webhook, secret: str) -> None:
    _call(webhook, secret, uuid.uuid4(), {"type": "test", "data": {}})


def _call(webhook: Webhook, secret: str, event_id: uuid.UUID, event: dict) -> None:
    body, timestamp = json.dumps(event), int(time.time())
    key = base64.b64decode(secret.removeprefix(_SECRET_PREFIX))
    signature = hmac.digest(key, f"{event_id}.{timestamp}.{body}".encode(), "sha256")
    headers = {
        "Content-Type": "application/json",
        "webhook-id": str(event_id),
        "webhook-timestamp": str(timestamp),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    status = asyncio.run(_post(str(webhook.url), headers, body))
    if 300 <= status < 400:
        raise TryAgain(f"It answered with a redirect ({status}), and none is followed. Enter the final address.")
    if not 200 <= status < 300:
        raise TryAgain(f"It answered with status {status}.")


async def _post(url: str, headers: dict[str, str], body: str) -> int:
    """Asynchronous only for the sake of one deadline: the client's own start again with every byte that arrives."""
    import httpx2

    # No proxy of the environment is used, and the machine's certificates are, since a hospital has its own.
    client = httpx2.AsyncClient(
        verify=ssl.create_default_context(), trust_env=False, follow_redirects=False, timeout=None
    )
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            client,
            client.stream("POST", url, headers=headers, content=body) as reply,
        ):
            return reply.status_code
    except TimeoutError:
        raise TryAgain(f"It gave no answer within {TIMEOUT_SECONDS:g} seconds.") from None
    except httpx2.ConnectError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise TryAgain("Its TLS certificate is not trusted here, has expired or names another host.") from None
        raise TryAgain("No connection could be made. Check the address, and that the receiver is running.") from None
    except httpx2.HTTPError:
        raise TryAgain("The connection broke, or the answer was not HTTP.") from None
