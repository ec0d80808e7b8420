"""No reload, crash, second tab or second computer repeats a trial, skips one or doubles one."""

import pytest
from sqlalchemy import delete

from rlwm_lab.domain.progress import Position
from rlwm_lab.tables.presence import Presence
from rlwm_lab.tables.sessions import Session, Trial
from tests.frontend.task.visit import ONE_BLOCK
from tests.support.waiting import eventually


def test_reload_during_feedback_gives_no_second_try_even_offline(visit, wifi):
    one = visit(ONE_BLOCK.changed(presentations=1, feedback_ms=60_000))
    one.person.play("stimulus")
    one.await_offline_copy()
    wifi.drop()
    for _ in range(2):
        one.person.play("feedback")
        one.reload()
        one.person.sees("returned")
    assert not one.trials
    wifi.is_down = False
    one.finishes_with_every_press_stored_once()
    assert len(one.entries("page_reloaded")) == 2
    one.await_empty_browser()


def test_killed_browser_keeps_the_trials_that_it_had_not_sent(visit, wifi, computer):
    one = visit(page=computer.context.new_page())
    one.person.play("stimulus")
    wifi.drop()
    one.person.play(trials=3)
    computer.kill()
    assert not one.trials
    wifi.is_down = False
    one.reopen(computer.start().context.new_page())
    one.finishes_with_every_press_stored_once()


def test_closed_lid_loses_nothing(visit, wifi, computer):
    one = visit(page=computer.context.new_page())
    one.person.play(trials=2)
    eventually(lambda: one.lab.rows(Presence, session_id=one.session.id))
    with computer.asleep():
        wifi.stall()
        eventually(lambda: one.entries("connection_lost"))
    one.finishes_with_every_press_stored_once()


@pytest.mark.parametrize("hears_of_it", [True, False])
def test_second_tab_takes_the_session_and_the_first_can_store_no_more(visit, hears_of_it):
    one = visit()
    first = one.person
    first.play(trials=2)
    tab = one.page.context.new_page()
    if not hears_of_it:
        tab.add_init_script("BroadcastChannel.prototype.postMessage = () => {}")
    one.reopen(tab)
    one.person.sees("returned")
    first.page.keyboard.press("c")
    first.sees("other_tab")
    one.finishes_with_every_press_stored_once()


def test_another_computer_goes_on_from_the_server_and_late_trials_are_kept_apart(
    visit, wifi, new_page, idle_lab
):
    one = visit()
    first = one.person
    first.play(trials=2)
    one.await_trials(2)
    wifi.drop()
    first.play(trials=2)

    one.link = idle_lab.link(one.session)
    second = one.open(new_page()).person
    second.sees("elsewhere")
    assert idle_lab.session(one.session).run == 1
    second.click("here")
    second.play("keyboard")
    second.play(trials=1)

    wifi.is_down = False
    first.sees("elsewhere")
    eventually(lambda: sum('"kind":"trial"' in row.record for row in one.set_aside) == 2)
    assert all(row.late for row in one.set_aside)
    second.play()
    assert [trial.action for trial in one.trials] == first.pressed[:2] + second.pressed
    assert [trial.run for trial in one.trials] == [1, 1, 2, 2, 2, 2]
    assert one.details.resumed_blocks == [1]


@pytest.mark.parametrize("lost_records", [0, 3], ids=["refusal", "restored backup"])
def test_server_that_is_behind_leads_to_a_new_run_and_not_to_a_stall(visit, lost_records):
    one = visit()
    one.person.play(trials=3)
    one.await_trials(3)
    with one.lab.database.write() as db:
        session = db.get(Session, one.session.id)
        stored = [session.progress.stored[0] - lost_records]
        session.progress = type(session.progress)(stored=stored, position=Position())
        db.execute(delete(Trial).filter_by(session_id=session.id))
    one.person.press(1)
    one.person.sees("resync")
    one.person.pressed.clear()
    one.person.click("continue")
    one.person.sees("instructions")
    assert one.person.play() == [trial.action for trial in one.trials]
    assert len(one.trials) == 6
    [kept] = [row for row in one.set_aside if '"kind":"trial"' in row.record]
    assert (kept.run, kept.late) == (1, bool(lost_records))


def test_full_disk_shows_no_feedback_and_says_why(visit):
    one = visit()
    one.person.play(trials=1)
    one.page.evaluate("""() => {
      IDBObjectStore.prototype.add = function () { this.transaction.abort(); };
    }""")
    one.page.keyboard.press("c")
    one.person.sees("broken")
    with one.page.expect_navigation():
        one.person.click("retry")
    one.finishes_with_every_press_stored_once()
