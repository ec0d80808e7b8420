"""From an empty folder to a parameter file, with one command and two browsers."""

import re

import pandas as pd
from playwright.sync_api import expect

from rlwm.models.catalog import MODELS
from tests.support.participant import Participant
from tests.support.waiting import eventually


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def download(page, name):
    with page.expect_download(timeout=200_000) as file:
        page.get_by_role("link", name=name).click(timeout=200_000)
    return pd.read_csv(file.value.path())


def test_from_invitation_through_key_presses_to_a_parameter_file(new_lab, new_page):
    lab, pi = new_lab(), new_page()
    del lab.env["RLWM_POPULATION_ON_DEMAND"]
    lab.start()
    pi.goto(eventually(lambda: re.search(r"first account at (\S+)", lab.log))[1])
    pi.get_by_label("Your name").fill("The PI")
    pi.get_by_label("Username").fill("pi")
    for field in pi.locator("[type=password]").all():
        field.fill("three keys and six pictures")
    press(pi, "Create account")
    pi.locator("[name=preset][value=short]").check()
    pi.locator("[name=name][required]").fill("Pilot")
    press(pi, "Create study")
    pi.get_by_role("link", name="Board", exact=True).click()
    row = pi.locator('[data-id="1"]')

    page = new_page()
    participant = Participant(page, lab.rlwm("invite", "Pilot").stdout.strip())
    participant.play("wait_identity")
    press(pi, "Check identity")
    press(pi, "Confirm identity")
    pi.keyboard.press("Escape")
    press(pi, "Release")
    participant.play(trials=10)
    expect(row).to_contain_text("10/66")
    page.reload()
    for first_view in ("shape", "stimulus"):
        participant.play("wait_release")
        expect(row.get_by_role("checkbox")).to_be_visible()
        pi.get_by_label("Select everyone who is waiting").check()
        press(pi, "Release 1 selected")
        participant.play(first_view)
    participant.play()

    expect(pi.locator("#results")).to_contain_text("P001")
    expect(pi.locator("#results")).to_contain_text(re.compile("|".join(MODELS)), timeout=120_000)
    trials = download(pi, "Download trials")
    assert trials["phase"].value_counts().to_dict() == {"practice": 6, "learning": 60, "test": 6}
    assert trials["action"].tolist() == participant.pressed
    # Last, since a download that has to wait for the population fit leaves the page.
    [visit] = download(pi, "Download summary").to_dict("records")
    assert (visit["participant"], visit["included"]) == ("P001", True)
    assert 0 < visit["learning_rate_low"] < visit["learning_rate"] < visit["learning_rate_high"] < 1
