"""Backups leave the machine encrypted, and the other place and the key are enough to come back."""

import shutil
import subprocess
import zipfile
from datetime import timedelta

import pytest

from rlwm_lab.services.backups import archive, encryption, folder, offsite, schedule
from rlwm_lab.services.backups.remote import Remote
from rlwm_lab.services.erasure import rules as erasure
from rlwm_lab.services.erasure.discarding import delete_discarded
from rlwm_lab.services.health.checks import check_all
from rlwm_lab.store.schema import now
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity, Study
from tests.support.in_process import InProcess
from tests.support.mail import Clock
from tests.support.offline import migrated, rlwm
from tests.support.servers import require, s3_server
from tests.support.staff import staff_client
from tests.support.waiting import eventually

PUBLIC_KEY, PRIVATE_KEY = encryption.new_key_pair()


@pytest.fixture
def key_file(tmp_path):
    (tmp_path / "key.txt").write_text(f"# public key: {PUBLIC_KEY}\n{PRIVATE_KEY}\n")
    return tmp_path / "key.txt"


@pytest.fixture
def copying(new_lab, tmp_path):
    """An installation with a study, whose other place is a folder."""
    require("rclone")
    lab = migrated(new_lab(backup_recipient=PUBLIC_KEY, backup_remote=str(tmp_path / "place")))
    lab.invite(lab.new_study())
    return lab


@pytest.mark.slow
def test_an_empty_machine_is_restored_from_s3_with_a_later_erasure(
    new_lab, key_file, tmp_path_factory, monkeypatch
):
    monkeypatch.delenv("AWS_CA_BUNDLE", raising=False)  # rclone 1.60 fails with any
    with s3_server(tmp_path_factory.mktemp("s3")) as server:
        place = f"{server}backups/lab"
        lab = new_lab(worker=False, backup_recipient=PUBLIC_KEY, backup_remote=place).start()
        study, pi = lab.new_study(), staff_client(lab)
        for name in ("Rumpelstiltskin", "Stays"):
            pi.post(f"/studies/{study.id}/people", data={"name": name}).raise_for_status()
        rlwm(lab, "backup")
        before = offsite.progress(lab.settings, "ledger").ledger_copy
        pi.post(f"/studies/{study.id}/people/{lab.rows(Session)[0].person_id}/erase")
        eventually(lambda: offsite.progress(lab.settings, "ledger").ledger_copy != before)
        lab.close()
        shutil.rmtree(lab.settings.data)

        remote, copies = Remote(place), tmp_path_factory.mktemp("copies")
        names = [name for name in remote.names() if not name.endswith(".sha256")]
        assert [encryption.is_encrypted(remote.get(name, copies)) for name in names] == [True] * 2
        printed = rlwm(empty := new_lab(), "restore", "--remote", place, "--identity", key_file)
        assert "applied again: 1" in printed
        assert [identity.name for identity in empty.rows(Identity)] == ["Stays"]

        wrong = place.replace("very-secret-key", "wrong-secret-key")
        refusal = rlwm(empty, "restore", "--remote", wrong, "--identity", key_file, fails=True)
        assert "SignatureDoesNotMatch" in refusal
        assert "wrong-secret-key" not in refusal


def test_the_program_age_opens_a_backup_and_plain_ones_keep_opening(new_lab, key_file, tmp_path):
    require("age")
    plain = migrated(new_lab())
    plain.invite(plain.new_study())
    rlwm(plain, "backup", tmp_path / "plain.zip")
    lab = new_lab(backup_recipient=f"{encryption.new_key_pair()[0]} {PUBLIC_KEY}")
    rlwm(lab, "restore", tmp_path / "plain.zip")
    made = rlwm(lab, "backup")
    subprocess.run(["age", "-d", "-i", key_file, "-o", tmp_path / "out.zip", made], check=True)
    with zipfile.ZipFile(tmp_path / "out.zip") as opened:
        assert b"P001" in opened.read("sessions.jsonl")
    rlwm(lab, "restore", made, "--identity", "-", "--yes", input=PRIVATE_KEY)
    assert [encryption.is_encrypted(kept.path) for kept in folder.stored(lab.settings)] == [
        True
    ] * 2


