import pytest

from rlwm.design import PRESETS
from rlwm_lab.tables.sessions import GoNoGoTrial, SetAside, Trial


@pytest.mark.slow
def test_bots_play_whole_sessions_from_the_command_line(lab):
    sessions = lab.invite(lab.new_study(PRESETS["weydmann2023"]), 2)
    done = lab.rlwm("bots", *map(lab.link, sessions), "--speed", 2000, "--behaviour", "flaky")
    assert "2 of 2" in done.stdout
    for session in sessions:
        assert lab.session(session).status == "complete"
        learning = lab.rows(Trial, session_id=session.id, phase="learning")
        assert len(learning) == 540
        assert min(trial.rt_ms for trial in learning) > 150
        assert len(lab.rows(GoNoGoTrial, session_id=session.id)) == 212
        assert not lab.rows(SetAside, session_id=session.id)


@pytest.mark.slow
def test_blocks_that_end_on_performance_are_played_through(lab):
    [session] = lab.invite(lab.new_study(PRESETS["collins_frank2018"]))
    lab.play([session])
    assert 72 * 9 < len(lab.rows(Trial, session_id=session.id, phase="learning")) < 72 * 15


@pytest.mark.slow
def test_a_wrong_or_used_link_gets_a_plain_message(sqlite_lab):
    lab = sqlite_lab
    [session] = lab.invite(lab.new_study())
    lab.play([session])
    done = lab.rlwm("bots", lab.link(session), f"{lab.url}/p/wrong", check=False)
    assert done.returncode == 1
    assert "This link has been used" in done.stderr
    assert "This link is not valid" in done.stderr
