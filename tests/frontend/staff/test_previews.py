"""A file is shown, with menus, before anything of it is stored."""

from playwright.sync_api import expect

from rlwm_lab.tables.results import Covariate
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import Session
from tests.support import files
from tests.support.browser import wcag_violations
from tests.support.data import DATA
from tests.support.questionnaire import FORM
from tests.support.staff import log_in, staff_client

FIELD = DATA / "field"


def opened(lab, new_page, study, path):
    log_in(page := new_page(), lab, "pi", study)
    page.goto(f"{lab.url}/studies/{study.id}/{path}")
    return page


def choose(page, text):
    file = {"name": "file.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("[type=file]").set_input_files(file)


def test_doubts_about_a_file_of_covariates_are_settled_in_its_menus(idle_lab, new_page):
    study = idle_lab.new_study()
    idle_lab.invite(study, 2)
    trials = (FIELD / "patients_first.csv").read_bytes()
    files.store(staff_client(idle_lab), study, "results/upload", trials).raise_for_status()
    [last] = idle_lab.rows(Session, study_id=study.id, participant="P003")
    page = opened(idle_lab, new_page, study, "results/covariates")
    choose(
        page, "participant,bdi,patient,iq\nP001,999,<b>Ann,90\nP002,12,Bo Yu,95\nP003,20,Cy,97\n"
    )
    page.get_by_role("button", name="Read the file").click()
    store = page.get_by_role("button", name="Store these values")
    expect(page.get_by_text("Choose what the rows name")).to_be_visible()
    expect(page.get_by_text("<b>Ann")).to_be_visible()
    expect(store).to_be_disabled()
    assert not wcag_violations(page)

    page.get_by_label("Rows name people by").select_option(index=2)
    expect(page.get_by_text("3 of 3 rows match")).to_be_visible()
    page.get_by_label("999 in bdi").select_option("missing")
    expect(page.get_by_text("missing if 999")).to_be_visible()
    page.get_by_label("Whether iq is exported").select_option("no")
    assert not idle_lab.rows(Covariate, person_id=last.person_id)
    store.click()
    expect(page.get_by_text("Stored bdi, iq for 3 participants")).to_be_visible()
    expect(page.get_by_role("columnheader", name="iq not exported")).to_be_visible()
    expect(page.get_by_label("bdi of P003")).to_have_value("20")

    page.get_by_role("link", name="Variables", exact=True).click()
    page.get_by_role("textbox", name="Name Its column").fill("Site")
    new = page.locator("form", has_text="Declare a variable")
    new.get_by_label("It is").select_option("category")
    new.get_by_label("Levels").fill("2 = North\n1 = South")
    new.get_by_role("button", name="Declare").click()
    expect(page.get_by_text("a category (2 = North, 1 = South)")).to_be_visible()
    assert not wcag_violations(page)


def test_a_list_is_booked_as_its_preview_shows(idle_lab, new_page):
    study = idle_lab.new_study()
    page = opened(idle_lab, new_page, study, "people")
    page.get_by_role("button", name="Import").first.click()
    choose(page, "Participante;quando;Cidade;Grupo\nAção Teste;15/03/2040 14:30;Lisboa;controle\n")
    page.get_by_role("button", name="Check the file").click()
    expect(page.get_by_text("may be those of appointments")).to_be_visible()
    page.get_by_label("What quando holds").select_option("appointment")
    expect(page.get_by_role("cell", name="15 Mar 2040, 14:30 Europe/Lisbon")).to_be_visible()
    assert not wcag_violations(page)
    page.locator("[name=store]").click()
    expect(page.get_by_text("Added 1 of 1")).to_be_visible()
    [session] = idle_lab.rows(Session, study_id=study.id)
    assert idle_lab.rows(Appointment, session_id=session.id)[0].time_zone == "Europe/Lisbon"


def test_a_trial_files_column_is_chosen_from_a_menu(idle_lab, new_page):
    page = opened(idle_lab, new_page, idle_lab.new_study(), "results/upload")
    choose(page, (FIELD / "prepost" / "S1_pre.csv").read_text().replace("action", "tecla"))
    page.get_by_role("button", name="Check the files").click()
    expect(page.get_by_role("alert")).to_contain_text("no column for action")
    page.locator("[name='part.action']").select_option("tecla")
    expect(page.locator("#understood")).to_contain_text("1 participant, 60 trials")


def test_a_table_of_items_is_shown_before_it_is_saved(idle_lab, new_page):
    page = opened(idle_lab, new_page, idle_lab.new_study(), "settings/steps/questionnaire")
    page.locator("[name=name]").fill("rain")
    page.locator("[name=scale]").fill(FORM["scale"])
    choose(page, "text,umgepolt\nI like rain.,\nI dislike rain.,yes\n")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_label("What umgepolt holds").select_option("reversed")
    expect(page.get_by_role("row", name="I dislike rain. yes")).to_be_visible()
    page.get_by_role("button", name="Save with these items").click()
    expect(page.get_by_text("Saved, and added as a step")).to_be_visible()