def test_a_missing_key_a_wrong_key_and_a_cut_file_change_nothing(new_lab, key_file):
    lab, empty = migrated(new_lab(backup_recipient=PUBLIC_KEY)), new_lab()
    lab.invite(lab.new_study())
    rlwm(lab, "backup")
    [made] = folder.stored(lab.settings)

    def refusal(*options, typed=None):
        return rlwm(empty, "restore", made.path, *options, input=typed, fails=True)

    assert "--identity" in refusal()
    assert "not for this key" in refusal("--identity", "-", typed=encryption.new_key_pair()[1])
    assert "AGE-SECRET-KEY" in refusal("--identity", "-", typed=PUBLIC_KEY)
    assert archive.is_whole(made.path)
    made.path.write_bytes(made.path.read_bytes()[:-20])
    assert not archive.is_whole(made.path)
    assert "damaged" in refusal("--identity", key_file)
    assert not migrated(empty).rows(Session)


def test_copies_expire_as_local_ones_do_and_nothing_else_goes(copying, tmp_path, monkeypatch):
    clock, place = Clock(monkeypatch, now()), tmp_path / "place"
    old_name = folder.new_path(copying.settings).name.removesuffix(".age")
    archive.write(copying.database, copying.settings.backups / old_name)  # from before the key
    clock.moment += timedelta(seconds=1)
    rlwm(copying, "backup")
    (place / "thesis.zip").write_text("mine")
    assert not (place / old_name).exists()
    clock.moment += timedelta(days=29)
    newer = rlwm(copying, "backup")
    assert len(list(place.glob("*.zip.age"))) == 2
    clock.moment += timedelta(days=2)
    schedule.keep(copying.database, copying.settings.model_copy(update={"backup_every_hours": 0}))
    assert [path.name in newer for path in place.glob("*.zip.age")] == [True]
    assert len(list(place.iterdir())) == 4  # with its checksum, the ledger and the thesis


def test_copies_still_expire_once_the_last_study_is_deleted(copying, tmp_path, monkeypatch):
    rlwm(copying, "backup")
    with copying.database.write() as db:
        erasure.delete_study(db, db.get(Study, copying.rows(Study)[0].id), by=None)
    delete_discarded(copying.database)
    Clock(monkeypatch, now() + timedelta(days=31))
    schedule.keep(copying.database, copying.settings)
    assert not list((tmp_path / "place").glob("rlwm-backup-*"))


def test_a_new_server_on_the_same_place_spoils_nothing_there(
    copying, new_lab, tmp_path, monkeypatch
):
    rlwm(copying, "backup")
    before = set((tmp_path / "place").iterdir())
    Clock(monkeypatch, now() + timedelta(days=40))
    new = InProcess(new_lab(backup_recipient=PUBLIC_KEY, backup_remote=str(tmp_path / "place"))).lab
    schedule.keep(new.database, new.settings)
    assert offsite.send_ledger(new.settings) == ""
    assert before < set((tmp_path / "place").iterdir())


def test_a_failed_copy_is_reported_and_made_up_for(copying, tmp_path, monkeypatch):
    def copy_check():
        return next(r for r in check_all(copying.database, copying.settings) if "copy" in r.name)

    copying.settings.note_address(copying.url)
    (tmp_path / "place").write_text("A file is in the way.")
    assert "could not be copied" in rlwm(copying, "backup", fails=True)
    assert "could not be copied" in rlwm(copying, "status", fails=True)
    assert copy_check().state == "failed"
    (tmp_path / "place").unlink()
    Clock(monkeypatch, now() + timedelta(minutes=11))
    assert offsite.send_backups(copying.settings, may_expire=True) == ""
    assert copy_check().state == "ok"
