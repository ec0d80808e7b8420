"""Consent, withdrawal and erasure in Chromium: nothing is decided that the person did not mean."""

import pytest
from playwright.sync_api import expect

from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.tables.sessions import Session
from tests.support.downloads import Downloads
from tests.support.staff import staff_client
from tests.support.waiting import eventually


def test_clicks_meant_for_the_page_before_do_not_agree(visit):
    one = visit()
    one.person.play("consent")
    one.reload()
    agree = one.page.locator("[value=agree]")
    box = agree.bounding_box()
    for count in (2, 1, 1):
        one.page.mouse.move(box["x"] + 5, box["y"] + 5)
        one.page.mouse.down(click_count=count)
        one.page.mouse.up(click_count=count)
    for key in ("Enter", "Space"):
        one.page.keyboard.press(key)
    one.page.wait_for_timeout(1000)
    assert not one.entries("consent_given")
    agree.click()
    eventually(lambda: one.entries("consent_given"))


def test_an_amended_consent_text_replaces_the_one_being_read(visit):
    one = visit()
    one.person.play("consent")
    texts = f"/studies/{one.study.id}/settings/texts"
    staff_client(one.lab).post(texts, data={"text:consent": "Amended words"}).raise_for_status()
    expect(one.page.get_by_text("Amended words")).to_be_visible(timeout=10_000)
    expect(one.page.get_by_text("has just been changed")).to_be_visible()
    one.person.play(trials=1)
    assert one.lab.session(one.session).consent_version == 2


@pytest.mark.parametrize(
    ("reviewed", "confirmation"), [(False, "have been erased"), (True, "will erase your data")]
)
def test_asking_for_erasure_is_carried_out_and_confirmed(visit, reviewed, confirmation):
    one = visit()
    if reviewed:
        choice = f"/studies/{one.study.id}/settings/texts/erasure"
        staff_client(one.lab).post(choice, data={"reviews_erasures": "on"}).raise_for_status()
    one.person.play(trials=2)
    one.page.locator(".bar [name=withdraw]").click()
    one.page.locator("dialog [name=erase]").check()
    one.page.keyboard.press("Enter")
    one.page.locator("dialog [value=withdraw]").click(timeout=10_000)
    expect(one.page.get_by_text(confirmation)).to_be_visible()
    assert bool(one.lab.rows(Session, id=one.session.id)) == reviewed
    one.await_empty_browser()


def test_withdrawing_before_consent_is_declining(visit):
    one = visit()
    one.person.play("consent")
    one.person.say("A private question")
    one.person.withdraw()
    one.person.sees("declined")
    assert one.status == "declined"
    files = Downloads(one.lab, one.study).files()
    assert not [name for name, text in files.items() if "P001" in text or "private q" in text]


def test_a_blank_name_and_an_impossible_age_are_not_taken(visit):
    one = visit(asks_identity=True, questions=Procedure().questions[:1])
    for page, wrong, right in (("identity", "   ", "A Name"), ("questions", "-250", "25")):
        one.person.play(page)
        field = one.page.locator(".stage input").first
        field.fill(wrong)
        assert not field.evaluate("input => input.checkValidity()")
        field.fill(right)
        one.person.click("continue")
    eventually(lambda: one.details.answers == {"age": "25"})


def test_a_key_stands_in_only_if_it_is_free_and_is_then_named(visit):
    one = visit()
    one.person.play("keyboard")
    for key in ["Space", "b", "x"]:
        expect(one.page.locator("kbd.checked")).to_have_count(0)
        for _ in range(3):
            one.page.keyboard.press(key)
    expect(one.page.locator(".keys kbd")).to_have_text(["x", "b", "m"])
    one.person.play("instructions")
    one.reload()
    expect(one.page.locator(".stage kbd")).to_have_text(["x", "b", "m"])
    one.finishes_with_every_press_stored_once()
