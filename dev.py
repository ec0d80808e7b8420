"""Runs RLWM Lab, or its checks, from a checkout on a machine that has only Python.

    python dev.py demo         any `rlwm` command, such as `serve` or `fit`
    python dev.py test         lint, the manual and all tests; further arguments go to pytest
    python dev.py test --quick the fast tests, which need no browser or PostgreSQL
    python dev.py manual       builds the manual as a site, in site/
    python dev.py benchmark X  benchmarks/X.py

Each sets up `.venv` first, with the versions in `requirements.lock`. `test --lowest` and
`test --newest` run the tests with those ends of what `pyproject.toml` allows.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
LOCK = ROOT / "requirements.lock"
FOR_TESTS = ("-e", ".[eeg]", "--group", "dev")


def run(*command: str | Path, cwd: Path | None = ROOT) -> None:
    with subprocess.Popen(command, cwd=cwd) as process:
        while process.returncode is None:
            try:
                process.wait()
            except KeyboardInterrupt:
                continue  # the command has had the same Ctrl+C, and is closing down
    if process.returncode:
        sys.exit(process.returncode)


def install(*what: str, versions: str = "") -> Path:
    """Returns the environment's Python. `versions` may be "-lowest" or "-newest"."""
    folder = ROOT / f".venv{versions}"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    wanted = LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + repr(what).encode()
    stamp = folder / f"installed-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if stamp.exists() and versions != "-newest":
        return python
    print(f"Installing into {folder.name}.", file=sys.stderr)
    if not any(folder.glob("**/site-packages/pip")):  # also after a set-up that was cut short
        venv.create(folder, with_pip=True)
    run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv")
    uv = (python, "-m", "uv", "--quiet", "pip")
    choice: tuple[str, ...] = ("--upgrade",) if versions == "-newest" else ("-c", LOCK.name)
    if versions == "-lowest":  # of our own dependencies, and not of the tools that test them
        choice = ("-c", f"{folder.name}/lowest.txt")
        lowest = ("--resolution", "lowest-direct", "--upgrade", "-o", choice[1])
        run(*uv, "compile", "pyproject.toml", "--extra", "eeg", *lowest)
    run(*uv, "install", "--compile-bytecode", *choice, *what)
    stamp.touch()
    return python


def manual(python: Path) -> None:
    run(python, "-m", "sphinx", "--quiet", "--fail-on-warning", "-c", "docs", ".", "site")


def lint(python: Path) -> None:
    if npm := shutil.which("npm"):
        run(npm, "ci", "--silent")
        run(npm, "run", "--silent", "check")
    else:
        print("Node.js is not installed, so the JavaScript is not linted.", file=sys.stderr)
    run(python, "-m", "ruff", "check")
    run(python, "-m", "ruff", "format", "--check")
    run(python, "-m", "mypy")
    run(python.with_name("lint-imports"))


def test(*arguments: str) -> None:
    versions = arguments[0][1:] if arguments[:1] in [("--lowest",), ("--newest",)] else ""
    python = install(*FOR_TESTS, versions=versions)
    is_quick = "--quick" in arguments
    if not (is_quick or any(map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))):
        run(python, "-m", "playwright", "install", "chromium")
    # Every server that a test starts would otherwise compile all of our source again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # The models are compiled once, meanwhile, and not by each of the first servers to start.
    with subprocess.Popen([python, "-c", "import rlwm_lab.server.warm"], cwd=ROOT):
        if versions:
            arguments = arguments[1:]
        elif not is_quick:
            lint(python)
            manual(python)
    # Most tests wait on a server or a browser, so there is room for more of them than cores.
    workers = min((os.cpu_count() or 1) + 1, 6)
    parallel = (f"-n{workers}", "--dist=loadfile", "--no-loadscope-reorder")
    run(python, "-m", "pytest", "-q", "--durations=15", *parallel, *arguments)


def main(command: str = "", *arguments: str) -> None:
    # This file keeps to syntax that older Pythons can read, so that they get this far.
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("RLWM Lab needs Python 3.11 or newer.")
    if sysconfig.get_platform() == "win-arm64":
        sys.exit("Some libraries have no ARM build for Windows. Use the x64 Python.")
    if not command:
        print(__doc__)
    elif command == "test":
        test(*arguments)
    elif command == "manual":
        manual(install(*FOR_TESTS))
    elif command == "benchmark" and arguments:
        python = install(*FOR_TESTS, "--group", "benchmarks")
        run(python, "-m", f"benchmarks.{arguments[0]}", *arguments[1:])
    else:
        run(install("-e", "."), "-m", "rlwm_lab", command, *arguments, cwd=None)


if __name__ == "__main__":
    main(*sys.argv[1:])
