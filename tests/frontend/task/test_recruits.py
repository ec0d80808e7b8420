"""What someone from Prolific or SONA is told at the door and at the end."""

import pytest
from playwright.sync_api import expect

from tests.support.participant import Participant
from tests.support.recruiting import PID, Recruiting, task_page
from tests.support.staff import stranger

SONA = "https://school.example.org/webstudy_credit.aspx?experiment_id=1&credit_token=a"
PROLIFIC = "https://prolific.example.org/submissions/complete?cc=C1ABCDEF"


def link_of(study, who):
    return study.link_of(who).replace(study.lab.settings.address, study.lab.url)


@pytest.mark.parametrize(
    "device", [{"user_agent": "Android Mobile"}, {"is_mobile": True, "has_touch": True}]
)
def test_a_phone_or_a_tablet_takes_no_place(idle_lab, new_page, device):
    study, page = Recruiting(idle_lab), new_page(**device)
    page.goto(link_of(study, PID))
    expect(page.get_by_role("heading")).to_have_text("Please use a computer")
    expect(page.get_by_role("button")).to_have_count(0)
    assert not study.sessions


@pytest.mark.parametrize("how", ["declines", "withdraws", "erases"])
def test_whoever_leaves_or_finds_it_full_is_told_to_return_it(idle_lab, new_page, how):
    study = Recruiting(idle_lab, places=1)
    person = Participant(new_page(), idle_lab.url + task_page(study.join(PID)))
    assert "return your submission" in study.join("another").text
    person.play("consent" if how == "declines" else "room")
    if how == "declines":
        person.page.locator(".stage button:not(.primary)").click()
        person.page.get_by_role("button", name="End the study").click()
    else:
        person.withdraw(erase=how == "erases")
    expect(person.page.locator(".stage")).to_contain_text("return your submission")


@pytest.mark.parametrize(
    ("platform", "url", "codes"), [("prolific", PROLIFIC, 1), ("sona", SONA, 0)]
)
def test_a_finished_recruit_sees_just_what_their_platform_needs(
    idle_lab, new_page, platform, url, codes
):
    study, page = Recruiting(idle_lab, platform=platform, completion_url=url), new_page()
    link = idle_lab.url + task_page(study.join("12345"))
    idle_lab.play(study.sessions)
    Participant(page, link).sees("complete")
    expect(page.locator(".code")).to_have_count(codes)
    expect(page.locator(".stage a")).to_be_visible()
    expect(page.locator(".stage")).not_to_contain_text("has been used")


def test_a_cut_open_link_gets_a_participants_page_in_their_language(idle_lab):
    answer = stranger(idle_lab).get("/join/abc", headers={"Accept-Language": "es"})
    assert answer.status_code == 404
    assert "Este enlace no funciona" in answer.text
    assert "staff/" not in answer.text
