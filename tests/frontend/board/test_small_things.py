"""Drafts, searches, small screens and the way back to a rehearsal."""

from playwright.sync_api import expect

from rlwm_lab.services.labbook.book import record_for_study
from tests.frontend.board.test_pages import button, open_board, row_of
from tests.support.staff import log_in, staff_client
from tests.support.supervision import NO_PRACTICE, at_work

TITLES = """async () => {
  const { alertTitle } = await import("/static/board/words.js");
  const over = { kind: "connection_lost", active: false, title: "Connection lost", times: 1 };
  return [true, false].map((online) => alertTitle(over, { online }));
}"""


def test_nothing_typed_in_the_chat_is_lost(idle_lab, new_page):
    study, page, held = idle_lab.new_study(NO_PRACTICE), new_page(), []
    person, other = at_work(idle_lab, study), at_work(idle_lab, study)
    open_board(page, idle_lab, study)
    row_of(page, person).get_by_role("link").click()
    field, stock = page.get_by_label("Message", exact=True), page.get_by_label("Stock replies")
    page.route("**/chat", lambda route: held.append(route), times=1)
    field.press_sequentially("One\nTwo\nThr")
    held[0].continue_()
    expect(page.locator(".chat p")).to_have_count(2)
    assert [entry.text for entry in person.entries("chat")] == ["One", "Two"]
    page.keyboard.press("Escape")
    row_of(page, other).get_by_role("link").click()
    expect(field).to_have_value("")
    row_of(page, person).get_by_role("link").click()
    expect(field).to_have_value("Thr")
    stock.select_option(index=1)
    [reply] = stock.select_option(index=2)
    expect(field).to_have_value(f"Thr {reply}")
    page.route("**/chat", lambda route: route.abort())
    field.press("Enter")
    expect(page.locator("#drawer [role=alert]")).to_contain_text("cannot be reached")
    expect(field).to_have_value(f"Thr {reply}")


def test_the_board_finds_what_it_shows_fits_small_screens_and_offers_no_dead_end(
    idle_lab, new_page
):
    study, page = idle_lab.new_study(NO_PRACTICE), new_page()
    person, other = at_work(idle_lab, study, name="João Ávila"), at_work(idle_lab, study)
    person.events("help_asked", "fullscreen_left", "focus_lost")
    page.set_viewport_size({"width": 1366, "height": 620})
    open_board(page, idle_lab, study)
    expect(button(row_of(page, person), "Reply")).to_be_visible()
    for words, found in (("avila joao", 1), ("learning", 2), ("help", 1), ("nobody", 0), ("", 2)):
        page.get_by_label("Find a participant").fill(words)
        expect(page.locator("#live tbody tr")).to_have_count(found)
    button(row_of(page, person), "Reply").click()
    expect(page.locator("#drawer")).to_contain_text(study.name)
    expect(page.locator(".alerts li").nth(1)).to_be_visible()
    assert page.locator(".alerts").evaluate("(list) => list.scrollHeight <= list.clientHeight")
    page.keyboard.press("Escape")
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate(TITLES) == ["Connection restored", "Connection lost"]
    other.events("help_asked")
    staff_client(idle_lab).post(f"{other.path}/stop", data={"reason": "Unwell"})
    expect(button(row_of(page, other), "Open")).to_be_visible()


def test_the_lab_book_finds_what_it_shows_without_accents(lab):
    person, client = at_work(lab), staff_client(lab)
    book = f"/studies/{person.session.study_id}/lab-book"
    client.post(book, data={"text": "Não ouviu a instrução"}).raise_for_status()
    with lab.database.write() as db:
        for step in ("go_no_go", "test"):
            record_for_study(db, person.session.study_id, "step_started", step, by=None)
    for words in ("Go/no-go", "Test phase", "nao INSTRUCAO", "instrução"):
        assert client.get(book, params={"q": words}).text.count('<td class="muted">') == 1, words


def test_a_note_on_someone_who_has_not_begun_is_shown(idle_lab, new_page):
    [session], page = idle_lab.invite(idle_lab.new_study()), new_page()
    log_in(page, idle_lab)
    page.goto(f"{idle_lab.url}/sessions/{session.id}")
    page.get_by_label("Note", exact=True).press_sequentially("Prefers mornings\n")
    expect(page.locator("#timeline")).to_contain_text("Prefers mornings")


def test_a_rehearsal_is_found_again_and_never_replaced_unasked(idle_lab, new_page):
    study, page = idle_lab.new_study(), new_page()
    open_board(page, idle_lab, study)
    (earlier := page.context.new_page()).goto(page.url)
    button(page, "Rehearse").click()
    expect(button(page, "Start again")).to_be_visible()
    rehearsal = page.url
    button(earlier, "Rehearse").click()
    expect(earlier.get_by_text("reload the page")).to_be_visible()
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda dialog: dialog.dismiss())
        button(page, "Start again").click()
    assert "Delete" in asked.value.message
    page.get_by_role("link", name="Back to the study").click()
    page.get_by_role("link", name="Back to your rehearsal").click()
    expect(page).to_have_url(rehearsal)
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "End and delete").click()
    expect(button(page, "Rehearse")).to_be_visible()
