"""What an operator sets, each as an environment variable with the prefix `ISTHMUS_`."""

import json
import re
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from isthmus.app.defences.addresses import Network, host_of, is_loopback
from isthmus.app.problems import SetupError

# How the server is reached, as opposed to what it serves.
NETWORK_SETTINGS = ("tls_certificate", "tls_key", "trusted_proxies", "allowed_hosts")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ISTHMUS_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Path("isthmus-data")
    database_url: SecretStr | None = None  # Without one, SQLite in the data directory.
    broker_url: SecretStr | None = None  # Without one, the server starts its own worker.
    public_url: str | None = None  # Where users reach the server, if not where it listens.
    local_workers: int = Field(1, ge=1)  # In the quick lane.
    worker_jobs: int | None = Field(None, ge=1, le=16)  # At once, in each of those.
    worker_threads: int | None = Field(None, ge=1)
    session_idle_minutes: float = Field(30, ge=1, le=720)
    lease_seconds: float = Field(30, ge=1)
    quick_job_limit_seconds: float = Field(300, gt=0)
    slow_job_limit_seconds: float = Field(6 * 3600, gt=0)
    quiet_seconds: float = Field(10, gt=0, le=3600)  # A study becomes a case once nothing has arrived for so long.

    tls_certificate: Path | None = None
    tls_key: Path | None = None  # Without one, the certificate's file holds it.
    trusted_proxies: Annotated[tuple[Network, ...], NoDecode] = ()
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()  # Besides the one in `public_url`.
    requests_per_minute: int = Field(30_000, ge=1)  # Of one token or user; reads and changes are counted apart.
    anonymous_requests_per_minute: int = Field(1_200, ge=1)  # From one address.

    oidc_issuer: str | None = None  # Turns single sign-on on.
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_scopes: str = "openid profile email"
    oidc_role_claim: str = "groups"
    oidc_roles: Annotated[dict[str, Literal["physician", "admin"]], NoDecode] = {}  # By a value of that claim.

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @field_validator("broker_url")
    @classmethod
    def _is_redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://")):
            raise ValueError("The broker is Redis, so its URL starts with redis:// or rediss://.")
        return url

    @field_validator("public_url")
    @classmethod
    def _is_origin(cls, url: str | None) -> str | None:
        if url and not (re.fullmatch(r"https?://[^\s/?#@]+/?", url) and host_of(url)):
            raise ValueError("Give a scheme and a host with no path, such as https://isthmus.hospital.example.")
        return url and url.rstrip("/")

    @field_validator("trusted_proxies", mode="before")
    @classmethod
    def _as_networks(cls, typed: object) -> object:
        if not isinstance(typed, str):
            return typed
        networks = [ip_network(each) for each in _words(typed)]
        if any(each.prefixlen == 0 for each in networks):
            raise ValueError("That would trust everyone. Give the proxy's own address or network.")
        return networks

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _as_hosts(cls, typed: object) -> object:
        if not isinstance(typed, str):
            return typed
        hosts = [host_of(each if "//" in each else f"//{each}") for each in _words(typed)]
        if "*" in typed or not all(hosts):
            raise ValueError("Give whole host names, separated by commas.")
        return hosts

    @field_validator("oidc_issuer")
    @classmethod
    def _has_tls(cls, url: str | None) -> str | None:
        if url and not (url.startswith("https://") or (url.startswith("http://") and is_loopback(host_of(url)))):
            raise ValueError("The provider's address starts with https://.")
        return url

    @field_validator("oidc_roles", mode="before")
    @classmethod
    def _as_mapping(cls, typed: object) -> object:
        try:
            return json.loads(typed) if isinstance(typed, str) else typed
        except ValueError:
            raise ValueError('Give JSON, such as {"radiology": "physician", "isthmus-admins": "admin"}.') from None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        needs = {"tls_key": ("tls_certificate",), "oidc_issuer": ("oidc_client_id", "oidc_roles", "public_url")}
        for name, others in needs.items():
            if getattr(self, name) and (missing := [_variable(each) for each in others if not getattr(self, each)]):
                raise ValueError(f"{_variable(name)} also needs {' and '.join(missing)}.")
        return self

    @property
    def beat_seconds(self) -> float:
        """How often workers renew their leases, and the sweeper looks for expired ones."""
        return self.lease_seconds / 6


def _words(typed: str) -> list[str]:
    return typed.replace(",", " ").split()


def _variable(name: object) -> str:
    return f"ISTHMUS_{str(name).upper()}"


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise SetupError(f"{_variable(first['loc'][0])}: {cause}" if first["loc"] else cause) from None
