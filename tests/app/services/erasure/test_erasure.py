import gzip
import secrets

import httpx
import pandas as pd
import pytest
from sqlalchemy import select, text, update

from rlwm_lab.services.erasure import discarding, scrubbing
from rlwm_lab.services.erasure.rules import delete_study, erase_person, erased_count
from rlwm_lab.services.intake import links
from rlwm_lab.services.jobs import queue
from rlwm_lab.services.jobs.updates import ANALYZE_STUDY
from rlwm_lab.store.schema import Table, now
from rlwm_lab.tables.accounts import AuditEntry
from rlwm_lab.tables.erasure import Erasure
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.presence import Presence
from rlwm_lab.tables.runs import Run, RunTable
from rlwm_lab.tables.sessions import Session, Trial
from rlwm_lab.tables.studies import Identity, Person, Study
from rlwm_lab.tables.uploads import TrialUpload
from tests.analysis.reading.samples import person
from tests.support.offline import files_holding, migrated
from tests.support.staff import staff_client
from tests.support.waiting import eventually
from tests.support.wire import Wire, next_message


def erase(lab, session):
    with lab.database.write() as db:
        erase_person(db, db.get(Person, session.person_id), by=None)


def tables_holding(lab, session):
    """The tables with a row that points at this session or its person."""
    ids = {"session_id": session.id, "person_id": session.person_id}
    with lab.database.read() as db:
        return {
            table.name
            for table in Table.metadata.sorted_tables
            for name, id_ in ids.items()
            if name in table.c and db.execute(select(table).filter_by(**{name: id_})).first()
        }


def test_every_row_that_points_at_a_person_or_a_study_goes_with_them(sqlite_lab):
    kept_on_purpose = {"erasures"}
    for table in Table.metadata.sorted_tables:
        for column in table.c:
            if column.name in ("session_id", "person_id", "study_id"):
                cascades = any(key.ondelete == "CASCADE" for key in column.foreign_keys)
                assert cascades or table.name in kept_on_purpose, column


def test_erasure_leaves_a_count_and_a_late_outbox_brings_nobody_back(lab):
    study = lab.new_study()
    gone, stays = lab.invite(study, 2)
    secret = f"Secret-{secrets.token_hex(4)}"
    wire, other = Wire(lab.link(gone)), Wire(lab.link(stays))
    other.send(other.welcome())
    wire.send(wire.welcome())
    wire.send([wire.record("identity", name=secret), wire.record("chat", text=f"I am {secret}")])
    assert lab.rows(Identity, stated_name=secret)
    assert {"lab_book", "identities"} <= tables_holding(lab, gone)
    before = tables_holding(lab, stays)

    with wire.socket() as socket:
        next_message(socket, "state")
        erase(lab, gone)
        assert next_message(socket, "problem")["code"] == "gone"
    assert wire.send(wire.trials(5))["code"] == "gone"

    assert tables_holding(lab, gone) == {"erasures"}
    assert tables_holding(lab, stays) >= before
    with lab.database.read() as db:
        assert erased_count(db, study.id) == 1
    [entry] = lab.rows(AuditEntry, study=study.name)
    assert (entry.action, entry.detail) == ("erasure", "one participant")
    [newcomer] = lab.invite(study)
    assert newcomer.participant == "P003"
    assert secret not in lab.log
    assert gone.token not in lab.log


def test_the_running_server_clears_a_name_from_sqlites_files(new_lab):
    lab = new_lab(worker=False).start()
    [session] = lab.invite(lab.new_study())
    wire = Wire(lab.link(session))
    wire.send([*wire.welcome(), wire.record("chat", text="I am Rumpelstiltskin")])
    assert files_holding(lab, "Rumpelstiltskin")

    erase(lab, session)
    eventually(lambda: lab.rows(Erasure, scrubbed=True))
    assert not files_holding(lab, "Rumpelstiltskin", session.token)


def test_a_large_file_is_rewritten_once_nobody_is_taking_part(new_lab, monkeypatch):
    monkeypatch.setattr(scrubbing, "QUICK_BYTES", 0)
    lab = migrated(new_lab())
    queue.create_tables(lab.database)
    gone, stays = lab.invite(lab.new_study(), 2)
    with lab.database.write() as db:
        db.add(
            Presence(session_id=stays.id, online=True, heard_at=now(), heard_by="", transport="")
        )
        # Leaves a stale copy for certain, as moving rows between pages does now and then.
        db.execute(text("PRAGMA secure_delete = OFF"))
        erase_person(db, db.get(Person, gone.person_id), by=None)
    scrubbing.scrub(lab.database, overwritten := set())
    assert not lab.rows(Erasure, scrubbed=True)
    assert files_holding(lab, gone.token) == ["rlwm.db"]

    lab.invite(lab.new_study())
    scrubbing.scrub(lab.database, overwritten)
    assert (lab.settings.data / "rlwm.db-wal").stat().st_size, (
        "trials would wait for this every second"
    )

    with lab.database.write() as db:
        db.execute(update(Presence).values(online=False))
    scrubbing.scrub(lab.database, overwritten)
    assert lab.rows(Erasure, scrubbed=True)
    assert not files_holding(lab, gone.token)


