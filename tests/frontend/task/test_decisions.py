"""Consent, withdrawal and erasure in Chromium: nothing is decided that the person did not mean."""

import pytest
from playwright.sync_api import expect

from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.tables.sessions import Session
from tests.support.downloads import Downloads
from tests.support.staff import staff_client
from tests.support.waiting import eventually


def test_clicks_meant_for_the_page_before_do_not_agree(visit):
    taker = visit()
    taker.person.play("consent")
    taker.reload()
    agree = taker.page.locator("[value=agree]")
    box = agree.bounding_box()
    for count in (2, 1, 1):
        taker.page.mouse.move(box["x"] + 5, box["y"] + 5)
        taker.page.mouse.down(click_count=count)
        taker.page.mouse.up(click_count=count)
    for key in ("Enter", "Space"):
        taker.page.keyboard.press(key)
    taker.page.wait_for_timeout(1000)
    assert not taker.entries("consent_given")
    agree.click()
    eventually(lambda: taker.entries("consent_given"))


def test_an_amended_consent_text_replaces_the_one_being_read(visit):
    taker = visit()
    taker.person.play("consent")
    texts = f"/studies/{taker.study.id}/settings/texts"
    staff_client(taker.lab).post(texts, data={"text:consent": "Amended words"}).raise_for_status()
    expect(taker.page.get_by_text("Amended words")).to_be_visible(timeout=10_000)
    expect(taker.page.get_by_text("has just been changed")).to_be_visible()
    taker.person.play(trials=1)
    assert taker.lab.session(taker.session).consent_version == 2


@pytest.mark.parametrize(
    ("reviewed", "confirmation"), [(False, "have been erased"), (True, "will erase your data")]
)
def test_asking_for_erasure_is_carried_out_and_confirmed(visit, reviewed, confirmation):
    taker = visit()
    if reviewed:
        choice = f"/studies/{taker.study.id}/settings/texts/erasure"
        staff_client(taker.lab).post(choice, data={"reviews_erasures": "on"}).raise_for_status()
    taker.person.play(trials=2)
    taker.page.locator(".bar [name=withdraw]").click()
    taker.page.locator("dialog [name=erase]").check()
    taker.page.keyboard.press("Enter")
    taker.page.locator("dialog [value=withdraw]").click(timeout=10_000)
    expect(taker.page.get_by_text(confirmation)).to_be_visible()
    assert bool(taker.lab.rows(Session, id=taker.session.id)) == reviewed
    taker.await_empty_browser()


def test_withdrawing_before_consent_is_declining(visit):
    taker = visit()
    taker.person.play("consent")
    taker.person.say("A private question")
    taker.person.withdraw()
    taker.person.sees("declined")
    assert taker.status == "declined"
    files = Downloads(taker.lab, taker.study).files()
    assert not [name for name, text in files.items() if "P001" in text or "private q" in text]


def test_a_blank_name_and_an_impossible_age_are_not_taken(visit):
    taker = visit(asks_identity=True, questions=Procedure().questions[:1])
    for page, wrong, right in (("identity", "   ", "A Name"), ("questions", "-250", "25")):
        taker.person.play(page)
        field = taker.page.locator(".stage input").first
        field.fill(wrong)
        assert not field.evaluate("input => input.checkValidity()")
        field.fill(right)
        taker.person.click("continue")
    eventually(lambda: taker.details.answers == {"age": "25"})


def test_a_key_stands_in_only_if_it_is_free_and_is_then_named(visit):
    taker = visit()
    taker.person.play("keyboard")
    for key in ["Space", "b", "x"]:
        expect(taker.page.locator("kbd.checked")).to_have_count(0)
        for _ in range(3):
            taker.page.keyboard.press(key)
    expect(taker.page.locator(".keys kbd")).to_have_text(["x", "b", "m"])
    taker.person.play("instructions")
    taker.reload()
    expect(taker.page.locator(".stage kbd")).to_have_text(["x", "b", "m"])
    taker.finishes_with_every_press_stored_once()
