"""What the web process and the worker send by themselves, on the real clock."""

import pytest

from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.mail import Letter
from tests.support.mail import Inbox, webhook, zone_in_daytime
from tests.support.questionnaire import asking_study, item_records
from tests.support.staff import staff_client
from tests.support.supervision import Participant
from tests.support.waiting import eventually


@pytest.mark.slow
def test_a_notice_needs_no_worker_and_queued_mail_outlives_a_killed_server(new_lab):
    with Inbox() as inbox, webhook() as (url, posted):
        lab = new_lab(worker=False, notify_urls=url, **inbox.settings).start()
        root, pi = f"/studies/{lab.new_study().id}", staff_client(lab)
        pi.post(f"{root}/settings/mail", data={"on": "invitation", "time_zone": zone_in_daytime()})
        pi.post(f"{root}/people", data={"name": "Uncommon", "email": "uncommon@example.org"})

        study = asking_study(lab)
        staff_client(lab, "pi", study).post("/account/notices", data={"email": "pi@example.org"})
        participant = Participant(lab, study, name="Rumpelstiltskin")
        participant.send(item_records(participant, 0, 0, 2, 3))
        eventually(lambda: inbox.messages and posted and lab.rows(Job, kind="send_mail"))
        lab.kill()
        mailed, *_ = inbox.take()

        lab.start_worker()
        eventually(lambda: lab.rows(Letter, state="sent"), 200)
    assert [mail["To"] for mail in inbox.messages] == ["uncommon@example.org"]
    assert "ncommon" not in lab.log
    private = ("Rumpel", "dark", "Always", "mood", "P001", study.name, participant.session.token)
    for notice in (f"{mailed} {mailed.text}", str(posted)):
        assert f"{lab.url}/safety" in notice
        assert [word for word in private if word in notice] == []
