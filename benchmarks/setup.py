"""Does the deployment page lead from an empty Debian to a finished session over HTTPS?

sudo python dev.py benchmark setup FOLDER

It needs root, debootstrap and systemd-container. It makes a Debian in FOLDER, installs this
checkout there by the page's own commands, and boots it with no network but loopback. There,
`setup_walk.py` answers `rlwm setup` and goes on as a new user would. Nothing outside FOLDER is
changed. Delete the folder afterwards.
"""

import argparse
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support import manual
from tests.support.data import ROOT
from tests.support.waiting import eventually

CHECKOUT = "/root/rlwm-lab"
DOMAIN = "lab.test"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
NSPAWN = ["systemd-nspawn", "--quiet", "--register=no", "--keep-unit", "--link-journal=no"]


def install(root: Path, suite: str) -> None:
    """The part that needs the network."""
    if not (root / "etc").exists():
        packages = "--include=systemd,systemd-sysv,dbus,ca-certificates,sudo"
        subprocess.run(["debootstrap", "--variant=minbase", packages, suite, root], check=True)
    checkout = root / CHECKOUT.lstrip("/")
    shutil.rmtree(checkout, ignore_errors=True)
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "-z"]
    for name in filter(None, subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")):
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, checkout / name)
    if certificates := os.environ.get("PIP_CERT"):  # where pip's index has a private authority
        shutil.copy(certificates, root / "etc/pip-authorities.pem")
        (root / "etc/pip.conf").write_text("[global]\ncert = /etc/pip-authorities.pem\n")
    shutil.copy("/etc/hosts", root / "etc/hosts")

    _, documented = manual.code_blocks(ROOT / "docs" / "deployment.md")[0]
    *installing, last = documented.splitlines()
    assert last == "sudo /opt/rlwm/bin/rlwm setup", "the walk takes over from this command"
    for_the_walk = [
        "apt-get install --yes --download-only --no-install-recommends caddy rclone",
        "/opt/rlwm/bin/pip install --upgrade --target /opt/walk aiosmtpd",
    ]
    script = "\n".join([*installing, *for_the_walk])
    command = [*NSPAWN, "--directory", root, "--chdir", CHECKOUT, "--pipe", "sh", "-exc", script]
    subprocess.run(command, input=b"y\n" * 5, check=True)
    (root / "etc/hosts").write_text(f"127.0.0.1 localhost {DOMAIN} {socket.gethostname()}\n")
    (root / "etc/apt/apt.conf.d/offline").write_text('Acquire::Retries "0";\n')


@contextmanager
def booted(root: Path):
    """Yields a function that runs a command in it. It is shut down in any case."""
    command = [*NSPAWN, "--directory", root, "--boot", "--private-network", "--console=passive"]
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet) as machine:

        def find_init():
            assert machine.poll() is None, "it did not boot"
            children = psutil.Process(machine.pid).children()
            return next((child for child in children if child.name() == "systemd"), None)

        try:
            init = eventually(find_init)

            def run(*arguments, **options):
                enter = ["nsenter", "--all", "--root", "--wd", f"--target={init.pid}"]
                return subprocess.run([*enter, *arguments], env={"PATH": PATH}, **options)

            def has_booted():
                state = run("systemctl", "is-system-running", capture_output=True).stdout
                return state.strip() in (b"running", b"degraded")

            eventually(has_booted, 120)
            yield run
        finally:
            machine.terminate()


def walk(root: Path) -> None:
    python = ["env", f"--chdir={CHECKOUT}", "PYTHONPATH=/opt/walk", "/opt/rlwm/bin/python", "-u"]
    for stage in ("first", "after-reboot"):
        with booted(root) as run:
            run(*python, "-m", "benchmarks.setup_walk", stage, DOMAIN, check=True, timeout=1200)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--suite", default="bookworm", help="the release of Debian")
    arguments = parser.parse_args()
    began = time.monotonic()
    install(arguments.folder.resolve(), arguments.suite)
    print(f"Installed after {time.monotonic() - began:.0f} s", flush=True)
    walk(arguments.folder.resolve())
    print(f"All done after {time.monotonic() - began:.0f} s")
