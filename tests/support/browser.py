"""Chromium for tests."""

import re
import shutil
from functools import partial

import pytest

from tests.support.data import ROOT

AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
WCAG_22_AA = {"wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"}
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


def wcag_violations(page):
    """What axe-core finds against WCAG 2.2 AA, however slight, and whatever else is serious."""
    if not AXE.exists():
        pytest.skip("axe-core is not installed: run npm ci")
    if page.evaluate("!window.axe"):
        page.evaluate(AXE.read_text(encoding="utf-8"))
    # The one rule that WCAG 2.2 added is off by default. A page in a frame is checked on its own.
    options = {"rules": {"target-size": {"enabled": True}}, "iframes": False}
    found = page.evaluate(
        "async (options) => (await axe.run(options)).violations",
        options | {"resultTypes": ["violations"]},
    )
    return [
        (rule["id"], [node["html"][:150] for node in rule["nodes"]])
        for rule in found
        if rule["impact"] in ("serious", "critical") or WCAG_22_AA.intersection(rule["tags"])
    ]


serious_violations = wcag_violations
