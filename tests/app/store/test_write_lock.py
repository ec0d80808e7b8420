import gc
import threading
import time

from sqlalchemy import select

from rlwm_lab.tables.studies import Study
from tests.support.offline import migrated


def test_a_wait_for_sqlites_lock_leaves_the_connection_fit_for_later_writes(new_lab):
    ours = migrated(new_lab())
    theirs, is_held = new_lab(data=ours.settings.data), threading.Event()
    ours.new_study()

    def hold_the_lock():
        with theirs.database.write() as db:
            db.get_one(Study, 1).name = "Renamed"
            is_held.set()
            time.sleep(0.2)

    (holder := threading.Thread(target=hold_the_lock)).start()
    is_held.wait()
    gc.disable()
    try:
        with ours.database.write() as db:
            db.execute(select(Study.id))
        holder.join()
        theirs.new_study()
        ours.new_study()
    finally:
        gc.enable()
    assert len(ours.rows(Study)) == 3
