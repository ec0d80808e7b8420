import re

from playwright.sync_api import expect

from tests.support.browser import serious_violations
from tests.support.staff import PASSWORD, stranger
from tests.support.waiting import eventually, free_port


def create_account(page, link, name):
    page.goto(link)
    assert not serious_violations(page)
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
    assert not serious_violations(colleague)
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
        assert not serious_violations(page), path
    page.get_by_role("link", name="Audit log").click()
    expect(page.get_by_role("row").nth(1)).to_contain_text("Export")
    assert not serious_violations(page)
    assert not complaints
