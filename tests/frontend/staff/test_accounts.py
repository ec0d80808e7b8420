import re

import pyotp
from playwright.sync_api import expect

from rlwm_lab.tables.accounts import Staff
from tests.support.browser import wcag_violations
from tests.support.staff import PASSWORD, log_in, stranger, with_password
from tests.support.waiting import eventually, free_port


def create_account(page, link, name):
    page.goto(link)
    assert not wcag_violations(page)
    page.get_by_label("Your name").fill(name)
    page.get_by_label("Username").fill(name.split()[0])
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    expect(page.get_by_role("status").first).to_contain_text(f"Welcome, {name}")


def test_from_the_first_start_to_a_colleagues_login_under_a_sub_path(new_lab, new_page):
    port = free_port()
    root = f"http://localhost:{port}/lab"
    lab = new_lab(worker=False, port=port, public_url=root).start()
    first_link = eventually(lambda: re.search(r"\S+/welcome/\S+", lab.log))[0]
    study, page, colleague = lab.new_study(), new_page(), new_page()
    complaints = []
    page.on("console", lambda line: line.type == "error" and complaints.append(line.text))

    create_account(page, first_link, "Administrator <b>")
    assert stranger(lab).get(first_link).status_code == 404

    page.goto(f"{root}/studies/{study.id}/settings/team")
    page.get_by_label("Name", exact=True).fill("Assistant")
    page.get_by_role("button", name="Make invitation link").click()
    create_account(colleague, page.locator("pre").inner_text(), "Assistant")

    colleague.get_by_role("button", name="Log out").click()
    expect(colleague.get_by_role("heading", name="Log in")).to_be_visible()
    colleague.goto(f"{root}/account")
    assert not wcag_violations(colleague)
    colleague.get_by_label("Username").fill("assistant")
    colleague.get_by_label("Password").fill("not the password")
    colleague.get_by_role("button", name="Log in").click()
    expect(colleague.get_by_role("alert")).to_contain_text("is wrong")
    colleague.get_by_label("Password").fill(PASSWORD)
    colleague.get_by_role("button", name="Log in").click()
    expect(colleague).to_have_url(f"{root}/account")

    page.goto(f"{root}/admin/backups")
    page.get_by_role("button", name="Back up now").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="rlwm-backup-").click()
    assert (
        download.value.path().read_bytes() == next(lab.settings.backups.glob("*.zip")).read_bytes()
    )

    for path in (f"/studies/{study.id}/settings/team", "/account", "/admin", "/admin/backups"):
        page.goto(root + path)
        assert not wcag_violations(page), path
    page.get_by_role("link", name="Audit log").click()
    expect(page.get_by_role("row").nth(1)).to_contain_text("Export")
    assert not wcag_violations(page)
    assert not complaints


def test_an_app_is_set_up_and_asked_for(idle_lab, new_page):
    page, staff = new_page(), with_password(idle_lab, "pi")

    def give_password():
        page.goto(f"{idle_lab.url}/account")
        page.get_by_label("Username").fill(staff.username)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()

    give_password()
    page.get_by_role("link", name="Set up a second factor").click()
    app = pyotp.TOTP(page.locator("#key").inner_text().replace(" ", ""))
    assert not wcag_violations(page)
    page.get_by_label("Code that the app shows").fill(app.now())
    page.get_by_label("Your password").fill(PASSWORD)
    page.get_by_role("button", name="Turn on").click()
    expect(page.get_by_role("heading", name="Your recovery codes")).to_be_focused()
    codes = page.locator("pre").inner_text().split()
    page.context.clear_cookies()
    give_password()
    page.get_by_label("Code").fill(codes[9])
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{idle_lab.url}/account")


def test_an_invitation_is_made_once_and_an_account_can_accept_it(idle_lab, new_page):
    lab, study, page, colleague = idle_lab, idle_lab.new_study(), new_page(), new_page()
    log_in(page, lab, "pi", study)
    page.goto(f"{lab.url}/studies/{study.id}/settings/team")
    page.get_by_label("Name", exact=True).fill("Assistant")
    page.get_by_role("button", name="Make invitation link").click()
    token = page.locator("pre").inner_text().rpartition("/")[2]
    page.wait_for_url("**/team")
    page.reload()
    expect(page.get_by_role("button", name="Withdraw")).to_have_count(1)
    staff = log_in(colleague, lab, "experimenter")
    colleague.goto(f"{lab.url}/welcome/{token}")
    colleague.get_by_role("button", name="Join with this account").click()
    expect(colleague).to_have_url(f"{lab.url}/studies/{study.id}")
    assert lab.rows(Staff, id=staff.id)[0].roles == {study.id: "experimenter"}
    assert stranger(lab).get(f"/welcome/{token}").status_code == 404
