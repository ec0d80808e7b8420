import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from rlwm.report import _model_tables
from rlwm.report._methods import methods
from rlwm.report.wording import number
from rlwm.settings import AnalysisSettings
from tests.analysis.report.conftest import AWKWARD_GROUP
from tests.support.browser import serious_violations


@pytest.fixture
def page(new_page, written):
    page = new_page()
    page.goto((written / "report.html").as_uri())
    for summary in page.locator("summary").all():
        summary.click()
    return page


def test_the_report_is_styled_under_its_own_policy_and_asks_for_nothing(new_page, written):
    page, requests, complaints = new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto((written / "report.html").as_uri())
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 9
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert not complaints


def test_a_groups_label_stays_text_on_the_page_and_in_a_downloaded_figure(page):
    expect(page.get_by_role("columnheader", name=AWKWARD_GROUP, exact=True)).to_be_visible()
    assert page.locator("script").count() == 0
    with page.expect_download() as download:
        page.get_by_role("link", name="Download SVG: Learning by group").click()
    assert download.value.suggested_filename == "groups.svg"
    assert AWKWARD_GROUP[:20] in "".join(
        ElementTree.parse(download.value.path()).getroot().itertext()
    )


def test_the_main_part_is_short_and_a_link_opens_its_appendix(new_page, written):
    page = new_page()
    page.goto((written / "report.html").as_uri())
    expect(page.get_by_role("heading", name="How far to trust this")).to_be_in_viewport()
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 4
    expect(page.locator(".draft")).to_be_hidden()
    page.get_by_role("link", name="Methods").click()
    expect(page.locator(".draft")).to_be_in_viewport()


def test_the_flow_accounts_for_everyone(page):
    assert page.locator(".flow b").all_inner_texts() == [
        "12",
        "2",
        "10",
        "1",
        "9",
        "1",
        "8",
        "1",
        "7",
    ]


def test_each_person_has_a_page_that_says_how_they_stand(page):
    page.locator("#people").get_by_role("link", name="2", exact=True).click()
    shown = page.locator("section:visible")
    expect(shown).to_contain_text(["Participant 2"])
    expect(shown).to_contain_text("Excluded")
    expect(shown.locator("polyline.model")).to_have_count(2)
    page.get_by_role("link", name="Next").click()
    expect(shown.locator(".mark.warn")).to_contain_text(["Learning unfinished", "Stopped"])
    page.get_by_role("link", name="All participants").click()
    expect(page.locator("#people")).to_be_in_viewport()


@pytest.mark.parametrize("address", ["", "#person-2"])
def test_the_report_is_accessible_and_fits_a_phone(page, address):
    page.goto(page.url + address)
    assert serious_violations(page) == []
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_parameter_table_is_of_those_included_beside_the_published_one(analysis):
    (table,) = _model_tables.parameters(analysis)
    decay = {(r[0].text, r[0].under): r[table.header.index("Decay")].text for r in table.rows}
    fits = analysis.parameters.query("model == 'rlwmi' and participant != '2'")
    assert decay["rlwmi", ""] == number(fits["decay"].mean())
    assert decay["rlwmi", "published"] == "0.070"


def test_the_methods_follow_the_design_and_settings(analysis):
    text = " ".join(methods(analysis))
    for phrase in (
        "We analysed 7 of 9 participants",
        "3 keys (j, k, l)",
        "3 blocks of set size 3 and 2 blocks of set size 6",
        "189 trials in all",
        "for up to 1,500 ms",
        "at most 150 ms were skipped",
        "classic and rlwmi",
        "seed 3",
    ):
        assert phrase in text
    assert "do not fit this design" not in text


def test_without_a_design_the_methods_say_what_the_trials_show(analysis):
    text = methods(replace(analysis, settings=AnalysisSettings()))[1]
    assert "3 blocks of set size 3 and 2 blocks of set size 6" in text
    assert "up to 9 times, for 189 trials in all. A test phase followed." in text
