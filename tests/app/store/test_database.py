import sqlite3
import threading
from contextlib import closing

import pytest
from sqlalchemy import select, text
from sqlalchemy.exc import IntegrityError

from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.sessions import Session
from tests.support.offline import migrated


def test_a_glance_sees_what_was_committed_since_the_last(new_lab, database_url):
    lab = migrated(new_lab(database_url))
    study = lab.new_study()
    for count in (1, 2):
        lab.invite(study)
        with lab.database.glance() as connection:
            assert len(connection.execute(select(Session.id)).all()) == count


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
