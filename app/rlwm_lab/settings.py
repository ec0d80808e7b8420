"""An installation's settings, each read from the environment as RLWM_<NAME>."""

import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from rlwm.common.parsing import reason
from rlwm.errors import InputError

LEDGER = "rlwm-ledger.jsonl"
DEFAULT_ADDRESS = "http://127.0.0.1:8000"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RLWM_", env_ignore_empty=True)

    data: Path = Field(Path("rlwm-data"), description="Folder for the database and files")
    database_url: str | None = Field(None, description="PostgreSQL URL; SQLite without it")
    public_url: str | None = Field(None, description="The address in links")
    login_hours: float = Field(16, gt=0, le=24 * 365, description="How long a login lasts")
    backup_folder: Path | None = Field(None, description="Where scheduled backups go")
    backup_every_hours: float = Field(24, ge=0, le=24 * 365, description="0 for no schedule")
    backup_keep_days: float = Field(30, gt=0, le=36500, description="When they are deleted")
    models_folder: Path | None = Field(None, description="Where the lab's own models are")
    steps_folder: Path | None = Field(None, description="Where the lab's own steps are")
    population_on_demand: bool = Field(False, description="Fit populations only for downloads")
    fit_seconds: float = Field(120, gt=0, le=86_400, description="When a session's fit is stopped")

    @field_validator("public_url")
    @classmethod
    def _is_web_address(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d+)?(/[\w.~-]*)*", url):
            raise ValueError("it must be a whole address, such as https://lab.example.org")
        return url and url.rstrip("/")

    @field_validator("database_url")
    @classmethod
    def _is_postgres(cls, url: str | None) -> str | None:
        if not url:
            return None
        if not url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
            raise ValueError("it must start with postgresql://; leave it unset for SQLite")
        try:
            make_url(url)
        except (ArgumentError, ValueError):
            raise ValueError(
                "it must look like postgresql://user:password@host:5432/name"
            ) from None
        return url

    @property
    def address(self) -> str:
        """Where links point: the public URL, or else where the server last listened."""
        if self.public_url:
            return self.public_url
        noted = self.data / "address.txt"
        return noted.read_text(encoding="utf-8") if noted.exists() else DEFAULT_ADDRESS

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.address).hostname or ""
        return host in ("localhost", "::1") or host.startswith("127.")

    def note_address(self, address: str) -> None:
        """Let other commands on the same data make links that reach this server."""
        (self.data / "address.txt").write_text(address, encoding="utf-8")

    @property
    def backups(self) -> Path:
        return self.backup_folder or self.data / "backups"

    @property
    def models(self) -> Path:
        return self.models_folder or self.data / "models"

    @property
    def steps(self) -> Path:
        return self.steps_folder or self.data / "steps"

    @property
    def ledger(self) -> Path:
        return self.backups / LEDGER

    @property
    def sqlite_file(self) -> Path:
        return self.data / "rlwm.db"

    def make_private(self) -> None:
        """Make the data folder, and keep it and SQLite's files from the computer's other users."""
        self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.database_url is None and not self.sqlite_file.exists():
            self.sqlite_file.touch(0o600)  # SQLite gives its other files the same mode
        for path in (self.data, *self.data.glob("rlwm.db*")):
            with suppress(OSError):  # not ours to change, or a log that has just gone
                path.chmod(path.stat().st_mode & ~0o077)

    @property
    def base_path(self) -> str:
        """The sub-path under which a proxy serves us, or an empty string."""
        return urlsplit(self.public_url or "").path


def load_settings(data: Path | None = None) -> Settings:
    try:
        return Settings(data=data) if data else Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name = f"RLWM_{str(first['loc'][0]).upper()}"
        raise InputError(f"{name} is not usable: {reason(first)}") from None
