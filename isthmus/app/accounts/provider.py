"""Talks to the OpenID Connect provider: the authorisation code flow with PKCE, through Authlib."""

import logging
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from isthmus.app.accounts.hashing import digest
from isthmus.app.accounts.provided import claimed_values
from isthmus.app.problems import Problem
from isthmus.app.settings import Settings

if TYPE_CHECKING:
    from authlib.integrations.starlette_client import StarletteOAuth2App

# Whatever the provider offers, neither `none` nor a shared secret signs an ID token.
ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512"]
TIMEOUT_SECONDS = 10

log = logging.getLogger(__name__)
# The system's certificate authorities, among which a hospital keeps its own. Loading them is slow.
_tls = cache(ssl.create_default_context)


@dataclass(frozen=True)
class Attempt:
    """One sign-in. Its one-time values all follow from a secret that the browser keeps, so the server stores none."""

    secret: str
    return_url: str

    def value(self, purpose: str) -> str:
        return digest(f"{purpose} {self.secret}")


async def authorization_url(settings: Settings, attempt: Attempt, *, ask_again: bool) -> str:
    """With `ask_again`, the provider is told not to rely on a session of its own."""
    values = {purpose: attempt.value(purpose) for purpose in ("state", "nonce", "code_verifier")}
    async with _provider(settings) as provider:
        prompt = {"prompt": "login"} if ask_again else {}
        return (await provider.create_authorization_url(attempt.return_url, **values, **prompt))["url"]


async def claims_for(settings: Settings, attempt: Attempt, code: str) -> Mapping[str, Any]:
    """What the provider says of the person, once signature, issuer, audience, expiry and nonce are checked."""
    async with _provider(settings) as provider:
        verifier = attempt.value("code_verifier")
        token = await provider.fetch_access_token(attempt.return_url, code=code, code_verifier=verifier)
        provider.server_metadata["id_token_signing_alg_values_supported"] = ALGORITHMS
        if not (claims := await provider.parse_id_token(token, nonce=attempt.value("nonce"))):
            raise Problem(502, "The provider sent no ID token. ISTHMUS_OIDC_SCOPES has to include openid.")
        if claimed_values(claims, settings.oidc_role_claim) or "userinfo_endpoint" not in provider.server_metadata:
            return claims
        # Some providers keep the ID token small. Authlib checks that both are about the same person.
        return {**await provider.userinfo(token={**token, "userinfo": claims}), **claims}


@asynccontextmanager
async def _provider(settings: Settings) -> AsyncIterator[StarletteOAuth2App]:
    """Nothing is cached between sign-ins, so new keys and endpoints count at once."""
    # Imported here, since they would slow the start of every server, with single sign-on or not.
    import httpx2
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.starlette_client import OAuth

    issuer, secret = str(settings.oidc_issuer), settings.oidc_client_secret
    try:
        yield OAuth().register(
            "provider",
            issuer=issuer,
            server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
            client_id=settings.oidc_client_id,
            client_secret=secret and secret.get_secret_value(),
            client_kwargs={
                "scope": settings.oidc_scopes,
                "code_challenge_method": "S256",
                "timeout": TIMEOUT_SECONDS,
                "verify": _tls(),
            },
        )
    except AuthlibBaseError as error:
        log.warning("Single sign-on failed: %r", error.error)
        raise Problem(502, f"Single sign-on failed ({error}). Tell your administrator.") from None
    except (httpx2.HTTPError, ValueError) as error:  # The second is an answer that is not JSON.
        log.exception("The single sign-on provider gave no usable answer.")
        raise Problem(502, "The single sign-on provider does not answer. Try again, or use a password.") from error
