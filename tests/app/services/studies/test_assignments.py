import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise
from random import Random

import pytest
from websockets.sync.client import connect

from rlwm.design import PRESETS
from rlwm_lab.domain.allocation import Allocation, orders
from rlwm_lab.domain.repeats import Repeat
from rlwm_lab.services.sessions.lifecycle import snapshot_of
from rlwm_lab.services.studies import assignments, covariates
from rlwm_lab.store.schema import now
from rlwm_lab.tables.results import SessionFit
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Person, Study
from tests.support.downloads import Downloads
from tests.support.participant import TINY
from tests.support.staff import cookie_header, staff_client, stranger
from tests.support.waiting import eventually
from tests.support.wire import Wire

GAIN_LOSS = TINY.changed(conditions=PRESETS["gain_loss"].conditions)
TWO_ARMS = Allocation(arms=("verum", "sham"))


def drawn_for(lab, sessions):
    with lab.database.read() as db:
        found = assignments.stored(db, Person.study_id == sessions[0].study_id)
    return [found.get(session.person_id) for session in sessions]


def begin(lab, *sessions):
    with ThreadPoolExecutor(12) as threads:
        post = stranger(lab).post
        list(
            threads.map(
                lambda session: post(f"{lab.link(session)}/begin").raise_for_status(), sessions
            )
        )


def plan_of(lab, session):
    with lab.database.read() as db:
        return snapshot_of(db, session).plan


def test_blocks_are_balanced_and_every_one_of_their_orders_occurs():
    rng, people = Random(0), []
    crossover = TWO_ARMS.model_copy(update={"visit_conditions": ("on", "off")})
    for _ in range(240):
        people.append(crossover.draw(rng, GAIN_LOSS, people))
    blocks = {tuple(person.arm for person in people[n : n + 4]) for n in range(0, 240, 4)}
    assert len(blocks) == 6
    assert {block.count("sham") for block in blocks} == {2}
    assert all(len(set(people[n : n + 8])) == 8 for n in range(0, 240, 8))


@pytest.mark.parametrize("names", ["ab", "abc", "abcd", "abcde"])
def test_each_condition_is_in_each_place_and_after_each_other_equally_often(names):
    rows, n = orders(names), len(names)
    places = Counter(pair for row in rows for pair in enumerate(row))
    follows = Counter(pair for row in rows for pair in pairwise(row))
    assert (len(places), len(follows)) == (n * n, n * (n - 1))
    assert len(set(places.values())) == len(set(follows.values())) == 1


def test_many_who_start_at_once_are_balanced_within_their_groups(lab):
    study = lab.new_study(GAIN_LOSS, allocation=TWO_ARMS.model_copy(update={"by_group": True}))
    sessions = lab.invite(study, 48)
    groups = [f"site{n % 12}" for n in range(48)]
    groups.sort()
    with lab.database.write() as db:
        given = {
            (session.person_id, 0): {"group": g}
            for session, g in zip(sessions, groups, strict=True)
        }
        covariates.put(db, db.get(Study, study.id), given)
    begin(lab, *sessions)
    drawn = drawn_for(lab, sessions)
    assert len(set(zip(groups, drawn, strict=True))) == 48
    firsts = [plan_of(lab, session).learning[0].condition for session in sessions]
    assert firsts == [assignment.blocks[0] for assignment in drawn]


def test_a_dropouts_place_goes_to_the_next(lab):
    study = lab.new_study(GAIN_LOSS, allocation=TWO_ARMS)
    pi, people = staff_client(lab, "pi", study), lab.invite(study, 7)
    begin(lab, *people[:4])
    wire = Wire(lab.link(people[0]))
    wire.send([*wire.welcome(), wire.record("withdrawal")])
    begin(lab, people[4])
    with lab.database.write() as db:
        db.get(Session, people[1].id).active_at = now() - timedelta(hours=3)
    pi.post(f"/studies/{study.id}/people/{people[5].person_id}/assign").raise_for_status()
    begin(lab, people[5])
    pi.post(f"/sessions/{people[2].id}/stop", data={"reason": "-"}).raise_for_status()
    begin(lab, people[6])
    drawn = drawn_for(lab, people)
    assert drawn[4:] == drawn[:3]
    assert "Dropped out" in pi.get(f"/studies/{study.id}/settings/steps/arms").text
    renamed = pi.post(f"/studies/{study.id}/settings/steps/arms", data={"arms": "verum, other"})
    assert "must stay" in renamed.json()["message"]


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"arms": "one"}, "2 to 8 arms"),
        ({"arms": "a, A"}, "Two arms"),
        ({"arms": "a, =1+1"}, "must be a letter"),
        ({"arms": "gain, los"}, "los is not"),
        ({"visit_conditions": "a, b, c"}, "3 for 2"),
        ({"arms": "gain, loss", "visit_conditions": "loss, gain"}, "not both"),
    ],
)
def test_bad_arms_are_refused_with_their_cause(sqlite_lab, form, cause):
    study = sqlite_lab.new_study(GAIN_LOSS, repeats=[Repeat()])
    answer = staff_client(sqlite_lab).post(f"/studies/{study.id}/settings/steps/arms", data=form)
    assert cause in answer.json()["message"]


