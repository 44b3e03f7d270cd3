"""What an operator sets, each as an environment variable with the prefix `ISTHMUS_`."""

from pathlib import Path

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from isthmus.app.problems import SetupError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ISTHMUS_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Path("isthmus-data")
    database_url: SecretStr | None = None  # Without one, SQLite in the data directory.
    broker_url: SecretStr | None = None  # Without one, the server starts its own worker.
    public_url: str | None = None  # Where users reach the server, if not where it listens.
    local_workers: int = Field(1, ge=1)  # In the quick lane.
    worker_threads: int | None = Field(None, ge=1)
    session_idle_minutes: float = Field(30, ge=1, le=720)
    lease_seconds: float = Field(30, ge=1)
    quick_job_limit_seconds: float = Field(300, gt=0)
    slow_job_limit_seconds: float = Field(6 * 3600, gt=0)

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

    @property
    def beat_seconds(self) -> float:
        """How often workers renew their leases, and the sweeper looks for expired ones."""
        return self.lease_seconds / 6


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise SetupError(f"ISTHMUS_{str(first['loc'][0]).upper()}: {first['msg']}") from None
