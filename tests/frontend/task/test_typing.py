"""What someone typed is what is stored, or they are asked again."""

import pytest
from playwright.sync_api import expect

from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.domain.steps import Debrief, Learning, Welcome
from rlwm_lab.tables.sessions import ItemAnswer
from rlwm_lab.tables.studies import Study
from tests.support.downloads import Downloads
from tests.support.participant import Participant
from tests.support.questionnaire import asking_study
from tests.support.staff import log_in
from tests.support.waiting import eventually

READ = """async ([typed, allowed]) => {
  const { readNumber } = await import("/static/task/numbers.js");
  const { value, problem } = readNumber(typed, allowed);
  return problem ?? value;
}"""


def at_the_number_item(lab, page):
    [session] = lab.invite(asking_study(lab))
    Participant(page, lab.link(session)).play("item")
    for number in range(1, 5):
        expect(page.locator(".stage h1")).to_have_text(f"Question {number}")
        page.keyboard.press("0")
        page.keyboard.press("Enter")
    expect(page.locator(".stage h1")).to_have_text("Question 5")
    return lambda: [row.answer for row in lab.rows(ItemAnswer, session_id=session.id, trial=5)]


@pytest.mark.parametrize("locale", ["en-US", "pt-BR"])
def test_a_decimal_comma_is_one_in_every_browser_language(idle_lab, new_page, locale):
    stored = at_the_number_item(idle_lab, page := new_page(locale=locale))
    page.keyboard.type("1,5\n")
    assert eventually(stored) == [1.5]


def test_neither_a_word_nor_enter_skips_an_item(idle_lab, new_page):
    stored = at_the_number_item(idle_lab, page := new_page())
    for slip in ("\n", "seven\n", "\n"):
        page.keyboard.type(slip, delay=30)
        page.wait_for_timeout(200)
    expect(page.locator(".stage [name=answer]")).to_have_value("seven", timeout=2000)
    assert not stored()
    page.locator(".stage [name=skip]").check()
    page.locator(".stage button.primary").click()
    assert eventually(stored) == [None]


def test_an_age_with_a_comma_is_exported_as_typed(visit):
    taker = visit(questions=Procedure().questions)
    taker.person.play("questions")
    taker.page.locator(".stage [name=answer_0]").press_sequentially("10,5")
    taker.page.locator(".stage .option input").first.check()
    taker.page.locator(".stage button.primary").click()
    taker.person.sees("room")
    taker.person.play(trials=1)
    assert Downloads(taker.lab, taker.study).table("sessions")["age"].item() == 10.5


def test_what_could_mean_two_things_is_no_number(idle_lab, new_page):
    page = new_page()
    page.goto(f"{idle_lab.url}/login")
    cases = [
        ("1.500", {}, "ambiguous"),
        ("1,500", {"max": 24}, 1.5),
        ("0,125", {}, 0.125),
        ("1.350,5", {}, "unreadable"),
        ("1e3", {}, "unreadable"),
        ("4o", {}, "unreadable"),
        (" −２ ", {}, -2),
        ("2,5", {"isWhole": True}, "not_whole"),
        ("25", {"max": 24}, "out_of_range"),
    ]
    assert [page.evaluate(READ, [*case[:2]]) for case in cases] == [case[2] for case in cases]


def test_staff_can_type_a_comma_too(idle_lab, new_page):
    page, study = new_page(), asking_study(idle_lab)
    log_in(page, idle_lab, "pi", study)
    page.goto(f"{idle_lab.url}/studies/{study.id}/settings/steps/questionnaire?name=mood")
    field = page.locator("[name=max_missing_percent]")
    field.clear()
    field.press_sequentially("1,5\n")
    assert "whole number" in field.evaluate("(field) => field.validationMessage")
    field.fill("15,0")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".message.good")).to_be_visible()
    [saved] = idle_lab.rows(Study, id=study.id)[0].procedure.questionnaires
    assert saved.max_missing_percent == 15


def test_a_comment_outlasts_a_reload_and_a_long_one_is_not_cut_short(visit):
    taker = visit(steps=(Welcome(), Learning(), Debrief()))
    taker.person.play("debrief")
    comment = taker.page.locator(".stage [name=comment]")
    comment.press_sequentially("The pictures were small", delay=10)
    taker.page.wait_for_timeout(300)
    taker.reload()
    taker.person.play("debrief")
    expect(comment).to_have_value("The pictures were small", timeout=3000)
    comment.fill("x" * 4001)
    assert "It has 4,001 now" in comment.evaluate("(field) => field.validationMessage")
