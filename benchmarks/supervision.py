"""How soon an experimenter sees things: `python dev.py benchmark supervision`.

The participant and the experimenter are Chromium pages. The rest of the board are bots, which run
in a process of their own at a person's pace. Everything is on loopback, on SQLite.
"""

import argparse
import random
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import expect, sync_playwright

from rlwm.design import PRESETS
from tests.frontend.task.network import Wifi
from tests.support.browser import launch_chromium
from tests.support.lab import RLWM, Lab
from tests.support.participant import Participant
from tests.support.staff import log_in

DESIGN = PRESETS["weydmann2023"].changed(practice_trials=0)

NOTE_PRESSES = """window.presses = [];
addEventListener("keydown", ({ timeStamp }) => {
  presses.push(Date.now() - performance.now() + timeStamp);
}, true);"""
# A change counts from the animation frame that paints it. The board draws inside one.
NOTE_CHANGES = """(id) => {
  const seen = (window.seen = { board: [], mirror: [], offline: [] });
  const row = document.querySelector(`#live [data-id="${id}"]`);
  const watch = (element, note) => new MutationObserver(note).observe(element, { childList: true });
  watch(row.querySelector("[data-part=done]"), () => seen.board.push(Date.now()));
  const line = row.querySelector("[data-part=line]");
  watch(line, () => line.textContent === "Offline" && seen.offline.push(Date.now()));
  const keys = document.querySelector(".mirror-screen").shadowRoot.querySelector(".presses");
  let wasPressed = false;
  new MutationObserver(() => {
    const isPressed = keys.querySelector(".pressed") !== null;
    if (isPressed && !wasPressed) requestAnimationFrame(() => seen.mirror.push(Date.now()));
    wasPressed = isPressed;
  }).observe(keys, { subtree: true, attributes: true });
}"""
FRAME_GAPS = """async (count) => {
  const times = [];
  while (times.length <= count) times.push(await new Promise(requestAnimationFrame));
  return times.slice(1).map((time, index) => time - times[index]);
}"""


class FadingWifi(Wifi):
    def fade(self):
        """Discard everything, on new connections too, so that the browser finds no way round."""
        self.is_deaf = True
        self.stall()

    def _upwards(self, chunk):
        return b"" if self.is_deaf else chunk


@contextmanager
def bots_playing(lab, study, count):
    links = [lab.link(session) for session in lab.invite(study, count)]
    with subprocess.Popen([*RLWM, "bots", *links], stderr=subprocess.DEVNULL) as bots:
        try:
            yield
        finally:
            bots.kill()


def press_delays_ms(person, board, count):
    person.page.evaluate(NOTE_PRESSES)
    for _ in range(count):
        person.play("stimulus")
        person.page.wait_for_timeout(random.uniform(200, 400))
        person.press(random.randint(1, 3))
        time.sleep(0.5)  # so that the driver does not compete with what it measures
        person.page.evaluate("(window.answers ??= []).push(presses.at(-1))")
    board.wait_for_timeout(1500)
    pressed, seen = person.page.evaluate("answers"), board.evaluate("seen")
    return {
        where: [min(time for time in seen[where] if time >= at - 1) - at for at in pressed]
        for where in ("mirror", "board")
    }


def drop_delay_ms(board, row, wifi, cut):
    expect(row).to_contain_text("Online", timeout=60_000)
    board.wait_for_timeout(random.uniform(0, 2000))  # anywhere between two pings
    began_ms = time.time() * 1000
    cut()
    expect(row).to_contain_text("Offline", timeout=60_000)
    wifi.drop()
    wifi.is_down = wifi.is_deaf = False
    return board.evaluate("seen.offline.at(-1)") - began_ms


def measure(lab, browser, wifi, n_rows, options):
    study = lab.new_study(DESIGN)
    [session] = lab.invite(study)
    person = Participant(browser.new_page(), f"{wifi.url}/p/{session.token}")
    person.play("stimulus")
    board = browser.new_page(viewport={"width": 1280, "height": 720})
    log_in(board, lab)
    board.goto(f"{lab.url}/studies/{study.id}/board")
    row = board.locator(f'#live [data-id="{session.id}"]')
    with bots_playing(lab, study, n_rows - 1):
        expect(board.locator("#live tbody tr")).to_have_count(n_rows, timeout=120_000)
        row.get_by_role("link").click()
        expect(board.locator(".stage img")).to_be_visible(timeout=60_000)
        board.wait_for_timeout(5000)
        board.evaluate(NOTE_CHANGES, session.id)
        presses = press_delays_ms(person, board, options.presses)
        figures = {f"Key press to {where}": delays for where, delays in presses.items()}
        figures["Between the board's frames"] = board.evaluate(FRAME_GAPS, 300)
        for name, cut in (("Closed socket", wifi.drop), ("Silent drop", wifi.fade)):
            figures[name] = [drop_delay_ms(board, row, wifi, cut) for _ in range(options.drops)]
    for page in (board, person.page):
        page.close()
    for name, ms in figures.items():
        cells = " | ".join(f"{value:.0f}" for value in np.percentile(ms, [50, 95, 100]))
        print(f"| {name} | {n_rows} | {len(ms)} | {cells} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[20, 200])
    parser.add_argument("--presses", type=int, default=26)
    parser.add_argument("--drops", type=int, default=2)
    options = parser.parse_args()
    print("| Delay | Rows | Times | Median (ms) | p95 (ms) | Longest (ms) |" + "\n|" + " --- |" * 6)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Lab(Path(folder) / "data", worker=False).start()) as lab,
        closing(FadingWifi(lab.port)) as wifi,
        sync_playwright() as playwright,
    ):
        browser = launch_chromium(playwright)
        for n_rows in options.rows:
            measure(lab, browser, wifi, n_rows, options)


if __name__ == "__main__":
    main()
