"""All that a trial shows can be seen, and a page that cannot run says so."""

import pytest
from playwright.sync_api import expect

from rlwm.task.pictures import BUILTIN_CATEGORIES
from tests.support.browser import launch_chromium

PICTURES = [picture for category in BUILTIN_CATEGORIES.values() for picture in category][:8]
VIEWS = [
    *(
        {"kind": "preview", "pictures": PICTURES[:n], "block": 1, "blocks": 9, "ready": True}
        for n in (2, 6, 8)
    ),
    {"kind": "stimulus", "picture": PICTURES[0]},
    {"kind": "feedback", "feedback": "miss"},
    {"kind": "shape", "shape": "go"},
    {"kind": "fixation"},
]
# What of a view lies outside the stage, is cut off, or is a picture too small to know again.
LOST = """async (view) => {
  const { Stage } = await import("/static/task/render.js");
  const { defaults: texts } = JSON.parse(document.getElementById("boot").textContent);
  const element = document.querySelector(".stage");
  const stage = new Stage(element, { base: "", language: "en", texts, keys: ["j", "k", "l"] });
  await stage.prepare(view.pictures ?? []);
  stage.show(view);
  const room = element.getBoundingClientRect();
  return [...element.querySelectorAll("*")].filter((part) => {
    const { top, left, bottom, right, height, width } = part.getBoundingClientRect();
    const over = [room.top - top, room.left - left, bottom - room.bottom, right - room.right];
    const isCut = part.matches("p") && part.scrollHeight > part.clientHeight + 2;
    return Math.max(...over) > 1 || isCut || (part.matches("img") && Math.min(height, width) < 40);
  }).map((part) => part.outerHTML.slice(0, 60));
}"""
IS_TOO_SMALL = 'async () => (await import("/static/task/device.js")).isWindowTooSmall()'
WINDOWS = [
    (512, 240),
    (640, 270),
    (683, 320),
    (640, 400),
    (911, 512),
    (640, 900),
    (1920, 400),
    (1280, 720),
]


@pytest.mark.parametrize(
    "setting", ["defaultFontSize=16", "defaultFontSize=32", "minimumFontSize=24"]
)
def test_a_trial_fits_any_window_that_the_check_lets_through(visit, browser, setting):
    playwright = type("Playwright", (), {"chromium": browser.browser_type})
    with launch_chromium(playwright, f"--blink-settings={setting}") as own:
        taker = visit(page=own.new_page())
        taker.person.play("preview")
        for width, height in WINDOWS:
            taker.page.set_viewport_size({"width": width, "height": height})
            if taker.page.evaluate(IS_TOO_SMALL):
                assert height < 400
                assert setting != "defaultFontSize=16"
                continue
            for view in VIEWS:
                assert taker.page.evaluate(LOST, view) == [], (width, height, view)


def test_a_dark_contrast_theme_leaves_trials_on_white(visit, new_page):
    taker = visit(page=new_page(forced_colors="active", color_scheme="dark"))
    taker.person.play("stimulus")
    expect(taker.page.locator(".stage")).to_have_css("background-color", "rgb(255, 255, 255)")


@pytest.mark.parametrize("blocked", ["sync.js", "stage.css", "page.css"])
def test_a_blocked_file_leaves_a_message(visit, new_page, blocked):
    (page := new_page()).route(f"**/{blocked}", lambda route: route.abort())
    visit(page=page)
    expect(page.get_by_text("The study has not loaded")).to_be_visible()
    expect(page.get_by_text("The study has not loaded")).to_be_in_viewport()
