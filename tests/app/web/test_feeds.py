import json

from sqlalchemy import event

from rlwm_lab.services.board.table import BoardTable, News
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.sessions import Session, Trial
from tests.support.staff import new_staff, staff_client
from tests.support.supervision import NO_PRACTICE, at_work, open_board
from tests.support.waiting import eventually
from tests.support.wire import Wire


def test_a_board_is_told_everything_once_and_then_only_what_changes(lab):
    study = lab.new_study(NO_PRACTICE)
    lab.invite(study)  # who has not begun, and has no row
    person = at_work(lab, study)
    person.send(person.right_answers(29) + person.trials(1, action=None, rt_ms=None))
    with open_board(lab, f"/studies/{study.id}/board") as board:
        [row] = board.rows.values()
        assert (row["done"], row["total"], row["accuracy"], row["n_missed"]) == (30, 540, 0.97, 1)
        assert (row["steps"][row["step"]], row["place"]) == ("Learning", "Block 2 of 14")
        assert 25 < row["minutes_left"] < 40
        person.send(person.right_answers(1, rt_ms=9000))
        board.shows(person.id, done=31, n_rt_outliers=1)
        assert row["rts_ms"][-1] == 9000 > row["slowest_ms"]
        assert not {"participant", "total", "alerts"} & board.messages[-1]["rows"][0].keys()

        with person.online():
            board.shows(person.id, online=True)
        board.shows(person.id, online=False, drops=1)
        staff_client(lab).post(f"{person.path}/erase", data={"code": row["participant"]})
        board.until(lambda: not board.rows)


def test_the_board_of_all_studies_shows_only_ones_own(lab):
    ours, theirs = lab.new_study(), lab.new_study()
    at_work(lab, theirs)
    with open_board(lab, "/board", new_staff(lab, "experimenter", ours)) as board:
        at_work(lab, theirs)
        person = at_work(lab, ours)
        board.shows(person.id, state="working")
        assert board.rows.keys() == {person.id}


def test_a_board_never_reads_the_trials(sqlite_lab):
    person, statements = at_work(sqlite_lab), []
    person.send(person.trials(5))
    reader = new_staff(sqlite_lab)
    with sqlite_lab.database.read() as db:
        event.listen(db.connection(), "before_cursor_execute", lambda *of: statements.append(of[2]))
        [row], _ = BoardTable(reader, Session.id == person.id).update(db, News(everything=True))
    assert row["done"] == 5
    assert statements
    assert not [statement for statement in statements if "trials" in statement]


def test_the_abandoned_leave_the_board_but_a_wish_for_erasure_stays(sqlite_lab):
    lab, study = sqlite_lab, sqlite_lab.new_study(reviews_erasures=True)
    abandoned, withdrawn = at_work(lab, study), at_work(lab, study)
    withdrawn.send([withdrawn.record("withdrawal", erase=True)])
    staff_client(lab).post(f"{withdrawn.path}/acknowledge", data={"kind": "erasure_asked"})
    abandoned.let_time_pass(7 * 3600)
    with lab.database.write() as db:
        session = db.get_one(Session, withdrawn.id)
        session.ended_at = session.ended_at.replace(year=2020, day=1)
    with open_board(lab, f"/studies/{study.id}/board") as board:
        assert board.rows.keys() == {withdrawn.id}
        with abandoned.online():
            board.shows(abandoned.id, online=True, participant="P001")


def test_fits_reach_the_board_by_themselves(postgres_lab):
    lab, study = postgres_lab, postgres_lab.new_study()
    [session] = lab.invite(study)
    with open_board(lab, f"/studies/{study.id}/board") as board:
        lab.play([session])
        row = board.shows(session.id, status="complete")
        board.until(lambda: row["outcome"] and not row["job"])
    assert 0 <= row["outcome"]["final_accuracy"] <= 1
    assert row["outcome"]["parameters"]
    page = staff_client(lab, "experimenter", study).get(f"/sessions/{session.id}/fits").text
    assert row["outcome"]["model"] in page
    assert 'value="rlwmi" data-curve=\'[{' in page


def test_a_failed_job_shows_with_its_error(sqlite_lab):
    lab, study = sqlite_lab, sqlite_lab.new_study()
    person = at_work(lab, study)
    with open_board(lab, f"/studies/{study.id}/board") as board:
        with lab.database.write() as db:
            job = Job(kind="fit_session", study_id=study.id, session_id=person.id)
            job.state, job.error = "failed", "Out of memory"
            db.add(job)
            signal(db, Topic.RESULTS, study.id)
        board.shows(person.id, job={"id": job.id, "failed": True, "error": "Out of memory"})
    page = staff_client(lab, "pi", study).get(f"{person.path}/fits").text
    assert "Out of memory" in page
    assert f"/jobs/{job.id}/retry" in page


def test_a_session_feed_sends_each_trial_and_entry_once_and_screens_only_when_asked(lab):
    person, other = at_work(lab), at_work(lab)
    person.send(person.trials(10))
    view = {"kind": "fixation"}
    with (
        person.online() as socket,
        other.online() as elsewhere,
        open_board(lab, person.path) as feed,
    ):
        person.send(person.trials(30))
        person.events("help_asked")
        feed.until(lambda: "help_asked" in [entry["kind"] for entry in feed.all_of("entries")])
        feed.until(lambda: len(feed.all_of("trials")) >= 40)
        assert {"type": "watch"} not in person.heard
        feed.socket.send("watch")
        eventually(lambda: {"type": "watch"} in person.heard)
        elsewhere.send(json.dumps({"type": "screen", "view": {"kind": "blank"}}))
        socket.send(json.dumps({"type": "screen", "view": view}))
        feed.until(lambda: {"screen": view} in feed.messages)
    assert [message["screen"] for message in feed.messages if "screen" in message] == [view]
    assert {"type": "watch"} not in other.heard
    stored = lab.rows(Trial, session_id=person.id)
    assert [trial["rt_ms"] for trial in feed.all_of("trials")] == [trial.rt_ms for trial in stored]
    ids = [entry["id"] for entry in feed.all_of("entries")]
    assert len(ids) == len(set(ids))


def test_a_replay_has_every_trial_in_the_order_played(sqlite_lab):
    lab = sqlite_lab
    [session] = lab.invite(lab.new_study())
    lab.play([session])
    scenes = staff_client(lab).get(f"/sessions/{session.id}/replay").json()
    trials = sorted(lab.rows(Trial, session_id=session.id), key=lambda trial: trial.seq)
    pictures = [scene["frames"] for scene in scenes if "Go/no-go" not in scene["label"]]
    assert [(frames[1][1], frames[2][0]["pressed"]) for frames in pictures] == [
        (trial.rt_ms, trial.action) for trial in trials
    ]
    parts = [scene["label"].partition(",")[0] for scene in scenes]
    assert list(dict.fromkeys(parts))[::3] == ["Practice", "Block 3", "Test"]


def test_the_view_of_a_session_that_has_not_begun_comes_alive(sqlite_lab):
    lab, study = sqlite_lab, sqlite_lab.new_study()
    [session] = lab.invite(study)
    assert "Has not begun" in staff_client(lab).get(f"/sessions/{session.id}").text
    with open_board(lab, f"/sessions/{session.id}") as feed:
        assert not feed.rows
        Wire(lab.link(session))
        feed.shows(session.id, status="running")
