"""The files that a set-up writes, and how it reads an earlier one's answers back from them."""

import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

import jinja2

from rlwm.errors import InputError
from rlwm_lab.services.backups.remote import secrets_in
from rlwm_lab.settings import checked_settings

ACCOUNT = "rlwm"
HOME = Path("/var/lib/rlwm")
SETTINGS_FILE = Path("/etc/rlwm/rlwm.env")
CADDYFILE = Path("/etc/caddy/Caddyfile")
COMMAND_FILE = Path("/usr/local/sbin/rlwm")
UNITS = Path("/etc/systemd/system")
PORT = 8000
MARK = "Written by `rlwm setup`, which writes it anew each time."
SETTINGS_HEADING = """\
# The settings of RLWM Lab. You can add lines, with values in 'single quotes': `rlwm setup` keeps
# them. After a change, run `sudo systemctl restart rlwm`.
"""

# A public authority's certificate, one of Caddy's own, or no Caddy, as the lab has its own proxy.
Https = Literal["public", "own-authority", "own-proxy"]
_DOMAIN = re.compile(r"([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z][a-z0-9-]{0,62}")
_ASSIGNMENT = re.compile(r"([A-Z_][A-Z0-9_]*)=(.*)")
_SECRET_NAME = re.compile(r"SECRET|PASS|KEY(?!_)|TOKEN|NOTIFY_URLS")


@dataclass(frozen=True)
class File:
    path: Path
    text: str
    mode: int = 0o644
    group: str = "root"

    @property
    def shown(self) -> str:
        """Without passwords and keys."""
        if self.path != SETTINGS_FILE:
            return self.text
        return "".join(f"{_masked(line)}\n" for line in self.text.splitlines())


@dataclass(frozen=True)
class Answers:
    """Each of those after `https` is the setting of that name, or empty."""

    domain: str = ""
    https: Https = "public"
    smtp_url: str = field(default="", repr=False)
    mail_from: str = ""
    backup_remote: str = field(default="", repr=False)
    backup_recipient: str = ""

    @classmethod
    def of_earlier_setup(cls, settings_text: str, caddy_text: str) -> Self:
        found = read_settings(settings_text)
        https: Https = "own-authority" if "tls internal" in caddy_text else "public"
        return cls(
            urlsplit(found.get("RLWM_PUBLIC_URL", "")).hostname or "",
            "own-proxy" if found and MARK not in caddy_text else https,
            *(found.get(f"RLWM_{name.upper()}", "") for name in _OPTIONAL),
        )

    def settings(self) -> dict[str, str]:
        """By their names in `Settings`. Raises `InputError` if the server could not start."""
        chosen = {"public_url": f"https://{checked_domain(self.domain)}"}
        chosen |= {name: getattr(self, name) for name in _OPTIONAL}
        if not all(value.isprintable() for value in chosen.values()):
            raise InputError("An answer has a line break or a control character in it.")
        checked_settings({name: value or None for name, value in chosen.items()})
        return chosen


_OPTIONAL = ("smtp_url", "mail_from", "backup_remote", "backup_recipient")


def checked_domain(typed: str) -> str:
    domain = typed.strip().lower().removeprefix("https://").rstrip("/.")
    if not _DOMAIN.fullmatch(domain):
        raise InputError(
            f'"{typed:.80}" is not a domain name. Give one such as lab.example.org, without a '
            "port or a path, and in ASCII."
        )
    return domain


def read_settings(text: str) -> dict[str, str]:
    found = {}
    for assignment in filter(None, map(_ASSIGNMENT.fullmatch, text.splitlines())):
        try:
            [found[assignment[1]]] = shlex.split(assignment[2]) or [""]
        except ValueError:
            raise InputError(
                f"In {SETTINGS_FILE}, put the value of {assignment[1]} in 'single quotes'."
            ) from None
    return found


def planned(answers: Answers, settings_text: str) -> list[File]:
    """`settings_text` is the present settings file, if there is one."""
    if not re.fullmatch(r"[\w/.+-]+", sys.executable):
        raise InputError(f"A service cannot start {sys.executable}. Install into /opt/rlwm.")
    ours = {f"RLWM_{name.upper()}": value for name, value in answers.settings().items()}
    present = read_settings(settings_text)
    address = present.get("RLWM_PUBLIC_URL", "")
    if answers.https == "own-proxy" and urlsplit(address).hostname == answers.domain:
        ours["RLWM_PUBLIC_URL"] = address  # with any port or sub-path that the lab has given it
    if "RLWM_DATA" not in present:
        ours = {"RLWM_DATA": (HOME / "data").as_posix()} | ours
    web = f"serve --no-worker --port {PORT}"
    files = [
        File(SETTINGS_FILE, _merged(settings_text or SETTINGS_HEADING, ours), 0o640, ACCOUNT),
        File(UNITS / "rlwm.service", _unit("the web server", web, is_worker=False)),
        File(UNITS / "rlwm-worker.service", _unit("the worker", "worker", is_worker=True)),
        File(COMMAND_FILE, _rendered("command"), 0o755),
    ]
    if answers.https != "own-proxy":
        domain, own_authority = checked_domain(answers.domain), answers.https == "own-authority"
        text = _rendered("Caddyfile", domain=domain, own_authority=own_authority)
        files.append(File(CADDYFILE, text))
    return files


def _merged(text: str, ours: Mapping[str, str]) -> str:
    """Our settings in the places that they had, and every other line as it is."""
    lines, left = [], dict(ours)
    for line in text.splitlines():
        name = line.partition("=")[0]
        if name not in ours:
            lines.append(line)
        elif value := left.pop(name, ""):
            lines.append(f"{name}={shlex.quote(value)}")
    lines += [f"{name}={shlex.quote(value)}" for name, value in left.items() if value]
    return "".join(f"{line}\n" for line in lines)


def _masked(line: str) -> str:
    name, _, value = line.partition("=")
    if not _ASSIGNMENT.fullmatch(line):
        return line
    if _SECRET_NAME.search(name):
        return f"{name}=…"
    value = re.sub(r"(://[^:/@]*:).*@", r"\1…@", value)
    for secret in secrets_in(value):
        value = value.replace(secret, "…")
    return f"{name}={value}"


def _unit(description: str, arguments: str, *, is_worker: bool) -> str:
    return _rendered("unit", description=description, arguments=arguments, is_worker=is_worker)


def _rendered(template: str, **values: object) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return templates.get_template(f"{template}.jinja").render(
        mark=MARK,
        account=ACCOUNT,
        home=HOME.as_posix(),
        settings_file=SETTINGS_FILE.as_posix(),
        command_file=COMMAND_FILE.as_posix(),
        python=sys.executable,
        port=PORT,
        **values,
    )
