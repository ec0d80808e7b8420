"""The system's Firefox, over WebDriver BiDi. Playwright drives only its own build reliably."""

import itertools
import json
import shutil
import subprocess
from contextlib import contextmanager, suppress

from websockets.sync.client import connect

from tests.support.participant import Participant
from tests.support.waiting import eventually, free_port

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
KEYS = {"Space": " ", "Enter": "\ue006"}
FILL_IN = """(name) => {
  const all = (selector) => [...document.querySelectorAll(`.stage ${selector}`)];
  for (const field of all(".field input[required]"))
    field.value = field.inputMode === "decimal" ? 30 : name;
  const right = all("[value=right]");
  for (const option of right.length ? right : all("legend + .option input")) option.click();
  all("button.primary")[0].focus();
}"""


def as_json(code, argument):
    """An expression for the JSON of what Playwright's `evaluate` would give."""
    return f"""(async (it) => JSON.stringify(
      (typeof it === "function" ? await it({json.dumps(argument)}) : it) ?? null
    ))({code})"""


class Tab:
    """As much of a Playwright page as `Participant` uses to play."""

    def __init__(self, socket):
        self._socket, self._ids, self.keyboard = socket, itertools.count(), self
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.create", type="tab")["context"]

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, code, argument=None):
        outcome = self._call(
            "script.evaluate",
            expression=as_json(code, argument),
            target={"context": self._context},
            awaitPromise=True,
        )
        assert outcome["type"] == "success", outcome
        return json.loads(outcome["result"]["value"])

    def press(self, key):
        strokes = [
            {"type": way, "value": KEYS.get(key, key.lower())} for way in ("keyDown", "keyUp")
        ]
        keys = {"type": "key", "id": "keys", "actions": strokes}
        self._call("input.performActions", context=self._context, actions=[keys])

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        reply = json.loads(self._socket.recv(120))
        assert reply["type"] == "success", reply
        return reply["result"]


class FirefoxParticipant(Participant):
    def _fill_in(self):
        self.page.evaluate(FILL_IN, self.name)
        self.page.keyboard.press("Enter")


@contextmanager
def firefox_tab(profile):
    port = free_port()

    def reach():
        with suppress(OSError):
            return connect(f"ws://127.0.0.1:{port}/session", proxy=None)

    command = [PROGRAM, "--headless", "--profile", profile, "--remote-debugging-port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            with eventually(reach, 120) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
