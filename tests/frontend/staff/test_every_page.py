"""The staff's pages meet WCAG 2.2 AA and fit a phone. A new page is held to this unasked."""

import re

import pytest
from playwright.sync_api import expect

from rlwm_lab.services.mail import opt_outs
from rlwm_lab.store.schema import now
from rlwm_lab.tables.mail import Letter
from rlwm_lab.tables.results import SessionFit
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study
from tests.frontend.staff.pages import OPEN_ALL, furnish
from tests.support.browser import wcag_violations
from tests.support.mail import Inbox
from tests.support.participant import TINY
from tests.support.staff import log_in, staff_client
from tests.support.waiting import eventually, free_port

LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 844}


def faults_of(page):
    """Of the page that is open, with everything on it unfolded."""
    page.evaluate(OPEN_ALL)
    faults = wcag_violations(page)
    page.set_viewport_size(PHONE)
    if (width := page.evaluate("document.documentElement.scrollWidth")) > PHONE["width"]:
        faults.append(("scrolls sideways on a phone", width))
    page.set_viewport_size(LAPTOP)
    return faults


def faults_at(page, lab, paths):
    found = {}
    for path in paths:
        assert page.goto(lab.url + path).ok, path
        found[path] = faults_of(page)
    return {path: faults for path, faults in found.items() if faults}


def test_every_page_of_a_default_server(sqlite_lab, new_page):
    lab, page = sqlite_lab, new_page()
    study, paths = furnish(lab)
    with lab.database.write() as db:
        db.get(Study, study.id).design = TINY.changed(presentations=6)
    lab.play([finished := lab.invite(study)[0]])
    eventually(lambda: lab.rows(SessionFit, session_id=finished.id), 200)
    log_in(page, lab)
    person = f"/studies/{study.id}/people/{finished.person_id}"
    assert faults_at(page, lab, [*paths, person]) == {}
    page.goto(f"{lab.url}/sessions/{finished.id}")
    page.locator("table.fits").first.wait_for()
    assert faults_of(page) == []


@pytest.fixture
def lab_with_mail_and_sign_on(new_lab):
    """Its provider of single sign-on is down, so that one of its health checks fails."""
    issuer = f"http://127.0.0.1:{free_port()}"
    sign_on = {"oidc_issuer": issuer, "oidc_client_id": "rlwm", "oidc_client_secret": "secret"}
    with Inbox() as inbox:
        yield new_lab(worker=False, **inbox.settings, **sign_on).start()


def test_the_pages_that_mail_and_single_sign_on_add_to(lab_with_mail_and_sign_on, new_page):
    lab, page = lab_with_mail_and_sign_on, new_page()
    welcome = eventually(lambda: re.search(r"/welcome/\S+", lab.log))[0]
    assert faults_at(page, lab, [welcome, "/login"]) == {}
    expect(page.get_by_role("button", name="single sign-on")).to_be_visible()

    study = lab.new_study()
    admin, root = staff_client(lab), f"/studies/{study.id}"
    admin.post(f"{root}/people", data={"name": "A", "email": "a@example.org"}).raise_for_status()
    [session] = lab.rows(Session, study_id=study.id)
    with lab.database.write() as db:
        failed = {"state": "failed", "recipient": "", "attempts": 1, "at": now()}
        db.add(Letter(session_id=session.id, kind="invitation", **failed))
        stop = opt_outs.link(lab.settings, db.get(Session, session.id))
    log_in(page, lab)
    paths = [f"{root}/settings/mail", f"{root}/people/{session.person_id}", "/account"]
    paths += ["/account/notices", "/admin/notices", "/admin/health", stop[stop.index("/mail/") :]]
    assert faults_at(page, lab, paths) == {}
