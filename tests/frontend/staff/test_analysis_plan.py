from playwright.sync_api import expect

from rlwm_lab.services.results.study_data import StudyData
from rlwm_lab.tables.results import PlanVersion
from tests.support.browser import wcag_violations
from tests.support.staff import log_in, staff_client


def test_a_plan_is_made_with_menus_frozen_printed_and_amended(idle_lab, new_page):
    lab, page = idle_lab, new_page()
    study = lab.new_study()
    lab.invite(study, 2)
    log_in(page, lab, "pi", study)
    page.on("dialog", lambda dialog: dialog.accept())
    variables = f"/studies/{study.id}/results/variables"
    staff_client(lab).post(variables, data={"name": "IQ", "exported": "yes"}).raise_for_status()
    page.goto(f"{lab.url}/studies/{study.id}/results/covariates")
    page.get_by_label("iq of P001").fill("104")
    page.get_by_label("group of P001").fill("patient")
    page.get_by_label("group of P002").fill("well")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved: group, iq.")).to_be_visible()
    assert not wcag_violations(page)

    page.get_by_role("link", name="analysis plan").click()
    page.get_by_label("Primary model").select_option("rlwmi")
    page.get_by_role("checkbox", name="iq", exact=True).check()
    page.get_by_label("Reference level of group").select_option("well")
    expect(page.get_by_role("checkbox", name="group", exact=True)).to_be_checked()
    page.get_by_label("First term of interaction 1").select_option("group")
    page.get_by_label("Second term of interaction 1").select_option("visit")
    page.get_by_role("checkbox", name="learning_rate").check()
    page.get_by_label("Final accuracy below").fill("60")
    page.get_by_role("button", name="Save the plan").click()
    page.get_by_role("button", name="Freeze").click()
    expect(page.get_by_text("version 1, frozen on")).to_be_visible()
    assert not wcag_violations(page)
    plan = StudyData(lab.database, study.id).settings().plan
    assert (plan.primary_model, plan.outcomes) == ("rlwmi", ("learning_rate",))
    assert plan.terms == ("group", "iq", "visit", "group:visit")
    assert (plan.reference, plan.exclusions.min_final_accuracy) == ({"group": "well"}, 0.6)

    page.get_by_role("checkbox", name="iq", exact=True).uncheck()
    page.get_by_role("button", name="Amend the plan").click()
    expect(page.get_by_text("version 2, not frozen")).to_be_visible()
    assert lab.rows(PlanVersion, study_id=study.id)[0].plan == plan
    page.get_by_role("link", name="Preregistration draft").last.click()
    expect(page.locator(".draft")).to_contain_text("group, iq, visit and group × visit")
    expect(page.locator(".draft")).to_contain_text("no session had finished")
