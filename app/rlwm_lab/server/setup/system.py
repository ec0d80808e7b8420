"""What a set-up does to the system, as steps that can be shown first and done again."""

import hashlib
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rlwm.errors import InputError
from rlwm_lab.server.setup.files import (
    ACCOUNT,
    CADDYFILE,
    COMMAND_FILE,
    HOME,
    MARK,
    PORT,
    SETTINGS_FILE,
    Answers,
    File,
)

CADDY_ROOT = Path("/var/lib/caddy/.local/share/caddy/pki/authorities/local/root.crt")
TRUSTED_ROOT = Path("/usr/local/share/ca-certificates/rlwm-caddy.crt")
START_WITHIN_S = 120
# On its first start, the worker compiles the models, which is slow on a small or busy server.
COMPILE_WITHIN_S = 600


@dataclass(frozen=True)
class Step:
    description: str
    do: Callable[[], object]


def text_of(path: Path) -> str:
    """Empty if it is not there, or not ours to read."""
    with suppress(FileNotFoundError, PermissionError):
        return path.read_text(encoding="utf-8")
    return ""


def require_fit(answers: Answers) -> None:
    """Refuse, before anything is changed, a system on which the set-up would fail or do harm."""
    if not (shutil.which("apt-get") and Path("/run/systemd/system").is_dir()):
        raise InputError(
            "This needs Debian or Ubuntu, running systemd. The deployment guide has other ways."
        )
    if sys.platform != "win32" and os.geteuid() != 0:
        raise InputError(f"This needs root. Run: sudo {Path(sys.executable).parent}/rlwm setup")
    imports = ["runuser", "-u", "nobody", "--", sys.executable, "-P", "-c", "import rlwm_lab"]
    if subprocess.run(imports, cwd="/", capture_output=True).returncode:
        raise InputError(
            f"The service's account could not run {sys.executable}, which is in a private folder. "
            "Install RLWM Lab into /opt/rlwm, as the deployment guide shows."
        )
    wanted = {} if _succeeds("systemctl", "is-active", "rlwm") else {PORT: "Stop that first."}
    if answers.https != "own-proxy":
        _require_caddyfile_free()
        if not _succeeds("systemctl", "is-active", "caddy"):
            wanted |= dict.fromkeys((80, 443), "Stop that, or give --https own-proxy.")
    for port, advice in wanted.items():
        if _is_listening(port):
            raise InputError(f"Another program listens on port {port}. {advice}")


def steps(answers: Answers, files: list[File]) -> Iterator[Step]:
    has_caddy = answers.https != "own-proxy"
    wanted = {"caddy": has_caddy, "rclone": bool(answers.backup_remote)}
    if missing := [name for name, needed in wanted.items() if needed and not shutil.which(name)]:
        yield _command("apt-get", "update", "--quiet")
        yield _command("apt-get", "install", "--yes", "--no-install-recommends", *missing)
    if not _succeeds("id", ACCOUNT):
        account = ("--system", "--user-group", "--shell", "/usr/sbin/nologin", ACCOUNT)
        yield _command("useradd", "--home-dir", HOME.as_posix(), *account)
    owner = ("--owner", ACCOUNT, "--group", ACCOUNT, "--mode", "700")
    yield _command("install", "--directory", *owner, HOME.as_posix())
    for file in files:
        yield Step(f"Write {file.path}", partial(_write, file))
    yield _command("systemctl", "daemon-reload")
    yield _command("systemctl", "enable", "rlwm", *(["caddy"] if has_caddy else []))
    yield _command("systemctl", "restart", "rlwm", *(["caddy"] if has_caddy else []))
    if answers.https == "own-authority":
        yield Step(f"Trust Caddy's own authority, in {TRUSTED_ROOT}", _trust_caddy)
    yield Step("Wait for the web server and the worker, a few minutes at first", _await_service)


def as_service(*arguments: str) -> subprocess.CompletedProcess[str]:
    """Run an `rlwm` command as the service's account, with none of root's own settings."""
    environment = {name: value for name, value in os.environ.items() if "RLWM_" not in name}
    command = [COMMAND_FILE.as_posix(), *arguments]
    return subprocess.run(command, cwd="/", env=environment, capture_output=True, encoding="utf-8")


def _require_caddyfile_free() -> None:
    """It may be replaced if it is ours, or still the example that came with the package."""
    text = text_of(CADDYFILE)
    if not text or MARK in text:
        return
    query = ["dpkg-query", "--show", "--showformat=${Conffiles}", "caddy"]
    packaged = subprocess.run(query, capture_output=True, encoding="utf-8").stdout
    if hashlib.md5(text.encode(), usedforsecurity=False).hexdigest() not in packaged:
        raise InputError(
            f"{CADDYFILE} has been written by hand, and may serve other sites. Move it away, or "
            f"give --https own-proxy and have it pass your domain on to 127.0.0.1:{PORT}."
        )


def _command(*command: str) -> Step:
    def run() -> None:
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode:
            raise InputError(
                f"`{shlex.join(command)}` failed: {done.stderr.strip()}\n"
                "Put that right, and run `rlwm setup` again."
            )

    return Step(shlex.join(command), run)


def _write(file: File) -> None:
    """It is private until it is whole and has its owner, and then replaces the old one."""
    if not file.path.parent.exists():
        file.path.parent.mkdir(parents=True)
        file.path.parent.chmod(0o755)  # whatever root's umask is
    handle, draft = tempfile.mkstemp(dir=file.path.parent)
    with os.fdopen(handle, "w", encoding="utf-8") as opened:
        opened.write(file.text)
    shutil.chown(draft, "root", file.group)
    Path(draft).chmod(file.mode)
    Path(draft).replace(file.path)


def _trust_caddy() -> None:
    _wait_until(CADDY_ROOT.exists, "Caddy has not started. See why with `journalctl -u caddy`.")
    _write(File(TRUSTED_ROOT, text_of(CADDY_ROOT)))
    _command("update-ca-certificates").do()


def _await_service() -> None:
    _wait_until(
        partial(_is_listening, PORT),
        f"RLWM Lab has not started. See why with `journalctl -u rlwm`, and check {SETTINGS_FILE}.",
    )
    _wait_until(
        lambda: as_service("status", "--workers-only").returncode == 0,
        "The worker has not started. See why with `journalctl -u rlwm-worker`.",
        COMPILE_WITHIN_S,
    )


def _wait_until(
    condition: Callable[[], bool], otherwise: str, within_s: float = START_WITHIN_S
) -> None:
    deadline = time.monotonic() + within_s
    while not condition():
        if time.monotonic() > deadline:
            raise InputError(otherwise)
        time.sleep(5)


def _succeeds(*command: str) -> bool:
    with suppress(FileNotFoundError):
        return subprocess.run(command, capture_output=True).returncode == 0
    return False


def _is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 2):
        return True
    return False
