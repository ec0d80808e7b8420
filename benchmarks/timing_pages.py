"""The same trials in our page and in jsPsych, each under the probe and ready to start."""

import shutil
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from playwright.sync_api import Page

from rlwm.design import Design
from rlwm_lab.web.routes.task import ISOLATED
from tests.frontend.task.visit import Visit
from tests.support.lab import Lab
from tests.support.tablet import TabletParticipant

PROBE = Path(__file__).with_name("timing_probe.js").read_text(encoding="utf-8")
JSPSYCH = {
    "jspsych": "8.3.0",
    "@jspsych/plugin-html-keyboard-response": "2.2.0",
    "@jspsych/plugin-image-keyboard-response": "2.2.0",
}
JSPSYCH_TRIALS = """async ([design, count]) => {
  const stimulus = "/pictures/builtin/ant.svg";
  await Object.assign(new Image(), { src: stimulus }).decode();
  const html = (name, trial_duration) => ({
    type: jsPsychHtmlKeyboardResponse,
    stimulus: `<p data-name="${name}">${name}</p>`,
    choices: "NO_KEYS",
    trial_duration,
  });
  const picture = {
    type: jsPsychImageKeyboardResponse,
    stimulus,
    render_on_canvas: false,
    choices: design.keys,
    trial_duration: design.deadline_ms,
  };
  const timeline = [
    html("fixation", design.fixation_ms[0]), picture, html("feedback", design.feedback_ms[0]),
  ];
  probe.watch(document.body, () =>
    document.querySelector("img") ? "stimulus" : document.querySelector("p")?.dataset.name);
  window.experiment = initJsPsych();
  const trials = [{ timeline, repetitions: count }, html("end", 200)];
  window.start = () => { window.finished = experiment.run(trials); };
}"""


class Press(NamedTuple):
    """A command of the DevTools protocol, with its parameters for going down and for coming up."""

    method: str
    down: dict[str, Any]
    up: dict[str, Any]
    hold_s: float = 0


KEY = {"key": "c", "code": "KeyC"}
KEY_PRESS = Press("Input.dispatchKeyEvent", KEY | {"type": "keyDown"}, KEY | {"type": "keyUp"})


def install_jspsych(folder: Path) -> None:
    packages = [f"{name}@{version}" for name, version in JSPSYCH.items()]
    npm = shutil.which("npm") or "npm"
    subprocess.run([npm, "install", "--silent", "--prefix", folder, *packages], check=True)


class Ours:
    name = "RLWM Lab"

    def __init__(self, page: Page, lab: Lab, url: str, design: Design) -> None:
        self.page = page
        self._visit = self._open(lab, url, design)
        self._visit.person.play("preview")
        self._visit.await_offline_copy()
        page.evaluate(PROBE)
        page.evaluate(
            "probe.watch(document.querySelector('.stage'),"
            " () => document.querySelector('.stage').dataset.view)"
        )

    def _open(self, lab: Lab, url: str, design: Design) -> Visit:
        return Visit(lab, url, design).open(self.page)

    def start(self) -> None:
        self.page.keyboard.press("Space")

    def press(self) -> Press:
        return KEY_PRESS

    def reported_rts_ms(self) -> list[float]:
        self.page.evaluate("probe.until('complete')")
        return [trial.rt_ms for trial in self._visit.trials]


class OursByTouch(Ours):
    """Chromium pretends to have a touch screen."""

    def _open(self, lab: Lab, url: str, design: Design) -> Visit:
        self._tab = self.page.context.new_cdp_session(self.page)
        self._tab.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
        visit = Visit(lab, url, design.changed(responses="touch"))
        visit.page, visit.person = self.page, TabletParticipant(self.page, visit.link)
        return visit

    def start(self) -> None:
        self._finger = self._visit.person.on_button(1)
        self._visit.person.tap(self._finger)
        self.page.evaluate("probe.presses_ms.length = 0")

    def press(self) -> Press:
        point = {"x": self._finger.x, "y": self._finger.y}
        down, up = {"type": "touchStart", "touchPoints": [point]}, {"type": "touchEnd"}
        return Press("Input.dispatchTouchEvent", down, up | {"touchPoints": []}, hold_s=0.06)


class JsPsych:
    """Served cross-origin isolated too, so that it has the same fine clock."""

    name = "jsPsych"

    def __init__(self, page: Page, lab: Lab, folder: Path, design: Design) -> None:
        self.page = page
        address = f"{lab.url}/jspsych"
        empty = {"body": "<!doctype html><body>", "content_type": "text/html", "headers": ISOLATED}
        page.route(address, lambda route: route.fulfill(**empty))
        page.goto(address)
        page.unroute(address)
        for name in JSPSYCH:
            page.add_script_tag(path=folder / "node_modules" / name / "dist" / "index.browser.js")
        page.add_style_tag(path=folder / "node_modules" / "jspsych" / "css" / "jspsych.css")
        page.evaluate(PROBE)
        page.evaluate(JSPSYCH_TRIALS, [design.model_dump(mode="json"), design.learning_trials[0]])

    def start(self) -> None:
        self.page.evaluate("start()")

    def press(self) -> Press:
        return KEY_PRESS

    def reported_rts_ms(self) -> list[float]:
        return self.page.evaluate(
            "finished.then(() => experiment.data.get()"
            ".filter({trial_type: 'image-keyboard-response'}).select('rt').values)"
        )
