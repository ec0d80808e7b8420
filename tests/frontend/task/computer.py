"""A Chromium of its own, with its profile on disk, that can crash, sleep and hide a tab."""

import shutil
import subprocess
from contextlib import contextmanager, suppress

import httpx
import psutil

from tests.support.waiting import eventually

# A name for loopback that browsers do not trust, as they do not trust plain HTTP on a LAN.
LAN_HOST = "lab.test"
RESOLVER_RULES = f"MAP {LAN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class Computer:
    def __init__(self, chromium, profile):
        self._chromium = chromium
        self._profile = profile

    def start(self):
        port_file = self._profile / "DevToolsActivePort"
        port_file.unlink(missing_ok=True)
        found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
        self._process = subprocess.Popen(
            [
                next(filter(None, found), self._chromium.executable_path),
                *(
                    "--headless",
                    "--no-sandbox",
                    "--no-first-run",
                    "--disable-gpu",
                    "--window-size=1280,860",
                ),
                *("--no-proxy-server", "--disable-quic", "--disable-background-networking"),
                f"--host-resolver-rules={RESOLVER_RULES}",
                *("--screen-info={1280x720}", "--password-store=basic", "--use-mock-keychain"),
                *("--remote-debugging-port=0", f"--user-data-dir={self._profile}", "about:blank"),
            ],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        port, *_ = eventually(
            lambda: port_file.exists() and port_file.read_text(encoding="utf-8").split()
        )
        self.port = int(port)
        self._attach()
        return self

    def _attach(self):
        self._browser = self._chromium.connect_over_cdp(f"http://127.0.0.1:{self.port}")
        self.context = self._browser.contexts[0]

    def page_at(self, url):
        return next(page for page in self.context.pages if page.url == url)

    @contextmanager
    def in_another_tab(self):
        """Playwright makes every tab believe that it is in front, so it lets go meanwhile."""
        self._browser.close()
        with httpx.Client(base_url=f"http://127.0.0.1:{self.port}/json", verify=False) as tabs:
            tab = tabs.put("/new?about:blank").json()["id"]
            yield
            tabs.get(f"/close/{tab}")
        self._attach()

    @contextmanager
    def asleep(self):
        self._to_each_process(psutil.Process.suspend)
        yield
        self._to_each_process(psutil.Process.resume)

    def kill(self):
        """As a crash: nothing gets the chance to save or to say goodbye."""
        if self._process.poll() is None:
            self._to_each_process(psutil.Process.kill)
            self._process.wait()

    def _to_each_process(self, do):
        parent = psutil.Process(self._process.pid)
        for process in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                do(process)
