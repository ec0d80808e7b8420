import sqlite3
import threading
from contextlib import closing

import pytest
from sqlalchemy import bindparam, insert, select, text
from sqlalchemy.exc import IntegrityError

from rlwm_lab.store.bare import Bare
from rlwm_lab.tables.erasure import Erasure
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.sessions import Session
from tests.support.offline import migrated


def test_bare_statements_give_what_sqlalchemy_gives(new_lab, database_url):
    lab = migrated(new_lab(database_url))
    ids = [one.id for one in lab.invite(lab.new_study(), 3)][1:]
    chosen = select(Session.__table__).where(Session.id.in_(bindparam("ids")), ~Session.paused)
    erasure = {"mark": "a", "study_mark": "b", "study_id": 1, "what": "study"}
    with lab.database.write() as db:
        usual = db.connection().execute(chosen, {"ids": ids}).all()
        Bare(insert(Erasure)).run(db.connection(), [erasure])
    with lab.database.glance() as connection:
        bare = Bare(chosen).rows(connection, ids=[*ids, 0])
    assert len(usual) == 2
    assert repr([list(row) for row in bare]) == repr([list(row) for row in usual])
    assert lab.rows(Erasure)[0].erased_at  # a default that Python works out


def test_a_commit_that_fails_leaves_no_lock(new_lab):
    lab = migrated(new_lab())

    def commit_an_orphan():
        with lab.database.write() as db:
            db.execute(text("PRAGMA defer_foreign_keys = ON"))
            db.add(Job(kind="any", study_id=404))

    with pytest.raises(IntegrityError):
        commit_an_orphan()
    with closing(sqlite3.connect(lab.settings.sqlite_file, timeout=0)) as other:
        other.execute("BEGIN IMMEDIATE")
    assert lab.new_study().id
    assert not lab.rows(Job)


def test_a_write_waits_for_another_process(new_lab):
    lab = migrated(new_lab())
    with closing(sqlite3.connect(lab.settings.sqlite_file, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(0.2, other.rollback).start()
        assert lab.new_study().id
