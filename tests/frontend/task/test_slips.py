"""Someone who needs zoom, or who presses the wrong key, can still go on."""

from playwright.sync_api import expect

from rlwm_lab.domain.steps import GoNoGo, Learning, Welcome
from tests.frontend.task.visit import ONE_BLOCK

OUR_KEYS = "Answer with c, b, or m."


def test_a_whole_session_fits_a_1280_by_720_laptop_at_200_percent_zoom(visit, new_page):
    page = new_page(viewport={"width": 640, "height": 270}, device_scale_factor=2)
    page.add_init_script("Element.prototype.requestFullscreen = () => Promise.reject()")
    design = ONE_BLOCK.changed(go_no_go_trials=2)
    session = visit(design, page=page, steps=(Welcome(), Learning(), GoNoGo()))
    session.person.sees("start")
    session.person.click("start")
    session.person.sees("consent")
    session.person.play("go_no_go")
    # The space bar turns this page, so its rules must not lie below the fold.
    for rule in ("Circle: press the space bar", "Square: press nothing"):
        expect(page.get_by_text(rule)).to_be_in_viewport(ratio=1)
    session.finishes_with_every_press_stored_once()


def test_a_tablet_with_a_pen_must_show_a_keyboard_before_consent(visit, new_page):
    page = new_page(is_mobile=True, has_touch=True)
    page.add_init_script("""const ask = matchMedia.bind(window);
      matchMedia = (query) => ask(query === "(any-pointer: fine)" ? "all" : query);""")
    session = visit(page=page)
    session.person.play("needs_keyboard")
    assert session.status == "invited"
    session.person.play("consent")


def test_a_key_that_was_swapped_by_a_slip_is_named_and_can_be_put_back(visit):
    session = visit()
    page, person = session.page, session.person
    person.play("keyboard")
    for key in "cbiii":
        page.keyboard.press(key)
    expect(page.locator(".stage")).to_contain_text("You chose i in place of M")
    person.click("recheck")
    person.sees("keyboard")
    for key in "cbnnn":
        page.keyboard.press(key)
    person.play("stimulus")
    page.evaluate("dispatchEvent(new Event('blur'))")
    person.press(1)
    person.sees("away")
    expect(page.locator(".stage .reminder")).to_have_text("Answer with c, b, or n.")
    person.click("recheck")
    person.play("stimulus")
    session.reload()
    person.sees("returned")
    expect(page.locator(".stage .reminder")).to_have_text(OUR_KEYS)
    person.play("stimulus")
    page.keyboard.press("m")
    assert session.await_trials(len(person.pressed) + 1)[-1].action == 3


def test_any_key_starts_a_block_and_a_wrong_one_then_brings_up_the_right_ones(visit):
    session = visit()
    page, hint = session.page, session.page.locator("body > .reminder")
    session.person.play("preview")
    page.wait_for_selector(".prompt.ready")
    page.keyboard.press("ArrowLeft")
    session.person.sees("stimulus")
    session.person.play("stimulus")
    picture = page.locator(".stimulus").bounding_box()
    page.keyboard.press("x")
    expect(hint).to_have_text(OUR_KEYS)
    assert page.locator(".stimulus").bounding_box() == picture
    session.person.play(trials=1)
    expect(hint).to_have_count(0)
    page.locator(".bar [name=help]").click()
    expect(page.locator(".help")).to_contain_text(OUR_KEYS)
