import re
import secrets

import pytest
from websockets import ConnectionClosed
from websockets.sync.client import connect

from rlwm_lab.services.accounts import roles
from rlwm_lab.tables.accounts import AuditEntry, OneTimeLink, Staff
from rlwm_lab.tables.studies import Study
from tests.support.staff import PASSWORD, new_staff, staff_client, stranger


def team(study):
    return f"/studies/{study.id}/settings/team"


def link_in(response):
    return re.search(r"<pre>(.+)</pre>", response.raise_for_status().text)[1]


def accept(client, link, username=None):
    username = username or f"new-{secrets.token_hex(3)}"
    return client.post(link, data={"username": username, "name": "New", "password": PASSWORD})


def test_an_invitation_gives_one_account_with_its_role_in_that_study_only(lab):
    study, other = lab.new_study(), lab.new_study()
    pi, invited = staff_client(lab, "pi", study), stranger(lab)
    link = link_in(pi.post(f"{team(study)}/invitations", data={"name": "New", "role": "pi"}))

    assert "is taken" in accept(invited, link, pi.staff.username).json()["message"]
    assert accept(invited, link).is_success
    assert invited.get(team(study)).status_code == 200
    assert invited.get(team(other)).status_code == 404
    assert invited.get("/admin").status_code == 403
    assert accept(stranger(lab), link).status_code == 404


def test_an_invitation_ends_with_its_makers_role_or_when_withdrawn(sqlite_lab):
    lab = sqlite_lab
    study, admin = lab.new_study(), staff_client(lab)
    pi = staff_client(lab, "pi", study)
    offer = {"name": "New", "role": "experimenter"}
    withdrawn, orphaned = (link_in(pi.post(f"{team(study)}/invitations", data=offer)) for _ in "ab")
    first, second = lab.rows(OneTimeLink, study_id=study.id)

    pi.post(f"{team(study)}/invitations/{first.id}/withdraw")
    elsewhere = lab.new_study()
    outsider = staff_client(lab, "pi", elsewhere)
    outsider.post(f"{team(elsewhere)}/invitations/{second.id}/withdraw")
    assert stranger(lab).get(withdrawn).status_code == 404
    assert stranger(lab).get(orphaned).status_code == 200

    admin.post(f"{team(study)}/members/{pi.staff.id}/remove")
    assert stranger(lab).get(orphaned).status_code == 404


def test_a_change_of_role_counts_at_once_and_is_audited(lab):
    study = lab.new_study()
    pi, member = staff_client(lab, "pi", study), staff_client(lab, "experimenter")

    def give(role, staff=member.staff):
        return pi.post(f"{team(study)}/members", data={"staff_id": staff.id, "role": role})

    assert member.get(team(study)).status_code == 404
    give("pi")
    assert member.get(team(study)).status_code == 200
    give("experimenter")
    assert member.get(team(study)).status_code == 403
    pi.post(f"{team(study)}/members/{member.staff.id}/remove")
    assert member.get(team(study)).status_code == 404

    assert give("admin").status_code == 422
    assert give("experimenter", pi.staff).status_code == 422
    name = member.staff.username
    details = [entry.detail for entry in lab.rows(AuditEntry, study=study.name)]
    assert details[-3:] == [f"{name}: pi", f"{name}: experimenter", name]


def test_an_administrator_cannot_close_their_own_account(sqlite_lab):
    admin = staff_client(sqlite_lab)
    assert admin.post(f"/admin/staff/{admin.staff.id}", data={"active": False}).status_code == 422
    assert admin.get("/admin").is_success


def test_a_rehearsal_has_its_studys_team(lab):
    study, other = lab.new_study(), lab.new_study()
    rehearsal = lab.new_study()
    staff = new_staff(lab, "experimenter", study)
    with lab.database.write() as db:
        db.get(Study, rehearsal.id).parent_id = study.id
    with lab.database.read() as db:
        staff = db.get(Staff, staff.id)
        assert set(db.scalars(roles.studies_of(staff))) == {study.id, rehearsal.id}
        assert not db.scalars(roles.studies_of(staff, "pi")).all()
        assert roles.role_in(staff, db.get(Study, rehearsal.id)) == "experimenter"
        assert roles.role_in(staff, other) is None


@pytest.mark.parametrize("ending", ["logout", "role", "account"])
def test_a_board_is_cut_off_when_access_ends(lab, ending):
    study, admin = lab.new_study(), staff_client(lab)
    member = staff_client(lab, "experimenter", study)
    url = f"ws://127.0.0.1:{lab.port}/studies/{study.id}/board/socket"
    with connect(url, additional_headers={"Cookie": member.headers["Cookie"]}) as socket:
        socket.recv(30)
        if ending == "logout":
            member.post("/logout")
        elif ending == "role":
            admin.post(f"{team(study)}/members/{member.staff.id}/remove")
        else:
            admin.post(f"/admin/staff/{member.staff.id}", data={"active": False})
        with pytest.raises(ConnectionClosed, match="4403"):
            list(iter(lambda: socket.recv(30), None))


def test_the_audit_log_is_searched_by_plain_words_a_page_at_a_time(lab):
    word, admin = f"100%_{secrets.token_hex(3)}", staff_client(lab)
    with lab.database.write() as db:
        db.add_all(
            AuditEntry(actor="", action="export", study=word, detail=f"<file {n}>")
            for n in range(120)
        )
    newest = admin.get("/admin/audit", params={"search": f"EXPORT {word}"}).text
    assert newest.count("&lt;file ") == 100
    older = re.search(r'href="(\?.+)">Older', newest)[1].replace("&amp;", "&")
    assert admin.get(f"/admin/audit{older}").text.count("&lt;file ") == 20
    assert "&lt;file " not in admin.get("/admin/audit?search=1%25%25_").text
