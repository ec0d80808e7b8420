"""The system's WebKitGTK on a virtual screen, as a tablet."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from ctypes.util import find_library

from tests.support import webkit_window
from tests.support.firefox import as_json

IS_INSTALLED = bool(shutil.which("Xvfb") and find_library("webkit2gtk-4.1"))


class Tab:
    """As much of a Playwright page as `TabletParticipant` uses, and a touch screen for it."""

    def __init__(self, process):
        self._process = process

    def goto(self, url):
        self._call("goto", url)

    def evaluate(self, code, argument=None):
        outcome = self._call("evaluate", f"return {as_json(code, argument)}")
        assert outcome is not None, f"This failed in WebKit: {code}"
        return json.loads(outcome)

    def touch(self, phase, *contacts):
        self._call("touch", phase, [contact[:3] for contact in contacts])

    def _call(self, *command):
        print(json.dumps(command), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


@contextmanager
def webkit_tab(profile):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    screen = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp"]
    with subprocess.Popen(screen, **pipes) as display:
        try:
            environment = os.environ | {
                "DISPLAY": f":{display.stdout.readline().strip()}",
                "XDG_DATA_HOME": str(profile),
                "XDG_CACHE_HOME": str(profile),
                "GIO_USE_PROXY_RESOLVER": "dummy",
                "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
            }
            command = [sys.executable, webkit_window.__file__]
            with subprocess.Popen(
                command, stdin=subprocess.PIPE, env=environment, **pipes
            ) as window:
                try:
                    yield Tab(window)
                finally:
                    window.terminate()
        finally:
            display.terminate()
