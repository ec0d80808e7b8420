"""Single sign-on against a real OpenID Connect provider."""

import secrets
import time

import pyotp
import pytest
from joserfc import jwt
from joserfc.jwk import RSAKey

from rlwm.errors import InputError
from rlwm_lab.services.accounts import links, provider, second_factor
from rlwm_lab.services.accounts import staff as accounts
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tokens import digest
from tests.support.in_process import InProcess
from tests.support.lab import Lab
from tests.support.offline import rlwm
from tests.support.servers import oidc_provider
from tests.support.staff import PASSWORD, with_password


class SignOn:
    def __init__(self, lab, identities):
        self.lab, self.app, self.provider = lab, InProcess(lab), identities
        identities.add_client("rlwm", "its-secret", f"{lab.settings.address}/sso/callback")

    def new_user(self, **details):
        self.provider.add_user(username := f"user{secrets.token_hex(3)}", **details)
        return username

    def browser(self):
        client = self.app.client()
        del client.headers["Cookie"]
        return client

    def begin(self, browser, user, path="/sso/login", **form):
        """Gives the address to which the provider sends them back."""
        begun = browser.post(path, data=form)
        assert begun.is_success, begun.text
        return self.provider.authorize(begun.json()["location"], user)

    def sign_on(self, user, **form):
        """A new browser, and the answer with which its sign-on ended."""
        browser = self.browser()
        return browser, browser.get(self.begin(browser, user, **form))

    def invitation(self, study=None):
        study, settings = study or self.lab.new_study(), self.lab.settings
        with self.lab.database.write() as db:
            link = links.invitation_to_team(db, settings, "New One", study, "pi", by=self.app.staff)
        return link.rpartition("/")[2]

    def new_member(self, **details):
        self.sign_on(user := self.new_user(**details), token=self.invitation())
        return user, self.lab.rows(Staff)[-1]


@pytest.fixture(scope="module")
def sso(tmp_path_factory):
    with oidc_provider(tmp_path_factory.mktemp("provider")) as identities:
        client = {"oidc_client_id": "rlwm", "oidc_client_secret": "its-secret"}
        lab = Lab(tmp_path_factory.mktemp("sso") / "data", oidc_issuer=identities.issuer, **client)
        lab.settings.note_address(lab.url)
        yield SignOn(lab, identities)
        lab.close()


def is_in(browser):
    return browser.get("/account").status_code == 200


def test_only_an_invitation_makes_an_account_and_only_once(sso):
    user, study = sso.new_user(email="new@example.org"), sso.lab.new_study()
    browser, answer = sso.sign_on(user)
    assert (answer.status_code, is_in(browser)) == (403, False)

    browser, _ = sso.sign_on(user, token=(token := sso.invitation(study)))
    assert browser.get(f"/studies/{study.id}/settings/team").is_success
    [account] = sso.lab.rows(Staff, username="new@example.org")
    assert (account.name, account.password_hash) == ("New One", None)
    assert not is_in(sso.sign_on(sso.new_user(), token=token)[0])

    browser, answer = sso.sign_on(user, then="//elsewhere.example")
    assert (answer.json()["location"], is_in(browser)) == ("/", True)
    with sso.lab.database.write() as db:
        accounts.change(db, db.get(Staff, account.id), kind=None, active=False, by=None)
    assert not is_in(sso.sign_on(user)[0])


def test_the_same_mail_address_opens_nobody_elses_account(sso):
    _, account = sso.new_member(email="shared@example.org")
    namesake = sso.new_user(email="shared@example.org")
    assert not is_in(sso.sign_on(namesake)[0])
    sso.sign_on(namesake, token=sso.invitation())
    assert [row.username for row in sso.lab.rows(Staff)[-2:]] == [
        account.username,
        "shared@example.org-2",
    ]


def test_a_second_factor_is_still_asked_for_and_still_required(sso):
    user, account = sso.new_member()
    with sso.lab.database.write() as db:
        db.get(Staff, account.id).code_required = True
    refusal = sso.sign_on(user)[0].get("/account").text
    with sso.lab.database.write() as db:  # or every later account would inherit it
        db.get(Staff, account.id).code_required = False
    assert "second factor is required" in refusal

    app = pyotp.TOTP(secret := second_factor.new_secret())
    with sso.lab.database.write() as db:
        codes = second_factor.turn_on(db, account, secret, app.now())
    browser, answer = sso.sign_on(user)
    assert answer.json()["location"].startswith("/login/code")
    assert not is_in(browser)
    browser.post("/login/code", data={"code": codes[0]})
    assert is_in(browser)


def test_tying_takes_the_password_and_no_restore_brings_an_ended_tie_back(sso, new_lab, tmp_path):
    account, user, browser = with_password(sso.lab, "pi"), sso.new_user(), sso.browser()
    browser.post("/login", data={"username": account.username, "password": PASSWORD})
    assert browser.post("/account/sso/login", data={"current": "wrong"}).status_code == 401
    browser.get(sso.begin(browser, user, "/account/sso/login", current=PASSWORD))
    assert account.username in sso.sign_on(user)[0].get("/account").text
    rlwm(sso.lab, "backup", tmp_path / "lab.zip")

    reset = rlwm(sso.lab, "user", "reset", account.username)
    sso.browser().post(reset, data={"password": "another long password"}).raise_for_status()
    assert not is_in(sso.sign_on(user)[0])
    rlwm(empty := new_lab(), "restore", tmp_path / "lab.zip")
    assert empty.rows(Staff, id=account.id)[0].sso_subject is None


def test_an_answer_works_only_once_and_in_the_browser_that_asked(sso):
    user, _ = sso.new_member()
    own, other = sso.browser(), sso.browser()
    back = sso.begin(own, user)
    other.post("/sso/login")
    assert "not begun in this browser" in other.get(back).text
    other.cookies = own.cookies
    own.get(back)
    assert "did not confirm" in other.get(back).text
    assert (is_in(own), is_in(other)) == (True, False)


@pytest.mark.parametrize(
    "flaw", [{"iss": "https://else.example"}, {"aud": "else"}, {"exp": 1}, {"nonce": "old"}, "key"]
)
def test_a_token_that_is_not_for_this_sign_on_is_refused(sso, flaw):
    asked, moment = provider.discover(sso.lab.settings), int(time.time())
    claims = {"iss": sso.provider.issuer, "aud": "rlwm", "sub": "1", "nonce": digest("nonce s")}
    claims |= {"iat": moment, "exp": moment + 60}
    good = jwt.encode({"alg": "RS256"}, claims, sso.provider.key)
    assert asked.checked_claims(good, "s", None)["sub"] == "1"
    if flaw == "key":
        bad = jwt.encode({"alg": "RS256"}, claims, RSAKey.generate_key(2048))
    else:
        bad = jwt.encode({"alg": "RS256"}, claims | flaw, sso.provider.key)
    with pytest.raises(InputError, match="did not confirm"):
        asked.checked_claims(bad, "s", None)