@pytest.mark.slow
def test_fits_and_group_results_go_at_once_and_are_computed_again(sqlite_lab):
    lab, study = sqlite_lab, sqlite_lab.new_study()
    gone, stays = lab.invite(study, 2)
    lab.play([gone, stays])
    eventually(lambda: lab.rows(Run, study_id=study.id), 200)

    def group_results(db):
        report = select(Run.report).filter_by(study_id=study.id)
        tables = select(RunTable.content).join(Run).filter_by(study_id=study.id)
        packed = [*db.scalars(report), *db.scalars(tables)]
        return "".join(gzip.decompress(archive).decode() for archive in packed)

    with lab.database.write() as db:
        assert f"\n{gone.participant}," in group_results(db)
        under_way = Job(kind=ANALYZE_STUDY, study_id=study.id, state="running")
        db.add(under_way)
        erase_person(db, db.get(Person, gone.person_id), by=None)
        assert not group_results(db)
    # Without its row, a job that has read the person already stores nothing.
    assert not lab.rows(Job, id=under_way.id)
    assert tables_holding(lab, gone) == {"erasures"}

    eventually(lambda: lab.rows(Run, study_id=study.id), 200)
    with lab.database.read() as db:
        assert f"\n{gone.participant}," not in group_results(db)
        assert f"\n{stays.participant}," in group_results(db)


@pytest.mark.slow
def test_a_large_study_is_out_of_reach_at_once_and_its_rows_follow(lab, monkeypatch):
    monkeypatch.setattr(discarding, "PEOPLE_AT_ONCE", 1)
    study, admin = lab.new_study(), staff_client(lab)
    played, invited, begun = lab.invite(study, 3)
    lab.play([played])
    httpx.post(f"{lab.link(begun)}/begin").raise_for_status()
    pages = [f"/studies/{study.id}", f"/sessions/{played.id}", f"/p/{invited.token}"]
    assert [admin.get(page).status_code for page in pages] == [200] * 3

    with lab.database.write() as db:
        delete_study(db, db.get(Study, study.id), by=None)
        assert set(db.scalars(select(Session.id).filter_by(study_id=study.id))) == {
            played.id,
            invited.id,
        }
        assert links.find(db, invited.token) == (None, None)
    assert [admin.get(page).status_code for page in pages] == [404] * 3
    assert study.name not in admin.get("/").text
    eventually(lambda: not lab.rows(Study, id=study.id))
    assert not tables_holding(lab, played) | tables_holding(lab, invited)


@pytest.mark.slow
def test_removing_a_large_upload_takes_its_people_and_no_others(lab):
    study, pi = lab.new_study(), staff_client(lab)
    [stays], path = lab.invite(study), f"/studies/{study.id}/results/upload"
    first = person("1").head(3)
    trials = pd.concat(first.assign(participant=n) for n in range(discarding.PEOPLE_AT_ONCE + 1))
    files = {"files": ("trials.csv", trials.to_csv(index=False))}
    pi.post(path, files=files, data={"store": True}).raise_for_status()
    uploaded = lab.rows(Session, study_id=study.id, status="complete")
    assert len(uploaded) == discarding.PEOPLE_AT_ONCE + 1

    [upload] = lab.rows(TrialUpload, study_id=study.id)
    pi.post(f"{path}/{upload.id}/remove").raise_for_status()
    assert [session.id for session in lab.rows(Session, study_id=study.id)] == [stays.id]
    eventually(lambda: not lab.rows(TrialUpload, id=upload.id))
    assert all(tables_holding(lab, session) == {"erasures"} for session in uploaded)
    with lab.database.read() as db:
        assert erased_count(db, study.id) == 0


@pytest.mark.slow
def test_deleting_a_study_takes_its_rehearsals_and_tells_their_browsers(lab):
    study, rehearsal, other = lab.new_study(), lab.new_study(), lab.new_study()
    with lab.database.write() as db:
        db.get(Study, rehearsal.id).parent_id = study.id
    [session], [rehearsed], [bystander] = map(lab.invite, (study, rehearsal, other))
    lab.play([session])
    assert lab.rows(Trial, session_id=session.id)

    with Wire(lab.link(rehearsed)).socket() as socket:
        next_message(socket, "state")
        with lab.database.write() as db:
            delete_study(db, db.get(Study, study.id), by=None)
        assert next_message(socket, "problem")["code"] == "gone"
    assert not tables_holding(lab, session) | tables_holding(lab, rehearsed)
    assert lab.session(bystander)
    assert lab.rows(AuditEntry, study=study.name, action="erasure")
