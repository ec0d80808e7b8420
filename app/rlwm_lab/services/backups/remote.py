"""A folder in another place, reached through the program rclone."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from rlwm.errors import InputError

# rclone's own limits end a transfer that stalls, so one that is only large may take its time.
_OPTIONS = ("--contimeout=20s", "--timeout=2m", "--retries=1", "--low-level-retries=3")
_NO_SUCH_FOLDER = 3  # one of rclone's exit codes


def secrets_in(place: str) -> list[str]:
    """The keys and passwords among the options of a connection string."""
    return re.findall(r"(?:key|pass|token|secret|sas)\w*=[\"']*([^,:\"']+)", place)


class Remote:
    def __init__(self, place: str) -> None:
        """`place` is as rclone names it: `name:bucket/folder`, a connection string or a path."""
        self._place = place

    def sizes(self) -> dict[str, int]:
        """Of its files, by name."""
        listed = self._run("lsf", "--files-only", "--format=sp", "rlwm:", may_be_missing=True)
        files = (line.split(";", 1) for line in listed.splitlines())
        return {name: int(size) for size, name in files}

    def names(self) -> list[str]:
        return sorted(self.sizes())

    def put(self, path: Path) -> None:
        """rclone compares the copy's size with the file's, and its hash where there is one."""
        self._run("copyto", str(path.resolve()), f"rlwm:{path.name}")

    def get(self, name: str, folder: Path) -> Path:
        self._run("copyto", f"rlwm:{name}", str((folder / name).resolve()))
        return folder / name

    def delete(self, name: str) -> None:
        self._run("deletefile", f"rlwm:{name}")

    def _run(self, *arguments: str, may_be_missing: bool = False) -> str:
        if (program := shutil.which("rclone")) is None:
            raise InputError("rclone is not installed. On Debian, run: sudo apt install rclone")
        # Under an alias, as the place may hold a key, and other users can read a command line.
        alias = {"RCLONE_CONFIG_RLWM_TYPE": "alias", "RCLONE_CONFIG_RLWM_REMOTE": self._place}
        done = subprocess.run(
            [program, *arguments, *_OPTIONS, "--quiet", "--ask-password=false"],
            env=os.environ | alias,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode and not (may_be_missing and done.returncode == _NO_SUCH_FOLDER):
            raise InputError(f"rclone failed: {self._reason(done.stderr)}")
        return done.stdout

    def _reason(self, printed: str) -> str:
        """Its last message, without the time and without any value of a connection string."""
        last = re.split(r"(?m)^\d{4}/\d\d/\d\d [\d:]+ ", printed.strip())[-1]
        for secret in secrets_in(self._place):
            last = last.replace(secret, "…")
        return " ".join(last.split())[:300]
