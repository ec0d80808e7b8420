import os

import pytest

from rlwm_lab.tables.sessions import GoNoGoTrial, SessionDetails, Trial
from tests.support.firefox import PROGRAM, FirefoxParticipant, firefox_tab
from tests.support.participant import TINY


@pytest.mark.skipif(not PROGRAM and not os.environ.get("CI"), reason="Firefox is not installed")
def test_a_whole_session_in_firefox(idle_lab, tmp_path):
    [session] = idle_lab.invite(idle_lab.new_study(TINY))
    with firefox_tab(tmp_path) as tab:
        pressed = FirefoxParticipant(tab, idle_lab.link(session)).play()
    trials = sorted(idle_lab.rows(Trial, session_id=session.id), key=lambda trial: trial.seq)
    assert [trial.action for trial in trials] == pressed
    assert {trial.phase for trial in trials} == {"learning", "test"}
    assert len(idle_lab.rows(GoNoGoTrial, session_id=session.id)) == TINY.go_no_go_trials
    assert idle_lab.session(session).status == "complete"
    assert "Firefox" in idle_lab.rows(SessionDetails, session_id=session.id)[0].system.browser
