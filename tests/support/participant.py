"""Takes a page through a session with real key presses, as a participant would."""

from random import Random

from playwright.sync_api import expect

from rlwm.design import PRESETS

# The `short` design without its waits.
QUICK = PRESETS["short"].changed(
    preview_ms=0,
    fixation_ms=20,
    feedback_ms=50,
    go_no_go_stimulus_ms=100,
    go_no_go_deadline_ms=150,
    go_no_go_blank_ms=50,
)
# Every step in about ten trials.
TINY = QUICK.changed(
    set_sizes=(2, 2),
    presentations=2,
    practice_trials=0,
    test_skips_first_and_last=False,
    go_no_go_trials=2,
    go_no_go_practice_trials=0,
)

DEAD_ENDS = {"complete", "stopped", "withdrawn", "declined", "gone", "phone", "broken"}
DEAD_ENDS |= {"elsewhere", "other_tab", "resync"}

MEMORY = "(window.driver ??= { answered: new WeakSet() })"
# Resolves with the next thing on the stage that has not been answered. A picture is first left
# up for longer than the shortest RT that counts.
NEXT_VIEW = """async (target) => {
  const stage = document.querySelector(".stage");
  const memory = MEMORY;
  const idle = /^(fixation|blank|feedback|wait_|paused)/;
  const giveUp = performance.now() + 60000;
  for (;;) {
    const name = stage.dataset.view, shown = stage.firstElementChild;
    if (name === "feedback") memory.wasRight = shown.classList.contains("correct");
    const isReady = name && !idle.test(name) && !shown.querySelector(".prompt:not(.ready)");
    const isDue = name === target || (isReady && !shown.inert);
    if (isDue && !memory.answered.has(shown)) {
      if (name === "stimulus" || name === "shape") await new Promise((r) => setTimeout(r, 20));
      memory.shown = shown;
      return {
        name,
        picture: shown.querySelector("img")?.src,
        isGo: shown.classList.contains("go"),
        keys: [...shown.querySelectorAll(".keys kbd")].map((key) => key.textContent),
        checked: shown.querySelectorAll("kbd.checked").length,
        wasRight: memory.wasRight,
      };
    }
    if (performance.now() > giveUp) throw new Error(`The page stays at ${name}`);
    await new Promise((resolve) => {
      const observer = new MutationObserver(() => resolve(observer.disconnect()));
      observer.observe(stage, { childList: true });
      setTimeout(resolve, 500);
    });
  }
}""".replace("MEMORY", MEMORY)


class Participant:
    """`pressed` holds the action of every practice, learning and test trial, in order."""

    def __init__(self, page, link, *, name="Test Participant", seed=0):
        self.page = page
        self.link = link
        self.name = name
        self.keys = list(QUICK.keys)
        self.pressed = []
        self._rng = Random(seed)
        self._known = {}
        self._last = None
        page.goto(link)

    def play(self, until="complete", *, trials=None):
        """Go on until that view is up, or until `trials` more are answered. Gives `pressed`.

        A view is a page of static/task/pages.js, "preview", "stimulus", "shape" or "feedback".
        With `trials` it returns at the picture after them, or at `until` if that comes first.
        """
        enough = None if trials is None else len(self.pressed) + trials
        while (view := self.page.evaluate(NEXT_VIEW, until))["name"] != until:
            if view["name"] == "stimulus" and len(self.pressed) == enough:
                break
            assert view["name"] not in DEAD_ENDS, f"the page is at {view['name']}"
            self._answer(view)
        return self.pressed

    def sees(self, view):
        """Wait for a view without doing anything."""
        expect(self.page.locator(".stage")).to_have_attribute("data-view", view)

    def click(self, button):
        """Press a page's button, named as in static/task/pages.js."""
        target = self.page.locator(f".stage button[value={button}]")
        target.evaluate(f"(button) => {MEMORY}.answered.add(button.form)")
        target.click()

    def press(self, action):
        """Answer the picture that `play` stopped at."""
        self._mark_answered()
        self.page.keyboard.press(self.keys[action - 1])
        self.pressed.append(action)

    def say(self, text):
        """Send a chat message."""
        self.page.locator(".bar [name=help]").click()
        self.page.locator(".help [name=message]").fill(text)
        self.page.keyboard.press("Enter")

    def ask_for_help(self):
        self.page.locator(".bar [name=help]").click()
        self.page.locator(".help [name=call]").click()

    def withdraw(self, *, erase=False):
        self.page.locator(".bar [name=withdraw]").click()
        self.page.locator("dialog [name=erase]").set_checked(erase)
        self.page.locator("dialog [value=withdraw]").click()

    def _mark_answered(self):
        self.page.evaluate("driver.answered.add(driver.shown)")

    def _answer(self, view):
        self.keys = view["keys"] or self.keys
        if view["name"] == "stimulus":
            self.press(self._choose(view))
            return
        self._mark_answered()
        match view["name"]:
            case "shape" if not view["isGo"]:
                pass
            case "keyboard":
                self.page.keyboard.press(self.keys[view["checked"]])
            case "consent" | "sound" | "outside" | "identity" | "questions" | "quiz" | "debrief":
                self._fill_in()
            case "guardian_consent" | "assent":
                self._fill_in()
            case _:
                self.page.keyboard.press("Space")

    def _choose(self, view):
        """Mostly keeps to a key that was right, so that there is learning to fit."""
        if self._last and view.get("wasRight"):
            self._known.setdefault(*self._last)
        action = self._known.get(view["picture"])
        if action is None or self._rng.random() < 0.1:
            action = self._rng.randint(1, len(self.keys))
        self._last = view["picture"], action
        return action

    def _fill_in(self):
        stage = self.page.locator(".stage")
        for field in stage.locator(".field input[required]").all():
            # Released pages, on which the upgrade tests play, have fields of the type "number".
            is_number = field.get_attribute("inputmode") or field.get_attribute("type") == "number"
            field.fill("30" if is_number else self.name)
        right = stage.locator("[value=right]").all()
        for option in right or stage.locator("legend + .option input").all():
            option.press("Space")
        stage.locator("button.primary").press("Enter")
