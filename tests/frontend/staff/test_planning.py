from playwright.sync_api import expect

from rlwm_lab.tables.studies import Study
from tests.support.browser import wcag_violations
from tests.support.staff import log_in


def test_a_pi_works_out_power_and_takes_the_proposed_design(sqlite_lab, new_page):
    study, page = sqlite_lab.new_study(), new_page()
    log_in(page, sqlite_lab, "pi", study)
    page.goto(f"{sqlite_lab.url}/studies/{study.id}")
    page.get_by_role("link", name="Planning").first.click()
    page.locator("[name=model]").select_option("rlwm_2024")
    page.locator("[name=parameter]").select_option("wm_decay")
    page.get_by_label("Sample sizes").fill("many")
    page.get_by_role("button", name="Work it out").click()
    expect(page.get_by_role("alert")).to_contain_text("participants")
    page.get_by_label("Sample sizes").fill("40, 120")
    page.get_by_label("Minutes for a proposal").fill("10")
    page.get_by_role("button", name="Work it out").click()
    expect(page.get_by_text("with 120 people a group")).to_have_count(2, timeout=400_000)
    page.wait_for_function("() => [...document.images].every((one) => one.naturalWidth)")
    assert not wcag_violations(page)
    assert "n_per_group,power" in page.request.get(f"{page.url}/power.csv").text()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Use the proposed design").click()
    page.wait_for_url("**/settings/design")
    assert sqlite_lab.rows(Study, id=study.id)[0].design.set_sizes != study.design.set_sizes