def test_conditions_that_set_an_arms_task_cannot_leave_the_design(sqlite_lab):
    study = sqlite_lab.new_study(GAIN_LOSS, allocation=Allocation(arms=("gain", "loss")))
    pi, settings = staff_client(sqlite_lab), f"/studies/{study.id}/settings"
    assert 'name="reference.arm"' in pi.get(f"{settings}/plan").text
    without = {"toml": TINY.to_toml()}
    assert '"gain" sets the task' in pi.post(f"{settings}/design", data=without).json()["message"]
    assert sqlite_lab.rows(Study, id=study.id)[0].design == GAIN_LOSS
    pi.post(f"{settings}/steps/arms", data={"arms": ""}).raise_for_status()
    pi.post(f"{settings}/design", data=without).raise_for_status()


def test_a_study_that_pays_for_its_conditions_points_has_its_pages(sqlite_lab):
    bonus = {"basis": "points", "rate": 0.01, "start": 1, "cap": 2, "currency": "GBP"}
    study = sqlite_lab.new_study(GAIN_LOSS.changed(bonus=bonus))
    assert "minutes in all" in staff_client(sqlite_lab).get(f"/studies/{study.id}").text


@pytest.mark.slow
def test_a_hidden_condition_sets_the_task_and_reaches_no_experimenter(sqlite_lab):
    lab, design = sqlite_lab, GAIN_LOSS.changed(presentations=6)  # long enough to be fitted
    allocation = TWO_ARMS.model_copy(
        update={"visit_conditions": ("gain", "loss"), "is_hidden": True}
    )
    study = lab.new_study(design, allocation=allocation, repeats=[Repeat(earliest_days=0)])
    files, experimenter = Downloads(lab, study), staff_client(lab, "experimenter", study)
    files.pi.post(f"{files.path}/settings/fitting", data={"model": "classic"}).raise_for_status()
    [first] = lab.invite(study)
    lab.play([first])
    [second] = lab.rows(Session, study_id=study.id, visit=2)
    wire = Wire(lab.link(second))
    wire.send(wire.welcome())
    [drawn] = drawn_for(lab, [first])
    assert drawn.arm not in wire.begun.script.model_dump_json()
    for session, condition in zip((first, second), drawn.visits, strict=True):
        assert {block.condition for block in plan_of(lab, session).blocks} == {condition}
    table = files.table("sessions")
    assert (list(table.arm), tuple(table.visit_condition)) == ([drawn.arm] * 2, drawn.visits)

    person = f"{files.path}/people/{first.person_id}"
    assert f"Arm: {drawn.arm}" in files.pi.get(person).text
    pages = [person, *(f"{files.path}/{path}" for path in ("people", "lab-book", "board"))]
    pages += [
        f"/sessions/{first.id}{path}" for path in ("", "/panel", "/fits", "/stage", "/replay")
    ]
    seen = [experimenter.get(page).raise_for_status().text for page in pages]
    assert seen[-2:] == ['{"hidden":true}', "[]"]

    def feed(client, session):
        url = f"ws://127.0.0.1:{lab.port}/sessions/{session.id}/socket"
        return connect(url, additional_headers=cookie_header(lab, client.staff))

    assert "Hidden" in seen[-3]
    eventually(lambda: lab.rows(SessionFit, session_id=first.id), 200)
    with feed(experimenter, first) as past:
        seen.append(past.recv(30))
    assert re.search(r'"parameters": ?{}', seen[-1])
    with feed(experimenter, second) as blind, feed(files.pi, second) as sighted:
        seen += [blind.recv(30), sighted.recv(30)]
        screen = {"type": "screen", "view": {"kind": "feedback", "points": -1}}
        with wire.socket() as socket:
            socket.send(json.dumps(screen))
            while "screen" not in sighted.recv(30):
                pass
        wire.send([wire.record("chat", text="The end")])
        while "The end" not in seen[-1]:
            seen.append(blind.recv(30))
    assert not re.search(rf'\b(gain|loss|{drawn.arm})\b|"screen"|"points"', "".join(seen))
