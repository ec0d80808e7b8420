import json
import time
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from websockets import ConnectionClosed

from rlwm_lab.domain import protocol
from rlwm_lab.services.intake.presence import SPACING_S
from rlwm_lab.store.schema import now
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.presence import Presence
from rlwm_lab.tables.sessions import Trial
from tests.support.waiting import eventually
from tests.support.wire import Wire, next_message


@pytest.fixture
def session(lab):
    return lab.invite(lab.new_study())[0]


@pytest.fixture
def wire(lab, session):
    return Wire(lab.link(session))


def connection_events(lab, session):
    entries = lab.rows(Entry, session_id=session.id)
    return [
        (entry.kind, entry.detail[:6]) for entry in entries if entry.kind.startswith("connection")
    ]


@pytest.mark.slow
def test_a_closed_socket_a_return_and_a_silence_reach_the_lab_book(lab, session, wire):
    with wire.socket():
        eventually(lambda: lab.rows(Presence, session_id=session.id))
    eventually(lambda: connection_events(lab, session))
    with wire.socket():  # which answers no ping
        eventually(lambda: len(connection_events(lab, session)) == 3)
    assert connection_events(lab, session) == [
        ("connection_lost", "closed"),
        ("connection_restored", "after "),
        ("connection_lost", "silent"),
    ]


def test_news_reaches_a_socket_and_a_waiting_http_request(wire):
    with wire.socket() as socket:
        before = next_message(socket, "state")
        wire.send(wire.welcome())
        assert next_message(socket, "state")["step"] == 1
    pong = {"type": "pong", "sent_ms": 0, "run": 1, "state_version": before["version"]}
    assert [message["type"] for message in wire.post(pong)] == ["state", "ping"]


def test_a_wrong_link_is_told_so(lab, wire):
    with pytest.raises(ConnectionClosed), wire.socket(f"{lab.url}/p/wrong") as socket:  # noqa: PT012
        assert next_message(socket, "problem")["code"] == "gone"
        socket.recv(30)


def test_a_message_past_the_size_limit_closes_the_socket(wire):
    with wire.socket() as socket, pytest.raises(ConnectionClosed):  # noqa: PT012
        socket.send(" " * (protocol.MAX_MESSAGE_BYTES + 1))
        next_message(socket, "never")


def test_a_flood_is_cut_off(wire):
    with wire.socket() as socket, pytest.raises(ConnectionClosed):  # noqa: PT012
        for _ in range(10 * protocol.MAX_MESSAGES_PER_S):
            socket.send('{"type": "pong", "sent_ms": 0}')
        next_message(socket, "never")


ODD = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("a\0b"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
SAMPLES = [
    {"kind": "chat", "text": "hello"},
    {"kind": "identity", "name": "x", "contact": "y"},
    {"kind": "answers", "answers": {"age": "30"}},
    {"kind": "event", "event": "focus_lost"},
    {"kind": "step_done", "step": 7},
    {"kind": "consent", "version": 1, "agreed": True},
    {"kind": "go_no_go", "phase": "main", "trial": 1, "rt_ms": 1},
    {"kind": "trial", "phase": "test", "block": 1, "trial": 1, "stimulus": 1, "action": 1},
    {"kind": "system", "system": {"browser": "x", "screen_width": 1, "screen_height": 1}},
    {"kind": "feedback", "shown": []},
]


@st.composite
def damaged(draw, samples):
    sample = draw(st.sampled_from(samples))
    return sample | {draw(st.sampled_from([*sample, "\0extra"])): draw(ODD)}


@pytest.mark.slow
def test_no_message_or_record_upsets_the_session(lab, session, wire):
    wire.send(wire.welcome())
    messages = [{"type": "records", "run": 5, "records": [{"seq": 1}]}, {"type": "x", "run": 1}]
    nonsense = st.binary() | st.text() | st.just("[" * 100_000) | damaged(messages).map(json.dumps)

    @settings(max_examples=120, suppress_health_check=list(HealthCheck))
    @given(nonsense, damaged(SAMPLES))
    def survives(message, record):
        socket.send(message)
        assert next_message(socket, "problem")["code"] == "malformed"
        numbered = wire.record("chat") | record
        socket.send(json.dumps({"type": "records", "run": 1, "records": [numbered]}))
        assert next_message(socket, "ack")["stored"] == wire.seq

    with wire.socket() as socket:
        survives()
    assert wire.send(wire.trials(3))["refused"] == []
    assert len(lab.rows(Trial, session_id=session.id)) == 3


@pytest.mark.slow
def test_heartbeats_between_trials_are_seldom_written_but_silence_is_seen(lab, session, wire):
    wire.send(wire.welcome())
    written = set()
    with wire.socket() as socket:
        for trial in wire.trials(12):
            socket.send(json.dumps({"type": "records", "run": 1, "records": [trial]}))
            next_message(socket, "ack")
            socket.send('{"type": "pong", "sent_ms": 0}')
            time.sleep(SPACING_S)
            written |= {presence.heard_at for presence in lab.rows(Presence, session_id=session.id)}
        assert 1 <= len(written) <= 5
        assert not connection_events(lab, session)
        eventually(lambda: connection_events(lab, session) == [("connection_lost", "silent")])


@pytest.mark.slow
def test_someone_whose_web_process_is_gone_is_shown_as_lost(lab, session, wire):
    with lab.database.write() as db:
        heard = {
            "heard_at": now() - timedelta(minutes=1),
            "heard_by": "gone",
            "transport": "socket",
        }
        db.add(Presence(session_id=session.id, online=True, **heard))
    eventually(lambda: connection_events(lab, session) == [("connection_lost", "silent")])
