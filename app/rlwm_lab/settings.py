"""An installation's settings, each read from the environment as RLWM_<NAME>."""

import ipaddress
import re
from contextlib import suppress
from email.utils import parseaddr
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from rlwm.common.parsing import reason
from rlwm.errors import InputError

LEDGER = "rlwm-ledger.jsonl"
DEFAULT_ADDRESS = "http://127.0.0.1:8000"
# Settings that are of no use, or not safe, without an earlier one: each with the reason.
_GO_TOGETHER = {
    "mail_from": ("smtp_url", "mail needs a sender, such as Memory Lab <lab@example.org>"),
    "backup_recipient": ("backup_remote", "only encrypted backups may go to RLWM_BACKUP_REMOTE"),
    "oidc_client_id": ("oidc_issuer", "single sign-on needs it"),
    "oidc_client_secret": ("oidc_issuer", "single sign-on needs it"),
}


def is_loopback_host(host: str | None) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host or "").is_loopback
    return host == "localhost"


def is_private_transport(url: str) -> bool:
    """Whether nobody on the network can read or change what is sent to this address."""
    parts = urlsplit(url)
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback_host(parts.hostname))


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
    smtp_url: str | None = Field(None, repr=False, description="The server that sends mail")
    mail_from: str | None = Field(None, description="The sender of mail")
    notify_urls: str | None = Field(None, repr=False, description="Apprise URLs for all notices")
    backup_remote: str | None = Field(None, repr=False, description="Where rclone copies backups")
    backup_recipient: str | None = Field(None, description="The age keys that backups are for")
    oidc_issuer: str | None = Field(None, description="The provider of single sign-on")
    oidc_client_id: str | None = Field(None, description="What the provider calls this server")
    oidc_client_secret: str | None = Field(None, repr=False, description="Its secret there")

    @field_validator(*_GO_TOGETHER)
    @classmethod
    def _is_set_if_needed(cls, value: str | None, info: ValidationInfo) -> str | None:
        needed_by, why = _GO_TOGETHER[str(info.field_name)]
        if info.data.get(needed_by) and not (value or "").strip():
            raise ValueError(f"it is not set, and {why}")
        return value

    @field_validator("smtp_url")
    @classmethod
    def _is_mail_server(cls, url: str | None) -> str | None:
        shape = r"smtps?://([^\s/?#\[\]]+@)?([\w.-]+|\[[\da-f:]+\])(:(?P<port>\d{1,5}))?/?"
        if url and not ((found := re.fullmatch(shape, url)) and int(found["port"] or 0) < 2**16):
            raise ValueError(
                "it must look like smtp://user:password@host:587, with any of / ? # [ ] % or a "
                "space in the password percent-encoded"
            )
        return url

    @field_validator("mail_from")
    @classmethod
    def _is_sender(cls, sender: str | None) -> str | None:
        if sender:
            address = parseaddr(sender)[1]
            if not (sender.isprintable() and re.fullmatch(r"[!-?A-~]+@[A-Za-z0-9.-]+", address)):
                raise ValueError("it must look like Memory Lab <lab@example.org>")
        return sender

    @field_validator("backup_remote")
    @classmethod
    def _is_place(cls, place: str | None) -> str | None:
        """rclone would take a bare name for a folder on this disk, and report success."""
        is_rclones = place and re.match(r"(:\w+|[\w.+@ -]+)(,.*)?:(?!//)", place)
        if place and not (is_rclones or Path(place).is_absolute()):
            raise ValueError(
                "it must be a whole path such as /mnt/share/rlwm, or a place as rclone names it, "
                "such as offsite:bucket/rlwm. The page on backups has an example for S3"
            )
        return place

    @field_validator("backup_recipient")
    @classmethod
    def _are_public_keys(cls, keys: str | None) -> str | None:
        for key in (keys or "").split():
            import pyrage

            try:
                pyrage.x25519.Recipient.from_str(key)
            except pyrage.RecipientError:
                raise ValueError(
                    "it must be a public age key, which starts with age1. Keep the private key "
                    "off this server"
                ) from None
        return keys

    @field_validator("oidc_issuer")
    @classmethod
    def _is_https(cls, url: str | None) -> str | None:
        if url and not is_private_transport(url):
            raise ValueError("it must be the provider's https:// address")
        return url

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
        return is_loopback_host(urlsplit(self.address).hostname)

    @property
    def backup_recipients(self) -> list[str]:
        return (self.backup_recipient or "").split()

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
    return checked_settings({"data": data} if data else {})


def checked_settings(given: dict[str, Any]) -> Settings:
    """The environment's settings, with these in their place."""
    try:
        return Settings(**given)
    except ValidationError as error:
        first = error.errors()[0]
        name = f"RLWM_{str(first['loc'][0]).upper()}"
        raise InputError(f"{name} is not usable: {reason(first)}") from None
