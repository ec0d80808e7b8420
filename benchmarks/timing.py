"""Timing in Chromium, beside a jsPsych keyboard trial. It needs npm, and a quiet machine.

python dev.py benchmark timing [rt] [touch] [durations] [size] [--trials 100]
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import Page, sync_playwright
from websockets.sync.client import connect

from benchmarks.timing_pages import JsPsych, Ours, OursByTouch, Press, install_jspsych
from rlwm.design import PRESETS, Design
from tests.frontend.task.computer import Computer
from tests.frontend.task.network import Wifi
from tests.frontend.task.visit import ONE_BLOCK, Visit
from tests.support.lab import Lab

FRAME_MS = 1000 / 60
PLANNED_MS = 150
SET_SIZE = 5


class Bench:
    def __init__(self, folder: Path, lab: Lab, computer: Computer, trials: int) -> None:
        self.folder, self.lab, self.computer = folder, lab, computer
        self.trials = trials

    def design(self, trials: int, **fields: int) -> Design:
        presentations = trials // SET_SIZE
        return ONE_BLOCK.changed(set_sizes=(SET_SIZE,), presentations=presentations, **fields)

    @contextmanager
    def task(self, which: type, design: Design, delay_ms: int = 0) -> Iterator[Ours | JsPsych]:
        with (
            closing(Wifi(self.lab.port)) as wifi,
            closing(self.computer.context.new_page()) as page,
        ):
            task = which(page, self.lab, self.folder if which is JsPsych else wifi.url, design)
            wifi.delay_s = delay_ms / 1000
            yield task

    def send_presses(self, page: Page, press: Press, count: int) -> list[float]:
        """Gives the time at which each press was sent. Chromium stamps it on arrival."""
        target = page.context.new_cdp_session(page).send("Target.getTargetInfo")["targetInfo"]
        rng, times_ms = Random(1), []
        # A socket of its own, because Playwright's relay would add its own jitter.
        with connect(
            f"ws://127.0.0.1:{self.computer.port}/devtools/page/{target['targetId']}"
        ) as tab:
            down, up = (
                json.dumps({"id": 1, "method": press.method, "params": params})
                for params in (press.down, press.up)
            )
            for done in range(count):
                page.evaluate("(count) => probe.until('stimulus', count)", done)
                time.sleep(rng.uniform(0.1, 0.15))
                times_ms.append(time.time() * 1000)
                tab.send(down)
                tab.recv()
                time.sleep(press.hold_s)
                tab.send(up)
                tab.recv()
        return times_ms

    def rt_errors_ms(self, which: type, count: int, *, busy: bool) -> dict[str, np.ndarray]:
        """The reported RTs less the true ones, by each way of knowing the truth."""
        with self.task(which, self.design(count, fixation_ms=100)) as task:
            if busy:
                task.page.evaluate("probe.keepBusy()")
            task.start()
            sent = self.send_presses(task.page, task.press(), count)
            reported = np.array(task.reported_rts_ms())
            arrived = task.page.evaluate("probe.presses_ms")
            onsets = screens(task.page).query("name == 'stimulus'")
        return {
            "painted to arrived": reported - (arrived - onsets["painted_ms"].to_numpy()),
            "presented to sent": reported - (sent - onsets["presented_ms"].to_numpy()),
        }

    def rt(self) -> None:
        self._compare_rts({"ours": Ours, "jsPsych": JsPsych})

    def touch(self) -> None:
        self._compare_rts({"touch": OursByTouch, "keys": Ours})

    def _compare_rts(self, tasks: dict[str, type]) -> None:
        count = self.trials // 2
        print(f"\nRT error in ms as mean ± SD, {count} trials each")
        for thread in ("idle", "busy"):
            errors = {
                name: self.rt_errors_ms(which, count, busy=thread == "busy")
                for name, which in tasks.items()
            }
            for truth in next(iter(errors.values())):
                table = pd.DataFrame({name: errors[name][truth] for name in tasks})
                means, sds = table.mean(), table.std()
                cells = "  ".join(f"{name} {means[name]:5.1f} ± {sds[name]:5.2f}" for name in tasks)
                print(f"{thread} {truth:<19} {cells}  SD ratio {sds.iloc[0] / sds.iloc[1]:.2f}")

    def durations(self) -> None:
        print(f"\nDurations within a frame of {PLANNED_MS} ms, {self.trials} trials each")
        design = self.design(
            self.trials, fixation_ms=50, deadline_ms=PLANNED_MS, feedback_ms=PLANNED_MS
        )
        for which, delay_ms in ((Ours, 0), (Ours, 300), (JsPsych, 0)):
            with self.task(which, design, delay_ms) as task:
                task.start()
                task.reported_rts_ms()
                shown = screens(task.page)
            for clock in ("painted", "presented"):
                stimulus, feedback = (
                    on_time(shown, screen, f"{clock}_ms") / self.trials
                    for screen in ("stimulus", "feedback")
                )
                print(
                    f"{which.name:<9} delay {delay_ms:3} ms  {clock:<9}"
                    f"  stimulus {stimulus:4.0%}  feedback {feedback:4.0%}"
                )

    def size(self) -> None:
        with (
            closing(Wifi(self.lab.port)) as wifi,
            closing(self.computer.context.new_page()) as page,
        ):
            visit = Visit(self.lab, wifi.url, PRESETS["weydmann2023"]).open(page)
            visit.person.play("preview")
            visit.await_offline_copy()
            print(f"\nThe default task, with pictures and headers: {wifi.bytes_down / 1000:.0f} kB")


def screens(page: Page) -> pd.DataFrame:
    """Each screen with its times, which are empty if it was replaced before it was painted."""
    return pd.DataFrame(page.evaluate("probe.screens"))


def on_time(shown: pd.DataFrame, screen: str, clock: str) -> int:
    seen = shown.dropna(subset=clock)
    lengths_ms = (seen[clock].shift(-1) - seen[clock])[seen["name"] == screen]
    return int(((lengths_ms - PLANNED_MS).abs() <= FRAME_MS).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["size", "rt", "touch", "durations"])
    parser.add_argument("--trials", type=int, default=100, choices=range(20, 251, 10))
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name,
        closing(Lab(Path(name) / "data", worker=False).start()) as lab,
        sync_playwright() as playwright,
    ):
        install_jspsych(Path(name))
        computer = Computer(playwright.chromium, Path(name) / "profile").start()
        try:
            print(f"Chromium {computer.context.browser.version}, {os.cpu_count()} cores")
            print(f"Load average before the run: {psutil.getloadavg()[0]:.1f}")
            for part in arguments.parts:
                getattr(Bench(Path(name), lab, computer, arguments.trials), part)()
        finally:
            computer.kill()


if __name__ == "__main__":
    main()
