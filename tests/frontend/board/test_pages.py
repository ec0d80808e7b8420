"""The board and the session view in Chromium, with participants in browsers of their own."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from rlwm_lab.domain.alert_settings import AlertSettings, Thresholds
from rlwm_lab.tables.alerts import StudyAlerts
from rlwm_lab.tables.sessions import Session, Trial
from rlwm_lab.tables.studies import Identity
from tests.frontend.task.network import Wifi
from tests.support.browser import wcag_violations
from tests.support.participant import QUICK, TINY, Participant
from tests.support.staff import log_in, staff_client
from tests.support.supervision import MARKUP, NO_PRACTICE, at_work

COUNT_NOTES = """const start = OscillatorNode.prototype.start;
window.notes = 0;
OscillatorNode.prototype.start = function (at) { window.notes += 1; start.call(this, at); };"""


@pytest.fixture
def staff_page(new_page):
    page, lines = new_page(), []
    page.on("console", lambda line: lines.append(line))
    yield page
    # What has no address is axe-core's, which copies the mirror's styles against our policy.
    errors = [line.text for line in lines if line.type == "error" and line.location["url"]]
    assert not [text for text in errors if "409" not in text]  # a download that has to wait


def open_board(page, lab, study, role="experimenter"):
    log_in(page, lab, role, study)
    page.goto(f"{lab.url}/studies/{study.id}/board")


def row_of(page, session, table="live"):
    return page.locator(f'#{table} [data-id="{session.id}"]')


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def test_one_experimenter_takes_three_participants_through_from_the_board(
    idle_lab, staff_page, new_page
):
    lab, page = idle_lab, staff_page
    study = lab.new_study(QUICK, supervised=True, reviews_erasures=True)
    open_board(page, lab, study)
    expect(page.get_by_text("Nobody is taking part right now")).to_be_visible()
    sessions = lab.invite(study, 3)
    people = [Participant(new_page(), lab.link(session), name=MARKUP) for session in sessions]
    steady, unwell, leaving = people
    first, second, third = (row_of(page, session) for session in sessions)
    drawer = page.locator("#drawer")
    for person in people:
        person.play("wait_identity")
    expect(page).to_have_title(re.compile(r"^\(3\)"))

    button(first, "Check identity").click()
    expect(drawer.locator("[data-part=stated]")).to_have_text(MARKUP)
    expect(drawer.locator(".stage")).to_have_attribute("data-view", "wait_identity")
    assert wcag_violations(page) == []
    button(drawer, "Confirm identity").click()
    button(first, "Release").click()
    steady.play(trials=8)
    expect(first).to_contain_text("8/66")
    picture = steady.page.locator(".stage img").get_attribute("src")
    expect(drawer.locator(".stage img")).to_have_attribute("src", picture)

    drawer.get_by_label("Message", exact=True).fill(MARKUP)
    button(drawer, "Send").click()
    expect(drawer.locator(".chat p")).to_contain_text(MARKUP)
    button(drawer, "Pause").click()
    expect(first).to_contain_text("Pause delivered")
    steady.sees("stimulus")  # neither a message nor a pause cuts into a trial
    steady.play("paused")
    expect(first).to_contain_text("Paused")
    expect(steady.page.locator(".chat p")).to_contain_text(MARKUP)
    steady.say("<b>Fine</b>")
    expect(first).to_contain_text("New message")
    expect(drawer.locator(".chat p").last).to_contain_text("<b>Fine</b>")
    steady.page.keyboard.press("Escape")
    button(drawer, "Resume").click()
    steady.play(trials=2)
    page.keyboard.press("Escape")

    page.get_by_label("Select everyone who is waiting").check()
    button(page, "Release 2 selected").click()
    unwell.play(trials=1)
    second.get_by_role("link").click()
    button(drawer, "Stop…").click()
    drawer.get_by_label("Reason").fill("Felt unwell")
    button(drawer, "Stop the session").click()
    unwell.sees("stopped")
    expect(row_of(page, sessions[1], "results")).to_contain_text("Stopped")

    leaving.play("instructions")
    leaving.withdraw(erase=True)
    expect(third).to_contain_text("Asked for erasure")
    button(third, "Open").click()
    button(drawer, "Erase…").click()
    drawer.get_by_label("Type P003 to confirm").fill("P003")
    button(drawer, "Erase everything").click()
    expect(third).to_have_count(0)
    expect(drawer).to_be_hidden()
    assert not lab.rows(Session, id=sessions[2].id)

    steady.page.close()
    expect(first).to_contain_text("Connection lost")
    page.get_by_role("link", name="Lab book").click()
    page.get_by_label("Search the lab book").fill("unwell")
    page.keyboard.press("Enter")
    expect(page.locator(".book tbody tr")).to_contain_text(["Told to stop"])
    assert wcag_violations(page) == []


def test_the_session_view_follows_a_session_to_its_fits_and_replays_it(
    sqlite_lab, staff_page, new_page
):
    lab, page = sqlite_lab, staff_page
    study = lab.new_study(TINY.changed(set_sizes=(2, 3), presentations=5, feedback_ms=100))
    [session] = lab.invite(study)
    log_in(page, lab, "pi", study)
    page.goto(f"{lab.url}/sessions/{session.id}")
    person = Participant(new_page(), lab.link(session))
    person.play(trials=3)
    expect(page.locator("#stat-progress")).to_have_text("3/25")
    page.get_by_label("Note", exact=True).fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("#timeline li").first).to_contain_text(MARKUP)
    person.play()

    expect(page.locator("#fits")).to_contain_text("learning_rate", timeout=200_000)
    page.get_by_label("classic").check()
    expect(page.locator("#curves-key")).to_contain_text("Model classic")
    trials = lab.rows(Trial, session_id=session.id, phase="learning")
    firsts = {trial.stimulus: trial.correct for trial in reversed(trials) if trial.set_size == 3}
    curve = f"Set size 3: {round(100 * sum(firsts.values()) / 3)}%,"
    expect(page.locator("#curves")).to_have_attribute("aria-label", re.compile(curve))

    page.get_by_label("Trial", exact=True).fill("4")
    expect(page.locator(".presses .pressed")).to_have_text(person.keys[person.pressed[4] - 1])
    expect(page.locator("#replay-place")).to_contain_text(f"after {trials[4].rt_ms:.0f} ms")
    button(page, "Replay").click()
    expect(page.locator("#replay-place")).not_to_contain_text("trial 5:")
    assert wcag_violations(page) == []

    page.get_by_role("link", name="Board", exact=True).click()
    expect(row_of(page, session, "results")).to_contain_text(re.compile(r"learning_rate\s\S+\s\["))
    with page.expect_download(timeout=200_000) as download:
        page.get_by_role("link", name="Download summary").click(timeout=200_000)
    assert "learning_rate_low" in download.value.path().read_text(encoding="utf-8-sig")

    for role in ("pi", "experimenter"):
        log_in(page, lab, role, study)
        page.goto(f"{lab.url}/sessions/{session.id}")
        expect(page.locator("#stat-progress")).not_to_be_empty()
        expect(button(page, "Erase…")).to_be_visible(visible=role == "pi")


def test_the_needy_come_first_but_no_row_moves_under_the_pointer(idle_lab, staff_page):
    lab, page = idle_lab, staff_page
    study = lab.new_study(NO_PRACTICE)
    people = [at_work(lab, study) for _ in range(3)]
    page.add_init_script(COUNT_NOTES)
    open_board(page, lab, study)
    codes = page.locator("#live tbody a")
    page.get_by_label("Chime").check()
    assert page.evaluate("notes") == 2

    row_of(page, people[0]).hover()
    people[2].events("help_asked")
    expect(row_of(page, people[2])).to_contain_text("Asked for help")
    expect(page.get_by_text("Order held")).to_be_visible()
    expect(codes).to_have_text(["P001", "P002", "P003"])
    assert page.evaluate("notes") == 4
    page.mouse.move(0, 0)
    expect(codes).to_have_text(["P003", "P001", "P002"])

    codes.nth(1).focus()
    page.keyboard.press("ArrowDown")
    people[1].events("focus_lost")
    expect(codes).to_have_text(["P003", "P002", "P001"])
    expect(codes.nth(1)).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(row_of(page, people[1])).to_contain_text("seen by")
    page.keyboard.press("Enter")
    expect(page.locator("#drawer")).to_contain_text("The task waits until they return")
    page.keyboard.press("Escape")
    expect(codes.nth(1)).to_be_focused()
    page.get_by_label("Find a participant").fill("p001")
    expect(codes).to_have_text(["P001"])


def test_a_board_says_when_it_is_cut_off_and_then_catches_up(idle_lab, new_page):
    lab, page = idle_lab, new_page()
    study = lab.new_study(NO_PRACTICE)
    staying, erased = at_work(lab, study), at_work(lab, study)
    with lab.database.write() as db:
        db.get_one(Identity, staying.session.person_id).name = MARKUP
    log_in(page, lab)
    with closing(Wifi(lab.port)) as wifi:
        page.goto(f"{wifi.url}/studies/{study.id}/board")
        expect(row_of(page, staying)).to_contain_text(MARKUP)
        wifi.is_deaf = True
        staying.send(staying.right_answers(4))
        staff_client(lab).post(f"{erased.path}/erase", data={"code": "P002"})
        expect(page.locator(".line-down")).to_be_visible()
        wifi.drop()
        wifi.is_deaf = wifi.is_down = False
        expect(row_of(page, staying)).to_contain_text("4/540")
        expect(page.locator(".line-down")).to_be_hidden()
        expect(row_of(page, erased)).to_have_count(0)


def test_alert_settings_are_saved_as_shown_and_a_rehearsal_starts(idle_lab, staff_page):
    lab, page, study = idle_lab, staff_page, idle_lab.new_study()
    log_in(page, lab, "pi", study)
    page.goto(f"{lab.url}/studies/{study.id}/settings/alerts")
    assert wcag_violations(page) == []
    page.get_by_label("Long gap (min)").fill("7.5")
    button(page, "Save").click()
    expect(page.get_by_text("The alerts are saved.")).to_be_visible()
    [stored] = lab.rows(StudyAlerts, study_id=study.id)
    assert stored.settings == AlertSettings(thresholds=Thresholds(gap_min=7.5))

    page.get_by_role("link", name="Board", exact=True).click()
    button(page, "Rehearse").click()
    expect(page.locator("#live")).to_contain_text("Bot Alder")
    assert wcag_violations(page) == []
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "End and delete").click()
    expect(page.get_by_text("The rehearsal and its data are deleted.")).to_be_visible()
