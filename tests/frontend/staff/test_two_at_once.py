"""A page that was opened before a colleague saved undoes nothing."""

import pytest
from playwright.sync_api import expect

from tests.support.staff import log_in, new_staff


def fill(selector, value):
    return lambda page: page.locator(selector).first.fill(value)


def choose(selector, value):
    return lambda page: page.locator(selector).first.select_option(value)


def tick(selector):
    return lambda page: page.locator(selector).first.click()


def rename(page):
    page.get_by_text("Rename or delete").click()
    page.locator("[action$=rename] [name=name]").fill(f"Renamed {page.url}")


def label_a_group(page):
    page.locator("[name=session]").check()
    page.locator("[name=group]").fill("patients")


# The page below the study's, what is changed on it, and the button that saves.
FORMS = {
    "design": ("/settings/design", fill("[name=presentations]", "7"), "Save design"),
    "steps": ("/settings/steps", tick("[name=asks_identity]"), "Save"),
    "consent": ("/settings/texts", fill("[name='text:consent']", "Amended"), "Save texts"),
    "review": ("/settings/texts", tick("[name=reviews_erasures]"), "Save choice"),
    "recruitment": ("/settings/recruitment", fill("[name=places]", "7"), "Make the link"),
    "alerts": ("/settings/alerts", tick("[name=on][value=idle]"), "Save"),
    "fitting": ("/settings/fitting", fill("[name=seed]", "7"), "Save and refit"),
    "team": ("/settings/team", choose("tbody [name=role]", "pi"), "Save"),
    "name": ("", rename, "Rename"),
    "groups": ("/results/people", label_a_group, "Set group"),
    "contact": ("/people/{person}", fill("[name=name]", "A Name"), "Save"),
    "booking": ("/people/{person}", fill("[name=appointment]", "2040-03-15T14:30"), "Book"),
    "visit": ("/people/{person}", lambda page: None, "Add a repeat visit"),
    "link": ("/people/{person}", lambda page: None, "Replace link"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_second_to_save_is_refused(idle_lab, new_page, form):
    lab, (path, change, label) = idle_lab, FORMS[form]
    study = lab.new_study()
    [session] = lab.invite(study)
    new_staff(lab, "experimenter", study)
    first, second = new_page(), new_page()
    for page in (first, second):
        log_in(page, lab)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(f"{lab.url}/studies/{study.id}{path.format(person=session.person_id)}")
        change(page)
    for page, outcome in ((first, ".message.good[role=status]"), (second, ".message.bad")):
        page.get_by_role("button", name=label, exact=True).click()
        expect(page.locator(outcome)).to_be_visible(timeout=10_000)
    expect(second.locator(".message.bad")).to_contain_text("changed this since")
