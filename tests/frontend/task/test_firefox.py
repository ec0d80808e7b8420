import os

import pytest

from rlwm_lab.tables.sessions import GoNoGoTrial, SessionDetails, Trial
from tests.support.firefox import PROGRAM, FirefoxParticipant, firefox_tab
from tests.support.participant import TINY


@pytest.mark.skipif(not PROGRAM and not os.environ.get("CI"), reason="Firefox is not installed")
def test_a_whole_session_in_firefox(sqlite_lab, tmp_path):
    [session] = sqlite_lab.invite(sqlite_lab.new_study(TINY))
    with firefox_tab(tmp_path) as tab:
        pressed = FirefoxParticipant(tab, sqlite_lab.link(session)).play()
    trials = sorted(sqlite_lab.rows(Trial, session_id=session.id), key=lambda one: one.seq)
    assert [one.action for one in trials] == pressed
    assert {one.phase for one in trials} == {"learning", "test"}
    assert len(sqlite_lab.rows(GoNoGoTrial, session_id=session.id)) == TINY.go_no_go_trials
    assert sqlite_lab.session(session).status == "complete"
    assert "Firefox" in sqlite_lab.rows(SessionDetails, session_id=session.id)[0].system.browser
