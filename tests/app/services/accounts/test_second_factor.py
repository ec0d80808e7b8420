import re
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pyotp
import pytest

from rlwm_lab.services.accounts import links
from rlwm_lab.tables.accounts import AuthenticatorKey, Staff
from tests.support.offline import rlwm
from tests.support.staff import PASSWORD, staff_client, stranger, with_password

PAGE = "/account/second-factor"


class Owner:
    """Of an account with an authenticator app."""

    def __init__(self, lab, role="pi"):
        self.lab, self.staff = lab, with_password(lab, role)
        self.client = self.past_the_password()
        self.app = pyotp.TOTP(re.search(r'"secret" value="(\w+)"', self.client.get(PAGE).text)[1])
        self.first = self.app.now()
        form = {"secret": self.app.secret, "code": self.first, "current": PASSWORD}
        assert self.client.post(PAGE, data=form | {"code": "1"}).status_code == 422
        self.recovery = self.client.post(PAGE, data=form).json()["codes"]

    def past_the_password(self):
        client = stranger(self.lab)
        client.post("/login", data={"username": self.staff.username, "password": PASSWORD})
        return client

    def next_code(self):
        return self.app.at(int(time.time()) + 30)


def is_in(client):
    return client.get("/account").status_code == 200


def gives(client, code):
    client.post("/login/code", data={"code": code})
    return is_in(client)


@pytest.mark.slow
def test_a_code_opens_one_login_only_even_when_two_give_it_at_once(lab):
    owner = Owner(lab)
    assert is_in(owner.client)
    clients = [owner.past_the_password(), owner.past_the_password()]
    assert not is_in(clients[0])
    assert not gives(clients[0], owner.first)
    assert not gives(stranger(lab), code := owner.next_code())
    with ThreadPoolExecutor(2) as threads:
        assert sorted(threads.map(gives, clients, [code, code])) == [False, True]
    assert gives(owner.past_the_password(), f" {owner.recovery[0].upper()}")
    assert not gives(owner.past_the_password(), owner.recovery[0])


@pytest.mark.slow
def test_links_lead_to_the_code_and_only_the_command_clears_it(sqlite_lab):
    lab, owner = sqlite_lab, Owner(sqlite_lab)
    with lab.database.write() as db:
        login = links.login(db, lab.settings, owner.staff, "/board")
        reset = links.reset(db, lab.settings, owner.staff, by=None)
    first, second, third = (stranger(lab) for _ in range(3))
    first.get(login.replace(lab.settings.address, lab.url))
    assert not is_in(first)
    assert gives(first, owner.recovery[0])
    second.post(reset.replace(lab.settings.address, lab.url), data={"password": PASSWORD})
    assert not is_in(second)
    assert gives(second, owner.recovery[1])
    token = re.search(r"/welcome/\S+", rlwm(lab, "user", "reset", owner.staff.username))[0]
    assert not is_in(second)
    third.post(token, data={"password": PASSWORD})
    assert is_in(third)


@pytest.mark.slow
def test_after_five_wrong_codes_even_the_right_one_waits(sqlite_lab):
    owner = Owner(sqlite_lab)
    client = owner.past_the_password()
    assert not any(gives(client, f"00000{n}") for n in range(5))
    client = owner.past_the_password()
    assert "too many" in client.post("/login/code", data={"code": owner.next_code()}).text
    with sqlite_lab.database.write() as db:
        db.get(Staff, owner.staff.id).wrong_code_at -= timedelta(minutes=1)
    assert gives(client, owner.next_code())


def test_it_can_be_required_and_all_of_it_holds_across_a_restore(new_lab, tmp_path):
    lab, file = new_lab(worker=False).start(), tmp_path / "lab.zip"
    colleague, admin = staff_client(lab, "pi"), Owner(lab, "admin")
    rlwm(lab, "backup", file)
    assert "your own" in staff_client(lab).post("/admin/second-factor", data={"required": 1}).text
    admin.client.post("/admin/second-factor", data={"required": 1}).raise_for_status()
    assert colleague.get("/").status_code == 403
    assert colleague.get("/", headers={"Accept": "text/html"}).headers["location"] == PAGE
    assert "requires one" in colleague.get(PAGE).text
    assert gives(admin.past_the_password(), admin.recovery[0])
    rlwm(lab, "user", "add", "newcomer")
    assert lab.rows(Staff, username="newcomer")[0].must_set_up_codes
    lab.kill()
    rlwm(fresh := new_lab(), "restore", file)
    before, after = (server.rows(Staff, id=admin.staff.id)[0] for server in (lab, fresh))
    assert (after.code_digest, after.code_step) == (before.code_digest, before.code_step)
    assert len(after.recovery_digests.split()) == 9
    assert fresh.rows(Staff, id=colleague.staff.id)[0].must_set_up_codes


def test_no_backup_or_ledger_passes_it_and_an_empty_machine_asks_for_a_recovery_code(
    new_lab, tmp_path
):
    lab, file = new_lab(worker=False).start(), tmp_path / "lab.zip"
    owner = Owner(lab)
    rlwm(lab, "backup", file)
    with zipfile.ZipFile(file) as backup:
        kept = b"".join(map(backup.read, backup.namelist())) + lab.settings.ledger.read_bytes()
    assert owner.app.secret.encode() not in kept
    lab.kill()
    assert "recovery code" not in rlwm(lab, "restore", file, "--yes")
    assert [key.secret for key in lab.rows(AuthenticatorKey)] == [owner.app.secret]

    owner.lab = new_lab(worker=False)
    assert owner.staff.username in rlwm(owner.lab, "restore", file)
    owner.lab.start()
    client = owner.past_the_password()
    assert not is_in(client)
    assert client.post("/login/code", data={"code": owner.next_code()}).is_error
    client.post("/login/code", data={"code": owner.recovery[0]}).raise_for_status()
    page = client.get(PAGE).text
    assert "Set the app up again" in page
    app = pyotp.TOTP(re.search(r'"secret" value="(\w+)"', page)[1])
    client.post(PAGE, data={"secret": app.secret, "code": app.now(), "current": PASSWORD})
    assert is_in(client)
