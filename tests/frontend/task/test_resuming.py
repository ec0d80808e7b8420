"""No reload, crash, second tab or second computer repeats a trial, skips one or doubles one."""

import pytest
from sqlalchemy import delete

from rlwm_lab.domain.progress import Position
from rlwm_lab.tables.presence import Presence
from rlwm_lab.tables.sessions import Session, Trial
from tests.frontend.task.visit import ONE_BLOCK
from tests.support.waiting import eventually


def test_reload_during_feedback_gives_no_second_try_even_offline(visit, wifi):
    taker = visit(ONE_BLOCK.changed(presentations=1, feedback_ms=60_000))
    taker.person.play("stimulus")
    taker.await_offline_copy()
    wifi.drop()
    for _ in range(2):
        taker.person.play("feedback")
        taker.reload()
        taker.person.sees("returned")
    assert not taker.trials
    wifi.is_down = False
    taker.finishes_with_every_press_stored_once()
    assert len(taker.entries("page_reloaded")) == 2
    taker.await_empty_browser()


def test_killed_browser_keeps_the_trials_that_it_had_not_sent(visit, wifi, computer):
    taker = visit(page=computer.context.new_page())
    taker.person.play("stimulus")
    wifi.drop()
    taker.person.play(trials=3)
    computer.kill()
    assert not taker.trials
    wifi.is_down = False
    taker.reopen(computer.start().context.new_page())
    taker.finishes_with_every_press_stored_once()


def test_closed_lid_loses_nothing(visit, wifi, computer):
    taker = visit(page=computer.context.new_page())
    taker.person.play(trials=2)
    eventually(lambda: taker.lab.rows(Presence, session_id=taker.session.id))
    with computer.asleep():
        wifi.stall()
        eventually(lambda: taker.entries("connection_lost"))
    taker.finishes_with_every_press_stored_once()


@pytest.mark.parametrize("hears_of_it", [True, False])
def test_second_tab_takes_the_session_and_the_first_can_store_no_more(visit, hears_of_it):
    taker = visit()
    first = taker.person
    first.play(trials=2)
    tab = taker.page.context.new_page()
    if not hears_of_it:
        tab.add_init_script("BroadcastChannel.prototype.postMessage = () => {}")
    taker.reopen(tab)
    taker.person.sees("returned")
    first.page.keyboard.press("c")
    first.sees("other_tab")
    taker.finishes_with_every_press_stored_once()


def test_another_computer_goes_on_from_the_server_and_late_trials_are_kept_apart(
    visit, wifi, new_page, idle_lab
):
    taker = visit()
    first = taker.person
    first.play(trials=2)
    taker.await_trials(2)
    wifi.drop()
    first.play(trials=2)

    taker.link = idle_lab.link(taker.session)
    second = taker.open(new_page()).person
    second.sees("elsewhere")
    assert idle_lab.session(taker.session).run == 1
    second.click("here")
    second.play("keyboard")
    second.play(trials=1)

    wifi.is_down = False
    first.sees("elsewhere")
    eventually(lambda: sum('"kind":"trial"' in row.record for row in taker.set_aside) == 2)
    assert all(row.late for row in taker.set_aside)
    second.play()
    assert [trial.action for trial in taker.trials] == first.pressed[:2] + second.pressed
    assert [trial.run for trial in taker.trials] == [1, 1, 2, 2, 2, 2]
    assert taker.details.resumed_blocks == [1]


@pytest.mark.parametrize("lost_records", [0, 3], ids=["refusal", "restored backup"])
def test_server_that_is_behind_leads_to_a_new_run_and_not_to_a_stall(visit, lost_records):
    taker = visit()
    taker.person.play(trials=3)
    taker.await_trials(3)
    with taker.lab.database.write() as db:
        session = db.get(Session, taker.session.id)
        stored = [session.progress.stored[0] - lost_records]
        session.progress = type(session.progress)(stored=stored, position=Position())
        db.execute(delete(Trial).filter_by(session_id=session.id))
    taker.person.press(1)
    taker.person.sees("resync")
    taker.person.pressed.clear()
    taker.person.click("continue")
    taker.person.sees("instructions")
    assert taker.person.play() == [trial.action for trial in taker.trials]
    assert len(taker.trials) == 6
    [kept] = [row for row in taker.set_aside if '"kind":"trial"' in row.record]
    assert (kept.run, kept.late) == (1, bool(lost_records))


def test_full_disk_shows_no_feedback_and_says_why(visit):
    taker = visit()
    taker.person.play(trials=1)
    taker.page.evaluate("""() => {
      IDBObjectStore.prototype.add = function () { this.transaction.abort(); };
    }""")
    taker.page.keyboard.press("c")
    taker.person.sees("broken")
    with taker.page.expect_navigation():
        taker.person.click("retry")
    taker.finishes_with_every_press_stored_once()
