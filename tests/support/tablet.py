"""Takes a page through a session with real touch events, as someone with a tablet would."""

import time
from typing import NamedTuple

from tests.support.participant import Participant

IPAD = (
    "Mozilla/5.0 (iPad; CPU OS 17_5 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148 Safari/604.1"
)
# For `new_page`.
TABLET = {"is_mobile": True, "has_touch": True, "viewport": {"width": 1024, "height": 768}}

DOUBLE_TAP_DISTANCE, DOUBLE_TAP_S = 40, 0.45

CENTRES = """async (selector) => {
  while (document.querySelector(".settling")) await new Promise((r) => setTimeout(r, 50));
  return [...document.querySelectorAll(selector)].map((element) => {
    element.scrollIntoView({ block: "nearest" });
    const { x, y, width, height } = element.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  });
}"""
TYPE_IN = """(name) => {
  for (const field of document.querySelectorAll(".stage .field input[required]"))
    field.value = field.inputMode === "decimal" ? 30 : name;
}"""


class Contact(NamedTuple):
    number: int
    x: float
    y: float
    radius: float = 20


class ChromiumScreen:
    def __init__(self, page):
        self._tab = page.context.new_cdp_session(page)

    def touch(self, phase, *contacts, **fields):
        """These contacts start, move or end, and any others stay down. "cancel" ends all."""
        points = [
            {"id": number, "x": x, "y": y, "radiusX": radius, "radiusY": radius}
            for number, x, y, radius in contacts
        ]
        event = {"type": f"touch{phase.capitalize()}", "touchPoints": points}
        self._tab.send("Input.dispatchTouchEvent", event | fields)


class TabletParticipant(Participant):
    """It presses no key. Text is put into fields, as an on-screen keyboard would put it."""

    def __init__(self, page, link, screen=None, **options):
        super().__init__(page, link, **options)
        self.screen = screen or ChromiumScreen(page)
        self._last_button = None

    def on(self, selector, index=0, number=1, radius=20):
        """A contact in the middle of that element."""
        return Contact(number, *self.page.evaluate(CENTRES, selector)[index], radius)

    def on_button(self, action, **contact):
        return self.on(".pad button", action - 1, **contact)

    def tap(self, contact):
        self.screen.touch("start", contact)
        self.screen.touch("end", contact)

    def press(self, action):
        self._mark_answered()
        self.tap(self.on_button(action))
        self.pressed.append(action)

    def _answer(self, view):
        if view["name"] == "stimulus":
            self.press(self._choose(view))
            return
        self._mark_answered()
        if view["name"] == "keyboard":
            self.tap(self.on(".pad .pressed"))
        elif view["name"] == "preview" or view["isGo"]:
            self.tap(self.on_button(1))
        elif view["name"] != "shape":
            self._fill_in(is_quiz=view["name"] == "quiz")

    def _fill_in(self, is_quiz):
        self.page.evaluate(TYPE_IN, self.name)
        options = ".option:has([value=right])" if is_quiz else ".stage legend + .option"
        for index in range(len(self.page.evaluate(CENTRES, options))):
            self.tap(self.on(options, index))
        button, last = self.on(".stage button.primary"), self._last_button
        # So soon after the page before, a tap in the same place would be a double tap.
        if last and abs(button.y - last.y) < DOUBLE_TAP_DISTANCE:
            time.sleep(DOUBLE_TAP_S)
        self.tap(button)
        self._last_button = button
