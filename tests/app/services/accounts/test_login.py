from datetime import timedelta

import pytest
from sqlalchemy import update

from rlwm_lab.services.accounts import links, logins
from rlwm_lab.services.accounts.passwords import Tries
from rlwm_lab.store.schema import now
from rlwm_lab.tables.accounts import AuditEntry, Login, OneTimeLink
from tests.support.offline import rlwm
from tests.support.staff import PASSWORD, new_staff, staff_client, stranger, with_password


def log_in(client, staff, password=PASSWORD, **fields):
    return client.post("/login", data={"username": staff.username, "password": password, **fields})


def is_in(client):
    return client.get("/account").status_code == 200


def test_a_login_lasts_until_logging_out_and_is_audited(lab):
    staff, client = with_password(lab), stranger(lab)
    assert log_in(client, staff, "not the password").status_code == 401
    assert not is_in(client)

    response = client.post(
        "/login", data={"username": f" {staff.username.upper()} ", "password": PASSWORD}
    )
    assert "HttpOnly" in response.headers.get_list("set-cookie")[0]
    assert is_in(client)
    cookie = client.cookies[logins.COOKIE]
    assert [login.digest for login in lab.rows(Login, staff_id=staff.id)] == [logins.digest(cookie)]

    client.post("/logout")
    client.cookies.set(logins.COOKIE, cookie)
    assert not is_in(client)
    actions = [entry.action for entry in lab.rows(AuditEntry, actor=staff.username)]
    assert actions == ["login failed", "login"]


def test_a_login_expires(lab):
    client = staff_client(lab)
    assert is_in(client)
    with lab.database.write() as db:
        db.execute(update(Login).filter_by(staff_id=client.staff.id).values(expires_at=now()))
    assert not is_in(client)


def test_an_unknown_account_is_refused_in_the_same_words_and_not_audited(sqlite_lab):
    client = stranger(sqlite_lab)
    unknown = client.post("/login", data={"username": "my-secret-word", "password": PASSWORD})
    assert unknown.json() == log_in(client, with_password(sqlite_lab), "wrong").json()
    assert not sqlite_lab.rows(AuditEntry, actor="my-secret-word")


def test_a_stranger_is_sent_to_log_in_and_back(sqlite_lab):
    response = stranger(sqlite_lab).get("/admin/audit?search=x", headers={"Accept": "text/html"})
    assert response.headers["location"] == "/login?then=%2Fadmin%2Faudit%3Fsearch%3Dx"


@pytest.mark.parametrize(
    "then", ["//example.org", "/\\example.org", "/\t/example.org", "https://x"]
)
def test_logging_in_never_leads_to_another_site(sqlite_lab, then):
    response = staff_client(sqlite_lab).get("/login", params={"then": then})
    assert response.json() == {"location": "/"}


@pytest.mark.slow
def test_guessing_locks_out_neither_a_colleague_nor_the_owners_browser(sqlite_lab):
    target, colleague = with_password(sqlite_lab), with_password(sqlite_lab)
    owner, guesser = stranger(sqlite_lab), stranger(sqlite_lab)
    log_in(owner, target)
    owner.post("/logout")

    answers = [log_in(guesser, target, f"guess {n}").status_code for n in range(12)]
    assert answers == [401] * 10 + [429] * 2
    assert log_in(guesser, target).status_code == 429
    assert log_in(stranger(sqlite_lab), colleague).status_code == 200
    assert log_in(owner, target).status_code == 200


def test_guesses_from_many_addresses_are_limited_too():
    tries = Tries()
    assert sum(tries.take("pi", f"address {n}", known=False) for n in range(150)) == 100
    assert tries.take("pi", "known browser", known=True)


@pytest.mark.slow
def test_changing_the_password_needs_the_old_one_and_logs_other_browsers_out(sqlite_lab):
    staff, here, there = with_password(sqlite_lab), stranger(sqlite_lab), stranger(sqlite_lab)
    log_in(here, staff)
    log_in(there, staff)

    def change(current, password):
        return here.post("/account/password", data={"current": current, "password": password})

    assert "not your current" in change("wrong", "a new long password").json()["message"]
    assert "10 to 200 characters" in change(PASSWORD, "short").json()["message"]
    assert is_in(there)
    assert change(PASSWORD, "a new long password").is_success
    assert is_in(here)
    assert not is_in(there)
    assert log_in(there, staff, "a new long password").is_success


def test_the_command_line_resets_a_password_once(lab):
    old = staff_client(lab, "pi")
    link = rlwm(lab, "user", "reset", old.staff.username)
    client = stranger(lab)
    assert old.staff.username in client.get(link).text
    assert client.post(link, data={"password": "short"}).status_code == 422

    assert client.post(link, data={"password": PASSWORD}).is_success
    assert is_in(client)
    assert not is_in(old)
    assert stranger(lab).post(link, data={"password": "another password"}).status_code == 404


def test_the_command_line_adds_changes_and_closes_an_account(sqlite_lab):
    lab, client = sqlite_lab, stranger(sqlite_lab)
    client.post(rlwm(lab, "user", "add", "Added@Example.org"), data={"password": PASSWORD})
    assert client.get("/admin").status_code == 403
    assert "is taken" in rlwm(lab, "user", "add", "added@example.org", fails=True)

    rlwm(lab, "user", "change", "added@example.org", "--kind", "admin")
    assert client.get("/admin").status_code == 200

    rlwm(lab, "user", "change", "added@example.org", "--close")
    assert not is_in(client)
    fields = {"username": "added@example.org", "password": PASSWORD}
    assert client.post("/login", data=fields).status_code == 401
    listed = [line.split()[:2] for line in rlwm(lab, "user", "list").splitlines()]
    assert ["added@example.org", "closed"] in listed
    assert "no account nobody" in rlwm(lab, "user", "reset", "nobody", fails=True)


def test_a_login_link_works_once_and_not_after_its_day(lab):
    staff = new_staff(lab)
    with lab.database.write() as db:
        late = links.login(db, lab.settings, staff)
        link = links.login(db, lab.settings, staff, then="/account")
        which = OneTimeLink.digest == logins.digest(late.rpartition("/")[2])
        db.execute(update(OneTimeLink).where(which).values(expires_at=now() - timedelta(seconds=1)))
    assert stranger(lab).get(late).status_code == 404

    client = stranger(lab)
    assert client.get(link).json() == {"location": "/account"}
    assert is_in(client)
    assert stranger(lab).get(link).status_code == 404
