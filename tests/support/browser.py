"""Chromium for tests."""

import re
import shutil
from functools import partial

import pytest

from tests.support.data import ROOT

AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
# Chromium draws these as web pages, which costs most of a second for each window that nobody sees.
OWN_WINDOW_PARTS = ("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup")
OWN_WINDOW_PARTS += ("PreloadTopChromeWebUI", "InitialWebUI", "WebUIReloadButton")


def launch_chromium(playwright, *arguments):
    """The Chromium or Chrome on the PATH, or else the one that Playwright installed."""
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    launch = partial(playwright.chromium.launch, executable_path=next(filter(None, found), None))
    # Only the last list of features counts, so ours must take in Playwright's.
    with launch() as first:
        command = first.new_browser_cdp_session().send("SystemInfo.getInfo")["commandLine"]
    disabled = ",".join([*re.findall(r"--disable-features=([\w,]+)", command), *OWN_WINDOW_PARTS])
    return launch(args=["--disable-quic", f"--disable-features={disabled}", *arguments])


def serious_violations(page):
    """What axe-core finds on the page."""
    if not AXE.exists():
        pytest.skip("axe-core is not installed: run npm ci")
    page.evaluate(AXE.read_text(encoding="utf-8"))
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    return [
        (one["id"], [node["html"][:150] for node in one["nodes"]])
        for one in found
        if one["impact"] in ("serious", "critical")
    ]
