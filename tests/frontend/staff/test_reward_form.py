"""The design form's feedback rule, conditions and bonus."""

from playwright.sync_api import expect

from rlwm.design import PRESETS
from tests.frontend.staff import test_study_pages
from tests.frontend.staff.test_study_pages import press
from tests.support.browser import wcag_violations

page = test_study_pages.page


def test_rules_a_bonus_and_conditions_are_folded_until_asked_for_and_then_saved(page):
    page.goto(f"{page.root}/settings/design")
    expect(page.locator(".rewards input:visible")).to_have_count(0)
    page.get_by_text("Unreliable feedback, or points").click()
    page.get_by_label("Double points").fill("0,2 0.5,0.8")
    expect(page.locator("output")).to_contain_text("“Double points” needs points above 0")
    page.get_by_label("Points for good feedback").fill("1")
    page.get_by_label("Points for bad feedback").fill("0")
    page.get_by_text("A bonus", exact=True).click()
    page.get_by_label("Paid for").select_option("points")
    bonus = {"rate": "0.005", "cap": "3", "currency": "usd"}
    for name, typed in bonus.items():
        page.locator(f"[name=bonus_{name}]").fill(typed)
    press(page, "Save design")
    rule = {"points": (1, 0), "double_shares": (0.2, 0.5, 0.8)}
    saved = PRESETS["short"].changed(feedback_rule=rule, bonus=bonus | {"basis": "points"})
    assert page.study().design == saved
    press(page, "Save design")
    assert page.study().design == saved

    page.get_by_label("Paid for").select_option("")
    page.get_by_text("Conditions, each with its own feedback").click()
    for name in ("Animals", "things"):
        page.get_by_role("button", name="Add a condition").click()
        page.keyboard.type(name)
    page.get_by_label("Picture categories").first.fill("birds\nsea lfe\nbugs")
    expect(page.locator("output")).to_contain_text('names the category "sea lfe"')
    page.get_by_label("Picture categories").first.fill("birds\nsea life\nbugs")
    assert not wcag_violations(page)
    press(page, "Save design")
    conditions = [
        {"name": "animals", "categories": ("birds", "sea life", "bugs")},
        {"name": "things"},
    ]
    assert page.study().design == PRESETS["short"].changed(conditions=conditions)
