import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from rlwm.errors import InputError
from rlwm_lab.services.bots.player import Bot
from rlwm_lab.services.rehearsal.rules import DESIGN
from rlwm_lab.services.rehearsal.scenarios import SCENARIOS
from rlwm_lab.tables.alerts import Alert
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study
from tests.support.staff import staff_client
from tests.support.supervision import open_board
from tests.support.wire import Wire


def rehearse(client, study):
    board = client.post(f"/studies/{study.id}/rehearsal").json()["location"]
    return board, int(board.split("/")[2])


@pytest.mark.slow
def test_a_rehearsal_has_bots_and_a_colleague_and_leaves_the_study_untouched(lab):
    study = lab.new_study()
    client = staff_client(lab, "experimenter", study)
    _, replaced = rehearse(client, study)
    path, rehearsal = rehearse(client, study)
    assert [row.id for row in lab.rows(Study, parent_id=study.id)] == [rehearsal] != [replaced]
    [link] = re.findall(r'data-copy="([^"]+)"', client.get(path).text)
    Wire(link)
    with open_board(lab, path, client.staff) as board:
        board.until(lambda: any(row["state"] == "waiting" for row in board.rows.values()))
        assert {"Your colleague", "Bot Alder"} <= {row["name"] for row in board.rows.values()}
        bot = min(board.rows)
        with open_board(lab, f"/sessions/{bot}", client.staff) as feed:
            feed.socket.send("watch")
            feed.until(lambda: any("screen" in message for message in feed.messages))
        with open_board(lab, "/board", client.staff) as everything:
            assert not everything.rows
        assert client.post(f"/studies/{study.id}/rehearsal/end").status_code == 422
        client.post(f"/studies/{rehearsal}/rehearsal/end").raise_for_status()
        board.until(lambda: not board.rows)
    assert not lab.rows(Study, parent_id=study.id)
    assert not lab.rows(Session, study_id=study.id) + lab.rows(Entry, study_id=study.id)


@pytest.mark.slow
def test_the_cast_acts_out_its_incidents(sqlite_lab):
    lab, study = sqlite_lab, sqlite_lab.new_study(DESIGN, reviews_erasures=True)
    sessions = lab.invite(study, len(SCENARIOS))
    with lab.database.write() as db:
        for session in sessions:  # a bot's choices are seeded by its token
            db.get_one(Session, session.id).token = session.token = f"cast-{session.participant}"

    async def play():
        bots = [
            Bot(lab.link(session), part, 500)
            for session, part in zip(sessions, SCENARIOS, strict=True)
        ]
        return await asyncio.gather(*(bot.play() for bot in bots), return_exceptions=True)

    with ThreadPoolExecutor(1) as thread:
        *complete, withdrawn = thread.submit(asyncio.run, play()).result()
    assert complete == [None] * (len(SCENARIOS) - 1)
    assert isinstance(withdrawn, InputError)
    raised = {
        part.name: {alert.kind for alert in lab.rows(Alert, session_id=session.id)}
        for session, part in zip(sessions, SCENARIOS, strict=True)
    }
    assert raised["Bot Cedar"] >= {"help_asked", "chat"}
    assert raised["Bot Fir"] >= {"focus_lost", "fullscreen_left"}
    assert "rt_outliers" in raised["Bot Larch"]
    assert "same_key" in raised["Bot Maple"]
    assert "misses" in raised["Bot Oak"]
    assert "erasure_asked" in raised["Bot Rowan"]
