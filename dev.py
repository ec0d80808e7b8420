"""Runs RLWM Lab, or its checks, from a checkout on a machine that has only Python.

    python dev.py demo         any `rlwm` command, such as `serve` or `fit`
    python dev.py test         lint, type checks and all tests; further arguments go to pytest
    python dev.py benchmark X  benchmarks/X.py

Each sets up `.venv` first, with the versions in `requirements.lock`.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LOCK = ROOT / "requirements.lock"


def run(*command: str | Path, cwd: Path | None = ROOT) -> None:
    with subprocess.Popen(command, cwd=cwd) as process:
        while process.returncode is None:
            try:
                process.wait()
            except KeyboardInterrupt:
                continue  # the command has had the same Ctrl+C, and is closing down
    if process.returncode:
        sys.exit(process.returncode)


def install(*what: str) -> None:
    wanted = LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + repr(what).encode()
    stamp = VENV / f"installed-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if stamp.exists():
        return
    print("Installing into .venv. This happens once.", file=sys.stderr)
    if not any(VENV.glob("**/site-packages/pip")):  # also after a set-up that was cut short
        venv.create(VENV, with_pip=True)
    run(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv")
    run(
        PYTHON,
        "-m",
        "uv",
        "pip",
        "install",
        "--quiet",
        "--compile-bytecode",
        "-c",
        LOCK.name,
        *what,
    )
    stamp.touch()


def test(*arguments: str) -> None:
    install("-e", ".[eeg]", "--group", "dev")
    if not any(map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))):
        run(PYTHON, "-m", "playwright", "install", "chromium")
    if npm := shutil.which("npm"):
        run(npm, "ci", "--silent")
        run(npm, "run", "--silent", "check")
    else:
        print("Node.js is not installed, so the JavaScript is not linted.", file=sys.stderr)
    run(PYTHON, "-m", "ruff", "check")
    run(PYTHON, "-m", "ruff", "format", "--check")
    run(PYTHON, "-m", "mypy")
    run(PYTHON.with_name("lint-imports"))
    # Most tests wait on a server or a browser, so there is room for more of them than cores.
    workers = min((os.cpu_count() or 1) + 1, 6)
    parallel = (f"-n{workers}", "--dist=loadfile", "--no-loadscope-reorder")
    run(PYTHON, "-m", "pytest", "-q", *parallel, *arguments)


def main(command: str = "", *arguments: str) -> None:
    # This file keeps to syntax that older Pythons can read, so that they get this far.
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("RLWM Lab needs Python 3.11 or newer.")
    if not command:
        print(__doc__)
    elif command == "test":
        test(*arguments)
    elif command == "benchmark" and arguments:
        install("-e", ".[eeg]", "--group", "dev", "--group", "benchmarks")
        run(PYTHON, "-m", f"benchmarks.{arguments[0]}", *arguments[1:])
    else:
        install("-e", ".")
        run(PYTHON, "-m", "rlwm_lab", command, *arguments, cwd=None)


if __name__ == "__main__":
    main(*sys.argv[1:])
